// Addresses have the form `#/view?name=value`, so that a reload returns to the same place.

export function query(params) {
  const given = Object.entries(params).filter(([, value]) => value != null && value !== "");
  return given.length ? `?${new URLSearchParams(given)}` : "";
}

export const href = (name, params = {}) => `#/${name}${query(params)}`;

export function currentRoute() {
  const [, name, search] = location.hash.match(/^#?\/?([^?]*)(.*)$/s);
  return { name, params: Object.fromEntries(new URLSearchParams(search)) };
}

/** Changes the address to match what a view already shows. */
export function recordRoute(name, params) {
  history.replaceState(null, "", href(name, params));
}
