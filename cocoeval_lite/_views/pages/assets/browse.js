"use strict";
// The server makes every view from its address. This fetches them, and keeps the reader's place.

const $ = (selector) => document.querySelector(selector);
const $$ = (selector) => [...document.querySelectorAll(selector)];
let loading = null;

function complain(message) {
  $("#trouble").textContent = message;
  $("#trouble").hidden = !message;
}

async function ask(address, options) {
  try {
    const response = await fetch(address, options);
    const text = await response.text();
    complain("");
    return { ok: response.ok, text };
  } catch (error) {
    if (error.name !== "AbortError") complain("The server does not answer. If it has stopped, start it again and open its new address.");
  }
}

async function load({ focus = document.activeElement.id, scroll = 0 } = {}) {
  loading?.abort();
  loading = new AbortController();
  $("main").setAttribute("aria-busy", true);
  const answer = await ask(location.href, { signal: loading.signal });
  if (!answer) return;
  const next = new DOMParser().parseFromString(answer.text, "text/html").querySelector("main");
  if (!next) return location.reload();
  const { open, scrollTop } = $("#filters") ?? {};
  $("main").replaceWith(next);
  start(open);
  $$("table.sortable").forEach(makeSortable);
  $("#filters")?.scrollTo(0, scrollTop ?? 0);
  scrollTo(0, scroll);
  document.getElementById(focus)?.focus({ preventScroll: !focus.startsWith("tile-") });
}

// Steps through a list replace each other, so that Back leads to the grid.
function go(address, options) {
  const isStep = [location.search, address].every((query) => new URLSearchParams(query).has("open"));
  history.replaceState({ scroll: scrollY, focus: document.activeElement.id }, "");
  history[isStep ? "replaceState" : "pushState"](null, "", address);
  load(options);
}

function change(name, value) {
  const query = new URLSearchParams(location.search || $("#view-crops").search);
  for (const stale of [name, "page", "open"]) query.delete(stale);
  if (value !== "") query.set(name, value);
  if (!query.size) query.set("view", "crops");
  if (`?${query}` !== location.search) go(`?${query}`);
}

function start(filtersOpen = innerWidth > 760) {
  if ($("#filters")) $("#filters").open = filtersOpen;
  if ($("#viewer")) startViewer();
}

addEventListener("popstate", ({ state }) => load(state ?? {}));
addEventListener("submit", (event) => event.preventDefault());
addEventListener("click", (event) => {
  if (!event.target.closest(".menu summary")) $(".menu")?.removeAttribute("open");
  const link = event.target.closest('a[href^="?"]');
  if (!link || event.ctrlKey || event.metaKey || event.shiftKey) return;
  event.preventDefault();
  go(link.search, { focus: link.dataset.focus ?? link.id });
});
addEventListener("input", ({ target }) => {
  if (target.type !== "range") return;
  const digits = Math.max(3, 2 - Math.floor(Math.log10(target.max - target.min || 1)));
  target.form[0].value = target.value === target.min ? target.min : Number(Number(target.value).toFixed(Math.min(digits, 20)));
});
addEventListener("change", ({ target }) => {
  // After a moment, so that the control which Tab leads to has the focus.
  if (target.form) setTimeout(change, 0, target.form[0].name, target.form[0].value);
});
// A picture that fails leaves its shapes on a blank. The event does not bubble.
document.addEventListener("error", ({ target }) => {
  if (target.matches("image:not(.detail)")) $("#no-picture").hidden = false;
  if (target.matches("img, image")) target.style.visibility = "hidden";
}, true);
start();
