// The entity graph as SVG. Every node is a button.

import { svg } from "../core/dom.js";
import { clipped, count, entityName } from "../core/format.js";
import { layOut } from "./layout.js";

const [LEAST_RADIUS, MOST_RADIUS] = [5, 18];
const LETTER_WIDTH = 7.2;
const LABEL_HEIGHT = 18;
const PADDING = 16;
const MOST_LETTERS = 20;

const isStated = (edge) => edge.relation !== "mentioned with";
const touches = (edge, name) => edge.source === name || edge.target === name;

/** `highlight(name)` brings a node and its neighbours forward, and with no name clears that. */
export function drawGraph({ nodes, edges }, { width, height, choose }) {
  const most = Math.max(...nodes.map(({ mentions }) => mentions), 3);
  const radius = ({ mentions }) =>
    LEAST_RADIUS + (MOST_RADIUS - LEAST_RADIUS) * Math.sqrt((mentions - 1) / (most - 1));
  const caption = ({ name }) => clipped(entityName(name), MOST_LETTERS);
  const index = new Map(nodes.map(({ name }, n) => [name, n]));
  const links = edges.map(({ source, target }) => [index.get(source), index.get(target)]);
  const boxes = nodes.map((node) => ({
    width: Math.max(2 * radius(node), LETTER_WIDTH * caption(node).length) + PADDING,
    height: 2 * radius(node) + LABEL_HEIGHT + PADDING,
  }));
  const points = layOut(boxes, links, width, height).map(({ x, y }) => ({
    x,
    y: y - LABEL_HEIGHT / 2,
  }));

  const lines = edges.map((edge, n) => {
    const [a, b] = links[n].map((end) => points[end]);
    return svg("path.edge", { d: `M${a.x} ${a.y}L${b.x} ${b.y}`, "data-stated": isStated(edge) });
  });
  const buttons = nodes.map((node, n) =>
    svg(
      "g.node",
      {
        role: "button",
        tabindex: 0,
        "aria-label": `${entityName(node.name)}, ${count(node.mentions, "mention")}`,
        transform: `translate(${points[n].x} ${points[n].y})`,
        onclick: () => choose(node.name),
        onkeydown(event) {
          if (event.key !== "Enter" && event.key !== " ") return;
          event.preventDefault();
          choose(node.name);
        },
      },
      svg("circle.halo", { r: radius(node) + 6 }),
      svg("circle", { r: radius(node) }),
      svg("text", { y: radius(node) + LABEL_HEIGHT }, caption(node)),
    ),
  );

  function highlight(name) {
    const near = new Set(
      edges.filter((edge) => touches(edge, name)).flatMap(({ source, target }) => [source, target]),
    );
    lines.forEach((line, n) => line.classList.toggle("near", touches(edges[n], name)));
    buttons.forEach((button, n) => {
      button.ariaPressed = nodes[n].name === name;
      button.classList.toggle("near", near.has(nodes[n].name));
    });
  }

  const element = svg(
    "svg.drawing",
    { viewBox: `0 0 ${width} ${height}`, role: "group", "aria-label": "Entity graph" },
    lines,
    buttons,
  );
  return { element, highlight };
}
