// Changes to a memory. Each resolves to whether it was made, and forgetting always asks first.

import { patch, path, post, remove } from "../core/api.js";
import { h } from "../core/dom.js";
import { clipped, count, memories } from "../core/format.js";
import { announce, user } from "../core/session.js";
import { ask } from "../ui/dialogs.js";
import { toast } from "../ui/toasts.js";
import { checklist } from "./checklist.js";

const FOR_GOOD = "This cannot be undone.";

export async function pin(trace) {
  await patch(path`memories/${trace.id}`, { pinned: !trace.pinned });
  announce("memory");
}

export function edit(trace) {
  const box = h("textarea", { rows: 6, required: true, dir: "auto" }, trace.text);
  return ask({
    title: "Edit this memory",
    text: "It keeps its date. The old wording is forgotten, and facts are read again from the new.",
    fields: h("label.field", "Text", box),
    action: "Save",
    async act() {
      await patch(path`memories/${trace.id}`, { text: box.value });
      announce("memory");
    },
  });
}

export const forgetTrace = (trace) =>
  forget(() => remove(path`memories/${trace.id}`), {
    title: "Forget this memory?",
    text: `The reply to it goes too, with facts and themes drawn from it, and later replies that repeat it are redacted. ${FOR_GOOD}`,
    fields: h("blockquote.quote", { dir: "auto" }, clipped(trace.text, 240)),
  });

export const forgetConversation = (name, title = name) =>
  forget(() => remove("conversations", { name }), {
    title: "Forget this conversation?",
    text: `Every message in “${title}” is erased, with all that was learned from it. ${FOR_GOOD}`,
  });

/** Lists what would go, and erases only what is still ticked. */
export function forgetSubject(subject = "") {
  const list = checklist("Memories to forget");
  const box = h("input", {
    type: "search",
    value: subject,
    placeholder: "A name, or a few words",
    dir: "auto",
    // What was found for other words must not be erased under these.
    oninput: list.clear,
    onkeydown(event) {
      if (event.key !== "Enter") return;
      event.preventDefault();
      preview();
    },
  });

  function preview() {
    const about = box.value.trim();
    if (about)
      list.show(
        async () => (await post("forget", { about })).memories,
        () => true,
      );
  }

  preview();
  return forget(
    async () => {
      if (!list.ticked().length) throw new Error("Find a subject, and tick what is to go.");
      return post("forget", { ids: list.ticked() });
    },
    {
      title: "Forget a subject",
      text: `The ticked messages are erased, with the replies to them and all that was learned from them. ${FOR_GOOD}`,
      fields: [
        h(
          "div.lookup",
          h("label.field", "Subject", box),
          h("button.button", { type: "button", onclick: preview }, "Find"),
        ),
        list.element,
      ],
    },
  );
}

export function forgetEverything() {
  const name = user.get();
  const check = () =>
    typed.setCustomValidity(typed.value === name ? "" : "That is not the user's name.");
  const typed = h("input", {
    required: true,
    autocomplete: "off",
    autocapitalize: "none",
    oninput: check,
  });
  return forget(() => remove("users", { user: name }), {
    title: "Forget everything?",
    text: `Every conversation, fact and theme of this user is erased. ${FOR_GOOD}`,
    fields: h("label.field", `Type “${name}” to confirm`, typed),
  });
}

const forget = (erase, question) =>
  ask({
    ...question,
    action: "Forget",
    danger: true,
    async act() {
      const { memories: erased, redacted_replies: redacted } = await erase();
      toast(
        `Forgot ${memories(erased)}${redacted ? `, and redacted ${count(redacted, "reply", "replies")}` : ""}.`,
      );
      announce("memory");
    },
  });
