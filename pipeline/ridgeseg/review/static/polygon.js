// The polygon tool: corners are clicked one by one, and the shape is saved when it is closed.

import { rounded } from "./brush.js";
import { pixel } from "./camera.js";
import { byId, setAttributes, svg } from "./dom.js";
import { save } from "./saving.js";

const NEAR = 7; // screen pixels within which a click is on a corner

let corners = [];
let sketch = null;

const mode = () => document.querySelector("[name=polygon-mode]:checked").value;

export const isOpen = () => corners.length > 0;

export function addCorner(place) {
  const isOn = ([x, y]) => Math.hypot(place.x - x, place.y - y) < NEAR * pixel;
  // A second click on the last corner is a double click.
  if (corners.length >= 3 && (isOn(corners[0]) || isOn(corners.at(-1)))) return finish();
  if (isOpen() && isOn(corners.at(-1))) return;
  if (!isOpen()) {
    sketch = svg("g", {}, svg("path", { class: "polygon" }), svg("path", { class: "corners" }));
    byId("sketches").append(sketch);
  }
  corners.push(rounded(place));
  hover(null);
}

/** Draw the shape as it would be with one more corner at `place`. */
export function hover(place) {
  if (!isOpen()) return;
  const [shape, dots] = setAttributes(sketch, { class: mode() }).children;
  setAttributes(shape, { d: `M${[...corners, ...(place ? [rounded(place)] : [])].join(" ")}Z` });
  setAttributes(dots, { d: corners.map((corner) => `M${corner}Z`).join("") });
}

export function removeCorner() {
  if (corners.length <= 1) return cancel();
  corners.pop();
  hover(null);
}

export function finish() {
  if (corners.length < 3) return cancel();
  hover(null);
  save({ action: "polygon", mode: mode(), points: corners }, sketch);
  corners = [];
}

export function cancel() {
  if (isOpen()) sketch.remove();
  corners = [];
}
