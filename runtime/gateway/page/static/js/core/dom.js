// Builds elements. A string child is always a text node, so no text can become markup.

const SVG = "http://www.w3.org/2000/svg";

/** `h("p.note", {title, onclick, vars}, ...children)`. `vars` sets CSS custom properties. */
export const h = (selector, ...rest) => build((tag) => document.createElement(tag), selector, rest);
export const svg = (selector, ...rest) =>
  build((tag) => document.createElementNS(SVG, tag), selector, rest);

/** Replaces the children. Arrays are flattened, and what a failed `&&` leaves is dropped. */
export function fill(element, ...children) {
  element.replaceChildren(...children.flat(Infinity).filter(Boolean));
  return element;
}

function build(create, selector, rest) {
  const [tag, ...classes] = selector.split(".");
  const element = create(tag);
  element.classList.add(...classes);
  const [{ vars = {}, ...attributes }, ...children] =
    rest[0]?.constructor === Object ? rest : [{}, ...rest];
  for (const [name, value] of Object.entries(vars)) element.style.setProperty(`--${name}`, value);
  for (const [name, value] of Object.entries(attributes)) set(element, name, value);
  return fill(element, children);
}

function set(element, name, value) {
  if (value == null) return;
  if (name.startsWith("on")) element.addEventListener(name.slice(2), value);
  else if (typeof value === "boolean" && !name.startsWith("aria-"))
    element.toggleAttribute(name, value);
  else element.setAttribute(name, value);
}
