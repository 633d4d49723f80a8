// What an empty conversation shows.

import { h } from "../core/dom.js";
import { href } from "../core/route.js";

// Unfinished on purpose: a sample sentence, once sent, would be remembered as true.
const OPENINGS = [
  "Something you should know about me is",
  "This week I'm working on",
  "What do you remember about",
];

export const welcome = (suggest) =>
  h(
    "div.welcome",
    h("img", { src: "static/icon.svg", alt: "" }),
    h("h2", "Say it once."),
    h(
      "p",
      "NCA remembers what you tell it, from one conversation to the next, and shows you why each memory came to mind.",
    ),
    h(
      "div.openings",
      OPENINGS.map((text) =>
        h("button.button", { onclick: () => suggest(`${text} `) }, `${text}…`),
      ),
    ),
    h("a", { href: href("data") }, "Or bring your history from ChatGPT, Claude or Mem0"),
  );
