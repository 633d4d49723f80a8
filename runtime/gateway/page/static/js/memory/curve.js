// Salience over time: solid until now, dashed for where it goes if nothing recalls it.

import { h, svg } from "../core/dom.js";
import { date, percent } from "../core/format.js";

const [WIDTH, HEIGHT] = [480, 130];

export function salienceCurve(points, retrievals) {
  const [start, end] = [points[0].at, points.at(-1).at];
  const x = (at) => (WIDTH * (new Date(at) - new Date(start))) / (new Date(end) - new Date(start));
  const y = (salience) => HEIGHT * (1 - salience);
  const line = (part) => `M${part.map(({ at, salience }) => `${x(at)} ${y(salience)}`).join("L")}`;
  const dot = (selector, { at, salience }, r, title) =>
    svg(
      selector,
      { cx: x(at), cy: y(salience), r },
      svg("title", `${title}: ${percent(salience)}`),
    );

  const nowIndex = Math.max(
    0,
    points.findLastIndex((point) => !point.projected),
  );
  const now = points[nowIndex];
  const past = line(points.slice(0, nowIndex + 1));
  const recalls = new Set(retrievals.map(Date.parse));
  const description =
    `Salience began at ${percent(points[0].salience)}, is ${percent(now.salience)} now, ` +
    `and will be ${percent(points.at(-1).salience)} on ${date(end)} unless it is recalled.`;

  return h(
    "figure.curve",
    svg(
      "svg",
      { viewBox: `0 0 ${WIDTH} ${HEIGHT}`, role: "img", "aria-label": description },
      [0, 0.5, 1].map((level) => svg("path.grid", { d: `M0 ${y(level)}H${WIDTH}` })),
      svg("path.area", { d: `${past}V${HEIGHT}H0z` }),
      svg("path.past", { d: past }),
      svg("path.ahead", { d: line(points.slice(nowIndex)) }),
      points
        .filter(({ at }) => recalls.has(Date.parse(at)))
        .map((point) => dot("circle.recall", point, 3.5, `Recalled on ${date(point.at)}`)),
      dot("circle.now", now, 5, "Now"),
    ),
    h(
      "figcaption",
      h("span", date(start)),
      h("span", "Dashed: if not recalled again"),
      h("span", date(end)),
    ),
  );
}
