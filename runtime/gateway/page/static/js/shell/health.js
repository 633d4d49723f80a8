// Whether the mind's processes are up: a line in the sidebar, and a banner while nothing answers.

import { get } from "../core/api.js";
import { h } from "../core/dom.js";
import { count } from "../core/format.js";
import { announce, listen } from "../core/session.js";
import { icon } from "../ui/icons.js";

const EVERY_MS = 5000;
const WHILE_DOWN_MS = 1000;
// A server that hangs keeps its connections open, so only silence gives it away.
const PATIENCE_MS = 8000;

export const outage = h(
  "p.outage",
  { role: "status", hidden: true },
  icon("alert"),
  "No answer from NCA. What you see may be out of date, and what you type is kept.",
);

export function health() {
  const line = h("p.health", "Connecting…");

  let timer, latest;

  async function check() {
    const asked = (latest = get("status", {}, AbortSignal.timeout(PATIENCE_MS)));
    const [state, text] = await asked.then(describe, describeFailure);
    if (asked !== latest) return;
    if (line.dataset.state === "down" && state !== "down") announce("connection");
    line.dataset.state = state;
    line.textContent = text;
    outage.hidden = state !== "down";
    // Asking again without a key would reopen a question that the user has dismissed.
    clearTimeout(timer);
    if (state === "locked") return;
    timer = setTimeout(checkWhenSeen, state === "down" ? WHILE_DOWN_MS : EVERY_MS);
  }

  function checkWhenSeen() {
    if (document.hidden) document.addEventListener("visibilitychange", check, { once: true });
    else check();
  }

  listen("key", check);
  check();
  return line;
}

function describe({ actors, pending }) {
  const down = actors.filter((actor) => !actor.alive).map((actor) => actor.name);
  if (down.length) return ["degraded", `Not answering: ${down.join(", ")}`];
  if (pending) return ["up", `Indexing ${count(pending, "message")}`];
  return ["up", `All ${actors.length} processes running`];
}

function describeFailure({ status }) {
  if (status === 401 || status === 403) return ["locked", "Status needs a key"];
  return status === 429 ? ["degraded", "Busy"] : ["down", "Not connected"];
}
