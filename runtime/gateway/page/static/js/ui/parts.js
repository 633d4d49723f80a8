// Small pieces that several views share.

import { h } from "../core/dom.js";

export const page = (title, lead, ...content) =>
  h("div.page", h("header.page-head", h("h1", title), h("p", lead)), content);

export const chip = (text, tone) => h("span.chip", { "data-tone": tone, dir: "auto" }, text);

/** Only a picture of a figure that stands beside it. */
export const bar = (share, from = 0) =>
  h("span.bar", { "aria-hidden": true, vars: { share, from } });

/** `[term, description]` pairs. One with no description is left out. */
export const properties = (...pairs) =>
  h(
    "dl.properties",
    pairs.map(([term, value]) => value && [h("dt", term), h("dd", value)]),
  );

/** Builds its content when it is first opened. */
export function disclosure(summary, build) {
  const details = h("details", h("summary", summary));
  details.addEventListener("toggle", () => details.append(build()), { once: true });
  return details;
}
