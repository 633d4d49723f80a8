// How a turn was planned, and the tools that it called.

import { h } from "../core/dom.js";
import { clipped, label, percent } from "../core/format.js";
import { bar, chip, disclosure, properties } from "../ui/parts.js";

const CALLS_SHOWN = 4;
const ARGUMENTS_SHOWN = 400;

const gauge = (share) => h("span.gauge", bar(Math.min(1, share)), percent(share));

export const planned = ({ plan, window_used }) => [
  h(
    "p.chips",
    chip(`${label(plan.arousal)} turn`),
    chip(plan.model === "light" ? "Light model" : "Reasoner"),
    plan.recall === "deeper" && chip("Deeper recall"),
  ),
  properties(
    ["Domain", label(plan.domain)],
    ["Confidence", gauge(plan.confidence)],
    ["Window used", window_used != null && gauge(window_used)],
  ),
];

/** A halted call is always in view, however many came before it. */
export function callList(calls) {
  const isShown = (call, place) => call.halted || place < CALLS_SHOWN;
  const rest = calls.filter((call, place) => !isShown(call, place));
  return [
    list(calls.filter(isShown)),
    rest.length && disclosure(`${rest.length} more`, () => list(rest)),
  ];
}

const list = (calls) => h("ol.hits", calls.map(card));

const card = ({ tool, arguments: given, conflict, reasons, halted }) =>
  h(
    "li.hit.call",
    h(
      "header",
      h("code", clipped(tool, ARGUMENTS_SHOWN)),
      chip(`${halted ? "Halted: conflict" : "Conflict"} ${conflict} of 10`, halted ? "warm" : null),
    ),
    h("code.quiet", clipped(given, ARGUMENTS_SHOWN)),
    reasons.length && h("p.quiet", { dir: "auto" }, `Because ${reasons.join("; ")}.`),
  );
