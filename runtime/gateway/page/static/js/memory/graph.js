// The people, places and things in memory, and what is known of the chosen one.

import { get, post } from "../core/api.js";
import { fill, h } from "../core/dom.js";
import { clipped, count, date, entityName } from "../core/format.js";
import { href } from "../core/route.js";
import { listen } from "../core/session.js";
import { page } from "../ui/parts.js";
import { empty, load, loaded } from "../ui/states.js";
import { drawGraph, isStated, touches } from "./drawing.js";
import { openTrace } from "./trace.js";

const MOST_HEIGHT = 600;
// The area in pixels that a node needs for its name to be readable.
const AREA_PER_NODE = 10_000;
const MOST_MEMORIES = 4;

export function graphView({ params: { around }, signal }) {
  const canvas = h("div.card.canvas");
  const about = h("aside.entity", { "aria-label": "The chosen entity", "aria-live": "polite" });

  const refresh = () =>
    load(canvas, async () => {
      const width = canvas.clientWidth;
      const height = Math.min(width, MOST_HEIGHT);
      const graph = await get(
        "graph",
        { around, limit: Math.ceil((width * height) / AREA_PER_NODE) },
        signal,
      );
      if (!graph.nodes.length) {
        fill(about);
        return empty(
          "graph",
          "No connections yet",
          "The people, places and things that you name will be drawn here.",
        );
      }
      const drawing = drawGraph(graph, { width, height, choose });

      function choose(name) {
        drawing.highlight(name);
        fill(
          about,
          entity(
            graph.nodes.find((node) => node.name === name),
            graph.edges,
            signal,
          ),
        );
      }

      choose((graph.nodes.find(({ name }) => name === around) ?? graph.nodes[0]).name);
      return [
        drawing.element,
        h(
          "p.legend",
          h("span", { "data-stated": true }, "Stated"),
          h("span", "Mentioned together"),
        ),
      ];
    });

  listen("memory", refresh, signal);
  // The drawing needs the width that the canvas gets once it is on the page.
  queueMicrotask(refresh);
  const lead = around
    ? [`What is near ${entityName(around)}. `, h("a", { href: href("graph") }, "Show everything")]
    : "The people, places and things you have named most. Recall follows these links.";
  return page("Connections", lead, h("div.graph", canvas, about));
}

function entity({ name, mentions }, edges, signal) {
  const stated = edges.filter((edge) => touches(edge, name) && isStated(edge));
  return [
    h("h2", { dir: "auto" }, entityName(name)),
    h(
      "p.quiet",
      `${count(mentions, "mention")} · `,
      h("a", { href: href("graph", { around: name }) }, "Centre on this"),
    ),
    stated.length && [
      h("h3.eyebrow", "Relations"),
      h(
        "ul.relations",
        stated.map(({ source, relation, target }) =>
          h(
            "li",
            entityName(source),
            h("span", ` ${relation.replaceAll("_", " ")} `),
            entityName(target),
          ),
        ),
      ),
    ],
    h("h3.eyebrow", "Memories"),
    loaded(async () => {
      const { memories } = await post("recall", { query: name, limit: MOST_MEMORIES }, signal);
      if (!memories.length) return h("p.quiet", "None is recalled by the name alone.");
      return h(
        "ul.quotes",
        memories.map(({ id, passage, at }) =>
          h(
            "li",
            h("button.quote", { dir: "auto", onclick: () => openTrace(id) }, clipped(passage, 160)),
            h("small", date(at)),
          ),
        ),
      );
    }),
  ];
}
