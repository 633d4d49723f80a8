// What holds now by kind, each above what it replaced, or what held on a chosen day.

import { get } from "../core/api.js";
import { fill, h } from "../core/dom.js";
import { count } from "../core/format.js";
import { recordRoute } from "../core/route.js";
import { listen } from "../core/session.js";
import { icon } from "../ui/icons.js";
import { page } from "../ui/parts.js";
import { empty, load } from "../ui/states.js";
import { isOver, statement } from "./fact.js";
import { reading } from "./reading.js";

const AT_ONCE = 25;
// In the order shown: each kind of fact, and two groups that cut across the kinds.
const GROUPS = {
  instruction: "Instructions",
  ahead: "Coming up",
  constraint: "Constraints",
  fact: "Facts",
  preference: "Preferences",
  plan: "Plans",
  promise: "Promises",
  event: "Events",
  over: "No longer holds",
};
// How far each group has been opened, so that an edit keeps the reader's place.
const lengths = new Map();

export function factsView({ params, signal }) {
  const results = h("div");
  const filter = h("input", {
    type: "search",
    placeholder: "Filter",
    "aria-label": "Filter facts",
    "aria-keyshortcuts": "/",
    oninput: show,
  });
  const day = h("input", {
    type: "date",
    value: params.on,
    min: "1000-01-01",
    max: "8999-12-31",
    onchange: refresh,
  });
  let fetched;

  function refresh() {
    if (!day.validity.valid) return;
    recordRoute("facts", { on: day.value });
    fetched = null;
    show();
  }

  function show() {
    load(results, async () => {
      const when = day.value
        ? { valid_at: new Date(`${day.value}T23:59:59`).toISOString() }
        : { history: true };
      fetched ??= get("facts", when, signal);
      const { facts } = await fetched.catch((error) => {
        fetched = null;
        throw error;
      });
      return listing(facts, filter.value.trim().toLowerCase(), Boolean(day.value));
    });
  }

  lengths.clear();
  listen("memory", refresh, signal);
  show();
  return page(
    "Facts",
    "What NCA has concluded from what you said. When something changes, the old fact is kept as history.",
    reading(signal),
    h(
      "div.toolbar",
      h("div.search", icon("search"), filter),
      h("label.inline-field", "As of", day),
    ),
    results,
  );
}

/** Each line of succession, newest first. */
function successions(facts) {
  const ids = new Set(facts.map(({ id }) => id));
  const replacedBy = Map.groupBy(facts, (fact) => fact.superseded_by);
  const line = (fact) => [fact, ...(replacedBy.get(fact.id) ?? []).flatMap(line)];
  return facts
    .filter((fact) => !ids.has(fact.superseded_by))
    .map(line)
    .reverse();
}

/** Facts as they stood on a chosen day were not over then. */
function groupOf(fact, dated) {
  if (!dated && isOver(fact)) return "over";
  const isAhead = fact.happens_at && new Date(fact.valid_to ?? fact.happens_at) > Date.now();
  return !dated && isAhead ? "ahead" : fact.kind;
}

function listing(facts, wanted, dated) {
  const lines = successions(facts).filter((line) =>
    line.some(({ text, quote }) => `${text}\n${quote}`.toLowerCase().includes(wanted)),
  );
  if (!lines.length) {
    return wanted || dated
      ? empty("search", "No such facts", "Nothing that NCA knows fits that filter and day.")
      : empty(
          "list",
          "No facts yet",
          "Say where you live, what you do or who is in your life, and it will be noted here.",
        );
  }
  const groups = Map.groupBy(lines, ([fact]) => groupOf(fact, dated));
  groups.get("ahead")?.sort(([a], [b]) => new Date(a.happens_at) - new Date(b.happens_at));
  return [
    h("p.tally", { role: "status" }, count(lines.length, "fact")),
    Object.keys(GROUPS).map((name) => groups.has(name) && group(name, groups.get(name))),
  ];
}

function group(name, lines) {
  const list = h("ul.card");
  const more = h("button.button.more", { onclick: () => show(list.children.length + AT_ONCE) });

  function show(most) {
    list.append(...lines.slice(list.children.length, most).map(succession));
    lengths.set(name, most);
    more.hidden = most >= lines.length;
    fill(more, `Show more (${(lines.length - most).toLocaleString()} left)`);
  }

  show(lengths.get(name) ?? AT_ONCE);
  return h(
    "section.day",
    h("h2", GROUPS[name], h("small", count(lines.length, "fact"))),
    list,
    more,
  );
}

const succession = ([latest, ...earlier]) =>
  h(
    "li.fact",
    statement(latest),
    earlier.length &&
      h(
        "ol.history",
        { "aria-label": "Before that" },
        earlier.map((fact) => h("li", statement(fact))),
      ),
  );
