// The threshold tool. While the slider moves, a filter cuts the probability here; letting go saves that mask.

import * as api from "./api.js";
import { byId, setAttributes, setText, show } from "./dom.js";
import { probabilityAddress } from "./layers.js";
import { save } from "./saving.js";
import { sentence } from "./words.js";

const slider = byId("threshold"), preview = byId("threshold-preview");

let checked = null; // the probability that was last asked for

const level = () => Math.round((255 * slider.value) / 100);

function showShare() {
  byId("threshold-share").value = `${slider.value} %`;
}

/** Have the server work out the probability before the slider moves, or say why it cannot. */
export async function prepare() {
  const address = probabilityAddress();
  if (checked === address) return;
  checked = address;
  const problem = await api.checkPicture(address).then(() => "", (error) => sentence(error.message));
  if (checked !== address) return;
  slider.disabled = problem !== "";
  setText(byId("threshold-problem"), problem);
  show(byId("threshold-problem"), problem !== "");
}

export function reset() {
  slider.value = slider.defaultValue;
  show(setAttributes(preview, { href: null }), false);
  showShare();
}

slider.oninput = () => {
  // Orange, with an opacity that goes from none to full between one grey level and the next.
  setAttributes(byId("cut-matrix"), { values: `0 0 0 0 .9  0 0 0 0 .38  0 0 0 0 0  255 0 0 0 ${1 - level()}` });
  show(setAttributes(preview, { href: probabilityAddress() }), true);
  showShare();
};

slider.onchange = async () => {
  const saved = slider.value;
  await save({ action: "threshold", number: level() });
  if (slider.value === saved) show(preview, false);
};
slider.onpointerup = () => show(preview, false); // let go where it began, it sends no change
