// A conversation's title, and renaming and forgetting it.

import { request } from "../core/api.js";
import { h } from "../core/dom.js";
import { dropDrafts } from "../core/drafts.js";
import { href } from "../core/route.js";
import { announce } from "../core/session.js";
import { forgetConversation } from "../memory/actions.js";
import { ask } from "../ui/dialogs.js";
import { iconButton } from "../ui/icons.js";
import { stopReplies } from "./running.js";

const LONGEST_TITLE = 200;

/** A conversation can be renamed or forgotten once the server has `messages` of it. */
export const heading = ({ name, title, messages }) => [
  h("h1", { dir: "auto" }, title ?? name),
  messages && [
    iconButton("edit", "Rename this conversation", { onclick: () => rename(name, title ?? name) }),
    iconButton("trash", "Forget this conversation", { onclick: () => forget(name, title ?? name) }),
  ],
];

function rename(name, title) {
  const field = h("input", { value: title, maxlength: LONGEST_TITLE, dir: "auto" });
  ask({
    title: "Rename this conversation",
    text: "Leave it empty to have its first title back.",
    fields: h("label.field", "Title", field),
    action: "Save",
    async act() {
      await request("PATCH", "conversations", { params: { name }, json: { title: field.value } });
      announce("turn");
    },
  });
  field.select();
}

async function forget(name, title) {
  if (!(await forgetConversation(name, title))) return;
  stopReplies(name);
  dropDrafts(name);
  location.replace(href("chat", { new: 1 }));
}
