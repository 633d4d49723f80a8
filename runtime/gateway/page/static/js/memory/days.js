// Days that a text names. "3 March" is the same day in whatever zone it is read.

import { date } from "../core/format.js";

/** The browser's midnight at the start of a `YYYY-MM-DD` day, or so many days after. */
export function midnight(day, later = 0) {
  const moment = new Date(`${day.slice(0, 10)}T00:00`);
  moment.setDate(moment.getDate() + later);
  return moment;
}

// The server writes a named day as midnight where it was said.
const isNamedDay = (moment) => /T00:00:00(?![.])/.test(moment);

export const firstDay = (moment) => date(isNamedDay(moment) ? midnight(moment) : moment);
/** Of a time that lasts until `moment`, and does not include it. */
export const lastDay = (moment) => date(isNamedDay(moment) ? midnight(moment, -1) : moment);

export function span({ start, end }) {
  const [first, last] = [date(midnight(start)), date(midnight(end, isNamedDay(end) ? -1 : 0))];
  return first === last ? first : `${first} to ${last}`;
}
