// Recalled memories, each with why it was recalled in plain words.

import { h } from "../core/dom.js";
import { clipped, label, percent } from "../core/format.js";
import { bar, chip, disclosure } from "../ui/parts.js";
import { openTrace } from "./trace.js";

// The signals in a hit's `why`, which add up to its relevance. These tie it to the question,
const REASONS = {
  words: "Shares words",
  exact: "Has the exact number",
  meaning: "Close in meaning",
  sentence: "A sentence matches",
  neighbours: "Said near a match",
  answer: "Answers a like question",
  speaker: "By the person named",
  time: "About the time named",
  said_then: "Said at the time named",
  dated: "Gives a date",
  graph: "Linked by a name",
  episode: "From that episode",
};
// and these only tip the balance.
const LEANINGS = {
  conversation: "Conversation on topic",
  best_nearby: "Good match close by",
  personal: "About oneself",
  introduces: "Brings up the subject",
  novel: "Says something new",
  specific: "Names something",
  question: "Only a question",
  reply: "NCA's own words",
};
// These multiply the score.
const FACTORS = {
  relevance: "Relevance, from the above",
  prior: "Salience",
  era: "True at the time",
  resonance: "Strongly felt",
};
const MOST_REASONS = 3;
const LEAST_SHARE = 0.2;
const MOST_CHARACTERS = 320;

/** `origin(hit)` says who said it and when. */
export const recalled = (hits, origin) =>
  h(
    "ol.hits",
    hits.map((hit) =>
      h(
        "li.hit",
        { "data-role": hit.role },
        h(
          "button.quote",
          { dir: "auto", "data-memory": hit.id, onclick: () => openTrace(hit.id) },
          clipped(hit.passage, MOST_CHARACTERS),
        ),
        h(
          "p.chips",
          (hit.score ? reasons(hit.why) : ["Has what you typed"]).map((reason) =>
            chip(reason, "accent"),
          ),
        ),
        h(
          "div.hit-foot",
          h("small", origin(hit)),
          hit.score && disclosure(`Score ${hit.score.toFixed(2)}`, () => breakdown(hit)),
        ),
      ),
    ),
  );

const signals = (why) =>
  Object.entries(why)
    .filter(([name]) => !(name in FACTORS))
    .sort(([, a], [, b]) => b - a);

function reasons(why) {
  const saidAlready = (name) => name === "sentence" && why.meaning;
  const ties = signals(why).filter(([name]) => name in REASONS && !saidAlready(name));
  const strong = ties
    .filter(([, part]) => part >= LEAST_SHARE * ties[0][1])
    .map(([name]) => REASONS[name]);
  const lifts = ["era", "resonance"].filter((name) => why[name] > 1).map((name) => FACTORS[name]);
  return [...lifts, ...strong].slice(0, MOST_REASONS);
}

function breakdown({ why, salience }) {
  const parts = signals(why);
  const top = Math.max(...parts.map(([, part]) => Math.abs(part)));
  const factors = Object.keys(FACTORS).filter((name) => name in why);
  return h(
    "ul.bars",
    parts.map(([name, part]) =>
      h(
        "li",
        { "data-against": part < 0 },
        h("span", REASONS[name] ?? LEANINGS[name] ?? label(name)),
        bar(Math.abs(part) / top),
        h("span", `${part < 0 ? "−" : "+"}${Math.abs(part).toFixed(2)}`),
      ),
    ),
    factors.map((name) =>
      h(
        "li.factor",
        h("span", name === "prior" ? `${FACTORS[name]} of ${percent(salience)}` : FACTORS[name]),
        h("span", `×${why[name].toFixed(2)}`),
      ),
    ),
  );
}
