// What holds now, each above what it replaced, or what held on a chosen day.

import { get } from "../core/api.js";
import { h } from "../core/dom.js";
import { count, date, entityName, label, percent } from "../core/format.js";
import { recordRoute } from "../core/route.js";
import { listen } from "../core/session.js";
import { icon } from "../ui/icons.js";
import { chip, disclosure, page } from "../ui/parts.js";
import { empty, load } from "../ui/states.js";
import { quotes } from "./trace.js";

const MOST_SHOWN = 300;
const MOST_SOURCES = 10;
const USER = "user";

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

  listen("memory", refresh, signal);
  show();
  return page(
    "Facts",
    "What NCA has concluded from what you said. When something changes, the old fact is kept as history.",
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

function listing(facts, wanted, dated) {
  const lines = successions(facts).filter((line) =>
    line.some(({ text }) => text.toLowerCase().includes(wanted)),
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
  const subjects = [...Map.groupBy(lines.slice(0, MOST_SHOWN), ([fact]) => fact.subject)];
  subjects.sort(([a, ofA], [b, ofB]) => (b === USER) - (a === USER) || ofB.length - ofA.length);
  return [
    h(
      "p.tally",
      { role: "status" },
      count(lines.length, "fact"),
      lines.length > MOST_SHOWN && `, of which the newest ${MOST_SHOWN} are shown`,
    ),
    subjects.map(([subject, own]) =>
      h(
        "section.day",
        h("h2", label(entityName(subject))),
        h(
          "ul.card",
          own.map((line) => succession(line, dated)),
        ),
      ),
    ),
  ];
}

const succession = ([latest, ...earlier], dated) =>
  h(
    "li.fact",
    statement(latest, !dated && latest.valid_to && chip("No longer holds")),
    earlier.length &&
      h(
        "ol.history",
        { "aria-label": "Before that" },
        earlier.map((fact) => h("li", statement(fact))),
      ),
  );

const statement = ({ text, valid_from, valid_to, confidence, sources }, note) => [
  h("p.statement", { dir: "auto" }, text, note),
  h(
    "div.hit-foot",
    h(
      "small",
      valid_to ? `${date(valid_from)} to ${date(valid_to)}` : `Since ${date(valid_from)}`,
      ` · ${percent(confidence)} sure`,
    ),
    disclosure(count(sources.length, "source"), () => quotes(sources.slice(-MOST_SOURCES))),
  ),
];
