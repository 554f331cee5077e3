// A message over the print, with at most one thing to do about it.

import { byId, show } from "./dom.js";

export const dismiss = () => show(byId("message"), false);

export function tell(text, actionLabel = null, action = null) {
  byId("message").firstElementChild.textContent = text;
  byId("message-action").textContent = actionLabel;
  byId("message-action").onclick = () => {
    dismiss();
    action();
  };
  show(byId("message-action"), action !== null);
  show(byId("message"), true);
}

byId("dismiss").onclick = dismiss;
