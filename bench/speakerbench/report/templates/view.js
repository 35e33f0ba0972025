// The address holds the view. A control changes the address, and the page follows the address.
// Without any of this script the page shows every protocol and system.

const chapters = all("[data-protocol]");
const tables = all(".listing table");
const picker = one(".picker");
const currentView = () => new URLSearchParams(location.hash.slice(1));
let drawnFor;

function show(view) {
  const chapter = chapters.find((each) => each.dataset.protocol === view.get("protocol")) ?? chapters[0];
  for (const each of chapters) each.hidden = each !== chapter;
  if (chapters.length > 1) one("[name=protocol]").value = chapter.dataset.protocol;
  for (const box of all("[type=checkbox]")) box.checked = view.getAll(box.name).includes(box.value);
  one("[name=find]").value = view.get("find") ?? "";
  tables.forEach((table, at) => sortRows(table, view.get(`sort${at}`)));

  const selection = select(view, chapter ? stored(chapter, "leaders") : []);
  const visible = (selector) => all(selector).filter((block) => !block.closest("[hidden]"));
  one("output", picker).value = selection.isAll ? `All ${systems.size}` : `${selection.names.length} of ${systems.size}`;
  one(".reset").hidden = !SELECTING.some((name) => view.has(name));
  for (const box of all("[name=system]")) box.parentNode.hidden = !selection.offered.has(box.value);
  for (const block of visible(".versus")) showVersus(block, view, selection);

  const drawing = JSON.stringify([chapters.indexOf(chapter), selection.names]);
  if (drawing === drawnFor) return;
  drawnFor = drawing;
  for (const listing of visible(".listing")) filterRows(listing, selection);
  for (const folded of all("main details")) folded.hidden = !selection.shows(folded.dataset.subject);
  for (const figure of visible("figure")) drawSelection(figure, selection);
}

function change(edit) {
  const view = currentView();
  // A link to a section, from the page without its script.
  for (const [name, value] of [...view]) if (!value) view.delete(name);
  view.delete("at");
  edit(view);
  show(view);
  history.replaceState(null, "", `#${view}`);
}

function follow() {
  show(currentView());
  document.getElementById(currentView().get("at"))?.scrollIntoView();
}

document.addEventListener("input", ({ target: { name, value, type, checked } }) =>
  change((view) => {
    const kept = type === "checkbox" ? view.getAll(name).filter((other) => other !== value) : [];
    view.delete(name);
    if (type === "checkbox" ? checked : value) kept.push(value);
    for (const each of kept) view.append(name, each);
  }),
);
one(".reset").addEventListener("click", () => {
  change((view) => SELECTING.forEach((name) => view.delete(name)));
  one("summary", picker).focus();
});
tables.forEach((table, at) => {
  for (const heading of all("th", table)) {
    const order = () => `${heading.cellIndex}-${nextDirection(heading)}`;
    heading.addEventListener("click", () => change((view) => view.set(`sort${at}`, order())));
  }
});
for (const link of all("nav a")) {
  link.addEventListener("click", (event) => {
    event.preventDefault();
    const section = one(link.hash);
    change((view) => view.set("at", section.id));
    section.tabIndex = -1;
    section.focus({ preventScroll: true });
    section.scrollIntoView();
  });
}
for (const kind of ["pointerdown", "focusin"]) {
  document.addEventListener(kind, ({ target }) => (picker.open &&= Boolean(target.closest(".toolbar"))));
}
document.addEventListener("keydown", ({ key }) => (picker.open &&= key !== "Escape"));
window.addEventListener("hashchange", follow);
document.documentElement.classList.add("live");
follow();
