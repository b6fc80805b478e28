"use strict";
// The view of one image: choosing a case, zooming, and marking.

const ZOOM_STEP = 1.4;
const CASE_MARGIN = 2.5;
const SPECK = 0.03; // A case below this share of the image would be hard to find in the whole.
const SPECK_MARGIN = 10;
const MIN_VIEW = 12; // Pixels of the image.
const SENT_SIDE = 2048; // Of the whole picture. A closer look at a larger one asks for its part.
const switches = {}; // The checkboxes keep their state from one image to the next.
let view, whole, detailTimer;
let marking = Promise.resolve();

const numbers = (text) => text.split(" ").map(Number);
const chosenCase = () => $("#cases [aria-current]");

function startViewer() {
  whole = [0, 0, ...numbers($("#viewer").dataset.size)];
  for (const box of $$("#layers input")) {
    box.checked = switches[box.id] ?? box.checked;
    box.onchange = () => applySwitches(box.id === "follow");
  }
  for (const button of $$("#cases button")) button.onclick = () => choose(button.dataset.case);
  for (const button of $$("#marks button")) button.onclick = () => mark(button.value);
  $$(".pane svg").forEach(makeZoomable);
  look(whole);
  applySwitches();
  choose($("#viewer").dataset.chosen);
  const side = Math.max(...numbers(chosenCase().dataset.box).slice(2));
  if (!switches.follow && side < SPECK * Math.max(...whole)) look(aroundCase(SPECK_MARGIN));
}

function applySwitches(refit) {
  for (const box of $$("#layers input")) {
    switches[box.id] = box.checked;
    $("#viewer").classList.toggle(`no-${box.value}`, !box.checked);
  }
  if (refit) look(switches.follow ? aroundCase() : whole);
}

// The other cases of the same object, of either model, are lit with it.
function choose(key) {
  const button = $(`#cases [data-case="${key}"]`);
  const { object } = button.dataset;
  const related = $$(`#cases [data-object="${object}"]`).map((other) => other.dataset.case);
  for (const element of $$("[data-case]")) {
    element.ariaCurrent = element.dataset.case === key ? "true" : null;
    element.classList.toggle("related", object >= 0 && related.includes(element.dataset.case));
  }
  $("#chosen").replaceChildren(...button.cloneNode(true).children);
  if (innerWidth > 760) button.scrollIntoView({ block: "nearest" });
  showMark();
  if (switches.follow) look(aroundCase());
}

function showMark() {
  for (const button of $$("#marks button")) button.setAttribute("aria-pressed", button.value === chosenCase().dataset.mark);
}

// A mark shows only once the server has it. The same one again clears it.
function mark(wanted) {
  const { dataset } = chosenCase();
  marking = marking.then(async () => {
    const value = dataset.mark === wanted ? "" : wanted;
    const answer = await ask(`mark/${dataset.case}`, { method: "PUT", body: value, keepalive: true });
    if (!answer?.ok) return answer && complain(`The mark was not kept. ${answer.text}`);
    for (const button of $$(`#cases [data-subject="${dataset.subject}"]`)) {
      button.dataset.mark = value;
      button.querySelector(".marked").textContent = $(`#marks [value="${value}"] span`)?.textContent ?? "";
    }
    if ($("#viewer")) showMark();
  });
}

function aroundCase(margin = CASE_MARGIN) {
  const [x, y, width, height] = numbers(chosenCase().dataset.box);
  const [across, down] = [width, height].map((side) => Math.max(side * margin, 6 * MIN_VIEW));
  return across > whole[2] || down > whole[3] ? whole : [x + (width - across) / 2, y + (height - down) / 2, across, down];
}

function look(box) {
  view = box;
  for (const svg of $$(".pane svg")) {
    svg.setAttribute("viewBox", view.join(" "));
    svg.style.setProperty("--pixel", 1 / svg.getScreenCTM().a);
  }
  clearTimeout(detailTimer);
  if (Math.max(...whole) > SENT_SIDE) detailTimer = setTimeout(fetchDetail, 200);
}

