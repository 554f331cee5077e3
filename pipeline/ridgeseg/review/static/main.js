// Starts the page, switches between its two views, and keeps both up to date with the run.

import * as api from "./api.js";
import { byId, show } from "./dom.js";
import * as grid from "./grid.js";
import * as header from "./header.js";
import "./keys.js";
import * as print from "./print.js";

const POLL_MS = 2500;
let run = null;

const wantedPrint = () => /^#([\w-]+)$/.exec(location.hash)?.[1];

async function route() {
  const id = wantedPrint();
  const left = print.currentId();
  show(byId("grid-view"), !id);
  show(byId("print-view"), Boolean(id));
  if (id) return print.open(id);
  print.close();
  await grid.refresh(left);
}

/** Ask what has become of the run, and if anything has, show it. */
async function poll() {
  try {
    const before = run;
    run = await api.get("run");
    header.showRun(run);
    grid.setCounts(run.standings);
    if (before === null) await route();
    else if (run.revision !== before.revision) await (wantedPrint() ? print.refresh() : grid.refresh());
  } catch (error) {
    if (!(error instanceof api.Refusal)) throw error;
    header.showTrouble(error.message);
  }
}

async function keepPolling() {
  try {
    if (!document.hidden || run === null) await poll();
  } finally {
    setTimeout(keepPolling, POLL_MS);
  }
}

addEventListener("hashchange", route);
addEventListener("saved", poll);
document.addEventListener("visibilitychange", poll);
addEventListener("unhandledrejection", (event) => {
  if (!(event.reason instanceof api.Refusal)) return;
  event.preventDefault();
  header.showTrouble(event.reason.message);
});
keepPolling();
