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

/**
 * Resolves to whether `act` was done. If it throws, the dialog stays and says why.
 * A request that has been sent cannot be called back, so there is no Cancel while `act` runs.
 */
export function ask({ title, text, fields, action, danger = false, failure = "", act }) {
  return new Promise((resolve) => {
    let busy = false;
    const outcome = h("div", failure && problem(failure));
    const cancel = h("button.button", { type: "button", onclick: () => dialog.close() }, "Cancel");
    const confirm = h(`button.button.${danger ? "danger" : "primary"}`, action);

    async function submit(event) {
      event.preventDefault();
      if (busy) return;
      hold(true);
      fill(outcome, h("p.quiet", { role: "status" }, "Working. This cannot be stopped now."));
      try {
        await act();
        resolve(true);
        hold(false);
        dialog.close();
      } catch (error) {
        fill(outcome, problem(error.message));
        hold(false);
      }
    }

    function hold(held) {
      confirm.ariaDisabled = busy = held;
      if (held) cancel.remove();
      else confirm.before(cancel);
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
    // A browser lets a page refuse Escape or a phone's Back only once.
    dialog.addEventListener("cancel", (event) => busy && event.preventDefault());
    dialog.addEventListener(
      "close",
      (event) => {
        if (!busy) return resolve(false);
        event.stopImmediatePropagation();
        dialog.showModal();
      },
      { capture: true },
    );
  });
}
