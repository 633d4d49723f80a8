// Light, dark, or as the system has it.

import { fill, h } from "../core/dom.js";
import { stored } from "../core/session.js";
import { icon } from "../ui/icons.js";

const ICONS = { system: "auto", light: "floodlight", dark: "moon" };
const CHOICES = Object.keys(ICONS);

export function appearanceButton() {
  const choice = stored("appearance", "system");
  const button = h("button.icon-button", { onclick: cycle });

  function cycle() {
    choice.set(CHOICES[(CHOICES.indexOf(choice.get()) + 1) % CHOICES.length]);
    apply();
  }

  function apply() {
    document.documentElement.dataset.appearance = choice.get();
    button.title = button.ariaLabel = `Appearance: ${choice.get()}`;
    return fill(button, icon(ICONS[choice.get()]));
  }

  return apply();
}
