// Whose memory the page shows, and the key that opens it.

import { get, identify } from "../core/api.js";
import { fill, h } from "../core/dom.js";
import { ago, label, memories } from "../core/format.js";
import { currentRoute, recordRoute } from "../core/route.js";
import { announce, key, keyId, lastConversation, listen, user } from "../core/session.js";
import { ask } from "../ui/dialogs.js";
import { problem } from "../ui/states.js";

const USERS_SHOWN = 50;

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
      userList(name),
      key.get() && h("label.check", drop, "Use another key"),
    ],
    action: "Switch",
    async act() {
      if (drop.checked) setKey("", null);
      const wanted = name.value.trim();
      const owner = key.get() && (await identify(key.get())).user;
      if (owner && owner !== wanted) throw new Error(`This key opens only the memory of ${owner}.`);
      become(wanted);
    },
  });
  name.select();
}

/** Narrows as one types in `field`. It stays empty for a key that opens only one memory. */
function userList(field) {
  const list = h("div.user-list", { role: "group", "aria-label": "Known memories" });
  const choose = (name) => {
    field.value = name;
    field.form.requestSubmit();
  };
  const row = ({ user: name, memories: held, last_active }) =>
    h(
      "button",
      { type: "button", "aria-current": name === user.get(), onclick: () => choose(name) },
      h("span", { dir: "auto" }, name),
      h("small", memories(held), last_active && ` · ${label(ago(last_active))}`),
    );

  function offer({ users }) {
    const show = () => {
      const typed = field.value === field.defaultValue ? "" : field.value.trim().toLowerCase();
      const found = users.filter((one) => one.user?.toLowerCase().includes(typed));
      const rest = found.length - USERS_SHOWN;
      const more = rest > 0 && h("small", `And ${rest.toLocaleString()} more. Type to find one.`);
      fill(list, found.slice(0, USERS_SHOWN).map(row), more);
    };
    field.addEventListener("input", show);
    show();
  }

  get("users").then(offer, (error) => error.status === 403 || fill(list, problem(error.message)));
  return list;
}

function setKey(secret, id) {
  key.set(secret);
  keyId.set(id);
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
      const { user: owner, key: id } = await identify(field.value.trim());
      setKey(field.value.trim(), id);
      if (owner && owner !== user.get()) become(owner);
      announce("key");
    },
  });
}
