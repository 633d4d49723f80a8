// One person, place or thing: what is known, every message about it, and merging or splitting it.

import { get, post } from "../core/api.js";
import { fill, h } from "../core/dom.js";
import { count, entityName } from "../core/format.js";
import { href } from "../core/route.js";
import { ask } from "../ui/dialogs.js";
import { icon } from "../ui/icons.js";
import { forgetSubject } from "./actions.js";
import { checklist } from "./checklist.js";
import { statement } from "./fact.js";
import { paged } from "./paging.js";
import { quoted } from "./trace.js";

const AT_ONCE = 20;
const LARGEST_PAGE = 1000;

/** `changed(name)` is told which name to show after a merge or a split. */
export async function entity(wanted, changed, signal) {
  const profile = await get("entities/profile", { name: wanted }, signal);
  const { name, aliases, mentions, facts } = profile;
  const messages = paged(
    (cursor) => post("search", { entity: name, limit: AT_ONCE, cursor }, signal),
    ({ memories }) => quoted(memories),
  );
  return [
    h("h2", { dir: "auto" }, entityName(name)),
    h(
      "p.quiet",
      aliases.length && `Also ${aliases.map(entityName).join(", ")} · `,
      h("a", { href: href("graph", { around: name }) }, "Centre on this"),
    ),
    h(
      "div.actions",
      h("button.button", { onclick: () => merge(profile, changed) }, "Merge"),
      mentions > 1 && h("button.button", { onclick: () => split(profile, changed) }, "Split"),
      h(
        "button.button",
        { name: "trash", onclick: () => forgetSubject(name.replace(/^user's /, "my ")) },
        icon("trash"),
        "Forget",
      ),
    ),
    facts.length && [
      h("h3.eyebrow", "What is known"),
      h(
        "ul.known",
        facts.map((fact) => h("li.fact", statement(fact))),
      ),
    ],
    h("h3.eyebrow", count(mentions, "message")),
    messages.start(),
  ];
}

function nameField(text, oninput) {
  const options = h("datalist", { id: "names" });
  const box = h("input", {
    required: true,
    autocomplete: "off",
    list: "names",
    dir: "auto",
    oninput,
  });
  return {
    element: h("label.field", text, box, options),
    typed: () => box.value.trim(),
    suggest: (names) =>
      fill(
        options,
        names.map((value) => h("option", { value })),
      ),
  };
}

function merge({ name }, changed) {
  const field = nameField("Other name", suggest);

  // Without suggestions the name can still be typed.
  function suggest() {
    get("entities", { query: field.typed() }).then(
      ({ entities }) =>
        field.suggest(entities.flatMap((one) => (one.name === name ? [] : one.name))),
      console.warn,
    );
  }

  suggest();
  return ask({
    title: `Merge with ${entityName(name)}`,
    text: `Both names will mean ${entityName(name)}, here and in recall. You can split them again.`,
    fields: field.element,
    action: "Merge",
    act: async () =>
      changed((await post("entities/merge", { name: field.typed(), into: name })).name),
  });
}

function split({ name, aliases }, changed) {
  const list = checklist("Messages about the other one");
  const field = nameField("Name of the other one", () => {
    if (aliases.includes(field.typed())) list.tick(usesOnlyThatName);
  });
  const words = new Map();

  function usesOnlyThatName(id) {
    const has = (said) => words.get(id).includes(spaced(said.replace(/^user's /, "my ")));
    return Boolean(field.typed()) && has(field.typed()) && !has(name);
  }

  async function everyMessage() {
    const all = [];
    let cursor;
    do {
      const next = await post("search", { entity: name, limit: LARGEST_PAGE, cursor });
      all.push(...next.memories);
      cursor = next.next_cursor;
    } while (cursor);
    for (const { id, text } of all) words.set(id, spaced(text));
    return all;
  }

  field.suggest(aliases);
  list.show(everyMessage, usesOnlyThatName);
  return ask({
    title: `Split ${entityName(name)}`,
    text: `Where two have been taken for one, name the other, as in “${aliases[0] ?? `${name} (work)`}”, and tick the messages about them.`,
    fields: [field.element, list.element],
    action: "Split",
    async act() {
      const asked = { name, into: field.typed(), ids: list.ticked() };
      changed((await post("entities/split", asked)).name);
    },
  });
}

const spaced = (text) => ` ${text.toLowerCase()} `.replace(/[^\p{L}\p{N}]+/gu, " ");
