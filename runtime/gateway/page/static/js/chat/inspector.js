// A turn as it happened, step by step.

import { h } from "../core/dom.js";
import { ago, clipped, date, label, speaker } from "../core/format.js";
import { recalled } from "../memory/reasons.js";
import { icon } from "../ui/icons.js";
import { chip, disclosure, properties } from "../ui/parts.js";
import { load, loading } from "../ui/states.js";
import { callList, planned } from "./conduct.js";
import { cueList } from "./cues.js";
import { promptButton } from "./prompt.js";
import { timings } from "./timings.js";
import { inspection } from "./turns.js";

const MODES = {
  floodlight: "Attention is wide, so memory ranges freely.",
  spotlight: "This moment carries weight. Attention narrows to what resonates most.",
};
const COGNITION = {
  thoughts: "Thoughts",
  reasoning: "Reasoning",
  self_criticism: "Self-criticism",
  emotional_assessment: "Emotional assessment",
};
const HITS_SHOWN = 3;
const GUIDE = [
  ["Perceived", "What kind of message it was, how it felt, and whom it named."],
  ["Planned", "How much effort it got, from which model, and how sure NCA was."],
  ["Subminds", "Six analysers study each turn and leave cues for the next."],
  ["Recalled", "What search found, and the whole prompt with why each part is there."],
  ["Replied", "Where the time went, and the reasoning that was never spoken."],
];

const step = (title, ...content) => h("section.step", h("h3.eyebrow", title), content);
const head = (title, ...rest) => h("header.inspector-head", h("h2", title), rest);

export const inspectorGuide = () => [
  head("Inside each turn"),
  h(
    "div.steps.waiting",
    GUIDE.map(([title, text]) => step(title, h("p.quiet", text))),
  ),
];

/** `linkTo(number)` gives a function that shows that turn, if it can be shown. */
export function inspector(turn, linkTo) {
  if (turn.state === "open") return [head("Working on it…"), loading("The turn is running")];
  if (!turn.perception) return inspectorGuide();
  return [
    head(`Inside turn ${turn.turn}`),
    h(
      "div.mode",
      { "data-mode": turn.mode },
      icon(turn.mode),
      h("p", h("strong", label(turn.mode)), MODES[turn.mode]),
    ),
    h(
      "div.steps",
      step("Perceived", percept(turn.perception)),
      turn.plan && step("Planned", planned(turn)),
      step("Subminds", cueList(turn, linkTo)),
      step("Recalled", memories(turn.hits), promptButton(turn)),
      turn.calls.length && step("Tools", callList(turn.calls)),
      step(
        "Replied",
        timings(turn),
        disclosure("Cognition block", () => cognition(turn)),
      ),
    ),
  ];
}

const origin = (hit) => `${speaker(hit)} · ${ago(hit.at)}`;

function memories(hits) {
  if (!hits.length) return h("p.quiet", "Search found nothing for this message.");
  const rest = hits.slice(HITS_SHOWN);
  return [
    recalled(hits.slice(0, HITS_SHOWN), origin),
    rest.length && disclosure(`${rest.length} more`, () => recalled(rest, origin)),
  ];
}

const percept = ({ kind, emotion, depth, personal, entities, times, driving_question }) => [
  h(
    "p.chips",
    chip(label(kind)),
    chip(emotion === "neutral" ? "Neutral tone" : label(emotion)),
    depth === "deep" && chip("Needs thought"),
    personal && chip("Needs memory"),
  ),
  properties(
    ["Asks", driving_question && clipped(driving_question, 240)],
    ["Names", entities.join(", ")],
    ["When", times.map(({ phrase, start }) => `${phrase} (${date(start)})`).join(", ")],
  ),
];

function cognition(turn) {
  const written = (block) => Object.keys(COGNITION).some((part) => block[part]);
  const wait = [
    h(
      "p.quiet",
      "The model spoke first, and is writing this now. On a CPU that can take half a minute.",
    ),
    loading(),
  ];
  const region = h("div.cognition");
  load(
    region,
    async () => {
      if (!written(turn.cognition))
        turn.cognition = (await inspection(turn, { complete: true })).cognition;
      if (!written(turn.cognition)) return h("p.quiet", "Nothing was written down for this turn.");
      const parts = Object.entries(COGNITION).map(([part, title]) => [title, turn.cognition[part]]);
      const late = "Written afterwards, on request. It played no part in the reply.";
      return [turn.cognition.written_afterwards && h("p.quiet", late), properties(...parts)];
    },
    wait,
  ).then(() => region.scrollIntoView({ block: "nearest" }));
  return region;
}
