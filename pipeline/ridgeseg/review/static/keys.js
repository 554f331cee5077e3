// The keyboard. The help dialog in index.html lists these keys.

import * as brush from "./brush.js";
import * as camera from "./camera.js";
import { view } from "./current.js";
import { byId } from "./dom.js";
import { openHelp } from "./header.js";
import { LAYERS } from "./layers.js";
import * as polygon from "./polygon.js";
import { acceptAndGoOn, step } from "./print.js";
import { save } from "./saving.js";
import { choose, holdSpace } from "./tools.js";

const ON_A_PRINT = {
  a: acceptAndGoOn,
  arrowleft: () => step(-1),
  arrowright: () => step(1),
  escape: () => byId("back").click(),
  v: () => choose("move"),
  b: () => choose("brush"),
  e: () => choose("eraser"),
  p: () => choose("polygon"),
  t: () => choose("threshold"),
  "[": () => brush.resize(-1),
  "]": () => brush.resize(1),
  "+": camera.zoomIn,
  "=": camera.zoomIn,
  "-": camera.zoomOut,
  f: camera.fit,
  i: () => byId("invert").click(),
  c: () => byId("even").click(),
  " ": () => holdSpace(true),
  ...Object.fromEntries(LAYERS.map((layer, index) => [index + 1, () => byId(`show-${layer}`).click()])),
};
const IN_A_POLYGON = { enter: polygon.finish, escape: polygon.cancel, backspace: polygon.removeCorner };

function actionFor(event) {
  const key = event.key.toLowerCase(), target = event.target;
  if (document.querySelector("dialog[open]") || target.matches("select, [type=search], [type=number]")) return null;
  if (key === "?") return openHelp;
  if (!view) return key === "/" ? () => byId("search").focus() : null;
  // AltGr, which some keyboards need for brackets, shows as Ctrl and Alt together.
  if ((event.ctrlKey && !event.altKey) || event.metaKey) {
    if (key === "y" || (key === "z" && event.shiftKey)) return () => save({ action: "redo" });
    if (key === "z") return polygon.isOpen() ? polygon.removeCorner : () => save({ action: "undo" });
    return null;
  }
  if (key.startsWith("arrow") && (event.altKey || target.matches("[type=range], [type=radio]"))) return null;
  if (key === " " && target.matches("button, input")) return null;
  if (key === "a" && event.repeat) return null;
  return (polygon.isOpen() && IN_A_POLYGON[key]) || ON_A_PRINT[key];
}

addEventListener("keydown", (event) => {
  const action = actionFor(event);
  if (!action) return;
  event.preventDefault();
  action();
});
addEventListener("keyup", (event) => event.key === " " && holdSpace(false));
addEventListener("blur", () => holdSpace(false));

// A control that was clicked gives up the focus, or Space and the arrows would go to it.
byId("print-view").addEventListener("click", (event) => {
  if (event.detail > 0) setTimeout(() => document.activeElement.closest("#print-view *")?.blur());
});
