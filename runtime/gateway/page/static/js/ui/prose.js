// A reply's Markdown. A stored message may have shaped it, so markup stays text, an image is only
// a link, and a link names the site that it leads to.

import DOMPurify from "../../vendor/dompurify-3.5.2.js";
import { Marked } from "../../vendor/marked-18.4.5.js";
import { h } from "../core/dom.js";

const BLOCKS = "p h1 h2 h3 h4 h5 h6 ul ol blockquote table".split(" ");
const ALLOWED = {
  ALLOWED_TAGS: [...BLOCKS, ..."a br code del em hr li pre strong tbody td th thead tr".split(" ")],
  ALLOWED_ATTR: ["align", "href", "start"],
  ADD_URI_SAFE_ATTR: ["align", "start"],
  ALLOWED_URI_REGEXP: /^(?:https?:\/\/|mailto:)/i,
  ALLOW_ARIA_ATTR: false,
  ALLOW_DATA_ATTR: false,
  RETURN_DOM_FRAGMENT: true,
};

const markdown = new Marked({
  breaks: true,
  tokenizer: {
    html() {},
    // Models write this one where Markdown has no way to break a line, as in a table.
    tag(text) {
      const [raw] = text.match(/^<br ?\/?>/) ?? [];
      return raw && { type: "br", raw };
    },
  },
  renderer: {
    image({ href, text }) {
      const label = `Image${text && `: ${text}`}`;
      return this.link({ href, text: label, tokens: [{ type: "text", text: label }] });
    },
    checkbox: ({ checked }) => (checked ? "☑ " : "☐ "),
  },
});

export function prose(text) {
  const content = DOMPurify.sanitize(markdown.parse(text), ALLOWED);
  const each = (selector, change) => content.querySelectorAll(selector).forEach(change);
  // The page has the two upper levels of heading.
  each("h1, h2", (heading) => heading.replaceWith(h("h3", [...heading.childNodes])));
  each(BLOCKS.join(), (block) => (block.dir = "auto"));
  each("pre, table", (wide) => (wide.tabIndex = 0));
  each("a", showDestination);
  return content;
}

function showDestination(link) {
  const place = link.host || (link.protocol === "mailto:" && link.pathname);
  if (!place) return link.replaceWith(...link.childNodes);
  Object.assign(link, { target: "_blank", rel: "noopener noreferrer", title: link.href });
  const shown = link.textContent.replace(/^https?:\/\//, "").split("/")[0];
  if (shown !== place) link.after(h("small.destination", { dir: "ltr" }, ` (${place})`));
}
