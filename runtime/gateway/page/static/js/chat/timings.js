// Where a turn's time went. The gateway gives the moment at which each step ended.

import { h } from "../core/dom.js";
import { count, duration, label } from "../core/format.js";
import { bar } from "../ui/parts.js";

const STEPS = {
  logged: "Store",
  perceived: "Perceive",
  recalled: "Recall",
  assembled: "Build prompt",
  first_token: "First word",
  spoken: "Speak",
};

export function timings({ timings: ends, usage }) {
  const steps = Object.entries(ends).sort(([, a], [, b]) => a - b);
  const total = steps.at(-1)?.[1] || 1;
  const rows = steps.map(([name, end], index) => {
    const start = steps[index - 1]?.[1] ?? 0;
    return h(
      "li",
      h("span", STEPS[name] ?? label(name)),
      bar((end - start) / total, start / total),
      h("span", duration(end - start)),
    );
  });
  return [
    h("ol.bars", { "aria-label": "Timings" }, rows),
    usage.prompt_tokens &&
      h(
        "p.quiet",
        `${count(usage.prompt_tokens, "token")} read, ${usage.completion_tokens} written.`,
      ),
  ];
}
