// What is drawn over the print. Probability, regions and minutiae are asked for only while they are shown.

import * as api from "./api.js";
import { onView, view } from "./current.js";
import { byId, html, setAttributes, show, svg } from "./dom.js";
import { count, sentence } from "./words.js";

export const LAYERS = ["mask", "truth", "probability", "regions", "minutiae"];

const MINUTIA_RADIUS = 4.5, MINUTIA_TAIL = 16; // pixels at 500 dpi
const notes = new Map(); // lines of text, by layer
const asked = new Map(); // for which print and mask each layer was last asked

export const probabilityAddress = () => api.pictureOf(view.card.id, "probability", view.probability);

/** Text that keeps its size on the screen. */
export const label = (x, y, text) => svg("g", { transform: `translate(${x} ${y})` }, svg("text", { dy: -8 }, text));

function note(layer, lines) {
  notes.set(layer, lines);
  const shown = LAYERS.flatMap((own) => notes.get(own) ?? []);
  byId("layer-notes").replaceChildren(...shown.map((line) => html("p", {}, line)));
}

// Each of these fetches a layer, and returns a function that draws it and returns its notes.
const FETCH = {
  async probability() {
    const href = probabilityAddress();
    await api.checkPicture(href);
    return (layer) => {
      setAttributes(layer, { href });
      return ["The deeper the purple, the surer the method was of fingerprint."];
    };
  },

  async regions() {
    const regions = await api.get(`prints/${view.card.id}/regions`);
    return (layer) => {
      for (const { box, name } of regions) {
        const [x, y] = [0, 1].map((axis) => (box[0][axis] + box[1][axis]) / 2);
        const top = svg("path", { class: "top", d: `M${box[0]} ${box[1]}` });
        layer.append(svg("path", { d: `M${box.join(" ")}Z` }), top, label(x, y, name));
      }
      const flags = [...new Set(regions.flatMap((region) => region.flags))].map((meaning) => {
        const names = regions.filter((region) => region.flags.includes(meaning)).map((region) => region.name);
        return names.length === regions.length ? meaning : `${names.join(", ")}: ${meaning}`;
      });
      return [`${count(regions.length, "region")}. The thick side is the fingertip's.`, ...flags];
    };
  },

  async minutiae() {
    const minutiae = await api.get(`prints/${view.card.id}/minutiae`);
    return (layer) => {
      const radius = (MINUTIA_RADIUS * view.dpi) / 500, tail = (MINUTIA_TAIL * view.dpi) / 500;
      for (const { x, y, angle, kind } of minutiae) {
        const square = { x: -radius, y: -radius, width: 2 * radius, height: 2 * radius };
        const mark = kind === "ending" ? svg("circle", { r: radius }) : svg("rect", square);
        const transform = `translate(${x + 0.5} ${y + 0.5}) rotate(${-angle})`;
        layer.append(svg("g", { transform }, mark, svg("path", { d: `M${radius} 0H${tail}` })));
      }
      return [`Minutiae: ${minutiae.length}. Circles are ridge endings, and squares are forks.`];
    };
  },
};

async function update(name) {
  const layer = byId(`${name}-layer`), isOn = byId(`show-${name}`).checked;
  show(layer, isOn);
  if (!(name in FETCH)) {
    setAttributes(layer, { d: view[name].path });
    return note(name, name === "truth" && view.truth.problem ? [sentence(view.truth.problem)] : []);
  }
  const wanted = isOn ? `${view.card.id} ${name === "probability" ? view.probability : view.card.version}` : null;
  if (asked.get(name) === wanted) return;
  asked.set(name, wanted);
  setAttributes(layer, { href: null }).replaceChildren();
  note(name, isOn ? [`Working out the ${name}…`] : []);
  if (!isOn) return;
  const draw = await FETCH[name]().catch((error) => () => [sentence(error.message)]);
  if (asked.get(name) === wanted && view) note(name, draw(layer));
}

onView(() => {
  byId("show-truth").disabled = view.truth.path === null;
  LAYERS.forEach(update);
});
for (const name of LAYERS) byId(`show-${name}`).onchange = () => update(name);
