// The user's conversations, the latest first.

import { get } from "../core/api.js";
import { fill, h } from "../core/dom.js";
import { ago, count, label } from "../core/format.js";
import { currentRoute, href } from "../core/route.js";
import { lastConversation, listen } from "../core/session.js";
import { icon } from "../ui/icons.js";
import { load } from "../ui/states.js";

const PAGE = 40;
const EPISODES_READ = 200;

export function conversationList() {
  const list = h("div.conversation-list");
  let shown = PAGE;

  const refresh = () =>
    load(list, async () => {
      const [{ conversations }, { episodes }] = await Promise.all([
        get("conversations"),
        get("episodes", { limit: EPISODES_READ }),
      ]);
      // The oldest is set last, so a conversation is known by the subject it began with.
      const topics = new Map(episodes.map(({ conversation, topic }) => [conversation, topic]));
      if (!conversations.length) return h("p.quiet", "None yet.");
      const more =
        conversations.length > shown && h("button.link", { onclick: showMore }, "Show more");
      return [conversations.slice(0, shown).map((one) => link(one, topics.get(one.name))), more];
    });

  function showMore() {
    shown += PAGE;
    refresh();
  }

  listen("user", () => {
    fill(list);
    refresh();
  });
  for (const topic of ["key", "turn", "memory"]) listen(topic, refresh);
  addEventListener("hashchange", refresh);
  refresh();

  const title = "New conversation";
  return h(
    "nav.conversations",
    { "aria-label": "Conversations" },
    h(
      "header",
      h("h2.eyebrow", "Conversations"),
      h(
        "a.icon-button",
        { href: href("chat", { new: 1 }), "aria-label": title, title },
        icon("plus"),
      ),
    ),
    list,
  );
}

function link({ name, title, messages, last_at }, topic) {
  const open = currentRoute().name === "chat" && name === lastConversation.get();
  return h(
    "a",
    { href: href("chat", { conversation: name }), "aria-current": open },
    h("span", { dir: "auto" }, title ?? name),
    h("small", `${label(ago(last_at))} · ${topic || count(messages, "message")}`),
  );
}
