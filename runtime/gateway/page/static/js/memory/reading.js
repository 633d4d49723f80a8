// How much of the memory a model has read, what the rest would take, and reading it now.

import { get, request } from "../core/api.js";
import { fill, h } from "../core/dom.js";
import { count } from "../core/format.js";
import { announce, listen } from "../core/session.js";
import { bar } from "../ui/parts.js";
import { problem } from "../ui/states.js";

const LOOK_MS = 2000;

/** Unless `always`, it shows only while something is unread. */
export function reading(signal, { always = false } = {}) {
  const words = h("div", { role: "status" });
  const failure = h("div");
  const button = h("button.button", { onclick: () => look(last.is_running ? "DELETE" : "POST") });
  const card = h("section.card.reading", { "aria-label": "Reading", hidden: true }, words, button);
  let last = {};
  let next;

  async function look(method) {
    try {
      const state = await (method
        ? request(method, "reading", { signal }).then((response) => response.json())
        : get("reading", {}, signal));
      const hasEnded = !state.is_running && (last.is_running || method === "POST");
      show((last = state));
      if (hasEnded) announce("memory");
    } catch (error) {
      if (method || last.is_running) fill(failure, problem(error.message));
    }
    clearTimeout(next);
    if (last.is_running && !signal.aborted) next = setTimeout(() => look(), LOOK_MS);
  }

  function show({ messages, unread, is_running: isRunning, error }) {
    const read = messages - unread.messages;
    card.hidden = !messages || !(always || isRunning || unread.messages);
    fill(
      words,
      h("strong", `${read.toLocaleString()} of ${count(messages, "message")} read`),
      unread.messages && bar(read / messages),
      h("p.quiet", outlook(unread, isRunning)),
    );
    fill(button, isRunning ? "Stop" : unread.messages ? "Read now" : "Look for themes now");
    button.classList.toggle("primary", !isRunning && unread.messages > 0);
    fill(failure, error && !card.hidden && problem(`Reading is held up. ${error}`));
  }

  listen("memory", look, signal);
  look();
  return [card, failure];
}

function outlook({ messages, calls, prompt_tokens: sent, completion_tokens: written }, isRunning) {
  if (!messages) return isRunning ? "Looking for themes…" : "Nothing is waiting.";
  const cost = `about ${count(calls, "model call")}, with ${count(sent, "token")} in and ${written.toLocaleString()} out`;
  return isRunning ? `Reading… What is left takes ${cost}.` : `The rest takes ${cost}.`;
}
