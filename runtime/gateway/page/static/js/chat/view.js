// The chat, and beside it the chosen turn as it happened.

import { conversations } from "../core/conversations.js";
import { fill, h } from "../core/dom.js";
import { draftOf } from "../core/drafts.js";
import { href, recordRoute } from "../core/route.js";
import { announce, lastConversation, listen } from "../core/session.js";
import { sheet } from "../ui/dialogs.js";
import { load, problem } from "../ui/states.js";
import { composer } from "./composer.js";
import { earlierMessage, exchange } from "./exchange.js";
import { heading } from "./heading.js";
import { inspector, inspectorGuide } from "./inspector.js";
import { runningTurns, stopReplies, takeTurn, watch } from "./running.js";
import { TURNS_SHOWN, freshName, newTurn, transcript, untilClosed, withUnsent } from "./turns.js";
import { checkIn, welcome } from "./welcome.js";

// Where chat.css stops showing the side panel.
const NARROW = matchMedia("(max-width: 70rem)");
const FOLLOW_WITHIN_PX = 120;

export function chatView({ params, signal }) {
  let name = params.conversation ?? (params.new ? "" : lastConversation.get());
  let limit = TURNS_SHOWN;
  let exchanges = [];
  let chosen = null;
  let shownHeading;
  // A turn that ends while the transcript is on its way would be shown as it was before.
  const sinceAsked = new Map();

  const head = h("header.chat-head");
  const log = h("div.transcript", { role: "log", "aria-label": "Transcript" });
  const scroller = h("div.chat-scroll", log);
  const panel = h(
    "aside.inspector",
    { "aria-label": "Inside the turn", tabindex: 0 },
    inspectorGuide(),
  );
  const input = composer({
    draft: () => draftOf(name),
    send,
    stop: () => stopReplies(name),
    signal,
  });
  const scrollToEnd = () => (scroller.scrollTop = scroller.scrollHeight);
  const markBusy = () => input.setBusy(runningTurns(name).length > 0);

  function setName(next) {
    name = next;
    lastConversation.set(name);
    recordRoute("chat", { conversation: name });
    watch(name, showTurn, signal);
  }

  async function showHeading() {
    const wasRunning = input.isBusy();
    const known = name && (await conversations(signal).catch(() => null));
    if (signal.aborted || (!known && head.hasChildNodes())) return;
    const one = known ? known.find((other) => other.name === name) : undefined;
    if (known && !one && !wasRunning && !input.isBusy()) {
      // It was forgotten, and only the browser's history or another tab still leads here.
      return location.replace(href("chat", { new: 1 }));
    }
    // Drawing the same again would take the focus from its buttons.
    const next = JSON.stringify([one?.name, one?.title, !one?.messages]);
    const untitled = { title: name ? "Conversation" : "New conversation" };
    if (next !== shownHeading) fill(head, heading(one ?? untitled));
    shownHeading = next;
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

  function showTurn(turn) {
    sinceAsked.set(turn.id, turn);
    markBusy();
    const one = exchanges.find((other) => other.turn.id === turn.id);
    if (!one) return;
    const atEnd =
      scroller.scrollHeight - scroller.scrollTop - scroller.clientHeight < FOLLOW_WITHIN_PX;
    const changed = turn.state !== one.turn.state;
    one.show(turn);
    if (changed) choose(one);
    if (atEnd) scrollToEnd();
  }

  async function followFromElsewhere(open) {
    for await (const turn of untilClosed(open, signal)) showTurn(turn);
  }

  const build = (turn) =>
    exchange(turn, {
      inspect,
      retry(one) {
        if (input.isBusy()) return;
        one.element.focus({ preventScroll: true });
        input.focus();
        takeTurn(one.turn);
      },
      takeBack(one) {
        input.prepend(one.turn.text);
        draftOf(name).release(one.turn);
        sinceAsked.delete(one.turn.id);
        exchanges = exchanges.filter((other) => other !== one);
        one.element.remove();
        announce("turn");
      },
      answer(text) {
        if (!input.isBusy()) send(text);
        input.focus();
      },
    });

  function send(text) {
    if (!name) setName(freshName());
    const one = build(newTurn(name, text));
    log.querySelector(".welcome")?.remove();
    log.append(one.element);
    exchanges.push(one);
    choose(one);
    scrollToEnd();
    takeTurn(one.turn);
  }

  function refresh() {
    showHeading();
    return load(log, async () => {
      sinceAsked.clear();
      const [{ turns = [], earlier = [], more, error }, returning] = await Promise.all([
        transcript(name, limit, signal).catch((error) => ({ error })),
        name ? null : checkIn(signal),
      ]);
      if (signal.aborted) return;
      const own = [...sinceAsked.values(), ...runningTurns(name)];
      const chosenId = chosen?.turn.id;
      exchanges = withUnsent(name, turns, own).map(build);
      choose(exchanges.find(({ turn }) => turn.id === chosenId) ?? exchanges.at(-1));
      const isElsewhere = ({ id, state }) => state === "open" && !own.some((one) => one.id === id);
      turns.filter(isElsewhere).forEach(followFromElsewhere);
      if (!error && !exchanges.length && !earlier.length) return welcome(input.prepend, returning);
      return [
        error && problem(error.message, refresh),
        more && olderLink(turns),
        earlier.map(earlierMessage),
        exchanges.map((one) => one.element),
      ];
    });
  }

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
  markBusy();
  refresh().then(scrollToEnd);
  listen("turn", showHeading, signal);
  listen("memory", refresh, signal);
  return h("div.chat", h("section.talk", head, scroller, input.element), panel);
}
