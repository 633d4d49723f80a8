// Every memory by day, newest first, or those that a search and its filters find.

import { get, path, post } from "../core/api.js";
import { titleOf } from "../core/conversations.js";
import { fill, h } from "../core/dom.js";
import { clipped, date, memories, percent, speaker, time, weekday } from "../core/format.js";
import { href, recordRoute } from "../core/route.js";
import { listen } from "../core/session.js";
import { icon } from "../ui/icons.js";
import { bar, chip, page } from "../ui/parts.js";
import { empty, problem } from "../ui/states.js";
import { forgetSubject } from "./actions.js";
import { midnight, span } from "./days.js";
import { paged } from "./paging.js";
import { recalled } from "./reasons.js";
import { openTrace } from "./trace.js";

const TYPING_MS = 300;
const ZONE = Intl.DateTimeFormat().resolvedOptions().timeZone;
// What each choice under "Show" asks of a search.
const KINDS = {
  "": ["Everything", {}],
  user: ["What you said", { role: "user" }],
  assistant: ["What NCA said", { role: "assistant" }],
  tool: ["Tool results", { role: "tool" }],
  pinned: ["Pinned", { pinned: true }],
};

/** With `at`, a memory's id, it shows that memory in its conversation. */
export function timelineView({ params, signal }) {
  let { conversation } = params;
  let typing;
  const box = h("input", {
    type: "search",
    value: params.q,
    placeholder: "Words, a question or a date",
    "aria-label": "Search memories",
    "aria-keyshortcuts": "/",
    oninput() {
      clearTimeout(typing);
      typing = setTimeout(search, TYPING_MS);
    },
  });
  const [from, to] = [params.from, params.to].map((value) =>
    h("input", { type: "date", value, min: "1001-01-01", max: "8999-12-31", onchange: search }),
  );
  const kind = h(
    "select",
    { onchange: search },
    Object.entries(KINDS).map(([value, [text]]) =>
      h("option", { value, selected: value === params.show }, text),
    ),
  );
  const chosen = () => ({ q: box.value.trim(), from: from.value, to: to.value, show: kind.value });
  const isNarrowed = () => Object.values(chosen()).some(Boolean);
  const list = paged(fetchPage, listing);

  function fetchPage(cursor) {
    if (!isNarrowed()) return get("memories", { cursor, conversation }, signal);
    const asked = {
      query: chosen().q || null,
      after: from.value ? midnight(from.value) : null,
      before: to.value ? midnight(to.value, 1) : null,
      ...KINDS[kind.value][1],
    };
    return post("search", { ...asked, conversation, zone: ZONE, cursor }, signal);
  }

  function search(event) {
    event?.preventDefault();
    clearTimeout(typing);
    if (signal.aborted || !from.validity.valid || !to.validity.valid) return;
    recordRoute("memories", { ...chosen(), conversation });
    list.start();
  }

  function listing({ memories: shown, total, period, is_ranked: isRanked }) {
    const showAll = h("a", { href: href("memories") }, "Show all");
    if (!total && !isNarrowed() && !conversation) return nothingYet();
    if (!total) {
      const advice = `No memory ${period ? `of ${span(period)} ` : ""}fits. Try other words or days.`;
      return empty("search", "Nothing comes to mind", advice, showAll);
    }
    return [
      h(
        "p.tally",
        { role: "status" },
        memories(total),
        period && ` from or about ${span(period)}`,
        isRanked && ", best first",
        conversation && [
          " in ",
          h("a", { href: href("chat", { conversation }) }, "this conversation"),
        ],
        (conversation || isNarrowed()) && [" · ", showAll],
      ),
      isRanked
        ? recalled(shown, (hit) => [`${speaker(hit)} · ${date(hit.at)} · `, titleOf(hit.conversation)])
        : [...Map.groupBy(shown, ({ at }) => date(at))].map(day),
    ];
  }

  async function showInConversation(id) {
    ({ conversation } = await get(path`memories/${id}`, {}, signal));
    await list.reach(id);
    const found = list.element.querySelector(`[data-memory="${CSS.escape(id)}"]`);
    found?.setAttribute("aria-current", true);
    found?.scrollIntoView({ block: "center" });
    found?.focus();
  }

  listen("memory", list.refresh, signal);
  if (!params.at) list.start();
  else showInConversation(params.at).catch((error) => fill(list.element, problem(error.message)));
  return page(
    "Memories",
    "Everything that was said, as NCA keeps it. Open one to see how it is fading, or to edit, pin or forget it.",
    h("form.search", { role: "search", onsubmit: search }, icon("search"), box),
    h(
      "div.filters",
      h("label.field", "From", from),
      h("label.field", "To", to),
      h("label.field", "Show", kind),
      h(
        "button.button",
        { name: "trash", onclick: () => forgetSubject(chosen().q) },
        icon("trash"),
        "Forget a subject",
      ),
    ),
    list.element,
  );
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
        h("small", `${speaker(trace)} · ${time(trace.at)} · `, titleOf(trace.conversation)),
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
