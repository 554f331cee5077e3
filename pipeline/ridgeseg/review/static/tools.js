// The choice of tool, and what the pointer does on the print with each.

import * as brush from "./brush.js";
import * as camera from "./camera.js";
import { onView, view } from "./current.js";
import { byId, setText, show } from "./dom.js";
import * as polygon from "./polygon.js";
import { save } from "./saving.js";
import * as threshold from "./threshold.js";

const HINTS = {
  move: "Drag to move the print, and scroll to zoom. If the outline is wrong, pick a tool.",
  brush: "Paint over fingerprint that the mask misses.",
  eraser: "Rub out background that the mask includes.",
  polygon: "Click each corner. End on the first, or with Enter or a double click. Backspace takes one back.",
  threshold: "Slide to redraw the mask from the method's probability. Lower takes in more.",
};

const stage = byId("stage");
let chosen = "move";
let isSpaceHeld = false;
let drawingPointer = null; // its last event

const tool = () => (view && !view.locked ? chosen : "move");
const isBrush = () => tool() === "brush" || tool() === "eraser";

export const isDrawing = () => brush.isPainting() || polygon.isOpen();

/** Save what is being drawn. */
export function finishDrawing() {
  brush.finish();
  polygon.finish();
}

export function choose(name) {
  if (name !== chosen) finishDrawing();
  chosen = name;
  showTool();
}

export function holdSpace(isHeld) {
  isSpaceHeld = isHeld;
  stage.classList.toggle("drawing", !isSpaceHeld && (isBrush() || tool() === "polygon"));
}

function showTool() {
  for (const own of document.querySelectorAll("[data-tool]")) own.ariaPressed = own.dataset.tool === tool();
  for (const own of document.querySelectorAll("[data-for]")) show(own, own.dataset.for.split(" ").includes(tool()));
  setText(byId("tool-hint"), HINTS[tool()]);
  holdSpace(isSpaceHeld);
  if (!isBrush()) brush.hover(null);
  if (tool() === "threshold") threshold.prepare();
}

byId("panes").onpointerdown = (event) => {
  const pane = event.target.closest(".stage");
  if (!pane) return;
  event.preventDefault();
  document.activeElement.blur(); // so that Space and the arrows no longer go to the last control
  pane.setPointerCapture(event.pointerId);
  if (drawingPointer) { // a second finger: this is a pinch, and the first drew nothing
    brush.cancel();
    camera.grab(drawingPointer);
    drawingPointer = null;
    camera.grab(event);
  } else if (pane === stage && stage.matches(".drawing") && event.button === 0 && event.isPrimary) {
    drawingPointer = event;
    if (isBrush()) brush.start(camera.placeOf(event), tool() === "brush" ? "add" : "remove");
  } else {
    camera.grab(event);
  }
};

stage.onpointermove = (event) => {
  const place = camera.placeOf(event);
  if (event.pointerId === drawingPointer?.pointerId) {
    drawingPointer = event;
    brush.extend(place);
  }
  if (isBrush()) brush.hover(place);
  polygon.hover(place);
};

stage.onpointerup = (event) => {
  if (event.pointerId !== drawingPointer?.pointerId) return;
  drawingPointer = null;
  brush.finish();
  if (tool() === "polygon") polygon.addCorner(camera.placeOf(event));
};

stage.onpointercancel = () => {
  drawingPointer = null;
  brush.cancel();
};
stage.onpointerleave = () => brush.hover(null);

for (const own of document.querySelectorAll("[data-tool]")) own.onclick = () => choose(own.dataset.tool);
for (const action of ["clear", "undo", "redo", "computed"]) byId(action).onclick = () => save({ action });

onView((isAnother) => {
  if (isAnother) {
    brush.cancel();
    polygon.cancel();
    threshold.reset();
    byId("sketches").replaceChildren();
  }
  show(byId("correcting"), !view.locked);
  byId("undo").disabled = !view.can_undo;
  byId("redo").disabled = !view.can_redo;
  byId("computed").disabled = !view.card.is_corrected;
  showTool();
});
