// Importing a file, what came of it, and undoing an import.

import { get, path, remove, request } from "../core/api.js";
import { fill, h } from "../core/dom.js";
import { ago, count, label, memories } from "../core/format.js";
import { announce, listen, user } from "../core/session.js";
import { ask } from "../ui/dialogs.js";
import { icon } from "../ui/icons.js";
import { disclosure } from "../ui/parts.js";
import { load, problem } from "../ui/states.js";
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
const POLL_MS = 700;

// The import that this tab sent last: `{user, file, sending, refusal}`. It outlasts the view.
let sent = null;
const ownImport = () => (sent?.user === user.get() ? sent : {});

async function upload(file, mem0User) {
  const attempt = (sent = { user: user.get(), file, sending: true });
  announce("import");
  const params = { name: file.name, mem0_user: mem0User };
  await request("POST", "import", { body: file, params }).catch((error) => {
    attempt.refusal = error;
  });
  attempt.sending = false;
  announce("memory");
}

export function importer(signal) {
  const outcome = h("div", { "aria-live": "polite" });
  const past = h("div");
  const picker = h("input.unseen", { type: "file", onchange: () => take(picker.files[0]) });
  const hover = (over) => (event) => {
    event.preventDefault();
    zone.classList.toggle("over", over);
    if (event.type === "drop") take(event.dataTransfer.files[0]);
  };
  const zone = h(
    "label.drop",
    { ondragover: hover(true), ondragleave: hover(false), ondrop: hover(false) },
    picker,
    icon("upload"),
    h("span", h("strong", "Choose a file"), " or drop it here"),
  );
  let polling, newest;

  function take(file) {
    if (file && !picker.disabled) upload(file);
    picker.value = "";
  }

  /** The server knows how an import stands, also one that began before a reload. */
  function showLatest(latest) {
    const { file, sending, refusal } = ownImport();
    const isRunning = latest && !latest.ended_at;
    if (isRunning && !sending) sent = null; // it goes on, whatever became of our connection
    if (picker.disabled && !isRunning && !file) announce("memory");
    picker.disabled = Boolean(isRunning || sending);
    if (isRunning) fill(outcome, progress(latest));
    else if (sending) fill(outcome, progress({ name: file.name, progress: 0 }));
    else if (refusal?.body?.mem0_users) fill(outcome, choice(refusal.body.mem0_users, file));
    else fill(outcome, ended(latest, refusal));
  }

  async function pastImports() {
    clearTimeout(polling);
    const asked = (newest = get("imports", {}, signal));
    const { imports, latest } = await asked;
    if (asked === newest) showLatest(latest);
    if (asked === newest && picker.disabled) polling = setTimeout(refresh, POLL_MS);
    return imports.length && h("ul.imports", { "aria-label": "Past imports" }, imports.map(row));
  }

  const refresh = () => load(past, pastImports, []);

  for (const topic of ["import", "memory", "connection"]) listen(topic, refresh, signal);
  signal.addEventListener("abort", () => {
    clearTimeout(polling);
    if (!sent?.sending) sent = null;
  });
  refresh();
  return [zone, outcome, past];
}

const progress = ({ state, name, progress: share, messages }) =>
  h(
    "div.report",
    h(
      "p.quiet",
      state === "reading"
        ? `Reading ${name ?? "a file"}: ${count(messages, "message")} so far. You can leave this page.`
        : `Sending ${name ?? "a file"}. Keep this tab open until it has arrived.`,
    ),
    h("progress", { value: share, "aria-label": "Import" }),
  );

function ended(latest, refusal) {
  // A request that was refused at once, or never arrived, left no trace on the server.
  if (refusal && !refusal.body?.id) return problem(refusal.message);
  const { error, report: done } = latest ?? {};
  const failure = error ?? (done && !done.complete && incomplete(done));
  return [failure && problem(failure), done && report(done)];
}

const incomplete = ({ skipped, problems }) =>
  `The import is incomplete: ${count(skipped.broken, "record")} could not be read. ${problems[0]}`;

const choice = (users, file) => [
  problem("Nothing was imported: this dump holds several people's memories. Which are yours?"),
  h(
    "div.choices",
    users.map((one) => h("button.button", { dir: "auto", onclick: () => upload(file, one) }, one)),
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
    h("p", `${FORMATS[format] ?? format}: ${count(total, "message")} read.`),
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

const row = (one) =>
  h(
    "li",
    h("span", FORMATS[one.format] ?? one.format),
    h("small.quiet", `${count(one.messages, "message")} · ${ago(one.at)}`),
    h("button.button", { onclick: () => undo(one) }, "Undo"),
  );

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
