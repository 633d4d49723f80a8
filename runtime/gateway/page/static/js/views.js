// Every view, in the sidebar's order. The first is the home page.
//
// `render({params, signal})` returns an element. `params` come from the address, and `signal`
// aborts when the view is left.

import { chatView } from "./chat/view.js";
import { layersView } from "./layers/view.js";
import { dataView } from "./memory/data.js";
import { factsView } from "./memory/facts.js";
import { graphView } from "./memory/graph.js";
import { themesView } from "./memory/themes.js";
import { timelineView } from "./memory/timeline.js";

export const VIEWS = [
  { name: "chat", label: "Chat", icon: "chat", render: chatView },
  { name: "memories", label: "Memories", icon: "clock", render: timelineView },
  { name: "facts", label: "Facts", icon: "list", render: factsView },
  { name: "graph", label: "Connections", icon: "graph", render: graphView },
  { name: "themes", label: "Themes", icon: "book", render: themesView },
  { name: "layers", label: "Layers", icon: "layers", render: layersView },
  { name: "data", label: "Your data", icon: "box", render: dataView },
];
