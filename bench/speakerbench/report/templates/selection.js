// Which systems the reader has selected.

const systems = new Map(stored(document.body, "systems"));
const stages = all(".chips legend").map((legend) => legend.textContent);
const SELECTING = ["find", "system", "leaders", ...stages];

const wordsOf = (text) => text.toLowerCase().match(/[\p{L}\p{N}]+|\S/gu) ?? [];
const spaced = (...texts) => ` ${texts.flatMap(wordsOf).join(" ")} `;
const searched = [...systems].map(([name, parts]) => ({
  name,
  own: spaced(name),
  whole: spaced(name, ...Object.values(parts)),
}));

// The strictest reading that finds anything wins, so "paper A" is not "paper" and any "a".
function found(query) {
  const words = query.split(/\s+/).filter(Boolean);
  const begun = (word) => (word.length > 1 ? spaced(word).trimEnd() : spaced(word));
  const readings = [
    ({ own }) => own.includes(spaced(query)),
    ({ whole }) => words.every((word) => whole.includes(spaced(word))),
    ({ own }) => own.includes(spaced(query).trimEnd()),
    ({ whole }) => words.every((word) => whole.includes(begun(word))),
    ({ whole }) => words.every((word) => word.length > 2 && whole.includes(spaced(word).trim())),
  ];
  const hits = readings.map((reading) => searched.filter(reading)).find((some) => some.length);
  return new Set(hits?.map(({ name }) => name));
}

// Filters narrow one another. A system that is ticked by name is added to what they leave.
function select(view, leaders) {
  const filters = stages
    .filter((stage) => view.has(stage))
    .map((stage) => (name) => view.getAll(stage).includes(systems.get(name)[stage]));
  if (view.get("find")?.trim()) {
    const hits = found(view.get("find"));
    filters.push((name) => hits.has(name));
  }
  if (view.has("leaders")) filters.push((name) => leaders.includes(name));
  const ticked = view.getAll("system");
  const passing = [...systems.keys()].filter((name) => filters.every((filter) => filter(name)));
  const offered = new Set([...passing, ...ticked]);
  const names = [...systems.keys()].filter((name) =>
    ticked.length && !filters.length ? ticked.includes(name) : offered.has(name),
  );
  const shown = subjectsOf(names);
  return {
    names,
    offered,
    isAll: names.length === systems.size,
    shows: (subject) => shown.has(subject) || !everySubject.has(subject),
  };
}

function subjectsOf(names) {
  const methods = (name) => Object.entries(systems.get(name)).map((part) => part.join(": "));
  return new Set([...names, ...names.flatMap(methods)]);
}
const everySubject = subjectsOf([...systems.keys()]);
