// What sleep has made of the memories: themes, the story so far, and the portrait.

import { get } from "../core/api.js";
import { h } from "../core/dom.js";
import { count, date } from "../core/format.js";
import { listen } from "../core/session.js";
import { disclosure, page } from "../ui/parts.js";
import { prose } from "../ui/prose.js";
import { load } from "../ui/states.js";
import { reading } from "./reading.js";
import { quotes } from "./trace.js";

export function themesView({ signal }) {
  function section(title, note, route, render) {
    const region = h("div");
    const refresh = () => load(region, async () => render((await get(route, {}, signal))[route]));
    listen("memory", refresh, signal);
    refresh();
    return h("section.day", h("h2", title, h("small", note)), region);
  }

  return page(
    "Themes",
    "What no single memory says. NCA works this out while it is idle, or when you ask.",
    reading(signal, { always: true }),
    section("Patterns", "Across conversations", "themes", themes),
    section("The story so far", "Oldest first", "story", story),
    section("Portrait", "What matters most", "portrait", portrait),
  );
}

const none = (text) => h("p.none", text);

const evidence = (caption, { sources }) =>
  h(
    "div.hit-foot",
    h("small", caption),
    disclosure(count(sources.length, "source"), () => quotes(sources)),
  );

const span = ({ start, end }) => `${date(start)} to ${date(end)}`;

function themes(found) {
  if (!found.length)
    return none("None yet. A theme needs several memories, from more than one conversation.");
  return h(
    "ul.hits",
    found.map((theme) =>
      h(
        "li.hit",
        !theme.text.includes(theme.title) && h("h3.eyebrow", theme.title),
        h("p.quote", { dir: "auto" }, theme.text),
        evidence(span(theme), theme),
      ),
    ),
  );
}

function story(lines) {
  if (!lines.length)
    return none("Not told yet. It is written during sleep, a line for each period.");
  const told = ({ title, text }) =>
    text.startsWith(`${title}: `) ? text.slice(title.length + 2) : text;
  return h(
    "ol.card.story",
    lines.map((line) =>
      h(
        "li.step",
        h("h3", line.title),
        h("p.quote", { dir: "auto" }, told(line)),
        evidence("", line),
      ),
    ),
  );
}

const portrait = (text) =>
  text
    ? h("div.card.panel", h("div.prose", prose(text)))
    : none("Empty so far. It fills as NCA learns who you are.");
