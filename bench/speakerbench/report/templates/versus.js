// Any two systems. The test is `difference` of stats/estimates.py, on the data of content/pairs.py.

// Student's density is proportional to a power of the cosine of atan(t / sqrt(degrees)).
function twoSidedP(t, degrees) {
  const areaBeyond = (angle) => {
    const steps = 4000;
    const step = (Math.PI / 2 - angle) / steps;
    let sum = 0;
    for (let at = 0.5; at < steps; at++) sum += Math.cos(angle + at * step) ** (degrees - 1);
    return sum * step;
  };
  return areaBeyond(Math.atan(Math.abs(t) / Math.sqrt(degrees))) / areaBeyond(0);
}

// By bisection on the angle, which is bounded.
function studentQuantile(alpha, degrees) {
  let [angle, step] = [Math.PI / 4, Math.PI / 8];
  const t = () => Math.sqrt(degrees) * Math.tan(angle);
  for (; step > 1e-7; step /= 2) angle += twoSidedP(t(), degrees) > alpha ? step : -step;
  return t();
}

function estimateOf(pool, system) {
  pool.floats ??= new Float32Array(Uint8Array.from(atob(pool.deviations), (c) => c.charCodeAt(0)).buffer);
  const width = pool.floats.length / pool.figures.length;
  const [value, degrees, quantile, trials, cells, unit] = pool.figures[system];
  const deviations = pool.floats.subarray(system * width, (system + 1) * width);
  return { value, degrees, quantile, trials, cells, unit, deviations };
}

function difference(a, b, span) {
  const value = a.value - b.value;
  const { degrees, quantile } = a.degrees < b.degrees ? a : b;
  if (!degrees) return { a, b, value, low: -span, high: span, p: 1 };
  const trials = (Math.min(a.trials, b.trials) * Math.max(a.cells, b.cells)) / Math.max(a.unit, b.unit);
  const variance = a.deviations.reduce((sum, own, at) => sum + (own - b.deviations[at]) ** 2, 0);
  const error = Math.sqrt(Math.max(variance, Math.abs(value) / trials, trials ** -2));
  const [low, high] = [Math.max(-span, value - quantile * error), Math.min(span, value + quantile * error)];
  return { a, b, value, low, high, error, degrees, p: twoSidedP(value / error, degrees) };
}

function correctByHolm(tests) {
  let least = 0;
  [...tests]
    .sort((first, second) => first.p - second.p)
    .forEach((test, at) => (test.p = least = Math.min(1, Math.max(least, test.p * (tests.length - at)))));
}

// The mean over the conditions that both have, and then each of them.
function pairedTests(estimates, metric, a, b) {
  const shared = [...estimates.pools.keys()].filter((at) => metric.pools[at].figures[a] && metric.pools[at].figures[b]);
  const test = (at, label) => {
    const pair = [a, b].map((system) => estimateOf(metric.pools[at], system));
    return { label, ...difference(...pair, metric.span ?? Infinity) };
  };
  const single = shared.filter((at) => estimates.pools[at].length === 1);
  const tests = single.map((at) => test(at, estimates.pools[at][0]));
  correctByHolm(tests);
  const whole = shared.find((at) => estimates.pools[at].length === single.length);
  if (single.length > 1) tests.unshift({ ...test(whole, `Mean of ${single.length} conditions`), isPooled: true });
  return tests.map((each) => judged(each, estimates.alpha, metric.direction, metric.groups[a] === metric.groups[b]));
}

function judged(test, alpha, direction, isComparable) {
  if (!isComparable) return { ...test, p: null, verdict: "not comparable" };
  const side = test.value * direction > 0 ? "A is better" : "B is better";
  return { ...test, verdict: test.p < alpha ? side : "not significantly different" };
}

// A board's overall error, and then its parts, as in `paired_p_values` of stats/rank_intervals.py.
function boardTests({ alpha, scopes }, metric, a, b) {
  const tests = scopes.map(({ label, weights, corpora, span }, row) => {
    const parts = corpora.map((pool) => difference(estimateOf(pool, a), estimateOf(pool, b), Infinity));
    const sum = (term) => parts.reduce((total, part, at) => total + term(part, weights[at]), 0);
    const [first, second] = ["a", "b"].map((side) => ({ value: sum((part, w) => w * part[side].value) }));
    const [value, limit] = [first.value - second.value, span ?? Infinity];
    const test = { label, a: first, b: second, value, isPooled: !row };
    if (parts.some((part) => !part.degrees)) return { ...test, low: -limit, high: limit, p: 1 };
    const error = Math.sqrt(sum((part, w) => (w * part.error) ** 2));
    const degrees = 1 / sum((part, w) => ((w * part.error) / error) ** 4 / part.degrees);
    const reach = studentQuantile(alpha, degrees) * error;
    const [low, high] = [Math.max(-limit, value - reach), Math.min(limit, value + reach)];
    return { ...test, low, high, p: twoSidedP(value / error, degrees) };
  });
  correctByHolm(tests.slice(1));
  return tests.map((test, at) => judged(test, alpha, metric.direction, scopes[at].groups[a] === scopes[at].groups[b]));
}

