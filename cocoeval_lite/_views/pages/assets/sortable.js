"use strict";
// A click on a heading sorts its column, and another reverses it. Undefined numbers stay last.
for (const table of document.querySelectorAll("table.sortable")) {
  const headings = [...table.tHead.rows[table.tHead.rows.length - 1].cells];
  const alphabet = new Intl.Collator(undefined, { numeric: true });

  const sortBy = (heading) => {
    const isText = heading.classList.contains("text");
    const before = heading.getAttribute("aria-sort");
    const rising = before ? before === "descending" : isText;
    for (const other of headings) other.removeAttribute("aria-sort");
    heading.setAttribute("aria-sort", rising ? "ascending" : "descending");

    const entries = [...table.tBodies[0].rows].map((row) => {
      const cell = row.cells[heading.cellIndex];
      const text = cell.dataset.value ?? cell.textContent;
      return { row, key: isText ? text : parseFloat(text.replaceAll(",", "")) };
    });
    const compare = isText ? alphabet.compare : (a, b) => a - b;
    entries.sort(
      (a, b) => Number.isNaN(a.key) - Number.isNaN(b.key) || compare(a.key, b.key) * (rising ? 1 : -1),
    );
    table.tBodies[0].append(...entries.map((entry) => entry.row));
  };

  for (const heading of headings.filter((cell) => !cell.classList.contains("unsorted"))) {
    const button = document.createElement("button");
    button.append(...heading.childNodes);
    heading.append(button);
    heading.addEventListener("click", () => sortBy(heading));
  }
}
