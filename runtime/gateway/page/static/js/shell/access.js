// Whose memory the page shows, and the key that opens it.

import { keyOwner } from "../core/api.js";
import { fill, h } from "../core/dom.js";
import { currentRoute, recordRoute } from "../core/route.js";
import { announce, key, lastConversation, listen, user } from "../core/session.js";
import { ask } from "../ui/dialogs.js";

export function userButton() {
  const button = h("button.user", { onclick: switchUser });
  const show = () =>
    fill(
      button,
      h("span.avatar", { "aria-hidden": true }, [...user.get()][0]),
      h("span.user-name", user.get()),
      h("small", "Switch"),
    );
  listen("user", show);
  return show();
}

function become(name) {
  user.set(name);
  lastConversation.set("");
  recordRoute(currentRoute().name || "chat");
  announce("user");
}

function switchUser() {
  const name = h("input", {
    required: true,
    pattern: ".*\\S.*",
    value: user.get(),
    autocapitalize: "none",
    spellcheck: "false",
  });
  const drop = h("input", { type: "checkbox" });
  ask({
    title: "Switch user",
    text: "Each user has a memory of their own. A new name starts an empty one.",
    fields: [
      h("label.field", "User", name),
      key.get() && h("label.check", drop, "Use another key"),
    ],
    action: "Switch",
    async act() {
      if (drop.checked) key.set("");
      const wanted = name.value.trim();
      const owner = key.get() && (await keyOwner(key.get()));
      if (owner && owner !== wanted) throw new Error(`This key opens only the memory of ${owner}.`);
      become(wanted);
    },
  });
  name.select();
}

export function askForKey(failure) {
  const field = h("input", {
    type: "password",
    required: true,
    pattern: "\\s*[!-~]+\\s*",
    autocomplete: "off",
  });
  return ask({
    title: "This NCA needs a key",
    text: [
      "Whoever runs it can make you one with ",
      h("code", "nca keys"),
      ". It is kept until you close this tab.",
    ],
    fields: h("label.field", "Key", field),
    action: "Unlock",
    failure,
    async act() {
      const owner = await keyOwner(field.value.trim());
      key.set(field.value.trim());
      announce("key");
      if (owner && owner !== user.get()) become(owner);
    },
  });
}
