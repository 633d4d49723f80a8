// Line icons on a 24-unit grid.

import { h, svg } from "../core/dom.js";

const ring = (x, y, r) => `M${x - r} ${y}a${r} ${r} 0 1 0 ${2 * r} 0a${r} ${r} 0 1 0 ${-2 * r} 0`;

const PATHS = {
  alert: `${ring(12, 12, 9)}M12 7.5v5.5M12 16.3v.2`,
  auto: `${ring(12, 12, 8.5)}M12 3.5v17M12 8h7M12 12h8.5M12 16h7`,
  bad: "M8 13.5V4H4v9.5zM8 13.5l3.5 7a2.5 2.5 0 0 0 2.5-3l-.6-3H18a2 2 0 0 0 2-2.4l-1.3-6.5a2 2 0 0 0-2-1.6H8",
  book: "M12 6.5C10 5 7 4.5 3.5 5v13c3.5-.5 6.5 0 8.5 1.5 2-1.5 5-2 8.5-1.5V5C17 4.5 14 5 12 6.5v13",
  box: "M3.5 5h17v4.5h-17zM5 9.5V19h14V9.5M10 13h4",
  chat: "M7 4.5h10A3.5 3.5 0 0 1 20.5 8v5.5A3.5 3.5 0 0 1 17 17h-5.5L7 20.5V17a3.5 3.5 0 0 1-3.5-3.5V8A3.5 3.5 0 0 1 7 4.5z",
  clock: `${ring(12, 12, 8.5)}M12 7.5V12l3 2`,
  close: "M6 6l12 12M18 6L6 18",
  copy: "M9 9h10.5v10.5H9zM15 9V4.5H4.5V15H9",
  download: "M12 4v11M7.5 10.5L12 15l4.5-4.5M5 19.5h14",
  edit: "M4.5 19.5l1-4.5L16 4.5 19.5 8 9 18.5zM13.5 7l3.5 3.5",
  floodlight: `${ring(12, 12, 3.5)}M12 3v2.5M12 18.5V21M3 12h2.5M18.5 12H21M5.6 5.6l1.8 1.8M16.6 16.6l1.8 1.8M5.6 18.4l1.8-1.8M16.6 7.4l1.8-1.8`,
  good: "M8 10.5V20H4v-9.5zM8 10.5l3.5-7a2.5 2.5 0 0 1 2.5 3l-.6 3H18a2 2 0 0 1 2 2.4l-1.3 6.5a2 2 0 0 1-2 1.6H8",
  graph: `${ring(6, 7, 2.5)}${ring(18, 8, 2.5)}${ring(11, 18, 2.5)}M8.5 7.2l7 .6M7 9.3l3 6.4M16.6 10l-4.2 6`,
  heart:
    "M12 19.5C6 15.5 3.5 12.5 3.5 9.3A4.4 4.4 0 0 1 12 7.7a4.4 4.4 0 0 1 8.5 1.6c0 3.2-2.5 6.2-8.5 10.2z",
  layers: "M12 3.5L20.5 8 12 12.5 3.5 8zM3.5 12l8.5 4.5 8.5-4.5M3.5 16l8.5 4.5 8.5-4.5",
  list: "M11 7h9M11 12h9M11 17h9M3.5 7L5 8.5l2.5-3M3.5 16.5L5 18l2.5-3",
  menu: "M4 7h16M4 12h16M4 17h16",
  moon: "M19.5 14.5A8 8 0 0 1 9.5 4.5a8 8 0 1 0 10 10z",
  pin: "M8.5 4h7M10 4v6l-3.5 4.5h11L14 10V4M12 14.5V21",
  plus: "M12 5v14M5 12h14",
  search: `${ring(11, 11, 6.5)}M16 16l4 4`,
  send: "M12 19V5.5M6 11l6-6 6 6",
  spotlight: `${ring(12, 12, 8.5)}${ring(12, 12, 2.5)}`,
  stop: "M7.5 7.5h9v9h-9z",
  trash: "M4.5 7h15M9.5 7V4.5h5V7M6.5 7l1 12.5h9l1-12.5",
  upload: "M12 15V4M7.5 8.5L12 4l4.5 4.5M5 19.5h14",
};

export const icon = (name) =>
  svg("svg.icon", { viewBox: "0 0 24 24", "aria-hidden": true }, svg("path", { d: PATHS[name] }));

export const iconButton = (name, label, attributes) =>
  h(
    "button.icon-button",
    { type: "button", "aria-label": label, title: label, ...attributes },
    icon(name),
  );
