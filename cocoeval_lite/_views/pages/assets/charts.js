"use strict";

const byId = (id) => document.getElementById(id);

// Draw now, and again whenever the width of the screen or the paper changes.
function drawToFit(draw) {
  addEventListener("resize", draw);
  matchMedia("print").addEventListener("change", draw);
  draw();
}

function addShape(parent, tag, attributes, text) {
  const shape = document.createElementNS("http://www.w3.org/2000/svg", tag);
  for (const [name, value] of Object.entries(attributes)) shape.setAttribute(name, value);
  if (text !== undefined) shape.textContent = text;
  return parent.appendChild(shape);
}

// Halves, since the whole span may be too large a number.
const evenAxis = (title, low, high, ticks) => ({ title, ticks, share: (value) => (value / 2 - low / 2) / (high / 2 - low / 2) });

// A few round numbers that span the values.
function roundAxis(title, values = [0, 1]) {
  const [least, most] = [Math.min(...values), Math.max(...values)];
  const rough = most / 6 - least / 6 || 1e-4;
  const step = [1, 2, 5, 10].map((factor) => factor * 10 ** Math.floor(Math.log10(rough))).find((size) => size >= rough);
  const first = Math.floor(least / step + 1e-6);
  const length = Math.max(Math.ceil(most / step - 1e-6) - first, 1) + 1;
  const ticks = Array.from({ length }, (_, count) => (first + count) * step);
  return evenAxis(title, ticks[0], ticks.at(-1), ticks);
}

// Places 0, 1, 2 and so on, which Chart.label names.
const listAxis = (title, count) => evenAxis(title, -0.5, count - 0.5, []);

// Powers of ten that span the values. Anything smaller sits on the left edge.
function logAxis(title, least, most) {
  const high = Math.ceil(Math.log10(most));
  const low = Math.min(Math.floor(Math.log10(least)), high - 1);
  const ticks = Array.from({ length: high - low + 1 }, (_, step) => 10 ** (low + step));
  return { title, ticks, share: (value) => Math.max(Math.log10(value) - low, 0) / (high - low) };
}

// A chart that fills its holder. Points are [x, y], and those with an undefined part are skipped.
class Chart {
  constructor(holder, xAxis, yAxis) {
    const width = holder.clientWidth;
    const height = Math.min(Math.max(width * 0.5, 220), 260);
    const [left, right, top, bottom] = [54, width - 10, 20, height - 38];
    this.x = (value) => left + xAxis.share(value) * (right - left);
    this.y = (value) => bottom - yAxis.share(value) * (bottom - top);
    Object.assign(this, { width, bottom, legendAt: left, labelled: [] });
    holder.replaceChildren();
    this.svg = addShape(holder, "svg", {
      viewBox: `0 0 ${width} ${height}`,
      role: "img",
      "aria-label": `${yAxis.title} against ${xAxis.title}`,
    });

    const write = (text, x, y, more) =>
      addShape(this.svg, "text", { x, y, "text-anchor": "middle", ...more }, text);
    const short = (tick) => Number(tick.toPrecision(14));
    for (const tick of xAxis.ticks) {
      addShape(this.svg, "path", { class: "grid", d: `M${this.x(tick)} ${top}V${bottom}` });
      this.label(tick, short(tick));
    }
    for (const tick of yAxis.ticks) {
      addShape(this.svg, "path", { class: "grid", d: `M${left} ${this.y(tick)}H${right}` });
      write(short(tick), left - 7, this.y(tick) + 4, { "text-anchor": "end" });
    }
    write(xAxis.title, (left + right) / 2, height - 4);
    write(yAxis.title, -(top + bottom) / 2, 11, { transform: "rotate(-90)" });
  }

  path(points, className) {
    const steps = points
      .filter((point) => point.every(Number.isFinite))
      .map(([x, y]) => `${this.x(x).toFixed(1)} ${this.y(y).toFixed(1)}`);
    if (steps.length) addShape(this.svg, "path", { class: className, d: `M${steps.join("L")}` });
  }

  dot([x, y], className, radius = 5, hint) {
    if (!Number.isFinite(x) || !Number.isFinite(y)) return;
    const circle = addShape(this.svg, "circle", { class: className, cx: this.x(x), cy: this.y(y), r: radius });
    if (hint) addShape(circle, "title", {}, hint);
  }

  // Text under the axis, unless it would touch an earlier one.
  label(x, text) {
    const item = addShape(this.svg, "text", { y: this.bottom + 16, "text-anchor": "middle" }, text);
    const half = item.getComputedTextLength() / 2;
    const centre = Math.min(Math.max(this.x(x), half), this.width - half);
    if (this.labelled.some(([other, reach]) => Math.abs(other - centre) < reach + half + 12)) return item.remove();
    item.setAttribute("x", centre);
    this.labelled.push([centre, half]);
    addShape(this.svg, "path", { class: "guide", d: `M${this.x(x)} ${this.bottom}v5` });
  }

  legend(text, className) {
    const item = addShape(this.svg, "text", { class: className, x: this.legendAt, y: 10 }, text);
    this.legendAt += item.getComputedTextLength() + 14;
  }
}
