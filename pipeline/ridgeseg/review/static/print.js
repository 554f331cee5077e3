// The view of one print: opening it, its name and facts, accepting it, and going on to the next.

import * as api from "./api.js";
import { onView, setView, view } from "./current.js";
import { byId, fillList, setText, show } from "./dom.js";
import { listed } from "./grid.js";
import "./layers.js";
import { dismiss, tell } from "./message.js";
import "./others.js";
import { isPictureShown } from "./picture.js";
import { editsSent, isSaving, save, showState } from "./saving.js";
import { finishDrawing, isDrawing } from "./tools.js";
import * as words from "./words.js";

let wanted = null; // the id of the print that is open, or is being opened
let isAccepting = false;

export const currentId = () => wanted;

export async function open(id) {
  wanted = id;
  if (!isSaving() && !byId("save-state").matches(".unsaved")) showState("");
  const [loaded] = await Promise.all([load(id), showPlace(id)]);
  if (loaded && wanted === id) setView(loaded);
}

export function close() {
  wanted = null;
  setView(null);
}

async function load(id) {
  try {
    return await api.get(`prints/${id}`);
  } catch (error) {
    if (error.status !== api.NOT_FOUND) throw error;
    if (wanted === id) location.hash = "";
    return null;
  }
}

/** Show what others have done to the print, but never in the middle of an edit. */
export async function refresh() {
  const id = wanted, edits = editsSent();
  if (isSaving() || isDrawing()) return;
  const loaded = await load(id);
  if (!loaded || wanted !== id || edits !== editsSent() || isDrawing()) return;
  if (view?.card.id === id && view.card.version !== loaded.card.version) {
    tell("This print has been changed in another tab or program. You now see that version.");
  }
  setView(loaded);
}

async function showPlace(id) {
  const ids = await listed();
  const index = ids.indexOf(id);
  setText(byId("place"), index < 0 ? "" : `${words.number(index + 1)} of ${words.number(ids.length)}`);
  byId("previous").disabled = index <= 0;
  byId("next").disabled = index === ids.length - 1;
}

/** Go forwards or backwards in the grid's order. Resolves to whether there was a print to go to. */
export async function step(by) {
  const ids = await listed();
  const id = ids[ids.indexOf(wanted) + by];
  if (id === undefined) return false;
  leave();
  location.replace(`#${id}`); // so that the browser's Back leads to the grid
  return true;
}

function leave() {
  dismiss();
  if (!isSaving()) showState("");
}

export async function acceptAndGoOn() {
  const id = wanted;
  // What has not been seen is not accepted, however fast the key is pressed.
  if (isAccepting || view?.card.id !== id || !isPictureShown()) return;
  isAccepting = true;
  finishDrawing();
  const isSaved = await save({ action: "accept" });
  isAccepting = false;
  if (isSaved && wanted === id && !(await step(1))) {
    tell("That was the last print in the list.", "All prints", () => byId("back").click());
  }
}

onView(() => {
  const { card } = view;
  setText(byId("print-name"), words.nameOf(card));
  byId("print-standing").replaceChildren(words.standingTag(card));
  fillList(byId("print-flags"), words.flagsExplained(words.worthShowing(card.flags)));
  fillList(byId("facts"), [...words.scoresOf(card), ...view.facts]);
  const problem = view.locked ?? view.mask.problem;
  setText(byId("locked"), problem ? words.sentence(problem) : "");
  show(byId("locked"), Boolean(problem));
  byId("accept").disabled = Boolean(problem);
  show(byId("unaccept"), card.is_accepted);
  show(byId("layers"), view.mask.path !== null);
  show(byId("picture"), view.image !== null);
});

byId("previous").onclick = () => step(-1);
byId("next").onclick = () => step(1);
byId("accept").onclick = acceptAndGoOn;
byId("unaccept").onclick = () => save({ action: "unaccept" });
byId("back").onclick = leave;
