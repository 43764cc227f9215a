// Every page is complete without this script. It adds live updates, the theme
// switch, copy buttons, filtering as you type, and keyboard shortcuts.
"use strict";

const root = document.documentElement;
// Everything is served under a random path, which this script's address gives.
const home = new URL("..", document.currentScript.src).pathname;
const themes = ["system", "light", "dark"];

// The script runs before the first paint, so a chosen theme does not flash.
root.classList.add("scripted");
root.dataset.theme = storedTheme();

function storedTheme() {
  try {
    return themes.find((theme) => theme === localStorage.getItem("theme")) ?? "system";
  } catch {
    return "system"; // The browser blocks storage.
  }
}

function setTheme(theme) {
  root.dataset.theme = theme;
  document.getElementById("theme").title = `Theme: ${theme}`;
  try {
    localStorage.setItem("theme", theme);
  } catch {
    // The choice then lasts for this page only.
  }
}

function announce(text) {
  document.getElementById("announcer").textContent = text;
}

// morph makes a node look like a freshly rendered one by changing only what
// differs, which keeps focus, selection, scroll position and typed text.
function morph(node, fresh) {
  if (node.isEqualNode(fresh)) return;
  if (node.nodeName !== fresh.nodeName || node.id !== fresh.id) {
    node.replaceWith(fresh);
    return;
  }
  if (node.nodeType !== Node.ELEMENT_NODE) {
    node.nodeValue = fresh.nodeValue;
    return;
  }
  if (node.matches(".copy") || (node === document.activeElement && node.matches("input, select"))) return;
  for (const name of node.getAttributeNames()) {
    if (!fresh.hasAttribute(name)) node.removeAttribute(name);
  }
  for (const { name, value } of fresh.attributes) {
    if (node.getAttribute(name) !== value) node.setAttribute(name, value);
  }
  const chosen = node.matches("select") ? fresh.value : null;
  morphChildren(node, [...fresh.childNodes]);
  if (chosen !== null) node.value = chosen;
}

function morphChildren(parent, fresh) {
  const wanted = new Set(fresh.map((child) => child.id));
  const kept = new Map();
  for (const child of [...parent.children].filter((element) => element.id)) {
    if (wanted.has(child.id)) kept.set(child.id, child);
    else child.remove();
  }
  fresh.forEach((child, i) => {
    const here = parent.childNodes[i] ?? null;
    const match = child.id ? kept.get(child.id) : here?.id ? null : here;
    if (!match) {
      parent.insertBefore(child, here);
      return;
    }
    if (match !== here) parent.insertBefore(match, here);
    morph(match, child);
  });
  while (parent.childNodes.length > fresh.length) parent.lastChild.remove();
}

// The command updates a page every five seconds at least. One that is suspended keeps its connections open, so only
// its silence tells.
const longestSilence = 11_000;
const longestFetch = 30_000;
// resumeGrace lets a tab that was hidden catch up before it is called old.
const resumeGrace = 2_000;
let updated = Date.now();
let listeningSince = Date.now();

function setLink(state) {
  root.dataset.link = state;
  const seconds = Math.round((Date.now() - updated) / 1000) + Number(document.getElementById("source").dataset.age);
  const [size, unit] = seconds < 120 ? [1, "s"] : seconds < 7200 ? [60, "m"] : [3600, "h"];
  document.getElementById("age").textContent = Math.floor(seconds / size) + unit;
}

setInterval(() => {
  const silent = Date.now() - updated > longestSilence && Date.now() - listeningSince > resumeGrace;
  if (!document.hidden && (silent || root.dataset.link === "down")) setLink("down");
}, 500);

let refreshing = false;
let refreshAgain = false;

// refresh fetches the current address and merges it into the page. Calls made
// while one is under way collapse into a single further fetch.
async function refresh() {
  refreshAgain = refreshing;
  if (refreshing) return;
  refreshing = true;
  try {
    const address = location.href;
    const response = await fetch(address, { signal: AbortSignal.timeout(longestFetch) });
    const fresh = new DOMParser().parseFromString(await response.text(), "text/html");
    if (!fresh.getElementById("main")) throw new Error("Refused");
    if (address === location.href) show(fresh);
  } catch {
    setLink("down");
  } finally {
    refreshing = false;
    if (refreshAgain) refresh();
  }
}

