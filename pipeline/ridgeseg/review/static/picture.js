// The print's own picture, with its contrast, brightness and inversion. None of these changes a file.

import * as api from "./api.js";
import { onView, view } from "./current.js";
import { byId, setAttributes, show } from "./dom.js";

const image = byId("image");
let isShown = false;

export const isPictureShown = () => isShown;

function load() {
  const part = byId("even").checked ? "evened" : "image";
  setAttributes(image, { href: view.image && api.pictureOf(view.card.id, part, view.image) });
}

function adjust() {
  const factor = (id) => 2 ** (byId(id).value / 100);
  const inversion = byId("invert").checked ? 1 : 0;
  image.style.filter = `invert(${inversion}) brightness(${factor("brightness")}) contrast(${factor("contrast")})`;
}

image.addEventListener("load", () => {
  isShown = true;
  show(image, true);
});

onView((isAnother) => {
  const size = { width: view.width ?? 0, height: view.height ?? 0 };
  for (const id of ["image", "blank", "frame", "probability-layer", "threshold-preview"]) setAttributes(byId(id), size);
  if (!isAnother) return;
  isShown = false;
  show(image, false); // or the last print would lie under this one's outline
  image.removeAttribute("href");
  load();
});

for (const id of ["contrast", "brightness", "invert"]) byId(id).oninput = adjust;
byId("even").oninput = load;
byId("reset-picture").onclick = () => {
  byId("contrast").value = byId("brightness").value = 0;
  byId("invert").checked = byId("even").checked = false;
  adjust();
  load();
};
adjust();
