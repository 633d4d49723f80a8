// The user's conversations, and a search of their titles and messages.

import { conversations, matching } from "../core/conversations.js";
import { fill, h } from "../core/dom.js";
import { ago, clipped, count, label } from "../core/format.js";
import { currentRoute, href } from "../core/route.js";
import { lastConversation, listen } from "../core/session.js";
import { icon } from "../ui/icons.js";
import { load } from "../ui/states.js";

const PAGE = 40;
const TYPING_MS = 200;
const LONGEST_TITLE = 200;

export function newConversationLink() {
  const title = "New conversation";
  const attributes = { href: href("chat", { new: 1 }), "aria-label": title, title };
  return h("a.icon-button", attributes, icon("plus"));
}

export function conversationList() {
  const list = h("div.conversation-list");
  const filter = h("input.conversation-filter", {
    type: "search",
    placeholder: "Find a conversation",
    "aria-label": "Find a conversation",
    maxlength: LONGEST_TITLE,
    dir: "auto",
    oninput: typed,
  });
  let shown = PAGE;
  let typing;

  const refresh = () =>
    load(list, async () => {
      const query = filter.value.trim();
      // Listing them all also brings drafts and titles elsewhere on the page up to date.
      const [all, matches] = await Promise.all([conversations(), query && matching(query)]);
      const found = matches || all;
      if (!found.length) return h("p.quiet", query ? "None has those words." : "None yet.");
      const more = found.length > shown && h("button.link", { onclick: showMore }, "Show more");
      return [found.slice(0, shown).map(link), more];
    });

  function typed() {
    shown = PAGE;
    clearTimeout(typing);
    typing = setTimeout(refresh, TYPING_MS);
  }

  function showMore() {
    shown += PAGE;
    refresh();
  }

  listen("user", () => {
    filter.value = "";
    fill(list);
    refresh();
  });
  for (const topic of ["key", "turn", "memory", "connection"]) listen(topic, refresh);
  addEventListener("hashchange", refresh);
  refresh();

  return h(
    "nav.conversations",
    { "aria-label": "Conversations" },
    h("header", h("h2.eyebrow", "Conversations"), newConversationLink()),
    filter,
    list,
  );
}

function link({ name, title, messages, last_at }) {
  const open = (currentRoute().name || "chat") === "chat" && name === lastConversation.get();
  const shown = clipped(title ?? name, LONGEST_TITLE);
  return h(
    "a",
    { href: href("chat", { conversation: name }), "aria-current": open, title: shown },
    h("span", { dir: "auto" }, shown),
    h("small", messages ? `${label(ago(last_at))} · ${count(messages, "message")}` : "Not sent"),
  );
}
