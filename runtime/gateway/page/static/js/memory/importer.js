// Importing a file, what came of it, and undoing an import.

import { get, path, remove, request } from "../core/api.js";
import { fill, h } from "../core/dom.js";
import { ago, count, label, memories } from "../core/format.js";
import { announce, listen } from "../core/session.js";
import { ask } from "../ui/dialogs.js";
import { icon } from "../ui/icons.js";
import { disclosure } from "../ui/parts.js";
import { load, loading, problem } from "../ui/states.js";
import { toast } from "../ui/toasts.js";

const FORMATS = {
  chatgpt: "ChatGPT export",
  claude: "Claude export",
  mem0: "Mem0 dump",
  nca: "NCA export",
  messages: "List of messages",
  "memory-md": "MEMORY.md",
  notes: "Notes",
};

export function importer(signal) {
  const outcome = h("div", { "aria-live": "polite" });
  const picker = h("input.unseen", { type: "file", onchange: () => upload(picker.files[0]) });
  const hover = (over) => (event) => {
    event.preventDefault();
    zone.classList.toggle("over", over);
    if (event.type === "drop") upload(event.dataTransfer.files[0]);
  };
  const zone = h(
    "label.drop",
    { ondragover: hover(true), ondragleave: hover(false), ondrop: hover(false) },
    picker,
    icon("upload"),
    h("span", h("strong", "Choose a file"), " or drop it here"),
  );

  async function upload(file, mem0User) {
    if (!file || picker.disabled) return;
    picker.disabled = true;
    fill(
      outcome,
      h("p.quiet", `Reading ${file.name}. A long history can take several minutes.`),
      loading("Importing"),
    );
    try {
      const params = { name: file.name, mem0_user: mem0User };
      const done = await (await request("POST", "import", { body: file, params })).json();
      fill(outcome, !done.complete && problem(incomplete(done)), report(done));
    } catch (error) {
      const { mem0_users: users, id } = error.body ?? {};
      if (users) fill(outcome, choice(users, (one) => upload(file, one)));
      else fill(outcome, problem(error.message), id && report(error.body));
    }
    picker.disabled = false;
    picker.value = "";
    announce("memory");
  }

  return [zone, outcome, pastImports(() => fill(outcome), signal)];
}

const incomplete = ({ skipped, problems }) =>
  `The import is incomplete: ${count(skipped.broken, "record")} could not be read. ${problems[0]}`;

const choice = (users, choose) => [
  problem("Nothing was imported: this dump holds several people's memories. Which are yours?"),
  h(
    "div.choices",
    users.map((one) => h("button.button", { dir: "auto", onclick: () => choose(one) }, one)),
  ),
];

function report(done) {
  const { format, total, stored, known, replaced, removed, pending } = done;
  const figure = (n, text) => h("li", h("strong", n.toLocaleString()), ` ${text}`);
  const notes = [
    ...[...Object.entries(done.skipped), ...Object.entries(done.skipped_records)].map(
      ([reason, n]) => `${label(reason)}: ${n.toLocaleString()}`,
    ),
    ...done.problems,
    ...done.warnings,
  ];
  return h(
    "div.report",
    h("p", `${FORMATS[format]}: ${count(total, "message")} read.`),
    h(
      "ul.figures",
      figure(stored, "stored"),
      figure(known, "already known"),
      figure(total - stored - known, "skipped"),
    ),
    replaced &&
      h("p.quiet", `Replaced ${count(replaced, "earlier message")} that it no longer shows.`),
    removed && h("p.quiet", `Removed what stood on ${count(removed, "deleted line")}.`),
    pending &&
      h(
        "p.quiet",
        `Until they are indexed, ${count(pending, "message")} can be found by exact words only.`,
      ),
    notes.length &&
      disclosure("What was skipped", () =>
        h(
          "ul.notes",
          notes.map((note) => h("li", note)),
        ),
      ),
  );
}

function pastImports(onUndone, signal) {
  const region = h("div");
  const row = (one) =>
    h(
      "li",
      h("span", FORMATS[one.format]),
      h("small.quiet", `${count(one.messages, "message")} · ${ago(one.at)}`),
      h("button.button", { onclick: async () => (await undo(one)) && onUndone() }, "Undo"),
    );
  const refresh = () =>
    load(region, async () => {
      const { imports } = await get("imports", {}, signal);
      return imports.length && h("ul.imports", { "aria-label": "Past imports" }, imports.map(row));
    });
  listen("memory", refresh, signal);
  refresh();
  return region;
}

const undo = ({ id, messages }) =>
  ask({
    title: "Undo this import?",
    text: `This removes the ${count(messages, "message")} that it added, and brings back what it replaced. You can import the file again.`,
    action: "Undo import",
    danger: true,
    async act() {
      toast(`Removed ${memories((await remove(path`imports/${id}`)).memories)}.`);
      announce("memory");
    },
  });
