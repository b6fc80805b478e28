"use strict";

function addShape(parent, tag, attributes, text) {
  const shape = document.createElementNS("http://www.w3.org/2000/svg", tag);
  for (const [name, value] of Object.entries(attributes)) shape.setAttribute(name, value);
  if (text !== undefined) shape.textContent = text;
  return parent.appendChild(shape);
}

function evenAxis(title, low = 0, high = 1) {
  const ticks = [0, 0.2, 0.4, 0.6, 0.8, 1].map((share) => low + share * (high - low));
  return { title, ticks, share: (value) => (value - low) / (high - low) };
}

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
    const [left, right, top, bottom] = [46, width - 10, 20, height - 38];
    this.x = (value) => left + xAxis.share(value) * (right - left);
    this.y = (value) => bottom - yAxis.share(value) * (bottom - top);
    holder.replaceChildren();
    this.svg = addShape(holder, "svg", {
      viewBox: `0 0 ${width} ${height}`,
      role: "img",
      "aria-label": `${yAxis.title} against ${xAxis.title}`,
    });

    const write = (text, x, y, more) =>
      addShape(this.svg, "text", { x, y, "text-anchor": "middle", ...more }, text);
    const short = (tick) => Number(tick.toPrecision(3));
    for (const tick of xAxis.ticks) {
      addShape(this.svg, "path", { class: "grid", d: `M${this.x(tick)} ${top}V${bottom}` });
      write(short(tick), this.x(tick), bottom + 16);
    }
    for (const tick of yAxis.ticks) {
      addShape(this.svg, "path", { class: "grid", d: `M${left} ${this.y(tick)}H${right}` });
      write(short(tick), left - 7, this.y(tick) + 4, { "text-anchor": "end" });
    }
    write(xAxis.title, (left + right) / 2, height - 4);
    write(yAxis.title, -(top + bottom) / 2, 11, { transform: "rotate(-90)" });
    this.legendAt = left;
  }

  path(points, className) {
    const steps = points
      .filter((point) => point.every(Number.isFinite))
      .map(([x, y]) => `${this.x(x).toFixed(1)} ${this.y(y).toFixed(1)}`);
    if (steps.length) addShape(this.svg, "path", { class: className, d: `M${steps.join("L")}` });
  }

  dot([x, y], className, radius = 5) {
    if (!Number.isFinite(x) || !Number.isFinite(y)) return;
    addShape(this.svg, "circle", { class: className, cx: this.x(x), cy: this.y(y), r: radius });
  }

  legend(text, className) {
    const item = addShape(this.svg, "text", { class: className, x: this.legendAt, y: 10 }, text);
    this.legendAt += item.getComputedTextLength() + 14;
  }
}
