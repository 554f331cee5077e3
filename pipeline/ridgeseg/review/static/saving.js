// Sends edits in the order in which they were made, and never lets one go unsaved without saying so.

import * as api from "./api.js";
import { setView, view } from "./current.js";
import { byId, setText } from "./dom.js";
import { dismiss, tell } from "./message.js";
import { nameOf, sentence } from "./words.js";

const RETRY_MS = 1500;
const MAY_PASS = [api.UNREACHABLE, api.BUSY];

const queue = [];
let sent = 0;
let isStuck = false;

export const isSaving = () => queue.length > 0;

/** Changes with every edit, so that a description that was asked for before one can be told to be stale. */
export const editsSent = () => sent;

/**
 * Save an edit of the print on screen. `sketch` is an element that stands for it until the mask does.
 * Resolves to whether it was saved.
 */
export function save(edit, sketch = null) {
  if (!view || view.locked) return Promise.resolve(false);
  dismiss();
  return new Promise((resolve) => {
    const { id, version } = view.card;
    queue.push({ id, version, name: nameOf(view.card), edit, sketch, resolve });
    if (queue.length === 1) drain();
  });
}

async function drain() {
  while (queue.length) {
    const { id, version, edit } = queue[0];
    showState("Saving…");
    sent++;
    try {
      const saved = await api.post(`prints/${id}`, { ...edit, version });
      // Those that wait were drawn on top of this one.
      for (const later of queue) if (later.id === id) later.version = saved.card.version;
      if (isStuck) dismiss();
      isStuck = false;
      if (view?.card.id === id) setView(saved);
      settle(queue.shift(), true);
      showState("Saved");
    } catch (error) {
      if (!(error instanceof api.Refusal)) throw error;
      showState("Not saved", true);
      if (MAY_PASS.includes(error.status)) await waitOut(error);
      else await giveUp(error);
    }
  }
  dispatchEvent(new Event("saved"));
}

async function waitOut(error) {
  isStuck = true;
  tell(`Not saved yet. ${sentence(error.message)} This page keeps trying.`);
  await new Promise((resolve) => setTimeout(resolve, RETRY_MS));
}

/** Drop the edit, and those of the same print that build on it. */
async function giveUp(error) {
  const { id, name } = queue[0];
  const isConflict = error.status === api.CONFLICT;
  const newer = isConflict ? await api.get(`prints/${id}`).catch(() => null) : null;
  const dropped = queue.filter((entry) => entry.id === id);
  queue.splice(0, queue.length, ...queue.filter((entry) => entry.id !== id));
  for (const entry of dropped) settle(entry, false);

  const drawn = dropped.filter((entry) => entry.sketch);
  const text = `Your change to ${name} was not saved. ${sentence(error.message)}`;
  if (newer && view?.card.id === id) {
    setView(newer);
    const again = drawn.length ? () => drawn.forEach((entry) => save(entry.edit)) : null;
    tell(`${text} You now see that version.`, "Draw mine on top", again);
  } else {
    if (view?.card.id !== id) location.hash = id; // the message would be missed anywhere else
    tell(text);
  }
}

function settle(entry, isSaved) {
  entry.sketch?.remove();
  entry.resolve(isSaved);
}

export function showState(text, isTrouble = false) {
  setText(byId("save-state"), text);
  byId("save-state").classList.toggle("unsaved", isTrouble);
}

addEventListener("beforeunload", (event) => {
  if (isSaving()) event.preventDefault();
});
