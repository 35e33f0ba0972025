"use strict";

// The page is whole without this script, which only sorts, filters and highlights.
const all = (selector, root = document) => [...root.querySelectorAll(selector)];
const collator = new Intl.Collator("en", { numeric: true });

function sortBy(heading) {
  const body = heading.closest("table").tBodies[0];
  const first = "descending" in heading.dataset ? "descending" : "ascending";
  const flipped = { ascending: "descending", descending: "ascending" };
  const direction = flipped[heading.getAttribute("aria-sort")] ?? first;
  const sign = direction === "ascending" ? 1 : -1;
  const numeric = heading.classList.contains("n");
  const keyed = [...body.rows].map((row) => {
    const cell = row.cells[heading.cellIndex];
    return { row, key: numeric ? cell.dataset.order : cell.textContent };
  });
  const compare = numeric ? (a, b) => a - b : collator.compare;
  const known = keyed.filter(({ key }) => key !== undefined);
  const blank = keyed.filter(({ key }) => key === undefined);
  known.sort((a, b) => sign * compare(a.key, b.key));
  body.append(...[...known, ...blank].map(({ row }) => row));
  for (const other of heading.parentNode.cells) other.removeAttribute("aria-sort");
  heading.setAttribute("aria-sort", direction);
}

function filter(controls) {
  const words = controls.querySelector("[type=search]").value.toLowerCase().split(/\s+/);
  const leadersOnly = controls.querySelector("[type=checkbox]")?.checked;
  const rows = all("tr[data-name]", controls.nextElementSibling);
  for (const row of rows) {
    const name = row.dataset.name.toLowerCase();
    const found = words.every((word) => name.includes(word));
    row.hidden = !found || Boolean(leadersOnly && !("leading" in row.dataset));
  }
  const shown = rows.filter((row) => !row.hidden).length;
  const total = `${rows.length} ${rows.length === 1 ? "row" : "rows"}`;
  controls.querySelector("output").value = shown < rows.length ? `${shown} of ${total}` : total;
}

function highlight(figure, name) {
  const marks = all("[data-series]", figure);
  const known = marks.some((mark) => mark.dataset.series === name);
  for (const mark of marks) mark.classList.toggle("dim", known && mark.dataset.series !== name);
}

function choose(chooser) {
  all("[data-part]").forEach((part) => (part.hidden = part.dataset.part !== chooser.value));
}

for (const heading of all("th:has(button)")) {
  heading.addEventListener("click", () => sortBy(heading));
}
for (const controls of all(".controls")) {
  controls.hidden = false;
}
for (const controls of all(".controls:has(output)")) {
  controls.addEventListener("input", () => filter(controls));
  filter(controls);
}
for (const figure of all("figure")) {
  figure.addEventListener("pointerover", (event) =>
    highlight(figure, event.target.closest("[data-series]")?.dataset.series),
  );
  figure.addEventListener("pointerleave", () => highlight(figure));
}
for (const chooser of all(".chooser select")) {
  chooser.addEventListener("change", () => choose(chooser));
  // A browser restores the choice after a reload, and later than this script runs.
  window.addEventListener("pageshow", () => choose(chooser));
  choose(chooser);
}
