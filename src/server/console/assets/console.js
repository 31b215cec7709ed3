// What the console adds where scripts run: a theme switch, confirmations, and pages that keep up to date.
"use strict";

const root = document.documentElement;
root.classList.add("scripted");

// A browser may refuse storage. The choice then lasts for one page.
function remembered(use) {
  try {
    return use(localStorage);
  } catch {
    return null;
  }
}

const chosenTheme = remembered((storage) => storage.getItem("theme"));
if (chosenTheme) root.dataset.theme = chosenTheme;

// Switching back to the system's theme goes back to following it.
function switchTheme() {
  const system = matchMedia("(prefers-color-scheme: dark)").matches ? "dark" : "light";
  const next = (root.dataset.theme ?? system) === "dark" ? "light" : "dark";
  if (next === system) delete root.dataset.theme;
  else root.dataset.theme = next;
  remembered((storage) => (next === system ? storage.removeItem("theme") : storage.setItem("theme", next)));
}

// A form or a link that leads elsewhere is another one, and must not inherit the focus.
function isSameThing(old, fresh) {
  const agrees = (name) => old.getAttribute(name) === fresh.getAttribute(name);
  return old.nodeName === fresh.nodeName && (!(old instanceof Element) || ["id", "action", "href"].every(agrees));
}

// Changes only what differs, so that focus, selection, scrolling and unfolded values survive.
function patch(old, fresh) {
  if (!isSameThing(old, fresh)) return old.replaceWith(fresh);
  if (old.isEqualNode(fresh)) return;
  if (!(old instanceof Element)) return void (old.nodeValue = fresh.nodeValue);
  for (const name of old.getAttributeNames()) if (!fresh.hasAttribute(name) && name !== "open") old.removeAttribute(name);
  for (const { name, value } of fresh.attributes) old.setAttribute(name, value);
  if (old.id === "log") return extendLog(old, fresh);
  const [olds, freshes] = [[...old.childNodes], [...fresh.childNodes]];
  freshes.forEach((child, place) => (olds[place] ? patch(olds[place], child) : old.append(child)));
  olds.slice(freshes.length).forEach((child) => child.remove());
}

// Follows the end, unless the reader has scrolled up.
function extendLog(log, fresh) {
  const isAtEnd = log.scrollHeight - log.scrollTop - log.clientHeight < 40;
  log.append(...fresh.children);
  if (isAtEnd) log.scrollTop = log.scrollHeight;
}

function isEdited(field) {
  if (field.options) return field.selectedIndex !== Math.max(0, [...field.options].findIndex((own) => own.defaultSelected));
  return field.type === "checkbox" ? field.checked !== field.defaultChecked : field.value !== field.defaultValue;
}

// A field may have moved, and so be replaced. If it is gone, the page stays as it is.
function patchKeepingEdits(main, fresh) {
  const twin = (within, field) => within.querySelector(`[name="${CSS.escape(field.name)}"]`);
  const edited = [...main.querySelectorAll("input, textarea, select")].filter(isEdited);
  if (edited.some((field) => !twin(fresh, field))) return;
  const [focused, typed] = [document.activeElement, edited.map(({ name, value, checked }) => ({ name, value, checked }))];
  patch(main, fresh);
  typed.forEach(({ name, ...content }, place) => {
    const field = twin(main, { name });
    if (field === edited[place]) return;
    Object.assign(field, content);
    if (edited[place] === focused) field.focus();
  });
}

async function refresh() {
  const [url, log] = [new URL(location), document.getElementById("log")];
  if (log) url.searchParams.set("after", log.dataset.lines);
  const response = await fetch(url);
  // The login has ended, or what the page shows is gone.
  if (response.redirected || response.status === 404) return location.reload();
  if (!response.ok) throw new Error(response.statusText);
  const page = new DOMParser().parseFromString(await response.text(), "text/html");
  page.querySelectorAll("noscript").forEach((fallback) => fallback.remove());
  document.title = page.title;
  patchKeepingEdits(document.querySelector("main"), page.querySelector("main"));
}

// A hidden tab waits until it is looked at again.
async function keepUpToDate() {
  const [main, offline] = [document.querySelector("main"), document.getElementById("offline")];
  while (main.dataset.refresh) {
    await new Promise((wake) => setTimeout(wake, main.dataset.refresh * 1000));
    if (document.hidden) await new Promise((wake) => document.addEventListener("visibilitychange", wake, { once: true }));
    offline.hidden = await refresh().then(() => true, () => false);
  }
}

// The second half of a double click would be refused as busy, and hide that the first has worked.
let postedAt = -Infinity;

addEventListener("submit", (event) => {
  if (event.target.method !== "post") return;
  const question = event.submitter?.dataset.confirm ?? event.target.dataset.confirm;
  if (performance.now() - postedAt < 1000 || (question && !confirm(question))) event.preventDefault();
  else postedAt = performance.now();
});

addEventListener("keydown", (event) => {
  const search = document.getElementById("search");
  if (event.key !== "/" || !search || event.target.matches("input, textarea")) return;
  event.preventDefault();
  search.select();
});

addEventListener("DOMContentLoaded", () => {
  document.querySelectorAll("noscript").forEach((fallback) => fallback.remove());
  document.getElementById("theme").addEventListener("click", switchTheme);
  const log = document.getElementById("log");
  if (log && !location.search) log.scrollTop = log.scrollHeight;
  keepUpToDate();
});
