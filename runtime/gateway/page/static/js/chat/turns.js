// Turns as the gateway tells them. A turn here is an Inspection, or as much of one as is known.

import { get, path } from "../core/api.js";
import { draftOf } from "../core/drafts.js";

export const TURNS_SHOWN = 25;
const EARLIER_SHOWN = 40;
const LARGEST_PAGE = 1000;
const POLL_MS = 700;

const randomId = () =>
  Array.from(crypto.getRandomValues(new Uint32Array(3)), (n) => n.toString(36)).join("");

export const inspection = ({ id, conversation }, params, signal) =>
  get(path`turns/${id}`, { conversation, ...params }, signal);

/** The page picks the id, so that trying again repeats the turn and stores nothing twice. */
export const newTurn = (conversation, text) => ({
  id: randomId(),
  conversation,
  text,
  state: "open",
  unsent: true,
  cognition: { speech: "" },
});

/** Only an id: a name made of the first message would outlive forgetting it. */
export const freshName = () => `chat-${randomId()}`;

/** The latest turns, and before them any messages that were imported and so had no turn. */
export async function transcript(name, limit, signal) {
  if (!name) return { turns: [], earlier: [] };
  const { turns } = await get("conversations/turns", { name, limit }, signal);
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

/** The server's turns, then what it has not acknowledged. This tab's `own` view of one is newer. */
export function withUnsent(conversation, turns, own) {
  const draft = draftOf(conversation);
  const byId = new Map(turns.map((turn) => [turn.id, turn]));
  for (const { id, text } of draft.unsent()) {
    if (byId.has(id)) draft.release({ id });
    else byId.set(id, { ...newTurn(conversation, text), id, state: "failed" });
  }
  for (const turn of own) byId.set(turn.id, turn);
  return [...byId.values()];
}

/** Follows a turn that another tab or program began. */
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
