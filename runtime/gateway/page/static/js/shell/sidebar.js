// The navigation: a column on a wide screen, and a drawer behind the top bar on a narrow one.

import { h } from "../core/dom.js";
import { currentRoute, href } from "../core/route.js";
import { icon, iconButton } from "../ui/icons.js";
import { userButton } from "./access.js";
import { appearanceButton } from "./appearance.js";
import { conversationList, newConversationLink } from "./conversations.js";
import { health } from "./health.js";

const brand = () => h("span.brand", h("img", { src: "static/icon.svg", alt: "" }), "NCA");

export const topBar = (menu) =>
  h(
    "header.top-bar",
    iconButton("menu", "Menu", { popovertarget: menu.id }),
    brand(),
    newConversationLink(),
  );

export function sidebar(views) {
  const links = views.map((view) => h("a", { href: href(view.name) }, icon(view.icon), view.label));
  const menu = h(
    "div.sidebar",
    { id: "menu", popover: "auto" },
    h("div.sidebar-head", brand(), appearanceButton()),
    h("nav.views", { "aria-label": "Views" }, links),
    conversationList(),
    h("footer", userButton(), health()),
  );

  function markCurrent() {
    const current = Math.max(
      0,
      views.findIndex((view) => view.name === currentRoute().name),
    );
    links.forEach((link, index) => (link.ariaCurrent = index === current ? "page" : null));
  }

  menu.addEventListener("click", (event) => event.target.closest("a") && menu.togglePopover(false));
  addEventListener("hashchange", markCurrent);
  markCurrent();
  return menu;
}
