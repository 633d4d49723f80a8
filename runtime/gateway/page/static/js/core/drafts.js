// What was typed and has not reached the server: for each conversation a draft, and the messages
// that were sent but never acknowledged. Only the user and the key that typed them get them back.

import { keyId, user } from "./session.js";

const PREFIX = "nca.draft.";
const NOTHING = { text: "", unsent: [] };

// What the browser refused to store lasts until the next load.
const unstored = new Map();
const onServer = new Set();

const slot = (conversation) => PREFIX + JSON.stringify([user.get(), keyId.get(), conversation]);

function attempt(use) {
  try {
    return use(localStorage);
  } catch (error) {
    console.warn("Cannot use localStorage", error);
  }
}

const read = (name) =>
  unstored.get(name) ?? attempt((store) => JSON.parse(store.getItem(name))) ?? NOTHING;

function drop(name) {
  unstored.delete(name);
  attempt((store) => store.removeItem(name));
}

function change(name, changes) {
  const kept = { ...read(name), ...changes };
  if (!kept.text && !kept.unsent.length) return drop(name);
  if (onServer.has(name)) kept.listedAt ??= Date.now();
  unstored.set(name, kept);
  attempt((store) => {
    store.setItem(name, JSON.stringify(kept));
    unstored.delete(name);
  });
}

/** This user's, under any key. */
const slots = () =>
  [...new Set([...(attempt(Object.keys) ?? []), ...unstored.keys()])]
    .filter((name) => name.startsWith(PREFIX))
    .map((name) => [name, ...JSON.parse(name.slice(PREFIX.length))])
    .filter(([, owner]) => owner === user.get())
    .map(([name, , key, conversation]) => ({ name, key, conversation }));

/** Stays with the user and key of this moment. A conversation not yet begun has the name "". */
export function draftOf(conversation) {
  const name = slot(conversation);
  const others = (id) => read(name).unsent.filter((one) => one.id !== id);
  return {
    text: () => read(name).text,
    setText: (text) => change(name, { text }),
    unsent: () => read(name).unsent,
    hold: ({ id, text }) => change(name, { unsent: [...others(id), { id, text }] }),
    release: ({ id }) => change(name, { unsent: others(id) }),
  };
}

/** Conversations that have begun only in this browser. */
export const unlisted = () =>
  slots()
    .filter((one) => one.key === keyId.get() && one.conversation && !read(one.name).listedAt)
    .map(({ name, conversation }) => ({
      name: conversation,
      title: read(name).unsent[0]?.text ?? read(name).text,
    }));

/** One that the server listed before, and did not when asked at `askedAt`, was forgotten. */
export function keepListed(names, askedAt) {
  const listed = new Set(names);
  onServer.clear();
  for (const conversation of listed) onServer.add(slot(conversation));
  for (const { name, conversation } of slots()) {
    const { listedAt } = read(name);
    if (!listed.has(conversation)) {
      if (listedAt <= askedAt) drop(name);
    } else if (!listedAt) change(name, { listedAt: Date.now() });
  }
}

export function dropDrafts(conversation) {
  for (const one of slots()) if (one.conversation === conversation) drop(one.name);
}

export function dropAllDrafts() {
  for (const { name } of slots()) drop(name);
}
