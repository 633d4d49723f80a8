// Puts the shell together and shows the view that the address names.

import { onKeyNeeded } from "./core/api.js";
import { fill, h } from "./core/dom.js";
import { currentRoute } from "./core/route.js";
import { listen } from "./core/session.js";
import { askForKey } from "./shell/access.js";
import { outage } from "./shell/health.js";
import { sidebar, topBar } from "./shell/sidebar.js";
import { toasts } from "./ui/toasts.js";
import { VIEWS } from "./views.js";

const main = h("main", { tabindex: -1 });
const menu = sidebar(VIEWS);
let leaving = new AbortController();

function show() {
  const { name, params } = currentRoute();
  const view = VIEWS.find((one) => one.name === name) ?? VIEWS[0];
  leaving.abort();
  leaving = new AbortController();
  document.title = `${view.label} · NCA`;
  fill(main, view.render({ params, signal: leaving.signal }));
  main.scrollTop = 0;
}

function navigate() {
  for (const sheet of document.querySelectorAll("dialog.sheet")) sheet.close();
  main.focus();
  show();
}

function focusInputOnSlash(event) {
  if (event.key !== "/" || event.ctrlKey || event.metaKey || event.altKey) return;
  const input = main.querySelector("[aria-keyshortcuts='/']");
  if (!input || event.target.closest("input, textarea, select, dialog")) return;
  event.preventDefault();
  input.focus();
}

onKeyNeeded(askForKey);
addEventListener("hashchange", navigate);
addEventListener("keydown", focusInputOnSlash);
listen("user", navigate);

const skip = h("button.skip.button", { onclick: () => main.focus() }, "Skip to content");
document.body.append(skip, topBar(menu), menu, outage, main, toasts);
show();
