// The print on screen, as the server last described it, for the modules that show or change it.

const listeners = [];

/** The server's `PrintView`, or null while none is open. */
export let view = null;

/** `listener` is told whenever the view changes, and whether it is now another print or image. */
export const onView = (listener) => listeners.push(listener);

export function setView(next) {
  if (JSON.stringify(next) === JSON.stringify(view)) return;
  const isAnother = next?.card.id !== view?.card.id || next.image !== view.image;
  view = next;
  if (view) for (const listener of listeners) listener(isAnother);
}
