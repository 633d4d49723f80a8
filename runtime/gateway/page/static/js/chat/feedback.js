// Good or bad, on a reply. NCA learns from it which model and recall to use, and how sure to be.

import { post } from "../core/api.js";
import { h } from "../core/dom.js";
import { percent } from "../core/format.js";
import { user } from "../core/session.js";
import { iconButton } from "../ui/icons.js";
import { toast } from "../ui/toasts.js";

// The gateway does not give verdicts back, so they are marked until the next load.
const verdicts = new Map();

export function feedback({ id, conversation }) {
  const key = JSON.stringify([user.get(), conversation, id]);
  const button = (name, text, good) => iconButton(name, text, { onclick: () => judge(good) });
  const [up, down] = [button("good", "Good reply", true), button("bad", "Bad reply", false)];

  function mark() {
    up.ariaPressed = verdicts.get(key) === true;
    down.ariaPressed = verdicts.get(key) === false;
  }

  async function judge(good) {
    try {
      const { confidence } = await post("feedback", { turn: id, conversation, good });
      verdicts.set(key, good);
      mark();
      toast(`Noted. Confidence in replies of this kind is now ${percent(confidence)}.`);
    } catch (error) {
      toast(error.message);
    }
  }

  mark();
  return h("div.feedback", { role: "group", "aria-label": "Feedback" }, up, down);
}
