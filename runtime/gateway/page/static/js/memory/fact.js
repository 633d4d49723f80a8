// One fact with its quote and its sources, to edit or remove where it stands.

import { patch, path, remove } from "../core/api.js";
import { fill, h } from "../core/dom.js";
import { clipped, count, percent } from "../core/format.js";
import { href } from "../core/route.js";
import { announce } from "../core/session.js";
import { ask } from "../ui/dialogs.js";
import { iconButton } from "../ui/icons.js";
import { chip, disclosure } from "../ui/parts.js";
import { problem } from "../ui/states.js";
import { toast } from "../ui/toasts.js";
import { firstDay, lastDay } from "./days.js";
import { quotes } from "./trace.js";

// A change redraws the list, and with it the button that had the focus.
let justEdited;

export const isOver = (fact) => Boolean(fact.valid_to) && new Date(fact.valid_to) <= Date.now();

export function statement(fact) {
  const head = h("div.fact-head");
  const edit = iconButton("edit", "Edit this fact", { onclick: openEditor });
  const show = () =>
    fill(
      head,
      h(
        "p.statement",
        { dir: "auto" },
        fact.text,
        fact.happens_at && chip(firstDay(fact.happens_at), "warm"),
      ),
      edit,
      iconButton("trash", "Remove this fact", { onclick: () => removeFact(fact) }),
    );

  function openEditor() {
    const form = editor(fact, () => {
      show();
      edit.focus();
    });
    fill(head, form);
    form.elements[0].focus();
  }

  if (justEdited === fact.id) {
    justEdited = null;
    requestAnimationFrame(() => edit.focus());
  }
  return [show(), evidence(fact), foot(fact)];
}

function editor(fact, close) {
  const failure = h("div");
  const box = h("textarea", { rows: 2, required: true, dir: "auto" }, fact.text);
  const save = h("button.button.primary", "Save");
  const cancel = h("button.button", { type: "button", onclick: close }, "Cancel");
  const hold = (held) => (save.disabled = cancel.hidden = held);

  async function onsubmit(event) {
    event.preventDefault();
    if (save.disabled) return;
    hold(true);
    try {
      justEdited = (await patch(path`facts/${fact.id}`, { text: box.value })).id;
      announce("memory");
    } catch (error) {
      fill(failure, problem(error.message));
      hold(false);
    }
  }

  box.addEventListener("keydown", (event) => {
    if (event.isComposing || save.disabled) return;
    if (event.key === "Escape") close();
    if (event.key !== "Enter") return;
    event.preventDefault();
    box.form.requestSubmit();
  });
  return h(
    "form.editor",
    { onsubmit },
    h("label.field", "What is true", box),
    failure,
    h("div.actions", save, cancel),
  );
}

const removeFact = ({ id, text }) =>
  ask({
    title: "Remove this fact?",
    text: "NCA will not conclude it again from the same words. The messages themselves stay.",
    fields: h("blockquote.quote", { dir: "auto" }, clipped(text, 240)),
    action: "Remove",
    danger: true,
    async act() {
      await remove(path`facts/${id}`);
      toast("Removed the fact.");
      announce("memory");
    },
  });

function evidence({ producer, quote, quoted_from: at }) {
  if (producer === "user") return h("p.quiet", "As you wrote it.");
  return h(
    "p.evidence",
    quote && h("q.quote", { dir: "auto" }, clipped(quote, 280)),
    h("a", { href: href("memories", { at }) }, "See the conversation"),
  );
}

function foot(fact) {
  const { valid_from: from, valid_to: to, confidence, sources } = fact;
  const held = isOver(fact) ? `${firstDay(from)} to ${lastDay(to)}` : `Since ${firstDay(from)}`;
  return h(
    "div.hit-foot",
    h("small", `${held} · ${percent(confidence)} sure`),
    disclosure(count(sources.length, "source"), () => quotes(sources)),
  );
}
