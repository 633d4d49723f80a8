// Bringing a history in, taking the memory out, and erasing it.

import { request } from "../core/api.js";
import { fill, h } from "../core/dom.js";
import { dropAllDrafts } from "../core/drafts.js";
import { listen } from "../core/session.js";
import { icon } from "../ui/icons.js";
import { page } from "../ui/parts.js";
import { load, problem } from "../ui/states.js";
import { forgetEverything } from "./actions.js";
import { importer } from "./importer.js";

const DOWNLOAD_GRACE_MS = 60_000;

const panel = (title, text, ...content) =>
  h("section.day", h("h2", title), h("div.card.panel", h("p", text), content));

const exported = (format, signal) => request("GET", "export", { params: { format }, signal });

export const dataView = ({ signal }) =>
  page(
    "Your data",
    "This memory is yours. Bring a history in, take everything out, or erase it.",
    panel(
      "Import",
      "An export of ChatGPT, Claude, Mem0 or NCA, a MEMORY.md, or your own notes. Importing a file twice stores nothing twice.",
      importer(signal),
    ),
    panel(
      "Export",
      "Every message, with its dates, pins and history. It imports again without loss.",
      downloadButton("jsonl", "nca-memory.jsonl", "Download everything"),
    ),
    panel(
      "Workspace",
      "A folder to read: a log for each day, what is known, and what is in hand. It does not import again.",
      downloadButton("workspace", "memory.zip", "Download as a ZIP"),
    ),
    panel(
      "MEMORY.md",
      "What NCA knows, as one readable file. Change a line and import it to correct that fact.",
      downloadButton("memory-md", "MEMORY.md", "Download MEMORY.md"),
      memoryFile(signal),
    ),
    panel(
      "Erase",
      "Removes every conversation and all that was learned from them. Exports and backups keep their copies.",
      h(
        "button.button",
        { name: "trash", onclick: erase },
        icon("trash"),
        "Forget everything",
      ),
    ),
  );

async function erase() {
  if (await forgetEverything()) dropAllDrafts();
}

function memoryFile(signal) {
  const region = h("div");
  const refresh = () =>
    load(region, async () =>
      h(
        "pre.file",
        { tabindex: 0, role: "region", "aria-label": "MEMORY.md" },
        highlighted(await (await exported("memory-md", signal)).text()),
      ),
    );
  listen("memory", refresh, signal);
  refresh();
  return region;
}

/** The file exactly as it is, with its headings brought forward and its metadata set back. */
const highlighted = (text) =>
  text.split("\n").map((line) => {
    const comment = line.endsWith("-->") ? line.lastIndexOf("<!--") : -1;
    if (comment >= 0) return [line.slice(0, comment), h("span.comment", line.slice(comment)), "\n"];
    return [line.startsWith("#") ? h("span.heading", line) : line, "\n"];
  });

// A plain link could not carry the key.
function downloadButton(format, filename, text) {
  const failure = h("div");
  const button = h("button.button", { onclick: download }, icon("download"), text);

  async function download() {
    button.disabled = true;
    fill(failure);
    try {
      const address = URL.createObjectURL(await (await exported(format)).blob());
      h("a", { href: address, download: filename }).click();
      setTimeout(() => URL.revokeObjectURL(address), DOWNLOAD_GRACE_MS);
    } catch (error) {
      fill(failure, problem(error.message));
    }
    button.disabled = false;
  }

  return [button, failure];
}
