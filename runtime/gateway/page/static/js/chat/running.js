// The replies that this tab is receiving. They go on while the user looks at another view.

import { stream } from "../core/api.js";
import { draftOf } from "../core/drafts.js";
import { announce, user } from "../core/session.js";
import { inspection } from "./turns.js";

// By then the server has the message, and lists its conversation.
const LISTED_AFTER_MS = 1000;
const RECORD_WAIT_MS = 3000;

const running = new Set();
const news = new EventTarget();

const isIn = (conversation) => (run) =>
  run.user === user.get() && run.turn.conversation === conversation;
const runsIn = (conversation) => [...running].filter(isIn(conversation));

export const runningTurns = (conversation) => runsIn(conversation).map((run) => run.turn);

export function stopReplies(conversation) {
  for (const run of runsIn(conversation)) run.stopping.abort();
}

/** Calls `show(turn)` whenever a running turn changes, the last time as done or failed. */
export const watch = (conversation, show, signal) =>
  news.addEventListener("step", ({ detail }) => isIn(conversation)(detail) && show(detail.turn), {
    signal,
  });

/** Until the server is known to have a message, the browser holds it as `unsent`. */
export async function takeTurn({ id, conversation, text, unsent }) {
  const run = { user: user.get(), stopping: new AbortController() };
  const draft = draftOf(conversation);
  let speech = "";

  function publish(turn) {
    run.turn = turn;
    if (turn.state !== "open") running.delete(run);
    news.dispatchEvent(new CustomEvent("step", { detail: run }));
  }
  const soFar = (state) => ({ id, conversation, text, unsent, state, cognition: { speech } });
  const recorded = (signal) => inspection({ id, conversation }, { user: run.user }, signal);

  function arrived() {
    if (unsent) draft.release({ id });
    unsent = false;
  }

  async function listen() {
    const events = stream("turns", { id, conversation, text }, run.stopping.signal);
    for await (const { event, data } of events) {
      arrived();
      if (event === "error") throw new Error(data.error.message);
      if (event === "turn") return recorded(run.stopping.signal);
      speech += data.speech;
      publish(soFar("open"));
    }
    throw new Error("The connection closed before the reply was finished.");
  }

  async function failure(error) {
    const stopped = run.stopping.signal.aborted;
    // A turn that fails before its first word has sent nothing to say that it was stored.
    if (unsent && error.status !== 401)
      await recorded(AbortSignal.timeout(RECORD_WAIT_MS)).then(arrived, () => {});
    return { ...soFar("failed"), ...(stopped ? { stopped } : { problem: error.message }) };
  }

  if (unsent) draft.hold({ id, text });
  running.add(run);
  publish(soFar("open"));
  const listing = setTimeout(() => announce("turn"), LISTED_AFTER_MS);
  publish(await listen().catch(failure));
  clearTimeout(listing);
  announce("turn");
}
