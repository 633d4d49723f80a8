// The little Markdown that replies need. There are no links or images: they would let a
// stored message send the reader, or their data, elsewhere.

import { h } from "../core/dom.js";

const FENCE = /^\s{0,8}```/;
const HEADING = /^#{1,6} /;
const LISTS = [
  ["ul", /^\s{0,8}[-*•] /],
  ["ol", /^\s{0,8}(\d{1,4})[.)] /],
];
const INLINE =
  /(`[^`\n]{1,500}`|\*\*[^*\n]{1,500}\*\*|(?<![\w*])\*[^\s*](?:[^*\n]{0,200}[^\s*])?\*(?![\w*]))/;

export function prose(text) {
  const lines = text.split("\n");
  const blocks = [];
  let at = 0;
  const takeWhile = (belongs) => {
    const start = at;
    while (at < lines.length && belongs(lines[at])) at++;
    return lines.slice(start, at);
  };
  while (at < lines.length) {
    const line = lines[at];
    const [tag, marker] = listOf(line) ?? [];
    if (FENCE.test(line)) {
      at++;
      blocks.push(
        h("pre", { tabindex: 0 }, h("code", takeWhile((next) => !FENCE.test(next)).join("\n"))),
      );
      at++;
    } else if (marker) {
      const items = takeWhile((next) => marker.test(next)).map((item) =>
        h("li", inline(item.replace(marker, ""))),
      );
      blocks.push(h(tag, { start: line.match(marker)[1], dir: "auto" }, items));
    } else if (HEADING.test(line)) {
      blocks.push(h("h3", { dir: "auto" }, inline(lines[at++].replace(HEADING, ""))));
    } else if (line.trim()) {
      blocks.push(h("p", { dir: "auto" }, inline(takeWhile(isPlain).join("\n"))));
    } else at++;
  }
  return blocks;
}

const listOf = (line) => LISTS.find(([, marker]) => marker.test(line));
const isPlain = (line) => line.trim() && !FENCE.test(line) && !HEADING.test(line) && !listOf(line);

function inline(text) {
  return text.split(INLINE).map((piece, index) => {
    if (index % 2 === 0) return piece;
    if (piece.startsWith("`")) return h("code", piece.slice(1, -1));
    return piece.startsWith("**") ? h("strong", piece.slice(2, -2)) : h("em", piece.slice(1, -1));
  });
}
