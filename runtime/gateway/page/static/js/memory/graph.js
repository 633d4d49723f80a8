// The people, places and things in memory, and what is known of the chosen one.

import { get } from "../core/api.js";
import { fill, h } from "../core/dom.js";
import { entityName } from "../core/format.js";
import { href, recordRoute } from "../core/route.js";
import { listen } from "../core/session.js";
import { icon } from "../ui/icons.js";
import { page } from "../ui/parts.js";
import { empty, load } from "../ui/states.js";
import { drawGraph } from "./drawing.js";
import { entity } from "./entity.js";

const MOST_HEIGHT = 600;
// The area in pixels that a node needs for its name to be readable.
const AREA_PER_NODE = 10_000;
const MOST_FOUND = 24;
const TYPING_MS = 200;
const NOT_FOUND = 404;

export function graphView({ params: { around, name: chosen = around }, signal }) {
  const canvas = h("div.card.canvas");
  const about = h("aside.entity", { "aria-label": "The chosen entity", tabindex: -1 });
  let drawing;

  const refresh = () =>
    load(canvas, async () => {
      const width = canvas.clientWidth;
      const height = Math.min(width, MOST_HEIGHT);
      const limit = Math.ceil((width * height) / AREA_PER_NODE);
      const graph = await get("graph", { around, limit }, signal);
      if (!graph.nodes.length) {
        fill(about);
        return empty(
          "graph",
          "No connections yet",
          "The people, places and things that you name will be drawn here.",
        );
      }
      drawing = drawGraph(graph, { width, height, choose });
      show(chosen ?? graph.nodes[0].name);
      return [
        drawing.element,
        h(
          "p.legend",
          h("span", { "data-stated": true }, "Stated"),
          h("span", "Mentioned together"),
        ),
      ];
    });

  function show(name) {
    drawing?.highlight(name);
    return load(about, () =>
      entity(name, changed, signal).catch((error) => {
        if (error.status !== NOT_FOUND) throw error;
        return h("p.none", `No message mentions ${entityName(name)}.`);
      }),
    );
  }

  async function choose(name) {
    recordRoute("graph", { around, name: (chosen = name) });
    await show(name);
    // On a phone it lies below the drawing, out of sight.
    if (about.offsetTop > canvas.offsetTop) about.scrollIntoView();
  }

  function changed(name) {
    recordRoute("graph", { around, name: (chosen = name) });
    refresh();
  }

  listen("memory", refresh, signal);
  // The drawing needs the width that the canvas gets once it is on the page.
  queueMicrotask(refresh);
  const lead = around
    ? [`What is near ${entityName(around)}. `, h("a", { href: href("graph") }, "Show everything")]
    : "The people, places and things you have named most. Recall follows these links.";
  return page("Connections", lead, finder(choose, signal), h("div.graph", canvas, about));
}

function finder(choose, signal) {
  const found = h("div.found");
  let typing;
  const box = h("input", {
    type: "search",
    placeholder: "Find a person, place or thing",
    "aria-label": "Search names",
    "aria-keyshortcuts": "/",
    oninput() {
      clearTimeout(typing);
      typing = setTimeout(search, TYPING_MS);
    },
  });

  function pick(name) {
    box.value = "";
    box.focus({ preventScroll: true });
    search();
    choose(name);
  }

  const option = ({ name, aliases }) =>
    h(
      "button.button",
      { dir: "auto", onclick: () => pick(name) },
      entityName(name),
      aliases.length && h("small", aliases.map(entityName).join(", ")),
    );

  const search = () =>
    load(found, async () => {
      const query = box.value.trim();
      if (!query) return [];
      const { entities, total } = await get("entities", { query, limit: MOST_FOUND }, signal);
      if (!total) return h("p.quiet", { role: "status" }, "No name begins like that.");
      const left = total - entities.length;
      return [entities.map(option), left && h("small", `and ${left.toLocaleString()} more`)];
    }, []);

  async function onsubmit(event) {
    event.preventDefault();
    clearTimeout(typing);
    await search();
    found.querySelector("button")?.click();
  }

  return [h("form.search", { role: "search", onsubmit }, icon("search"), box), found];
}
