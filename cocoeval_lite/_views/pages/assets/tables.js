"use strict";

const visibleRows = (table) => [...table.tBodies[0].rows].filter((row) => !row.hidden);

// Put the rows in the order that the marked heading shows. Undefined numbers stay last.
function sortRows(table) {
  const heading = table.querySelector("[aria-sort]");
  const isText = heading.classList.contains("text");
  const sign = heading.getAttribute("aria-sort") === "ascending" ? 1 : -1;
  const compare = isText ? new Intl.Collator(undefined, { numeric: true }).compare : (a, b) => a - b;
  const entries = [...table.tBodies[0].rows].map((row, place) => {
    const cell = row.cells[heading.cellIndex];
    const text = cell.dataset.value ?? cell.textContent;
    return { row, place, key: isText ? text : parseFloat(text.replaceAll(",", "")) };
  });
  entries.sort((a, b) => Number.isNaN(a.key) - Number.isNaN(b.key) || sign * compare(a.key, b.key));
  if (entries.some(({ place }, now) => place !== now)) table.tBodies[0].append(...entries.map(({ row }) => row));
}

// Show the first rows after a change of order or filter, and let Tab lead to them.
function rewind(table) {
  table.closest(".scroll").scrollTop = 0;
  if (table.classList.contains("choosable")) setTabStop(table, visibleRows(table)[0]);
}

function setTabStop(table, row) {
  const before = table.querySelector('tr[tabindex="0"]');
  if (before) before.tabIndex = -1;
  if (row) row.tabIndex = 0;
}

// The rows are one tab stop. Arrow keys move among them, and Space, Enter or a click chooses one.
function chooseRows(table, onChoose) {
  const choose = (row) => {
    table.querySelector("[aria-current]")?.removeAttribute("aria-current");
    row.setAttribute("aria-current", true);
    setTabStop(table, row);
    onChoose(row);
  };
  const body = table.tBodies[0];
  table.classList.add("choosable");
  for (const row of body.rows) row.tabIndex = -1;
  body.addEventListener("click", ({ target }) => choose(target.closest("tr")));
  body.addEventListener("focusin", ({ target }) => {
    table.closest(".scroll").style.scrollPaddingTop = `${table.tHead.offsetHeight}px`;
    if (target.matches(":focus-visible")) target.scrollIntoView({ block: "nearest" });
  });
  body.addEventListener("keydown", (event) => {
    const rows = visibleRows(table);
    const move = { ArrowUp: -1, ArrowDown: 1, PageUp: -10, PageDown: 10, Home: -Infinity, End: Infinity }[event.key];
    if (move) {
      const next = rows[Math.min(Math.max(rows.indexOf(event.target) + move, 0), rows.length - 1)];
      setTabStop(table, next);
      next.focus({ preventScroll: true });
    } else if ([" ", "Enter"].includes(event.key)) choose(event.target);
    else return;
    event.preventDefault();
  });
  if (body.rows.length) choose(body.rows[0]);
}

// Keep the rows whose name holds every word typed, whatever the case, accents or separators.
function filterRows(table, input, onFilter) {
  const words = (text) => text.normalize("NFKD").replace(/[\u0300-\u036f]/g, "").toLowerCase().split(/[\s_-]+/);
  input.addEventListener("input", () => {
    const wanted = words(input.value);
    for (const row of table.tBodies[0].rows) {
      const name = words(row.cells[0].textContent).join("");
      row.hidden = !wanted.every((word) => name.includes(word));
    }
    rewind(table);
    onFilter(visibleRows(table).length);
  });
}

// A click on a heading sorts its column, and another reverses it.
function makeSortable(table) {
  for (const heading of table.tHead.querySelectorAll("tr:last-child > th:not(.unsorted)")) {
    const button = document.createElement("button");
    button.append(...heading.childNodes);
    heading.append(button);
    heading.addEventListener("click", () => {
      const before = heading.getAttribute("aria-sort");
      const rising = before ? before === "descending" : heading.classList.contains("text");
      table.querySelector("[aria-sort]")?.removeAttribute("aria-sort");
      heading.setAttribute("aria-sort", rising ? "ascending" : "descending");
      sortRows(table);
      rewind(table);
    });
  }
}
document.querySelectorAll("table.sortable").forEach(makeSortable);
