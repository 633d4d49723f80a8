// One message and its reply in the transcript.

import { fill, h } from "../core/dom.js";
import { count, duration, label, memories } from "../core/format.js";
import { icon } from "../ui/icons.js";
import { prose } from "../ui/prose.js";
import { problem } from "../ui/states.js";

const said = (text) => h("p.said", { dir: "auto" }, h("span.unseen", "You: "), text);
const gone = (what) => h("p.quiet", `This ${what} was forgotten.`);

export const earlierMessage = ({ role, speaker, text }) =>
  h(
    "article.exchange",
    { "data-role": role },
    speaker && h("small.speaker", speaker),
    role === "user" ? said(text) : h("div.prose", prose(text)),
  );

export function exchange(first, { inspect, retry }) {
  const reply = h("div.prose.reply");
  const foot = h("div.exchange-foot");
  const element = h(
    "article.exchange",
    first.text === null ? gone("message") : said(first.text),
    reply,
    foot,
  );
  const self = { element, turn: first, show, mark };

  function show(turn) {
    self.turn = turn;
    // Screen readers then wait for the whole reply, and do not read each piece.
    element.ariaBusy = turn.state === "open";
    fill(reply, speech(turn));
    fill(
      foot,
      ending(turn, () => retry(self)),
      turn.perception && summary(turn, () => inspect(self)),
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
  if (turn.problem) return problem(turn.problem, retry);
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

function summary({ turn, mode, hits, cues, timings }, onclick) {
  const parts = [
    label(mode),
    hits.length && memories(hits.length),
    cues.length && count(cues.length, "cue"),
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
