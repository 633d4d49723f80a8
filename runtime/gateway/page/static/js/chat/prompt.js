// The prompt as the model got it, with why each part is there.

import { h } from "../core/dom.js";
import { label } from "../core/format.js";
import { sheet } from "../ui/dialogs.js";
import { load, loading } from "../ui/states.js";
import { inspection } from "./turns.js";

const REASONS = {
  persona: "Who the assistant is",
  rules: "Ground rules",
  instruction: "You asked to be answered this way",
  constraint: "A limit of yours",
  pin: "You pinned it",
  upcoming: "Coming up",
  promise: "The assistant promised or advised it",
  portrait: "Known about you",
  theme: "It keeps coming up",
  story: "The story so far",
  gist: "A recent conversation in brief",
  everything: "All that was said fits",
  last_conversation: "Where you left off",
  subject: "On the subject that opened this conversation",
  disclosure: "You told of yourself",
  dated: "About a day soon to come",
  recent: "Said recently",
  new: "New since this conversation began",
  match: "It matches your message",
  neighbour: "Said beside a match",
  earlier_answer: "You asked this before",
  related_fact: "A fact that bears on your message",
  changed_fact: "It has since changed",
  summary: "Earlier in this conversation",
  history: "This conversation",
  notes: "Notes from perception and the subminds",
  message: "Your message",
  unstored: "Not stored",
  forgotten: "Forgotten since",
};

/** Parts in a row with one reason. A heading goes with what follows it, or else what it closes. */
function runs(parts) {
  const found = [];
  let headings = "";
  for (const { why, text } of parts) {
    if (why === "heading" && !text.trimStart().startsWith("</")) {
      headings += text;
      continue;
    }
    const last = found.at(-1);
    if (last && (why === last.why || why === "heading")) last.text += headings + text;
    else found.push({ why, text: headings + text });
    headings = "";
  }
  return found;
}

const run = ({ why, text }) =>
  h(
    "div.prompt-run",
    h("p.prompt-why", REASONS[why] ?? label(why)),
    h("pre", { dir: "auto" }, text.replace(/^\n+/, "")),
  );

const message = ({ role, parts }) => h("section", h("h3.eyebrow", role), runs(parts).map(run));

function show(turn) {
  const body = h("div.prompt");
  sheet(`The prompt of turn ${turn.turn}`, body).classList.add("wide");
  load(
    body,
    async () => {
      const { prompt } = await inspection(turn);
      return prompt.length ? prompt.map(message) : h("p.quiet", "No prompt is kept for this turn.");
    },
    loading(),
  );
}

export const promptButton = (turn) =>
  h("p", h("button.button", { type: "button", onclick: () => show(turn) }, "Show the prompt"));
