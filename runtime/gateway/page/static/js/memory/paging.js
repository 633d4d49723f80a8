// A list of memories that is read a page at a time.

import { h } from "../core/dom.js";
import { load } from "../ui/states.js";

/**
 * `fetchPage(cursor)` resolves to `{memories, total, next_cursor}`, and `render` is given the same
 * with every page so far. `start()` reads from the top, and `refresh()` keeps the list's length.
 */
export function paged(fetchPage, render) {
  const element = h("div");
  let shown = [];

  const read = (isEnough, from = { memories: [] }) =>
    load(element, async () => {
      let list = from;
      do {
        const next = await fetchPage(list.next_cursor);
        const had = new Set(list.memories.map(({ id }) => id));
        const added = next.memories.filter(({ id }) => !had.has(id));
        list = { ...next, memories: [...list.memories, ...added] };
      } while (list.next_cursor && !isEnough(list.memories));
      shown = list.memories;
      const left = (list.total - shown.length).toLocaleString();
      return [
        render(list),
        list.next_cursor &&
          h("button.button.more", { onclick: () => more(list) }, `Show more (${left} left)`),
      ];
    });

  async function more(list) {
    await read(() => true, list);
    element.querySelectorAll("[data-memory]")[list.memories.length]?.focus();
  }

  return {
    element,
    /** Reads on until the memory with this id is among them. */
    reach: (id) => read((memories) => memories.some((one) => one.id === id)),
    refresh() {
      const wanted = shown.length;
      read((memories) => memories.length >= wanted);
    },
    start() {
      read(() => true);
      return element;
    },
  };
}
