"use strict";

drawToFit(() => {
  const { metric, points } = JSON.parse(byId("data").textContent);
  const ends = points.map(({ value, interval }) => interval ?? [value, value]);
  const chart = new Chart(byId("progress"), listAxis("Checkpoint", points.length), roundAxis(metric, ends.flat()));
  const edge = (side) => ends.map((both, place) => [place, both[side]]);
  chart.path([...edge(1), ...edge(0).reverse()], "area accent");
  chart.path(points.map(({ value }, place) => [place, value]), "line accent");
  const radius = Math.min(Math.max((chart.x(1) - chart.x(0)) / 3, 2), 5.5);
  points.forEach(({ name, value, verdict }, place) =>
    chart.dot([place, value], verdict, radius + 2 * (verdict === "best"), `${name}: ${value.toFixed(4)}`),
  );
  const best = points.findIndex(({ verdict }) => verdict === "best");
  for (const place of new Set([Math.max(best, 0), ...points.keys()])) chart.label(place, points[place].label);
});
