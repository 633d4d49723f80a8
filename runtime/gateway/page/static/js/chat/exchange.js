// One message and its reply in the transcript.

import { fill, h } from "../core/dom.js";
import { clipped, count, duration, label, memories, speaker } from "../core/format.js";
import { icon, iconButton } from "../ui/icons.js";
import { prose } from "../ui/prose.js";
import { problem } from "../ui/states.js";
import { toast } from "../ui/toasts.js";
import { feedback } from "./feedback.js";

const RESULT_SHOWN = 600;

const said = (text) => h("p.said", { dir: "auto" }, h("span.unseen", "You: "), text);
const gone = (what) => h("p.quiet", `This ${what} was forgotten.`);

const BY_ROLE = {
  user: said,
  assistant: (text) => h("div.prose", prose(text)),
  tool: (text) => h("p.quote", { dir: "auto" }, clipped(text, RESULT_SHOWN)),
};

export const earlierMessage = (message) =>
  h(
    "article.exchange",
    { "data-role": message.role },
    (message.speaker || message.role === "tool") && h("small.speaker", speaker(message)),
    BY_ROLE[message.role](message.text),
  );

export function exchange(first, { inspect, retry, takeBack, answer }) {
  const reply = h("div.prose.reply");
  const foot = h("div.exchange-foot");
  const element = h(
    "article.exchange",
    { tabindex: -1 },
    first.text === null ? gone("message") : said(first.text),
    reply,
    foot,
  );
  const self = { element, turn: first, show, mark };
  const again = () => retry(self);

  function show(turn) {
    self.turn = turn;
    // Screen readers then wait for the whole reply, and do not read each piece.
    element.ariaBusy = turn.state === "open";
    fill(reply, speech(turn));
    fill(
      foot,
      turn.state === "failed" && turn.unsent
        ? notSent(turn, again, () => takeBack(self))
        : ending(turn, again),
      turn.state === "done" && turn.calls.some((call) => call.halted) && confirmation(answer),
      turn.perception &&
        h(
          "div.exchange-tools",
          summary(turn, () => inspect(self)),
          navigator.clipboard && turn.cognition.speech && copyButton(turn.cognition.speech),
          turn.plan && turn.text && turn.cognition.speech && feedback(turn),
        ),
    );
  }

  function mark(chosen) {
    element.classList.toggle("chosen", chosen);
  }

  show(first);
  return self;
}

function speech({ state, cognition }) {
  if (cognition.speech) return prose(cognition.speech);
  if (state === "open")
    return h("p.thinking", { role: "img", "aria-label": "Thinking" }, h("i"), h("i"), h("i"));
  return state === "done" && h("p.quiet", "No reply is kept for this turn.");
}

function ending(turn, retry) {
  if (turn.problem) return problem(turn.problem, turn.text && retry);
  if (turn.cut_short) return h("p.quiet", "The reply reached its length limit.");
  return (
    turn.state === "failed" &&
    h(
      "p.quiet",
      turn.stopped ? "Stopped. " : "This reply was not finished. ",
      turn.text && h("button.link", { onclick: retry }, "Answer again"),
    )
  );
}

const notSent = (turn, retry, takeBack) => [
  turn.problem && problem(turn.problem),
  h(
    "p.quiet",
    "Not sent, and kept in this browser. ",
    h("button.link", { onclick: retry }, "Send again"),
    " · ",
    h("button.link", { onclick: takeBack }, "Edit"),
  ),
];

const copyButton = (text) =>
  iconButton("copy", "Copy the reply", {
    onclick: () =>
      navigator.clipboard.writeText(text).then(
        () => toast("Copied."),
        (error) => toast(error.message),
      ),
  });

// They send what the user could have typed: only a message releases a halted call.
const confirmation = (answer) =>
  h(
    "div.halt",
    { role: "group", "aria-label": "Halted call" },
    icon("alert"),
    h("p", "This call waits for your answer."),
    h(
      "div.actions",
      h("button.button", { onclick: () => answer("cancel") }, "Cancel"),
      h("button.button.danger", { onclick: () => answer("confirm") }, "Confirm"),
    ),
  );

function summary({ turn, mode, hits, cues, calls, timings }, onclick) {
  const parts = [
    label(mode),
    hits.length && memories(hits.length),
    cues.length && count(cues.length, "cue"),
    calls.length && count(calls.length, "tool call"),
    timings.spoken && duration(timings.spoken),
  ];
  return h(
    "button.summary",
    { "data-mode": mode, onclick },
    icon(mode),
    h("span.unseen", `Look inside turn ${turn}: `),
    parts.filter(Boolean).join(" · "),
  );
}
