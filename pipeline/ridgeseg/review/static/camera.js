// Zoom and pan. Every pane shows the same part of the image.

import { onView, view } from "./current.js";
import { byId, setAttributes } from "./dom.js";

const MARGIN = 1.04;
const CLOSEST = 1 / 40; // image pixels to a screen pixel
const CLOSE_UP = 1 / 5; // from here on, pixels are shown as squares
const STEP = 1.5;
const WHEEL_PIXELS_PER_DOUBLING = 350;

const stage = byId("stage"), panes = byId("panes");
const fingers = new Map(); // where each pointer that moves the print is on the screen
let centre = { x: 0, y: 0 };
let isFitted = true;

/** The size of a screen pixel, in the image's pixels. */
export let pixel = 1;

function fittingPixel() {
  const { width, height } = stage.getBoundingClientRect();
  return MARGIN * Math.max((view?.width ?? 1) / (width || 1), (view?.height ?? 1) / (height || 1));
}

export function fit() {
  centre = { x: (view?.width ?? 0) / 2, y: (view?.height ?? 0) / 2 };
  pixel = fittingPixel();
  isFitted = true;
  aim();
}

export function aim() {
  const clamp = (value, most) => Math.max(0, Math.min(value, most ?? 0));
  centre = { x: clamp(centre.x, view?.width), y: clamp(centre.y, view?.height) };
  for (const pane of panes.querySelectorAll(".stage")) {
    const box = pane.getBoundingClientRect();
    const width = box.width * pixel, height = box.height * pixel;
    setAttributes(pane, { viewBox: `${centre.x - width / 2} ${centre.y - height / 2} ${width} ${height}` });
    pane.style.setProperty("--pixel", pixel);
    pane.classList.toggle("close-up", pixel < CLOSE_UP);
  }
}

/** The place in the image that lies under a pointer. */
export function placeOf({ clientX, clientY }, pane = stage) {
  const box = pane.getBoundingClientRect();
  return {
    x: centre.x + (clientX - box.left - box.width / 2) * pixel,
    y: centre.y + (clientY - box.top - box.height / 2) * pixel,
  };
}

function zoom(factor, about = centre) {
  const wanted = Math.min(Math.max(pixel / factor, Math.min(CLOSEST, fittingPixel())), 2 * fittingPixel());
  const ratio = wanted / pixel;
  centre = { x: about.x + (centre.x - about.x) * ratio, y: about.y + (centre.y - about.y) * ratio };
  pixel = wanted;
  isFitted = false;
  aim();
}

export const zoomIn = () => zoom(STEP);
export const zoomOut = () => zoom(1 / STEP);

/** Let this pointer move the print until it lifts. Two of them pinch. */
export function grab(event) {
  fingers.set(event.pointerId, event);
}

function drag(event) {
  const before = fingers.get(event.pointerId);
  if (!before) return;
  const other = [...fingers.values()].find((finger) => finger.pointerId !== event.pointerId);
  fingers.set(event.pointerId, event);
  const share = pixel / fingers.size;
  centre = { x: centre.x - (event.clientX - before.clientX) * share, y: centre.y - (event.clientY - before.clientY) * share };
  isFitted = false;
  if (!other) return aim();
  const gap = (finger) => Math.hypot(finger.clientX - other.clientX, finger.clientY - other.clientY) || 1;
  const middle = { clientX: (event.clientX + other.clientX) / 2, clientY: (event.clientY + other.clientY) / 2 };
  zoom(gap(event) / gap(before), placeOf(middle, before.target.closest?.(".stage") ?? stage));
}

function wheel(event) {
  const pane = event.target.closest(".stage");
  if (!pane) return;
  event.preventDefault();
  const isPinch = event.ctrlKey, isInLines = event.deltaMode !== WheelEvent.DOM_DELTA_PIXEL;
  const pixels = event.deltaY * (isInLines ? 30 : 1) * (isPinch ? 4 : 1);
  zoom(2 ** (-pixels / WHEEL_PIXELS_PER_DOUBLING), placeOf(event, pane));
}

addEventListener("pointermove", drag);
for (const type of ["pointerup", "pointercancel"]) addEventListener(type, (event) => fingers.delete(event.pointerId));
panes.addEventListener("wheel", wheel, { passive: false });
panes.oncontextmenu = (event) => event.preventDefault();
byId("zoom-in").onclick = zoomIn;
byId("zoom-out").onclick = zoomOut;
byId("fit").onclick = fit;
new ResizeObserver(() => (isFitted ? fit() : aim())).observe(stage);
onView((isAnother) => isAnother && fit());
