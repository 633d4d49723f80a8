// One memory in full: its text, its salience curve and its four dimensions.

import { get, path } from "../core/api.js";
import { titleOf } from "../core/conversations.js";
import { fill, h } from "../core/dom.js";
import {
  ago,
  clipped,
  count,
  date,
  dateAndTime,
  entityName,
  label,
  percent,
  ROLES,
  speaker,
} from "../core/format.js";
import { href } from "../core/route.js";
import { sheet } from "../ui/dialogs.js";
import { icon } from "../ui/icons.js";
import { bar, chip, properties } from "../ui/parts.js";
import { load, problem } from "../ui/states.js";
import { edit, forgetTrace, pin } from "./actions.js";
import { salienceCurve } from "./curve.js";
import { span } from "./days.js";
import { paged } from "./paging.js";

const QUOTED_AT_ONCE = 30;

export function openTrace(first) {
  const body = h("div.trace", { tabindex: -1 });
  const dialog = sheet("Memory", body);

  async function show(id, focus) {
    await load(body, async () => {
      const [trace, { points }] = await Promise.all([
        get(path`memories/${id}`),
        get(path`memories/${id}/salience`),
      ]);
      return [
        h("p.quiet", `${speaker(trace)} · ${dateAndTime(trace.at)}`),
        h("blockquote.quote", { dir: "auto", "data-role": trace.role }, trace.text),
        actions(trace),
        salience(trace, points),
        dimensions(trace, show),
      ];
    });
    (body.querySelector(`[name=${focus}]`) ?? body).focus({ preventScroll: true });
    dialog.querySelector(".sheet-body").scrollTop = 0;
  }

  function actions(trace) {
    const failure = h("div");
    const button = (name, text, onclick) => h("button.button", { name, onclick }, icon(name), text);
    return [
      h(
        "div.actions",
        button("pin", trace.pinned ? "Unpin" : "Pin", () =>
          pin(trace).then(
            () => show(trace.id, "pin"),
            (error) => fill(failure, problem(error.message)),
          ),
        ),
        button("edit", "Edit", async () => (await edit(trace)) && show(trace.id, "edit")),
        button("trash", "Forget", async () => (await forgetTrace(trace)) && dialog.close()),
      ),
      failure,
    ];
  }

  // A change redraws the view behind, and with it the button that focus would return to.
  dialog.addEventListener("close", () => {
    if (document.activeElement !== document.body) return;
    (
      document.querySelector(`[data-memory="${CSS.escape(first)}"]`) ??
      document.querySelector("main")
    ).focus();
  });
  show(first);
}

/** Quotes the memories with these ids. Choosing one passes its id to `open`. */
export function quotes(ids, open = openTrace) {
  return paged(
    async (start = 0) => {
      const end = start + QUOTED_AT_ONCE;
      const some = ids.slice(start, end).map((id) => get(path`memories/${id}`));
      return {
        memories: await Promise.all(some),
        total: ids.length,
        next_cursor: end < ids.length && end,
      };
    },
    ({ memories }) => quoted(memories, open),
  ).start();
}

export const quoted = (memories, open = openTrace) =>
  h(
    "ul.quotes",
    memories.map((one) =>
      h(
        "li",
        h(
          "button.quote",
          { dir: "auto", "data-memory": one.id, onclick: () => open(one.id) },
          clipped(one.text, 160),
        ),
        h("small", `${speaker(one)} · ${date(one.at)}`),
      ),
    ),
  );

function standing({ pinned, dormant, superseded }) {
  if (superseded) return "A later edit replaced it, so it is no longer recalled.";
  if (pinned) return "Pinned, so it never goes dormant.";
  if (dormant)
    return "Dormant: it is not brought up unasked, but a direct question still finds it.";
  return "How readily it comes to mind unasked. It fades with time, and each recall lifts it.";
}

const salience = (trace, points) =>
  h(
    "section.card.salience",
    h(
      "header",
      h("h3", "Salience"),
      chip(`Tier ${trace.tier} of 5`),
      h("strong", percent(trace.salience)),
    ),
    salienceCurve(points, trace.temporal.retrievals),
    h("p.quiet", standing(trace)),
  );

const dimension = (name, title, ...content) =>
  h("section.card.dimension", h("h3", icon(name), title), content);
const gauge = (share, text) => h("span.gauge", bar(share), text);

function dimensions({ at, conversation, temporal, contextual, experiential, associative }, show) {
  const { retrievals, events, edited_at, position } = temporal;
  const { present, episode, previous, next } = contextual;
  const { entities, causes, linked } = associative;
  const jump = (id, text) => id && h("button.link", { onclick: () => show(id) }, text);
  return h(
    "div.dimensions",
    dimension(
      "clock",
      "Temporal",
      properties(
        ["Said", ago(at)],
        ["Place", `Message ${position}`],
        ["Tells of", events.map((event) => `${event.phrase} (${span(event)})`).join(", ")],
        [
          "Recalled",
          retrievals.length
            ? `${count(retrievals.length, "time")}, most recently ${ago(retrievals.at(-1))}`
            : "Not yet",
        ],
        ["Edited", edited_at && ago(edited_at)],
      ),
    ),
    dimension(
      "chat",
      "Contextual",
      properties(
        ["In", h("a", { href: href("chat", { conversation }) }, titleOf(conversation))],
        ["Topic", episode?.topic],
        ["Present", present.map((name) => ROLES[name] ?? name).join(", ")],
        [
          "Go to",
          (previous || next) && h("span.chips", jump(previous, "Previous"), jump(next, "Next")),
        ],
      ),
    ),
    dimension(
      "heart",
      "Experiential",
      experiential ? feeling(experiential) : h("p.quiet", "Not rated yet."),
    ),
    dimension(
      "graph",
      "Associative",
      entities.length
        ? h(
            "p.chips",
            entities.map((around) =>
              h(
                "a.chip",
                { href: href("graph", { around }), "data-tone": "accent" },
                entityName(around),
              ),
            ),
          )
        : h("p.quiet", "It names no one and nothing."),
      causes.length && [h("h4.eyebrow", "Caused by"), quotes(causes, show)],
      linked.length && [h("h4.eyebrow", "Linked"), quotes(linked, show)],
    ),
  );
}

const feeling = ({ emotion, valence, arousal, intensity, weight, surprise }) =>
  properties(
    ["Emotion", label(emotion)],
    [
      "Valence",
      h(
        "span.gauge",
        bar(Math.abs(valence) / 2, 0.5 + Math.min(0, valence) / 2),
        valence.toFixed(1),
      ),
    ],
    ["Arousal", gauge(arousal, percent(arousal))],
    ["Intensity", gauge(intensity / 5, `${intensity}/5`)],
    ["Weight", gauge(weight, percent(weight))],
    ["Surprise", gauge(surprise, percent(surprise))],
  );
