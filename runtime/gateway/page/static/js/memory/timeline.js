// Every memory by day, newest first, or those that a search recalls.

import { get, post } from "../core/api.js";
import { h } from "../core/dom.js";
import { clipped, date, memories, percent, speaker, time, weekday } from "../core/format.js";
import { href, recordRoute } from "../core/route.js";
import { listen } from "../core/session.js";
import { icon } from "../ui/icons.js";
import { bar, chip, page } from "../ui/parts.js";
import { empty, load } from "../ui/states.js";
import { recalled } from "./reasons.js";
import { openTrace } from "./trace.js";

const PAGE = 50;
const MOST_FOUND = 20;
const TYPING_MS = 300;

export function timelineView({ params: { q = "", conversation }, signal }) {
  const results = h("div");
  const box = h("input", {
    type: "search",
    value: q,
    placeholder: "Search in your own words",
    "aria-label": "Search memories",
    "aria-keyshortcuts": "/",
    oninput: searchSoon,
  });
  let typing;
  let shown = { memories: [] };

  function searchSoon() {
    clearTimeout(typing);
    typing = setTimeout(search, TYPING_MS);
  }

  function search(event) {
    event?.preventDefault();
    clearTimeout(typing);
    if (signal.aborted) return;
    const query = box.value.trim();
    recordRoute("memories", { q: query, conversation });
    load(results, () => (query ? found(query, signal) : browse(shown.memories.length || PAGE)));
  }

  /** Reads on from `from` until it has `wanted`, so that a refresh is as long as what it replaces. */
  async function browse(wanted, from = { memories: [] }) {
    do {
      const next = await get(
        "memories",
        { limit: PAGE, cursor: from.next_cursor, conversation },
        signal,
      );
      from = { ...next, memories: [...from.memories, ...next.memories] };
    } while (from.next_cursor && from.memories.length < wanted);
    shown = from;
    if (!shown.total) return nothingYet();
    return [
      h(
        "p.tally",
        { role: "status" },
        memories(shown.total),
        conversation && [
          ` in “${conversation}” · `,
          h("a", { href: href("memories") }, "Show all"),
        ],
      ),
      [...Map.groupBy(shown.memories, ({ at }) => date(at))].map(day),
      shown.next_cursor && h("button.button.more", { onclick: showOlder }, "Show older"),
    ];
  }

  async function showOlder() {
    const before = shown.memories.length;
    await load(results, () => browse(before + 1, shown));
    results.querySelectorAll(".memory")[before]?.focus();
  }

  listen("memory", search, signal);
  search();
  return page(
    "Memories",
    "Everything that was said, as NCA keeps it. Open one to see how it is fading, or to edit, pin or forget it.",
    h("form.search", { role: "search", onsubmit: search }, icon("search"), box),
    results,
  );
}

async function found(query, signal) {
  const { memories: hits } = await post("recall", { query, limit: MOST_FOUND }, signal);
  if (!hits.length)
    return empty(
      "search",
      "Nothing comes to mind",
      "No memory bears on that. Try other words, or a name.",
    );
  return [
    h("p.tally", { role: "status" }, `${memories(hits.length)}, best first`),
    recalled(hits, (hit) => `${speaker(hit)} · ${date(hit.at)} · ${hit.conversation}`),
  ];
}

const nothingYet = () =>
  empty(
    "clock",
    "No memories yet",
    "Whatever you say in a chat will appear here.",
    h(
      "div.actions",
      h("a.button.primary", { href: href("chat") }, "Start a chat"),
      h("a.button", { href: href("data") }, "Import a history"),
    ),
  );

const day = ([title, traces]) =>
  h(
    "section.day",
    h("h2", title, h("small", weekday(traces[0].at))),
    h("ol.card", traces.map(row)),
  );

const row = (trace) =>
  h(
    "li",
    h(
      "button.memory",
      { "data-role": trace.role, "data-memory": trace.id, onclick: () => openTrace(trace.id) },
      h("span.quote", { dir: "auto" }, clipped(trace.text, 280)),
      h(
        "span.memory-foot",
        h("small", `${speaker(trace)} · ${time(trace.at)} · ${clipped(trace.conversation, 40)}`),
        trace.pinned && chip("Pinned", "warm"),
        trace.dormant
          ? h("small.gauge", "Dormant")
          : h(
              "small.gauge",
              { title: "Salience" },
              bar(trace.salience),
              h("span.unseen", "Salience "),
              percent(trace.salience),
            ),
      ),
    ),
  );
