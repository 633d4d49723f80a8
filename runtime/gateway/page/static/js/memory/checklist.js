// Messages to tick, before something is done to them.

import { fill, h } from "../core/dom.js";
import { clipped, count } from "../core/format.js";
import { load } from "../ui/states.js";

export function checklist(name) {
  const element = h("div.checklist");
  const tally = h("small", { role: "status" });
  const boxes = () => [...element.querySelectorAll("li input")];
  const ticked = () => boxes().flatMap((box) => (box.checked ? box.value : []));
  const recount = () => fill(tally, `${ticked().length} of ${count(boxes().length, "message")}`);

  function tick(isTicked) {
    for (const box of boxes()) box.checked = isTicked(box.value);
    element.querySelector(":checked")?.scrollIntoView({ block: "nearest" });
    recount();
  }

  const row = ({ id, text }) =>
    h(
      "li",
      h(
        "label.check",
        h("input", { type: "checkbox", value: id, onchange: recount }),
        h("span.quote", { dir: "auto" }, clipped(text, 400)),
      ),
    );
  const every = (text, on) =>
    h("button.link", { type: "button", onclick: () => tick(() => on) }, text);

  return {
    element,
    ticked,
    tick,
    // Through `load`, so that an answer which is still on its way is dropped too.
    clear: () => load(fill(element), async () => [], []),
    /** `produce` resolves to the messages, and `isTicked(id)` says how each starts. */
    async show(produce, isTicked) {
      await load(fill(element), async () => {
        const messages = await produce();
        if (!messages.length) return h("p.none", "No message is about that.");
        return [
          h("header", tally, every("All", true), every("None", false)),
          h("ul.card", { "aria-label": name }, messages.map(row)),
        ];
      });
      tick(isTicked);
    },
  };
}
