// Reading a chart's values by mouse, touch and keyboard.

const OVERLAP = 4; // In the figure's points: a marker's width.

function highlight(figure, name) {
  const marks = all("[data-series]", figure);
  const known = marks.some((mark) => mark.matches("g") && mark.dataset.series === name);
  for (const mark of marks) mark.classList.toggle("dim", known && mark.dataset.series !== name);
}

function reading({ series, at }, chart) {
  const number = (axis, value) => {
    const shown = ["percent", "probit"].includes(axis.scale) ? 100 * value : value;
    return String(Number(shown.toPrecision(4))).replace("-", "−");
  };
  const [axis, values] = chart.y ? [chart.y, series.y] : [chart.x, series.x];
  let text = `${axis.label} ${number(axis, values[at])}`;
  if (series.low?.[at] != null) {
    text += ` (${number(axis, series.low[at])} to ${number(axis, series.high[at])})`;
  }
  if (chart.y) text += `, ${chart.x.label} ${number(chart.x, series.x[at])}`;
  const marks = chart.marks.filter((name) => series.marked[name] === at);
  return html("p", {}, html("strong", {}, series.name), " ", [text, ...marks].join(" · "));
}

// For each selected series, its points from left to right.
function pointsOf(figure, panel, number) {
  const chart = stored(figure, "chart");
  const axes = axesOf(panel, chart);
  const { isAll, shows } = figure.selection;
  const isDrawn = ({ name }) => all("g[data-series]", panel).some((g) => g.dataset.series === name);
  return chart.panels[number]
    .filter((series) => (isAll && chart.marks.length ? isDrawn(series) : shows(series.subject ?? series.name)))
    .map((series) =>
      stretches(series)
        .flat()
        .map((at) => ({ series, at, place: axes.within(series.x[at], series.y[at]) }))
        .sort((a, b) => a.place[0] - b.place[0] || a.place[1] - b.place[1]),
    )
    .filter((points) => points.length);
}

const distance = ([x, y], point) => Math.hypot(point.place[0] - x, point.place[1] - y);
// A marked point is the easier to hit.
const pull = ({ series, at }) => (Object.values(series.marked).includes(at) ? OVERLAP / 2 : 0);
const nearest = (place, points) =>
  points.reduce((a, b) => (distance(place, b) - pull(b) < distance(place, a) - pull(a) ? b : a));

function makeReadable(figure, panel, number) {
  const picture = one("svg", panel);
  const readout = html("div", { class: "readout", role: "status" });
  const ring = svg("circle", { r: 4.5, fill: "none", stroke: "#000", class: "ring" });
  let lines, current;

  function show(point) {
    current = point;
    const others = lines.filter((line) => line[0].series !== point.series);
    const near = others.map((line) => nearest(point.place, line));
    const hidden = near.filter((other) => distance(point.place, other) <= OVERLAP);
    readout.replaceChildren(...[point, ...hidden].map((each) => reading(each, stored(figure, "chart"))));
    ring.setAttribute("transform", `translate(${point.place})`);
    picture.append(ring);
    highlight(figure, point.series.name);
    // Above the panel, where there is no room for it below.
    const isLow = picture.getBoundingClientRect().bottom + readout.offsetHeight > innerHeight;
    readout.classList.toggle("above", isLow);
  }

  function clear() {
    lines = current = undefined;
    readout.replaceChildren();
    ring.remove();
    highlight(figure);
  }

  function point(event) {
    lines ??= pointsOf(figure, panel, number);
    const { x, y } = new DOMPoint(event.clientX, event.clientY).matrixTransform(picture.getScreenCTM().inverse());
    if (lines.length) show(nearest([x, y], lines.flat()));
  }

  function step(event) {
    if (event.key === "Escape") return clear();
    const move = { ArrowLeft: [0, -1], ArrowRight: [0, 1], ArrowUp: [-1, 0], ArrowDown: [1, 0] }[event.key];
    lines ??= pointsOf(figure, panel, number);
    if (!move || !lines.length) return;
    event.preventDefault();
    if (!current) return show(lines[0][0]);
    const line = lines.at((lines.findIndex((each) => each.includes(current)) + move[0]) % lines.length);
    const gap = (other) => Math.abs(other.place[0] - current.place[0]);
    const level = line.includes(current) ? current : line.reduce((a, b) => (gap(b) < gap(a) ? b : a));
    show(line[line.indexOf(level) + move[1]] ?? level);
  }

  panel.append(readout);
  panel.tabIndex = 0;
  picture.addEventListener("pointermove", point);
  picture.addEventListener("pointerdown", point);
  panel.addEventListener("keydown", step);
  panel.addEventListener("blur", clear);
  panel.addEventListener("pointerleave", (event) => event.pointerType === "mouse" && clear());
}

for (const figure of all("figure")) {
  all(".panel", figure).forEach((panel, number) => makeReadable(figure, panel, number));
  const legend = one(".legend", figure);
  legend?.addEventListener("pointerover", (event) => highlight(figure, event.target.closest("li")?.dataset.series));
  legend?.addEventListener("pointerleave", () => highlight(figure));
}
