// How prints, numbers and flags are put into words, the same everywhere on the page.

import { html } from "./dom.js";

export const STANDINGS = {
  waiting: "To review",
  accepted: "Accepted",
  corrected: "Corrected",
  failed: "Failed",
  missing: "Missing",
};

/** What each flag means. The server fills it in. */
export const meanings = {};

export const number = (value) => value.toLocaleString("en");
export const count = (value, noun) => `${number(value)} ${noun}${value === 1 ? "" : "s"}`;
export const percent = (share) => `${(100 * share).toFixed(1)}\u00a0%`;
export const nameOf = (card) => (card.record === null ? card.path : `${card.path}, record ${card.record}`);

/** One of the server's reasons, as a sentence. A name at its start keeps its case. */
export function sentence(reason) {
  const text = reason.replace(/^[a-z]+ /, (word) => word[0].toUpperCase() + word.slice(1));
  return /[.?]$/.test(text) ? text : `${text}.`;
}

export function scoresOf(card) {
  const scores = [];
  if (card.iou !== null) scores.push(["IoU", percent(card.iou)]);
  if (card.confidence !== null) scores.push(["Confidence", percent(card.confidence)]);
  return scores;
}

/** The best number that there is: against the truth, or else the method's own. */
export const headline = (card) => scoresOf(card)[0]?.join(" ") ?? "";

export function standingTag(card) {
  const isBoth = card.standing === "corrected" && card.is_accepted;
  return html("span", { class: `tag ${card.standing}` }, isBoth ? "Corrected, accepted" : STANDINGS[card.standing]);
}

/** The standing already says "Corrected". */
export const worthShowing = (flags) => flags.filter((flag) => flag !== "edited");

export const flagTag = (flag) => html("span", { class: "tag flag", title: meanings[flag] ?? null }, flag);
export const flagsExplained = (flags) => flags.map((flag) => [flagTag(flag), meanings[flag] ?? ""]);
