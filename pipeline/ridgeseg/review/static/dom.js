// Builds elements. Whatever is given as a child becomes text, so a file's name is never read as markup.

const SVG = "http://www.w3.org/2000/svg";

export const byId = (id) => document.getElementById(id);

export function setAttributes(element, attributes) {
  for (const [name, value] of Object.entries(attributes)) {
    if (value === null) element.removeAttribute(name);
    else if (element.getAttribute(name) !== String(value)) element.setAttribute(name, value);
  }
  return element;
}

function filled(element, attributes, children) {
  element.append(...children.filter((child) => child !== null));
  return setAttributes(element, attributes);
}

export const html = (tag, attributes = {}, ...children) =>
  filled(document.createElement(tag), attributes, children);

export const svg = (tag, attributes = {}, ...children) =>
  filled(document.createElementNS(SVG, tag), attributes, children);

export function button(text, action) {
  const element = html("button", {}, text);
  element.onclick = action;
  return element;
}

/** Works for SVG too, which has no `hidden` property. */
export const show = (element, isShown) => element.toggleAttribute("hidden", !isShown);

/** Leaves unchanged text alone, so that a selection in it lasts and a screen reader does not repeat it. */
export function setText(element, text) {
  if (element.textContent !== text) element.textContent = text;
}

/** Fill a <dl> from pairs. */
export function fillList(list, pairs) {
  list.replaceChildren(...pairs.flatMap(([term, text]) => [html("dt", {}, term), html("dd", {}, text)]));
}
