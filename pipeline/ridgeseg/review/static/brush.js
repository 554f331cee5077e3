// The brush and the eraser. A stroke is sketched as it is made, and saved when the pointer lifts.

import { pixel } from "./camera.js";
import { onView, view } from "./current.js";
import { byId, setAttributes, show, svg } from "./dom.js";
import { save } from "./saving.js";

const WIDEST = 400; // pixels at 500 dpi
const MOST_PIXELS = 4000;
const KEY_STEP = 4;

const size = byId("brush-size"), tip = byId("brush-tip");
let stroke = null;

/** In the image's pixels. The slider is finer at the small end, and means the same at any resolution. */
function width() {
  const widest = Math.min((WIDEST * (view?.dpi ?? 500)) / 500, MOST_PIXELS);
  return Math.max(1, Math.round(widest ** (size.value / 100)));
}

function showWidth() {
  byId("brush-width").value = `${width()} px`;
  setAttributes(tip, { r: width() / 2 });
}

export function resize(direction) {
  size.value = Number(size.value) + direction * KEY_STEP;
  showWidth();
}

export function hover(place) {
  show(tip, place !== null);
  if (place) setAttributes(tip, { cx: place.x, cy: place.y });
}

export const isPainting = () => stroke !== null;
export const rounded = ({ x, y }) => [Number(x.toFixed(2)), Number(y.toFixed(2))];

export function start(place, mode) {
  const edit = { action: "stroke", mode, number: width(), points: [rounded(place)] };
  stroke = { edit, sketch: svg("path", { class: `stroke ${mode}`, "stroke-width": width() }) };
  byId("sketches").append(stroke.sketch);
  sketch();
}

export function extend(place) {
  if (!stroke) return;
  const [x, y] = stroke.edit.points.at(-1);
  if (Math.hypot(place.x - x, place.y - y) < pixel) return;
  stroke.edit.points.push(rounded(place));
  sketch();
}

function sketch() {
  const { points } = stroke.edit;
  setAttributes(stroke.sketch, { d: `M${points[0]}L${points.join(" ")}` });
}

export function finish() {
  if (stroke) save(stroke.edit, stroke.sketch);
  stroke = null;
}

export function cancel() {
  stroke?.sketch.remove();
  stroke = null;
}

size.oninput = showWidth;
onView(showWidth);
