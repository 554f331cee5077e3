// The top of the page: the run's name, progress and notes, and the dialogs for training and help.

import { byId, fillList, html, setText, show } from "./dom.js";
import { count, flagsExplained, meanings, number, sentence } from "./words.js";

let shownNotes = "";

function showNotes(notes) {
  if (shownNotes === notes.join()) return;
  shownNotes = notes.join();
  byId("notes").replaceChildren(...notes.map((note) => html("p", { class: "note" }, note)));
}

export const showTrouble = (reason) => showNotes([sentence(reason)]);

export function showRun(run) {
  const { waiting, accepted, corrected, failed, missing } = run.standings;
  const parts = [
    `${number(accepted + corrected)} of ${number(waiting + accepted + corrected)} reviewed`,
    failed && `${number(failed)} failed`,
    missing && `${number(missing)} missing`,
    run.is_behind && "updating the run's tables",
  ];
  setText(byId("run-name"), run.name);
  setText(byId("progress"), parts.filter(Boolean).join(" · "));
  showNotes(run.locked ? [`${sentence(run.locked)} You can look, but not accept or correct.`, ...run.notes] : run.notes);
  Object.assign(meanings, run.meanings);
  showTraining(run.training);
  show(byId("open-training"), !run.locked || run.training.masks > 0);
}

function showTraining({ masks, enough, train, segment, compare }) {
  const advice = masks < enough ? `About ${enough} are enough for a new sensor, so review some more first.` : "That is enough for a new sensor.";
  setText(byId("open-training"), masks ? `Train on ${count(masks, "mask")}` : "Train");
  byId("open-training").classList.toggle("primary", masks >= enough);
  setText(byId("training-count"), `${count(masks, "mask")} ${masks === 1 ? "is" : "are"} accepted or corrected. ${advice}`);
  setText(byId("train-command"), train);
  setText(byId("segment-command"), segment);
  setText(byId("compare-command"), compare);
}

export function openHelp() {
  fillList(byId("all-meanings"), flagsExplained(Object.keys(meanings)));
  byId("help").showModal();
}

byId("open-help").onclick = openHelp;
byId("open-training").onclick = () => byId("training").showModal();

for (const dialog of document.querySelectorAll("dialog")) {
  dialog.querySelector(".close").onclick = () => dialog.close();
}
for (const copy of document.querySelectorAll(".command button")) {
  copy.onclick = async () => {
    await navigator.clipboard.writeText(copy.previousElementSibling.textContent);
    copy.textContent = "Copied";
    setTimeout(() => (copy.textContent = "Copy"), 1500);
  };
}
