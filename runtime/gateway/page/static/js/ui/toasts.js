// Brief confirmations, which screen readers hear too.

import { h } from "../core/dom.js";

const SHOWN_MS = 5000;

export const toasts = h("div.toasts", { role: "status" });

export function toast(text) {
  const note = h("p", text);
  toasts.append(note);
  setTimeout(() => note.remove(), SHOWN_MS);
}
