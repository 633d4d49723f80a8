// The 28 layers and the five drives, kept up to date while they are in view.

import { get } from "../core/api.js";
import { fill, h } from "../core/dom.js";
import { ago, label } from "../core/format.js";
import { listen } from "../core/session.js";
import { bar, page } from "../ui/parts.js";
import { loading, problem } from "../ui/states.js";

const EVERY_MS = 3000;
const ACTS_AT = 8;
const JOBS = {
  perceive: "What comes in",
  hold: "What is in hand",
  remember: "What was said",
  understand: "What it adds up to",
  act: "Work with tools",
  regulate: "Effort and trust",
};
const STATES = {
  active: "Worked in the last ten minutes",
  idle: "Ready, with nothing to do lately",
  strained: "At a limit, failing, or waiting for you",
  off: "Switched off in the settings",
  absent: "Has had nothing to work on",
};

export function layersView({ signal }) {
  const failure = h("div");
  const map = h("div.layers", loading());
  let timer;

  async function refresh() {
    clearTimeout(timer);
    let refused = false;
    try {
      update(map, drawn(await get("layers", {}, signal)));
      fill(failure);
    } catch (error) {
      // Asking again without a key would reopen a question that the user has dismissed.
      refused = error.status === 401 || error.status === 403;
      map.querySelector(".skeleton")?.remove();
      if (failure.querySelector("p")?.textContent !== error.message)
        fill(failure, problem(error.message, refresh));
    }
    map.classList.toggle("stale", failure.hasChildNodes());
    clearTimeout(timer);
    if (!refused && !signal.aborted) timer = setTimeout(refreshIfSeen, EVERY_MS);
  }

  const refreshIfSeen = () => document.hidden || refresh();

  document.addEventListener("visibilitychange", refreshIfSeen, { signal });
  signal.addEventListener("abort", () => clearTimeout(timer));
  listen("key", refresh, signal);
  refresh();
  return page("Layers", "What each part of the mind is doing, as it happens.", failure, map);
}

/** Replaces only what has changed, so that a selection or a screen reader keeps its place. */
function update(old, next) {
  const [before, after] = [[...old.childNodes], [...next.childNodes]];
  if (before.length !== after.length) return old.replaceChildren(...after);
  before.forEach((node, place) => {
    const other = after[place];
    if (node.isEqualNode(other)) return;
    if (node.cloneNode().isEqualNode(other.cloneNode())) update(node, other);
    else node.replaceWith(other);
  });
}

const drawn = ({ layers, drives }) =>
  h(
    "div",
    h(
      "ul.layer-key",
      { "aria-label": "Layers by state" },
      Object.entries(STATES).map(([state, title]) =>
        h(
          "li.layer-state",
          { "data-state": state, title },
          `${layers.filter((one) => one.state === state).length} ${state}`,
          h("span.unseen", `: ${title}`),
        ),
      ),
    ),
    section("Drives", "From 0 to 10", h("ul.drives", drives.map(drive))),
    [...Map.groupBy(layers, ({ job }) => job)].map(([job, members]) =>
      section(label(job), JOBS[job], h("ul.layer-grid", members.map(layer))),
    ),
  );

const section = (title, note, list) => h("section.day", h("h2", title, h("small", note)), list);

const layer = ({ number, name, state, reading, last_active }) =>
  h(
    "li.card.layer",
    { "data-state": state },
    h("h3", name, " ", h("small", `L${number}`)),
    h("p", sentence(reading)),
    h(
      "footer",
      h("span.layer-state", { "data-state": state, title: STATES[state] }, label(state)),
      last_active && h("small", ago(last_active)),
    ),
  );

const drive = ({ name, level, reading, effect }) =>
  h(
    "li.card.layer.drive",
    { "data-state": level === null ? "absent" : level >= ACTS_AT ? "strained" : "idle" },
    h("h3", name === "gpu" ? "GPU" : label(name)),
    level === null
      ? h("strong", "Absent")
      : [h("strong", level.toFixed(1), h("span.unseen", " of 10")), bar(level / 10)],
    h("p", sentence(reading)),
    h("small", level >= ACTS_AT ? `Now ${effect}` : `At ${ACTS_AT}: ${effect}`),
  );

// Not `label`, which would take the underscores out of a setting's name.
const sentence = (text) => text.charAt(0).toUpperCase() + text.slice(1);
