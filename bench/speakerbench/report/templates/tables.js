// Sorting and filtering rows.

const collator = new Intl.Collator("en", { numeric: true });

function filterRows(listing, selection) {
  const rows = all("tbody tr", listing);
  for (const row of rows) row.hidden = !selection.shows(row.dataset.subject);
  one(".empty", listing).hidden = rows.some((row) => !row.hidden);
}

function nextDirection(heading) {
  const flipped = { ascending: "descending", descending: "ascending" };
  const first = "descending" in heading.dataset ? "descending" : "ascending";
  return flipped[heading.getAttribute("aria-sort")] ?? first;
}

// `order` is such as "2-descending". Without one, the rows are as they were written.
function sortRows(table, order) {
  if (order === (table.order ?? null)) return;
  table.order = order;
  table.written ??= all("tbody tr", table);
  const [column, direction] = order?.split("-") ?? [];
  const headings = all("th", table);
  for (const heading of headings) heading.removeAttribute("aria-sort");
  headings[column]?.setAttribute("aria-sort", direction);

  const numeric = headings[column]?.classList.contains("n");
  const key = ({ cells }) => (numeric ? cells[column].dataset.order : cells[column]?.textContent);
  const compare = numeric ? (a, b) => a - b : collator.compare;
  const sign = direction === "descending" ? -1 : 1;
  const known = table.written.filter((row) => key(row) !== undefined);
  known.sort((a, b) => sign * compare(key(a), key(b)));
  table.tBodies[0].append(...known, ...table.written.filter((row) => key(row) === undefined));
}
