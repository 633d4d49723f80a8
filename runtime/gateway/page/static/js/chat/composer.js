// Where the user types. Enter sends, Shift+Enter breaks the line, and Escape stops a reply.

import { fill, h } from "../core/dom.js";
import { listen } from "../core/session.js";
import { icon } from "../ui/icons.js";

// On a phone, focus would raise the keyboard over the page.
const HAS_KEYBOARD = matchMedia("(hover: hover)");
// Send and Stop are one button, so the second half of a double click would undo the first.
const DOUBLE_CLICK_MS = 500;

/** `draft()` is where the conversation's unsent text is kept just now. */
export function composer({ draft, send, stop, signal }) {
  let busy = false;
  let clickedAt = -Infinity;
  const button = h("button.send", { type: "button", onclick: clicked });
  const box = h("textarea", {
    rows: 1,
    dir: "auto",
    placeholder: "Tell it something, or ask…",
    enterkeyhint: "send",
    "aria-label": "Message",
    "aria-keyshortcuts": "/",
    oninput: changed,
    onkeydown: pressed,
  });

  function fit() {
    box.style.height = "auto";
    box.style.height = `${box.scrollHeight}px`;
  }

  function changed() {
    draft().setText(box.value);
    fit();
  }

  function setText(text) {
    box.value = text;
    changed();
    box.focus();
  }

  function setBusy(now) {
    if (now === busy && button.hasChildNodes()) return;
    busy = now;
    button.title = button.ariaLabel = busy ? "Stop" : "Send";
    fill(button, icon(busy ? "stop" : "send"));
  }

  function pressed(event) {
    if (event.key === "Escape" && busy) stop();
    if (event.key !== "Enter" || event.shiftKey || event.isComposing) return;
    event.preventDefault();
    if (!busy) submit();
  }

  function clicked({ timeStamp }) {
    if (timeStamp - clickedAt < DOUBLE_CLICK_MS) return;
    clickedAt = timeStamp;
    if (busy) stop();
    else submit();
  }

  function submit() {
    const text = box.value;
    if (!text.trim()) return;
    setText("");
    send(text);
  }

  function focus() {
    if (HAS_KEYBOARD.matches) box.focus();
  }

  function restore() {
    box.value ||= draft().text();
    fit();
  }

  setBusy(false);
  queueMicrotask(() => {
    restore();
    focus();
  });
  listen("key", restore, signal);
  const prepend = (text) => setText([text, box.value].filter(Boolean).join("\n\n"));
  return {
    element: h("div.composer", h("div.composer-box", box, button)),
    setBusy,
    isBusy: () => busy,
    prepend,
    focus,
  };
}
