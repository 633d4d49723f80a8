// Dates and numbers as people read them, in the browser's zone.

const DAY = 86_400_000;
const UNITS = [
  ["year", 365 * DAY],
  ["month", 30 * DAY],
  ["day", DAY],
  ["hour", DAY / 24],
  ["minute", 60_000],
];

function formatter(options) {
  const format = new Intl.DateTimeFormat(undefined, options);
  return (moment) => format.format(new Date(moment));
}

export const date = formatter({ day: "numeric", month: "short", year: "numeric" });
export const weekday = formatter({ weekday: "long" });
export const time = formatter({ timeStyle: "short" });
export const dateAndTime = formatter({ dateStyle: "medium", timeStyle: "short" });

const relative = new Intl.RelativeTimeFormat("en", { numeric: "auto" });

export function ago(moment) {
  const distance = new Date(moment) - Date.now();
  const [unit, size] = UNITS.find(([, size]) => Math.abs(distance) >= size) ?? [];
  return unit ? relative.format(Math.round(distance / size), unit) : "just now";
}

export const percent = (share) => `${Math.round(100 * share)}%`;
export const duration = (ms) =>
  ms < 1000 ? `${Math.round(ms)} ms` : `${(ms / 1000).toFixed(1)} s`;
export const count = (n, one, many = `${one}s`) => `${n.toLocaleString()} ${n === 1 ? one : many}`;
export const memories = (n) => count(n, "memory", "memories");
export const label = (name) => name.charAt(0).toUpperCase() + name.slice(1).replaceAll("_", " ");
export const ROLES = { user: "You", assistant: "NCA", tool: "Tool" };
/** A tool's result must not pass for something that a person said. */
export const speaker = ({ role, speaker: name }) =>
  role === "tool" && name ? `${ROLES.tool}: ${name}` : (name ?? ROLES[role]);
export const entityName = (name) => (name === "user" ? "you" : name.replace(/^user's /, "your "));
export const clipped = (text, most) =>
  text.length > most ? `${text.slice(0, most).trimEnd()}…` : text;
