// One line on whether the mind's processes are up.

import { get } from "../core/api.js";
import { h } from "../core/dom.js";
import { count } from "../core/format.js";
import { listen } from "../core/session.js";

const EVERY_MS = 15_000;

export function health() {
  const line = h("p.health", "Connecting…");

  let timer;

  async function check() {
    const [state, text] = await get("status").then(describe, describeFailure);
    line.dataset.state = state;
    line.textContent = text;
    // Asking again without a key would reopen a question that the user has dismissed.
    clearTimeout(timer);
    if (state !== "locked") timer = setTimeout(checkWhenSeen, EVERY_MS);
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

const describeFailure = ({ status }) =>
  status === 401 || status === 403 ? ["locked", "Status needs a key"] : ["down", "Not connected"];
