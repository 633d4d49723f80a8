// The chat, and beside it the chosen turn as it happened.

import { get } from "../core/api.js";
import { fill, h } from "../core/dom.js";
import { href, recordRoute } from "../core/route.js";
import { announce, lastConversation, listen } from "../core/session.js";
import { forgetConversation } from "../memory/actions.js";
import { sheet } from "../ui/dialogs.js";
import { iconButton } from "../ui/icons.js";
import { load } from "../ui/states.js";
import { composer } from "./composer.js";
import { earlierMessage, exchange } from "./exchange.js";
import { inspector, inspectorGuide } from "./inspector.js";
import {
  TURNS_SHOWN,
  freshName,
  newTurn,
  stopTurn,
  takeTurn,
  transcript,
  untilClosed,
} from "./turns.js";
import { checkIn, welcome } from "./welcome.js";

// Where chat.css stops showing the side panel.
const NARROW = matchMedia("(max-width: 70rem)");
const FOLLOW_WITHIN_PX = 120;

export function chatView({ params, signal }) {
  let name = params.conversation ?? (params.new ? "" : lastConversation.get());
  let limit = TURNS_SHOWN;
  let exchanges = [];
  let chosen = null;

  const head = h("header.chat-head");
  const log = h("div.transcript", { role: "log", "aria-label": "Transcript" });
  const scroller = h("div.chat-scroll", log);
  const panel = h(
    "aside.inspector",
    { "aria-label": "Inside the turn", tabindex: 0 },
    inspectorGuide(),
  );
  const input = composer({ send, stop: () => stopTurn(exchanges.at(-1).turn) });
  const scrollToEnd = () => (scroller.scrollTop = scroller.scrollHeight);

  function setName(next) {
    name = next;
    lastConversation.set(name);
    recordRoute("chat", { conversation: name });
    fill(
      head,
      h("h1", { dir: "auto" }, name || "New conversation"),
      name && iconButton("trash", "Forget this conversation", { onclick: forget }),
    );
  }

  async function showTitle() {
    if (!name) return;
    const { conversations } = await get("conversations", {}, signal);
    const title = conversations.find((one) => one.name === name)?.title;
    fill(head.querySelector("h1"), title ?? name);
  }

  async function forget() {
    if (await forgetConversation(name)) location.hash = href("chat", { new: 1 });
  }

  function choose(one) {
    chosen = one;
    for (const other of exchanges) other.mark(other === one);
    fill(panel, one ? inspector(one.turn, finder(choose)) : inspectorGuide());
  }

  function inspect(one) {
    choose(one);
    if (!NARROW.matches) return;
    const body = h("div.inspector");
    const show = (other) => fill(body, inspector(other.turn, finder(show)));
    sheet("As it happened", show(one));
  }

  /** For a turn's number, what shows that turn, if it is on the page. */
  const finder = (show) => (number) => {
    const one = exchanges.find(({ turn }) => turn.turn === number);
    return one && (() => show(one));
  };

  /** Shows each state that `steps` takes a turn through. */
  async function follow(one, steps) {
    input.setBusy(true);
    for await (const turn of steps) {
      const atEnd =
        scroller.scrollHeight - scroller.scrollTop - scroller.clientHeight < FOLLOW_WITHIN_PX;
      const changed = turn.state !== one.turn.state;
      one.show(turn);
      if (changed) choose(one);
      if (atEnd) scrollToEnd();
    }
    input.setBusy(false);
    announce("turn");
  }

  const build = (turn) =>
    exchange(turn, {
      inspect,
      retry: (one) => input.isBusy() || follow(one, takeTurn(one.turn)),
      answer(text) {
        input.say(text);
        input.focus();
      },
    });

  async function send(text) {
    await ready;
    if (!name) setName(await freshName());
    const one = build(newTurn(name, text));
    log.querySelector(".welcome")?.remove();
    log.append(one.element);
    exchanges.push(one);
    choose(one);
    scrollToEnd();
    follow(one, takeTurn(one.turn));
  }

  const refresh = () =>
    load(log, async () => {
      const [{ turns, earlier, more }] = await Promise.all([
        transcript(name, limit, signal),
        showTitle(),
      ]);
      const chosenId = chosen?.turn.id;
      exchanges = turns.map(build);
      const last = exchanges.at(-1);
      choose(exchanges.find(({ turn }) => turn.id === chosenId) ?? last);
      if (last?.turn.state === "open") follow(last, untilClosed(last.turn, signal));
      if (!turns.length && !earlier.length) return welcome(input.suggest, await checkIn(signal));
      return [
        more && olderLink(turns),
        earlier.map(earlierMessage),
        exchanges.map((one) => one.element),
      ];
    });

  function olderLink(turns) {
    if (turns.length < limit || limit > TURNS_SHOWN) {
      return h(
        "a.older",
        { href: href("memories", { conversation: name }) },
        "Earlier messages are in Memories",
      );
    }
    const onclick = () => {
      limit *= 8;
      refresh();
    };
    return h("button.link.older", { onclick }, "Show earlier turns");
  }

  setName(name);
  const ready = refresh().then(scrollToEnd);
  listen("memory", refresh, signal);
  return h("div.chat", h("section.talk", head, scroller, input.element), panel);
}
