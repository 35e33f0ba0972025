// Drawing the selected systems on a figure's axes, in place of the lines that it came with.

const palette = stored(document.body, "palette");
// Corners and turn in degrees, for the markers of charts/palette.py.
const MARKERS = [[16, 0], [4, 45], [3, 0], [4, 0], [3, 180], [5, 0], [3, 90], [3, 270]];

// Abramowitz and Stegun, 26.2.23. Its error is far under a pixel.
function probit(rate) {
  const t = Math.sqrt(-2 * Math.log(Math.max(Math.min(rate, 1 - rate), 1e-9)));
  const above = 2.515517 + t * (0.802853 + t * 0.010328);
  const below = 1 + t * (1.432788 + t * (0.189269 + t * 0.001308));
  return Math.sign(rate - 0.5) * (t - above / below);
}

function ruler(axis, [low, high], start, length) {
  const warp = { log: Math.log, probit }[axis?.scale] ?? ((value) => value);
  return (value) => start + (length * (warp(value) - warp(low))) / (warp(high) - warp(low));
}

// A panel's axes: their box, a value's place in the SVG, and the nearest place within the box.
function axesOf(panel, chart) {
  const frame = stored(one("[data-frame]", panel), "frame");
  const [left, top, width, height] = frame.box;
  const x = ruler(chart.x, frame.x, left, width);
  const y = ruler(chart.y, frame.y, top + height, -height);
  const clamp = (value, start, length) => Math.min(Math.max(value, start), start + length);
  const within = (across, up) => [clamp(x(across), left, width), clamp(y(up), top, height)];
  return { left, top, width, height, x, y, within };
}

// A system keeps the style that it has. The others take those that are free, and then grey.
function stylesFor(series) {
  const styles = new Map(series.map(({ name, style }) => [name, style]));
  const taken = new Set(styles.values());
  const free = [...palette.colours.keys()].filter((style) => !taken.has(style));
  for (const [name, style] of styles) styles.set(name, style ?? free.shift());
  return styles;
}

const colourOf = (style) => palette.colours[style] ?? palette.crowd;

function stroke(points, style) {
  const dashes = (palette.dashes[style] ?? []).map((length) => 1.2 * length).join(" ");
  const line = { "stroke-width": style === undefined ? 0.6 : 1.2, "stroke-dasharray": dashes };
  return svg("polyline", { points: points.join(" "), fill: "none", stroke: colourOf(style), ...line });
}

function marker([x, y], style, shape = style, hollow = false) {
  const [corners, turn] = MARKERS[shape ?? 0];
  const radius = style === undefined ? 1.3 : corners > 5 ? 2.2 : 2.9;
  const points = Array.from({ length: corners }, (_, at) => {
    const angle = 2 * Math.PI * (at / corners + turn / 360);
    return [x + radius * Math.sin(angle), y - radius * Math.cos(angle)];
  });
  const paint = hollow ? { fill: "none", stroke: colourOf(style) } : { fill: colourOf(style) };
  return svg("polygon", { points: points.join(" "), ...paint });
}

// The runs of points between missing values.
function stretches(series) {
  const runs = [[]];
  series.y.forEach((value, at) => (value === null ? runs.push([]) : runs.at(-1).push(at)));
  return runs.filter((run) => run.length);
}

function drawSeries(series, style, chart, axes) {
  const place = (values) => (at) => [axes.x(series.x[at]), axes.y(values[at] ?? series.y[at])];
  const shapes = stretches(series).flatMap((run) => {
    const points = run.map(place(series.y));
    const drawn = chart.joined ? [stroke(points, style)] : [];
    if (series.low && style !== undefined) {
      const edge = [...run.map(place(series.low)), ...run.map(place(series.high)).reverse()];
      const isBand = chart.joined && run.length > 1;
      const paint = isBand ? { fill: colourOf(style), opacity: 0.1 } : { stroke: colourOf(style), opacity: 0.6 };
      drawn.unshift(svg("polygon", { points: edge.join(" "), ...paint }));
    }
    const hasMarkers = chart.markers && (style !== undefined || !chart.joined);
    return hasMarkers ? [...drawn, ...points.map((point) => marker(point, style))] : drawn;
  });
  const box = { x: axes.left, y: axes.top, width: axes.width, height: axes.height };
  const clipped = svg("svg", { ...box, viewBox: Object.values(box).join(" ") }, ...shapes);
  const marks = Object.entries(style === undefined ? {} : series.marked).map(([name, at]) => {
    const shape = chart.marks.indexOf(name);
    return marker(axes.within(series.x[at], series.y[at]), style, shape, shape > 0);
  });
  return svg("g", { "data-series": series.name, class: "drawn" }, clipped, ...marks);
}

function legendEntry(name, style, chart) {
  const key = svg("svg", { viewBox: "0 0 24 8", width: 37, height: 12, "aria-hidden": true });
  if (chart.joined) key.append(stroke([[0, 4], [24, 4]], style));
  if (chart.markers) key.append(marker([12, 4], style));
  return html("li", { "data-series": name, class: "drawn" }, key, name);
}

function drawLines(figure, chart, selection) {
  const styles = stylesFor(chart.panels.flat().filter(({ name }) => selection.shows(name)));
  all(".panel", figure).forEach((panel, at) => {
    const axes = axesOf(panel, chart);
    const shown = chart.panels[at].filter(({ name }) => styles.has(name)).reverse();
    one("svg", panel).append(...shown.map((s) => drawSeries(s, styles.get(s.name), chart, axes)));
  });
  const named = [...styles].filter(([, style]) => style !== undefined);
  const others = styles.size - named.length;
  if (others) named.push([others > 1 ? `${others} others` : "1 other", undefined]);
  one(".legend", figure)?.prepend(...named.map((entry) => legendEntry(...entry, chart)));
}

// Rows of estimates keep their places, and those outside the selection fade.
function veilRows(figure, chart, selection) {
  all(".panel", figure).forEach((panel, at) => {
    const { y } = axesOf(panel, chart);
    const { x, width } = one("svg", panel).viewBox.baseVal;
    for (const row of chart.panels[at].filter(({ subject }) => !selection.shows(subject))) {
      const box = { x, y: y(row.y[0] - 0.65), width, height: y(1) - y(0) };
      one("svg", panel).append(svg("rect", { ...box, fill: "#fff", opacity: 0.8, class: "drawn" }));
    }
  });
}

function drawSelection(figure, selection) {
  const chart = stored(figure, "chart");
  const isWhole = selection.isAll || chart.panels.flat().every((s) => !everySubject.has(s.subject ?? s.name));
  figure.selection = selection;
  for (const old of all(".drawn", figure)) old.remove();
  for (const mark of all("[data-series]", figure)) {
    mark.style.display = isWhole || chart.marks.includes(mark.dataset.series) ? "" : "none";
  }
  if (!isWhole) (chart.y ? drawLines : veilRows)(figure, chart, selection);
}