function printed(value, metric, signDisplay = "negative") {
  const { percent, decimals } = metric;
  const scaled = percent ? 100 * value : value;
  const digits = decimals === null ? { maximumSignificantDigits: 4 } : { minimumFractionDigits: decimals, maximumFractionDigits: decimals };
  // Twenty decimals show whether it is exactly halfway, so that it rounds as in Python.
  const exact = Number.isFinite(scaled) ? scaled.toFixed(20) : scaled;
  const format = new Intl.NumberFormat("en", { ...digits, signDisplay, roundingMode: "halfEven" });
  return format.format(exact).replace("-", "−");
}

function testRow({ label, a, b, value, low, high, p, verdict, isPooled }, metric) {
  const signed = (number) => printed(number, metric, "exceptZero");
  const figure = (number, ...shown) => html("td", { class: "n", "data-order": number ?? "" }, ...shown);
  return html(
    "tr",
    isPooled ? { class: "pooled" } : {},
    html("td", {}, label),
    figure(value, signed(value), " ", html("small", {}, `${signed(low)} to ${signed(high)}`)),
    html("td", {}, html(verdict.endsWith("better") ? "strong" : "span", {}, verdict)),
    figure(p, p === null ? "–" : p < 0.001 ? "<0.001" : p.toFixed(3)),
    ...[a, b].map((side) => figure(side.value, printed(side.value, metric))),
  );
}

function finding([test], metric, names) {
  if (names[0] === names[1]) return ["Choose two different systems."];
  if (!test) return [`These two have no condition under which both have a figure of ${metric.title}.`];
  const [a, b] = names.map((name) => html("strong", {}, name));
  const [value, low, high] = [test.value, test.low, test.high].map((n) => printed(n, metric, "exceptZero"));
  const gap = `A minus B is ${value}${metric.percent ? " points" : ""} (95% interval ${low} to ${high}).`;
  return {
    "A is better": [a, " is significantly better than ", b, `. ${gap}`],
    "B is better": [b, " is significantly better than ", a, `. ${gap}`],
    "not significantly different": [a, " and ", b, ` are not significantly different. ${gap}`],
    "not comparable": [a, " and ", b, " are ranked apart, as one learnt more from the evaluated speakers."],
  }[test.verdict];
}

// Unless the reader has named them, A and B are the best two of the selection.
function showVersus(block, view, selection) {
  const estimates = stored(block, "estimates");
  const named = (key) => (estimates.systems.includes(view.get(key)) ? view.get(key) : undefined);
  const candidates = [...estimates.systems.filter(selection.shows), ...estimates.systems];
  const a = named("a") ?? candidates.find((name) => name !== named("b"));
  const b = named("b") ?? candidates.find((name) => name !== a);
  const metric = estimates.metrics.find(({ name }) => name === view.get("metric")) ?? estimates.metrics[0];
  const offer = (key, options, chosen) => {
    const menu = one(`[name=${key}]`, block);
    if (!menu.length) menu.append(...options.map(([value, text]) => html("option", { value }, text)));
    menu.value = chosen;
  };
  const names = estimates.systems.map((name) => [name, name]);
  offer("a", names, a);
  offer("b", names, b);
  offer("metric", estimates.metrics.map(({ name, title }) => [name, title]), metric.name);

  const [first, second] = [a, b].map((name) => estimates.systems.indexOf(name));
  const tests = a === b ? [] : (estimates.scopes ? boardTests : pairedTests)(estimates, metric, first, second);
  const [points, percent] = metric.percent ? [" (points)", " (%)"] : ["", ""];
  const headings = [estimates.scopes ? "Error over" : "Condition", `A minus B${points}`, "Verdict", "p", `A${percent}`, `B${percent}`];
  const heading = (text, at) => html("th", { scope: "col", class: [0, 2].includes(at) ? "" : "n" }, text);
  one(".finding", block).replaceChildren(...finding(tests, metric, [a, b]));
  one("thead", block).replaceChildren(html("tr", {}, ...headings.map(heading)));
  one("tbody", block).replaceChildren(...tests.map((test) => testRow(test, metric)));
}
