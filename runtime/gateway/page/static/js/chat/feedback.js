// Good or bad, on a reply. NCA learns from it which model and recall to use, and how sure to be.

import { post } from "../core/api.js";
import { h } from "../core/dom.js";
import { percent } from "../core/format.js";
import { iconButton } from "../ui/icons.js";
import { toast } from "../ui/toasts.js";

export function feedback(turn) {
  const { id, conversation } = turn;
  const button = (name, text, good) => iconButton(name, text, { onclick: () => judge(good) });
  const [up, down] = [button("good", "Good reply", true), button("bad", "Bad reply", false)];

  function mark() {
    up.ariaPressed = turn.good === true;
    down.ariaPressed = turn.good === false;
  }

  async function judge(good) {
    try {
      const { confidence } = await post("feedback", { turn: id, conversation, good });
      turn.good = good;
      mark();
      toast(`Noted. Confidence in replies of this kind is now ${percent(confidence)}.`);
    } catch (error) {
      toast(error.message);
    }
  }

  mark();
  return h("div.feedback", { role: "group", "aria-label": "Feedback" }, up, down);
}