function show(fresh) {
  const verdict = () => document.getElementById("verdict")?.textContent;
  const before = verdict();
  const focused = document.activeElement;
  for (const id of ["source", "stale", "main"]) {
    const part = fresh.getElementById(id);
    if (part) morph(document.getElementById(id), part);
  }
  // An element that was moved has lost the focus.
  if (focused !== document.activeElement) {
    (focused?.isConnected || !focused?.matches(".row-link") ? focused : currentRow())?.focus({ preventScroll: true });
  }
  if (fresh.title) document.title = fresh.title;
  if (verdict() && verdict() !== before) announce(verdict());
  updated = Date.now();
  setLink("up");
}

let events = null;

// Only a visible tab listens: a browser allows six connections to one host, and
// a seventh tab would otherwise hang.
function listen() {
  events?.close();
  if (document.hidden) return;
  listeningSince = Date.now();
  events = new EventSource(`${home}events`);
  events.addEventListener("change", refresh);
  events.addEventListener("error", () => setLink("down"));
}

function applyFilters(form) {
  const query = new URLSearchParams([...new FormData(form)].filter(([, value]) => value !== "")).toString();
  row = null;
  history.replaceState(null, "", form.getAttribute("action") + (query && `?${query}`));
  refresh();
}

async function copy(button) {
  const code = button.parentElement.querySelector("code");
  try {
    await navigator.clipboard.writeText(code.textContent);
    button.textContent = "Copied";
  } catch {
    getSelection().selectAllChildren(code);
    button.textContent = "Selected";
  }
  announce(button.textContent);
  setTimeout(() => (button.textContent = "Copy"), 1500);
}

// row is where j and k go on from. It outlasts the element, which a live update or a reload may take away.
let row = null;

function rowLinks() {
  return [...document.querySelectorAll("main a.row-link")];
}

// currentRow returns the link of that row, or of the one that has taken its place.
function currentRow() {
  if (!row) return null;
  const links = rowLinks();
  const inPlace = links[Math.min(row.index, links.length - 1)];
  return inPlace?.href === row.href ? inPlace : (links.find((link) => link.href === row.href) ?? inPlace);
}

function stepRow(step) {
  const links = rowLinks();
  const next = links.indexOf(links.includes(document.activeElement) ? document.activeElement : currentRow()) + step;
  links[Math.min(Math.max(next, 0), links.length - 1)]?.focus();
}

function saveRow() {
  try {
    sessionStorage.setItem(location.href, JSON.stringify(row));
  } catch {
    // The browser blocks storage, so the page starts from its first row.
  }
}

function restoreRow(event) {
  if (!event.persisted && performance.getEntriesByType("navigation")[0]?.type === "navigate") return;
  try {
    row ??= JSON.parse(sessionStorage.getItem(location.href));
  } catch {
    // As in saveRow.
  }
  currentRow()?.focus({ preventScroll: true });
}

function search() {
  const box = document.getElementById("search");
  if (box) box.focus();
  else location.assign(`${home}workloads#search`);
}

const shortcuts = new Map([
  ["/", search],
  ["j", () => stepRow(1)],
  ["k", () => stepRow(-1)],
]);

document.addEventListener("keydown", (event) => {
  if (event.ctrlKey || event.metaKey || event.altKey) return;
  if (event.target.matches("input, select")) {
    if (event.key === "Escape") {
      event.preventDefault(); // A search box would empty itself, and say nothing.
      event.target.blur();
    }
  } else if (shortcuts.has(event.key)) {
    event.preventDefault();
    shortcuts.get(event.key)();
  }
});

document.addEventListener("click", (event) => {
  const button = event.target.closest("button");
  if (button?.id === "theme") {
    setTheme(themes[(themes.indexOf(root.dataset.theme) + 1) % themes.length]);
    announce(button.title);
  } else if (button?.matches(".copy")) {
    copy(button);
  }
});

document.addEventListener("focusin", (event) => {
  if (event.target.matches(".row-link")) row = { href: event.target.href, index: rowLinks().indexOf(event.target) };
});

document.addEventListener("input", (event) => {
  if (event.target.form?.id === "filters") applyFilters(event.target.form);
});

document.addEventListener("DOMContentLoaded", () => setTheme(root.dataset.theme));
document.addEventListener("visibilitychange", listen);
window.addEventListener("pageshow", listen);
window.addEventListener("pageshow", restoreRow);
window.addEventListener("pagehide", () => {
  events?.close();
  saveRow();
});
