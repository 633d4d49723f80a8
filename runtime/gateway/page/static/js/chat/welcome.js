// What an empty conversation shows.

import { get } from "../core/api.js";
import { h } from "../core/dom.js";
import { ago } from "../core/format.js";
import { href } from "../core/route.js";

// Unfinished on purpose: a sample sentence, once sent, would be remembered as true.
const OPENINGS = [
  "Something you should know about me is",
  "This week I'm working on",
  "What do you remember about",
];

/** What NCA has to say after a long silence, or null. A chat can begin without it. */
export const checkIn = (signal) =>
  get("check-in", {}, signal).then(
    ({ check_in }) => check_in,
    (error) => (signal.aborted ? null : console.warn("No check-in", error)),
  );

const introduction = () => [
  h("h2", "Say it once."),
  h(
    "p",
    "NCA remembers what you tell it, from one conversation to the next, and shows you why each memory came to mind.",
  ),
];

const greeting = ({ text, since }) => [
  h("h2", "Welcome back."),
  h("p.check-in", { dir: "auto" }, text),
  h("small", `You last spoke ${ago(since)}.`),
];

export const welcome = (suggest, returning) =>
  h(
    "div.welcome",
    h("img", { src: "static/icon.svg", alt: "" }),
    returning ? greeting(returning) : introduction(),
    h(
      "div.openings",
      OPENINGS.map((text) =>
        h("button.button", { onclick: () => suggest(`${text} `) }, `${text}…`),
      ),
    ),
    h("a", { href: href("data") }, "Or bring your history from ChatGPT, Claude or Mem0"),
  );
