// The user's conversations, the latest first. Those that never reached the server lead.

import { get } from "./api.js";
import { h } from "./dom.js";
import { keepListed, unlisted } from "./drafts.js";
import { clipped } from "./format.js";
import { listen, user } from "./session.js";

const TITLE_SHOWN = 40;

let titles = new Map();
listen("user", () => titles.clear());

const shown = (name) => clipped(titles.get(name) ?? name, TITLE_SHOWN);

/** An element that is brought up to date whenever the conversations are listed. */
export const titleOf = (name) => h("bdi", { "data-conversation": name }, shown(name));

export async function conversations(signal) {
  const [asker, askedAt] = [user.get(), Date.now()];
  const { conversations: listed } = await get("conversations", {}, signal);
  if (user.get() !== asker) return [];
  keepListed(
    listed.map(({ name }) => name),
    askedAt,
  );
  titles = new Map(listed.map(({ name, title }) => [name, title]));
  for (const one of document.querySelectorAll("[data-conversation]"))
    one.textContent = shown(one.dataset.conversation);
  return [...unlisted(), ...listed];
}

export const matching = async (query) => (await get("conversations", { query })).conversations;