function fetchDetail() {
  const svg = $(".pane svg");
  if (!svg || !$("#viewer").dataset.picture || view === whole) return;
  const { left, top, right, bottom } = svg.getBoundingClientRect();
  const [[x, y], [x2, y2]] = [pointOf(svg, left, top), pointOf(svg, right, bottom)].map((point) =>
    point.map((value, axis) => Math.min(Math.max(value, 0), whole[2 + axis])));
  if (x2 <= x || y2 <= y) return;
  const part = { x, y, width: x2 - x, height: y2 - y };
  const shares = Object.values(part).map((value, at) => value / whole[2 + (at % 2)]);
  const href = `${$("#viewer").dataset.picture}?part=${shares}&side=${SENT_SIDE}`;
  const details = $$(".detail");
  Object.assign(new Image(), { src: href }).onload = () => {
    for (const image of details) for (const [name, value] of Object.entries({ ...part, href })) image.setAttribute(name, value);
  };
}

function pointOf(svg, clientX, clientY) {
  const { x, y } = new DOMPoint(clientX, clientY).matrixTransform(svg.getScreenCTM().inverse());
  return [x, y];
}

function zoom(factor, [x, y] = [view[0] + view[2] / 2, view[1] + view[3] / 2]) {
  const share = Math.max(1 / factor, MIN_VIEW / Math.max(view[2], view[3]));
  const next = [x - (x - view[0]) * share, y - (y - view[1]) * share, view[2] * share, view[3] * share];
  look(next[2] >= whole[2] && next[3] >= whole[3] ? whole : next);
}

// One pointer drags, and two pinch. A press that hardly moves chooses the shape under it.
function makeZoomable(svg) {
  const pointers = new Map();
  let pressed, travelled;
  svg.addEventListener("wheel", (event) => {
    event.preventDefault();
    zoom(ZOOM_STEP ** (-event.deltaY / 100), pointOf(svg, event.clientX, event.clientY));
  }, { passive: false });
  svg.onpointerdown = (event) => {
    [pressed, travelled] = [event.target.closest("g"), 0];
    pointers.set(event.pointerId, [event.clientX, event.clientY]);
    svg.setPointerCapture(event.pointerId);
  };
  svg.onpointermove = ({ pointerId, clientX, clientY }) => {
    const before = pointers.get(pointerId);
    if (!before) return;
    const other = [...pointers.values()].find((place) => place !== before);
    const from = ([x, y]) => Math.hypot(clientX - x, clientY - y);
    const pixel = 1 / svg.getScreenCTM().a;
    travelled += from(before);
    if (other) zoom(from(other) / Math.hypot(before[0] - other[0], before[1] - other[1]), pointOf(svg, ...other));
    else look([view[0] - (clientX - before[0]) * pixel, view[1] - (clientY - before[1]) * pixel, view[2], view[3]]);
    pointers.set(pointerId, [clientX, clientY]);
  };
  svg.onpointerup = svg.onpointercancel = ({ pointerId }) => {
    if (pointers.delete(pointerId) && pressed && travelled < 5) choose(pressed.dataset.case);
  };
}

// By the address, which is ahead of the page while a key is held down.
function step(by) {
  const query = new URLSearchParams(location.search);
  const length = Number($("#place").dataset.length);
  const place = Math.min(Number(query.get("open")), length) + by;
  query.set("open", place);
  if (place >= 1 && place <= length) go(`?${query}`);
}

function chooseNeighbour(by) {
  const buttons = $$("#cases button");
  choose(buttons.at((buttons.indexOf(chosenCase()) + by) % buttons.length).dataset.case);
}

addEventListener("resize", () => $("#viewer") && look(view));
addEventListener("keydown", (event) => {
  if (!$("#viewer") || event.ctrlKey || event.metaKey || event.altKey) return;
  const action = {
    ArrowLeft: () => step(-1),
    ArrowRight: () => step(1),
    ArrowUp: () => chooseNeighbour(-1),
    ArrowDown: () => chooseNeighbour(1),
    Escape: () => $("#close").click(),
    "+": () => zoom(ZOOM_STEP),
    "=": () => zoom(ZOOM_STEP),
    "-": () => zoom(1 / ZOOM_STEP),
    0: () => look(whole),
    z: () => $("#follow").click(),
    ...Object.fromEntries($$("#marks button").map((button, at) => [at + 1, () => button.click()])),
  }[event.key];
  if (!action) return;
  event.preventDefault();
  action();
});
