// Other answers to choose from: the same print in other runs, beside this one, and a latent's other prints.

import { aim } from "./camera.js";
import { onView, view } from "./current.js";
import { button, byId, html, svg } from "./dom.js";
import { label } from "./layers.js";
import { save } from "./saving.js";
import { headline, sentence } from "./words.js";

function caption(name, ...details) {
  return html("span", {}, html("b", {}, name), html("span", { class: "soft" }, details.filter(Boolean).join(" · ")));
}

function otherPane({ name, made_by, card, mask }, number) {
  const details = mask.problem ? [sentence(mask.problem)] : [headline(card), card.is_corrected ? "corrected" : made_by];
  const use = button("Use this mask", () => save({ action: "other-run", number }));
  use.disabled = Boolean(view.locked || mask.problem);
  const layers = [svg("use", { href: "#ground" }), svg("path", { class: "truth", d: view.truth.path }), svg("path", { class: "mask", d: mask.path })];
  const picture = svg("svg", { class: "stage", role: "img", "aria-label": `The mask in ${name}` }, ...layers);
  return html("figure", { class: "other" }, html("figcaption", {}, caption(name, ...details), use), picture);
}

function showOtherRuns() {
  for (const pane of byId("panes").querySelectorAll(".other")) pane.remove();
  byId("own-caption").replaceChildren(caption("This run", headline(view.card)));
  byId("panes").append(...view.others.map(otherPane));
  aim();
}

function showCandidates() {
  const nameOf = (number) => `Print ${number + 2}`; // the computed mask is the first
  const choice = (_, number) => {
    const use = (text, mode) => button(text, () => save({ action: "candidate", number, mode }));
    return html("div", { class: "row" }, html("span", {}, `${nameOf(number)} (dashed)`), use("Use instead", "replace"), use("Add", "add"));
  };
  const outline = ({ path, x, y }, number) => svg("g", {}, svg("path", { d: path }), label(x, y, nameOf(number)));
  byId("candidates").replaceChildren(...view.candidates.map(choice));
  byId("candidates-layer").replaceChildren(...view.candidates.map(outline));
}

onView(showOtherRuns);
onView(showCandidates);
