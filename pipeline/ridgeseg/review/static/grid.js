// The grid of prints: its filters, its pages, and the order in which the print view goes through them.

import * as api from "./api.js";
import { byId, fillList, html, setText, show } from "./dom.js";
import * as words from "./words.js";

const PER_PAGE = 60;
const TYPING_MS = 150;
const FILTERS = ["search", "standing", "flag", "database"];
const ORDERS = {
  worst: "Worst first",
  "least-confident": "Least confident first",
  "most-confident": "Most confident first",
  name: "By name",
};

const query = JSON.parse(sessionStorage.getItem("query")) ?? { search: "", standing: "", flag: "", database: "", order: "" };
let page = Number(sessionStorage.getItem("page"));
let ids = null; // of every print that the query finds, in order
let shown = new Map(); // each card's element, by all that it says
let newestSearch = 0, newestPage = 0; // so that a slow answer does not replace a later one

const pageCount = () => Math.max(1, Math.ceil(ids.length / PER_PAGE));

/** The prints as last listed. They keep their places while they are reviewed, even if they no longer match. */
export async function listed() {
  return (ids ??= (await api.get("search", query)).ids);
}

/** Search again. With `around`, turn to the page where that print was, and put the focus on it. */
export async function refresh(around = null) {
  const search = ++newestSearch;
  const found = await api.get("search", query);
  if (search !== newestSearch) return;
  ids = found.ids;
  if (ids.includes(around)) page = Math.floor(ids.indexOf(around) / PER_PAGE);
  showChoices(found);
  await showPage(page);
  if (around) byId("cards").querySelector(`[href="#${around}"]`)?.focus();
}

export function setCounts(standings) {
  const choices = Object.entries(words.STANDINGS)
    .filter(([standing]) => standings[standing] || standing === query.standing)
    .map(([standing, label]) => [standing, `${label} (${words.number(standings[standing])})`]);
  fillSelect("standing", [["", "All"], ...choices]);
}

function fillSelect(name, choices) {
  const select = byId(name);
  if (query[name] && !choices.some(([value]) => value === query[name])) choices.push([query[name], query[name]]);
  if (select.dataset.choices === JSON.stringify(choices)) return; // or an open list would close
  select.dataset.choices = JSON.stringify(choices);
  select.replaceChildren();
  for (const [value, label] of choices) select.append(html("option", { value }, label));
  select.value = query[name] || choices[0][0];
}

function showChoices({ flags, databases, is_scored }) {
  const counted = ([name, prints]) => [name, `${name === "any" ? "Any flag" : name} (${words.number(prints)})`];
  fillSelect("flag", [["", "All"], ...Object.entries(flags).map(counted)]);
  fillSelect("database", [["", "All"], ...databases.map(([name, prints]) => [name, `${name} (${words.number(prints)})`])]);
  fillSelect("order", Object.entries(ORDERS).filter(([order]) => is_scored || order !== "worst"));
  const explained = query.flag in words.meanings ? [query.flag] : words.worthShowing(Object.keys(flags));
  fillList(byId("flag-meanings"), words.flagsExplained(explained.filter((flag) => flag !== "any")));
  setText(byId("found"), ids.length ? `${words.count(ids.length, "print")}.` : "No print matches.");
  show(byId("legend"), ids.length > 0);
  show(byId("truth-legend"), is_scored);
  show(byId("clear-filters"), ids.length === 0);
}

async function showPage(wanted) {
  const request = ++newestPage;
  page = Math.max(0, Math.min(wanted, pageCount() - 1));
  sessionStorage.setItem("page", page);
  const onPage = ids.slice(page * PER_PAGE, (page + 1) * PER_PAGE);
  const cards = await api.get("cards", { ids: onPage.join() });
  if (request !== newestPage) return;
  cards.sort((a, b) => onPage.indexOf(a.id) - onPage.indexOf(b.id));
  const before = shown;
  shown = new Map(cards.map((card) => [JSON.stringify(card), before.get(JSON.stringify(card)) ?? cardElement(card)]));
  if ([...shown.keys()].join() !== [...before.keys()].join()) byId("cards").replaceChildren(...shown.values());

  const isLast = page === pageCount() - 1;
  show(byId("pager"), pageCount() > 1);
  show(byId("more"), !isLast);
  byId("previous-page").disabled = page === 0;
  byId("next-page").disabled = isLast;
  byId("page-number").value = page + 1;
  setText(byId("page-count"), `of ${words.number(pageCount())}`);
}

function cardElement(card) {
  const problem = (reason) => html("span", { class: "problem" }, words.sentence(reason));
  let picture;
  if (card.problem) {
    picture = problem(card.problem);
  } else {
    picture = html("img", { alt: "", loading: "lazy", src: api.pictureOf(card.id, "thumbnail", card.version) });
    picture.onerror = () => picture.replaceWith(problem("this print cannot be shown"));
  }
  const tags = words.worthShowing(card.flags).map(words.flagTag);
  if (card.standing !== "waiting") tags.unshift(words.standingTag(card));
  const name = html("b", {}, words.nameOf(card));
  const score = html("span", { class: "soft" }, words.headline(card));
  const details = html("span", { class: "tags" }, score, ...tags);
  return html("li", {}, html("a", { class: "card", href: `#${card.id}` }, picture, name, details));
}

function change(changes) {
  sessionStorage.setItem("query", JSON.stringify(Object.assign(query, changes)));
  page = 0;
  refresh();
}

async function turnTo(wanted) {
  await showPage(wanted);
  scrollTo(0, 0);
}

let typing;
byId("search").value = query.search;
byId("search").oninput = () => {
  clearTimeout(typing);
  typing = setTimeout(() => change({ search: byId("search").value }), TYPING_MS);
};
for (const name of ["standing", "flag", "database", "order"]) {
  byId(name).onchange = () => change({ [name]: byId(name).value });
}
byId("clear-filters").onclick = () => change(Object.fromEntries(FILTERS.map((name) => [name, (byId(name).value = "")])));
byId("previous-page").onclick = () => turnTo(page - 1);
byId("next-page").onclick = byId("more").onclick = () => turnTo(page + 1);
byId("page-number").onchange = () => turnTo(Math.floor(byId("page-number").value) - 1);
