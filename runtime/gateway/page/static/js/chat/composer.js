// Where the user types. Enter sends, Shift+Enter breaks the line, and Escape stops a reply.

import { fill, h } from "../core/dom.js";
import { listen } from "../core/session.js";
import { icon } from "../ui/icons.js";
import { problem } from "../ui/states.js";

// On a phone, focus would raise the keyboard over the page.
const HAS_KEYBOARD = matchMedia("(hover: hover)");

// What was typed and not sent waits here while the user looks at another view.
let draft = "";
listen("user", () => (draft = ""));

export function composer({ send, stop }) {
  let busy = false;
  const failure = h("div");
  const button = h("button.send");
  const box = h("textarea", {
    rows: 1,
    dir: "auto",
    placeholder: "Tell it something, or ask…",
    enterkeyhint: "send",
    "aria-label": "Message",
    "aria-keyshortcuts": "/",
    oninput: fit,
    onkeydown: pressed,
  });

  function fit() {
    draft = box.value;
    box.style.height = "auto";
    box.style.height = `${box.scrollHeight}px`;
  }

  function setText(text) {
    box.value = text;
    fit();
    box.focus();
  }

  function setBusy(now) {
    busy = now;
    button.title = button.ariaLabel = busy ? "Stop" : "Send";
    fill(button, icon(busy ? "stop" : "send"));
  }

  function pressed(event) {
    if (event.key === "Escape" && busy) stop();
    if (event.key !== "Enter" || event.shiftKey || event.isComposing) return;
    event.preventDefault();
    if (!busy) submit(event);
  }

  async function submit(event) {
    event.preventDefault();
    if (busy) return stop();
    const text = box.value;
    if (!text.trim()) return;
    setText("");
    if (!(await say(text))) setText(text);
  }

  /** Sends a message and leaves the draft alone. Resolves to whether it went. */
  async function say(text) {
    if (busy) return false;
    setBusy(true);
    fill(failure);
    try {
      await send(text);
      return true;
    } catch (error) {
      setBusy(false);
      fill(failure, problem(error.message));
      return false;
    }
  }

  function focus() {
    if (HAS_KEYBOARD.matches) box.focus();
  }

  setBusy(false);
  box.value = draft;
  queueMicrotask(() => {
    fit();
    focus();
  });
  const element = h(
    "form.composer",
    { onsubmit: submit },
    failure,
    h("div.composer-box", box, button),
  );
  return { element, setBusy, isBusy: () => busy, suggest: setText, say, focus };
}
