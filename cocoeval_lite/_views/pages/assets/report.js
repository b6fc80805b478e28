"use strict";

const data = JSON.parse(byId("data").textContent);
const stops = data.stops.map(Number);
const METRICS = { precision: "Precision", recall: "Recall", f: "F1" };
const DIAGONAL = [[0, 0], [1, 1]];

// Only 1/16, 5/16, 9/16 and 13/16 round differently here and in Python, which rounds half to even.
function fraction(value) {
  if (!Number.isFinite(value)) return "-";
  return ((value * 16) % 4 === 1 ? value - 1e-9 : value).toFixed(3);
}

// One class, or all of them: its counts at each stop of the slider, and its PR curve.
class Series {
  constructor({ objects, tp, fp, pr }, name) {
    const totals = (gains, sum = 0) => gains.map((gain) => (sum += gain)).reverse();
    Object.assign(this, { name, objects, tp: totals(tp), fp: totals(fp) });
    this.curve = Array.from(atob(pr), (byte, level) => [level / 100, byte.charCodeAt() / 255]);
    this.outline = [[0, 0], ...this.curve, [this.curve.at(-1)?.[0] ?? 0, 0]];
  }

  at(stop) {
    const [tp, fp, objects] = [this.tp[stop], this.fp[stop], this.objects];
    const f = (2 * tp) / (objects + tp + fp);
    return { tp, fp, fn: objects - tp, precision: tp / (tp + fp), recall: tp / objects, f };
  }
}

const pooled = new Series(data.pooled, "all classes");
const table = byId("classes");
const classes = [...table.tBodies[0].rows].map((row, index) => {
  const [curveCell, ...metricCells] = [...row.cells].slice(-6, -2);
  const series = new Series(data.classes[index], row.cells[0].textContent);
  return { row, curveCell, metricCells, series };
});
const slider = byId("confidence");
let stop = data.recommended;
let chosenClass;

function showMetrics() {
  const now = pooled.at(stop);
  byId("chosen").textContent = byId("table-confidence").textContent = data.stops[stop];
  slider.setAttribute("aria-valuetext", data.stops[stop]);
  for (const name in METRICS) byId(name).textContent = fraction(now[name]);
  for (const name of ["tp", "fp", "fn"]) byId(name).textContent = now[name].toLocaleString("en");
  byId("averages").textContent = Object.entries(METRICS)
    .map(([name, title]) => `${name === "f" ? title : name} ${fraction(data.averages[name][stop])}`)
    .join(", ");
  for (const { metricCells, series } of classes) {
    const own = series.at(stop);
    Object.keys(METRICS).forEach((name, at) => (metricCells[at].textContent = fraction(own[name])));
  }
  sortRows(table);
}

function drawSeries(subject, panel) {
  const now = subject.at(stop);
  const holders = panel.querySelectorAll(".chart");
  for (const label of panel.querySelectorAll(".subject")) label.textContent = subject.name;

  const confidences = roundAxis("Confidence", stops);
  const left = new Chart(holders[0], confidences, roundAxis("Value"));
  left.path([[stops[stop], 0], [stops[stop], 1]], "guide");
  for (const [name, title] of Object.entries(METRICS)) {
    left.path(stops.map((value, at) => [value, subject.at(at)[name]]), `line ${name}`);
    left.legend(`${title} ${fraction(now[name])}`, name);
  }
  for (const name in METRICS) left.dot([stops[stop], now[name]], name);

  const right = new Chart(holders[1], roundAxis("Recall"), roundAxis("Precision"));
  right.path(subject.outline, "area precision");
  right.path(subject.curve, "line precision");
  right.dot([now.recall, now.precision], "f");
  right.legend(`\u25cf at confidence ${data.stops[stop]}`, "f");
}

function drawFroc() {
  const most = Math.max(data.froc.at(-1)?.[0] ?? 0, 1);
  const rates = logAxis("False positives per image", Math.max(1 / data.images, 0.01), most);
  const chart = new Chart(byId("froc"), rates, roundAxis("Recall"));
  const now = pooled.at(stop);
  chart.path(data.froc, "line recall");
  chart.dot([now.fp / data.images, now.recall], "f");
}

// The same curve, as the benchmarks of people draw it.
function drawMissRate() {
  const points = data.froc.map(([rate, recall]) => [rate, 1 - recall]);
  const least = Math.min(0.1, ...points.map(([, missed]) => missed || 0.01));
  const rates = logAxis("False positives per image", 0.001, Math.max(points.at(-1)?.[0] ?? 0, 10));
  const misses = logAxis("Miss rate", least, 1);
  misses.ticks = misses.ticks.flatMap((tick) => (tick < 1 && least >= 0.01 ? [tick, 2 * tick, 5 * tick] : tick));
  const chart = new Chart(byId("miss-rate"), rates, misses);
  const now = pooled.at(stop);
  for (const rate of [0.01, 1]) chart.path([[rate, 0], [rate, 1]], "guide");
  chart.path(points, "line recall");
  chart.dot([now.fp / data.images, 1 - now.recall], "f");
}

function drawRoc() {
  const chart = new Chart(byId("roc"), roundAxis("1 \u2212 specificity"), roundAxis("Sensitivity"));
  chart.path(DIAGONAL, "guide");
  chart.path(data.roc, "line precision");
  chart.dot([1 - (data.presence.specificity ?? NaN), data.presence.sensitivity], "f");
}

function drawCalibration() {
  const chart = new Chart(byId("calibration"), roundAxis("Mean score"), roundAxis("Precision"));
  const most = Math.max(...data.bins.map((bin) => bin.count));
  const points = data.bins.map((bin) => [bin.mean_score, bin.precision]);
  chart.path(DIAGONAL, "guide");
  chart.path(points, "line precision");
  data.bins.forEach((bin, at) => chart.dot(points[at], "precision", 3 + 6 * Math.sqrt(bin.count / most)));
}

function drawAtStop() {
  drawSeries(pooled, byId("pooled-charts"));
  if (chosenClass) drawSeries(chosenClass.series, byId("class-charts"));
  if (byId("miss-rate")) drawMissRate();
  else drawFroc();
}

function drawAll() {
  drawAtStop();
  drawRoc();
  if (data.bins) drawCalibration();
}

function moveTo(newStop) {
  stop = slider.value = newStop;
  showMetrics();
  drawAtStop();
}

for (const { curveCell, series } of classes) {
  const sketch = addShape(curveCell, "svg", { viewBox: "0 0 1 1", preserveAspectRatio: "none" });
  addShape(sketch, "path", { d: `M${series.outline.map(([x, y]) => `${x} ${1 - y}`).join("L")}` });
}
chooseRows(table, (row) => {
  chosenClass = classes.find((one) => one.row === row);
  drawSeries(chosenClass.series, byId("class-charts"));
});
filterRows(table, byId("search"), (count) => {
  const found = count ? `${count} of ${classes.length} shown.` : "No class in this table has such a name.";
  byId("found").textContent = count === classes.length ? "" : found;
});

Object.assign(slider, { max: stops.length - 1, value: stop });
slider.addEventListener("input", () => moveTo(slider.valueAsNumber));
byId("reset").addEventListener("click", () => moveTo(data.recommended));
showMetrics();
drawToFit(drawAll);
