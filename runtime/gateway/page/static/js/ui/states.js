// Loading, empty and failed: the states that any part of the page can be in.

import { fill, h } from "../core/dom.js";
import { icon } from "./icons.js";

const pending = new WeakMap();

export const loading = (label = "Loading") =>
  h("div.skeleton", { role: "status", "aria-label": label }, h("i"), h("i"), h("i"));

export const empty = (name, title, text, ...actions) =>
  h("div.state", h("span.emblem", icon(name)), h("h2", title), h("p", text), actions);

export const problem = (message, retry) =>
  h(
    "div.problem",
    { role: "alert" },
    icon("alert"),
    h("p", message),
    retry && h("button.button", { type: "button", onclick: retry }, "Try again"),
  );

/**
 * Fills `region` with what `produce` resolves to, and a later call wins over an earlier one.
 * What is already there stays meanwhile, so that a refresh keeps the reader's place.
 */
export async function load(region, produce, placeholder = loading()) {
  const ticket = Symbol();
  pending.set(region, ticket);
  region.setAttribute("aria-busy", true);
  if (!region.hasChildNodes()) fill(region, placeholder);
  const content = await produce().catch((error) =>
    problem(error.message, () => load(fill(region), produce, placeholder)),
  );
  if (pending.get(region) !== ticket) return;
  region.removeAttribute("aria-busy");
  fill(region, content);
}

/** A new element that loads its own content. */
export function loaded(produce, placeholder) {
  const region = h("div");
  load(region, produce, placeholder);
  return region;
}
