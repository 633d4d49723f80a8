// What each submind had to say to a turn.

import { h } from "../core/dom.js";
import { label } from "../core/format.js";

const WATCHES = {
  metacognition: "Watches for unsupported claims, deeds not done and repetition",
  deductive: "Watches for conflicts with what is known",
  emotional_coherence: "Follows the mood from turn to turn",
  knowledge_graph: "Connects a plan with what is known of the names in it",
  anticipatory: "Watches for deadlines and clashes",
  consolidation: "Notices a trouble that keeps coming back",
};

export function cueList({ turn, cues }, linkTo) {
  if (turn === 1) return h("p.quiet", "Cues come one turn late, so the first turn has none.");
  const silent = Object.keys(WATCHES).filter((name) => !cues.some((cue) => cue.submind === name));
  return [
    cues.map((cue) => card(cue, linkTo(cue.from_turn))),
    silent.length &&
      h(
        "p.quiet",
        "No cue from ",
        silent.map((name, index) => [
          index && ", ",
          h("span", { title: WATCHES[name] }, label(name).toLowerCase()),
        ]),
        ".",
      ),
  ];
}

const card = ({ submind, text, from_turn }, onclick) =>
  h(
    "div.cue",
    h(
      "header",
      h("strong", { title: WATCHES[submind] }, label(submind)),
      h(onclick ? "button.link" : "span", { onclick }, `from turn ${from_turn}`),
    ),
    h("p", { dir: "auto" }, text),
  );
