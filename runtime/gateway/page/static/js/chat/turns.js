// Turns as the gateway tells them. A turn here is an Inspection, or as much of one as is known.

import { get, path, stream } from "../core/api.js";
import { dateAndTime } from "../core/format.js";
import { announce, user } from "../core/session.js";

export const TURNS_SHOWN = 25;
const EARLIER_SHOWN = 40;
const LARGEST_PAGE = 1000;
const POLL_MS = 700;

// A reply goes on while the user looks at another view, and can be stopped on their return.
const running = new Map();

export const stopTurn = (turn) => running.get(turn.id)?.abort();

export const inspection = ({ id, conversation }, params) =>
  get(path`turns/${id}`, { conversation, ...params });

/** The page picks the id, so that trying again repeats the turn and stores nothing twice. */
export function newTurn(conversation, text) {
  const id = Array.from(crypto.getRandomValues(new Uint32Array(3)), (n) => n.toString(36)).join("");
  return { id, conversation, text, state: "open", cognition: { speech: "" } };
}

/** Named by the time: a name made of the first message would outlive forgetting it. */
export async function freshName() {
  const taken = new Set((await get("conversations")).conversations.map(({ name }) => name));
  // Some locales use a narrow space that nobody could type on a command line.
  const base = dateAndTime(Date.now()).replace(/\s/g, " ");
  let name = base;
  for (let n = 2; taken.has(name); n++) name = `${base} (${n})`;
  return name;
}

/** The latest turns, and before them any messages that were imported and so had no turn. */
export async function transcript(name, limit, signal) {
  if (!name) return { turns: [], earlier: [] };
  const { turns } = await get(path`conversations/${name}/turns`, { limit }, signal);
  if (turns.length === limit) return { turns, earlier: [], more: true };
  const inTurns = turns
    .flatMap((turn) => [turn.text, turn.cognition.speech])
    .filter(Boolean).length;
  const results = turns.flatMap((turn) => turn.calls).length;
  const page = await get(
    "memories",
    { conversation: name, limit: Math.min(LARGEST_PAGE, inTurns + results + EARLIER_SHOWN) },
    signal,
  );
  // Tools' results lie among the turns' messages, and belong to those turns.
  let spoken = 0;
  const isEarlier = ({ role }) => (role === "tool" ? spoken : spoken++) >= inTurns;
  return {
    turns,
    earlier: page.memories.filter(isEarlier).reverse(),
    more: Boolean(page.next_cursor),
  };
}

/** Yields the turn each time it changes, the last time as done or failed. */
export async function* takeTurn({ id, conversation, text }) {
  const stopping = new AbortController();
  const asUser = { user: user.get() };
  let speech = "";
  const soFar = (state, rest) => ({
    id,
    conversation,
    text,
    state,
    cognition: { speech },
    ...rest,
  });
  running.set(id, stopping);
  try {
    yield soFar("open");
    for await (const { event, data } of stream(
      "turns",
      { id, conversation, text },
      stopping.signal,
    )) {
      if (event === "error") throw new Error(data.error.message);
      if (event === "turn") return yield await inspection(data, asUser);
      if (event !== "speech") continue;
      if (!speech) announce("turn");
      speech += data.speech;
      yield soFar("open");
    }
    throw new Error("The connection closed before the reply was finished.");
  } catch (error) {
    yield soFar("failed", stopping.signal.aborted ? { stopped: true } : { problem: error.message });
  } finally {
    running.delete(id);
  }
}

/** Follows a turn that began before this view did. */
export async function* untilClosed(turn, signal) {
  while (turn.state === "open" && !signal.aborted) {
    await new Promise((wake) => setTimeout(wake, POLL_MS));
    turn = await inspection(turn).catch((error) => ({
      ...turn,
      state: "failed",
      problem: error.message,
    }));
    yield turn;
  }
}
