// Modal dialogs. The browser's own element holds the focus, closes on Escape and hands focus back.

import { fill, h } from "../core/dom.js";
import { iconButton } from "./icons.js";
import { problem } from "./states.js";

function open(selector, title, ...content) {
  const dialog = h(selector, { "aria-label": title, onclose: () => dialog.remove() }, content);
  document.body.append(dialog);
  dialog.showModal();
  return dialog;
}

/** A panel at the side of the window, or over all of a phone's. */
export function sheet(title, body) {
  const close = iconButton("close", "Close", { onclick: () => dialog.close() });
  const dialog = open(
    "dialog.sheet",
    title,
    h("header", h("h2", title), close),
    h("div.sheet-body", body),
  );
  dialog.addEventListener("pointerdown", (event) => event.target === dialog && dialog.close());
  return dialog;
}

/** Resolves to whether `act` was done. If it throws, the dialog stays and says why. */
export function ask({ title, text, fields, action, danger = false, failure = "", act }) {
  return new Promise((resolve) => {
    let busy = false;
    const outcome = h("div", failure && problem(failure));
    const cancel = h("button.button", { type: "button", onclick: () => dialog.close() }, "Cancel");
    const confirm = h(`button.button.${danger ? "danger" : "primary"}`, action);

    async function submit(event) {
      event.preventDefault();
      if (busy) return;
      confirm.ariaDisabled = busy = true;
      try {
        await act();
        resolve(true);
        dialog.close();
      } catch (error) {
        fill(outcome, problem(error.message));
        confirm.ariaDisabled = busy = false;
      }
    }

    const dialog = open(
      "dialog.question",
      title,
      h(
        "form",
        { onsubmit: submit },
        h("h2", title),
        h("p", text),
        fields,
        outcome,
        h("footer", cancel, confirm),
      ),
    );
    dialog.addEventListener("close", () => resolve(false));
  });
}
