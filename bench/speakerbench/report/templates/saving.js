// Saving a table or a figure as the reader now sees it.

function download(name, blob) {
  const link = html("a", { href: URL.createObjectURL(blob), download: name });
  link.click();
  setTimeout(() => URL.revokeObjectURL(link.href), 60_000);
}

function csvField(text) {
  const plain = text.replace(/−(?=\d)/g, "-").replace(/^\+(?=[\d.]+( to [-+][\d.]+)?$)/, "");
  // As in escape.py: a spreadsheet must not run a name as a formula.
  const isFormula = /^\s*[=+\-@]/.test(plain) && !/^-[\d.]+$/.test(plain);
  return `"${isFormula ? "'" : ""}${plain.replaceAll('"', '""')}"`;
}

// What is printed small, such as an interval, gets a column of its own.
function tableFile(table) {
  const rows = all("tbody tr:not([hidden])", table);
  const columns = all("th", table).flatMap((heading, at) => {
    const cells = rows.map((row) => row.cells[at]);
    const numeric = heading.classList.contains("n");
    const texts = cells.map((cell) => cell.firstChild?.textContent.trim() ?? "");
    const details = cells.map((cell) => one("small", cell)?.textContent ?? "");
    const main = [heading.textContent, ...texts.map((text) => (numeric ? text.replaceAll(",", "") : text))];
    return details.some(Boolean) ? [main, [`${heading.textContent}, detail`, ...details]] : [main];
  });
  const lines = columns[0].map((_, at) => columns.map((column) => csvField(column[at])).join(","));
  return new Blob([`\ufeff${lines.join("\n")}\n`], { type: "text/csv" });
}

// The panels, two to a row, over their legend. Lengths are in points.
function figurePicture(figure) {
  const copy = (picture, box) => {
    const made = svg("svg", { ...box, viewBox: picture.getAttribute("viewBox") });
    made.append(...picture.cloneNode(true).children);
    for (const unwanted of all(".ring, [style*='display: none']", made)) unwanted.remove();
    return made;
  };
  const panels = all(".panel > svg", figure);
  const parts = [];
  let [right, top, bottom] = [0, 0, 0];
  panels.forEach((panel, at) => {
    const { width, height } = panel.viewBox.baseVal;
    if (at % 2 === 0) top = bottom;
    parts.push(copy(panel, { x: (at % 2) * width, y: top, width, height }));
    [right, bottom] = [Math.max(right, ((at % 2) + 1) * width), Math.max(bottom, top + height)];
  });
  const font = "8px 'DejaVu Sans', sans-serif";
  const pen = Object.assign(html("canvas", {}).getContext("2d"), { font });
  for (const entry of all(".legend li", figure).filter((li) => li.style.display !== "none")) {
    const name = entry.dataset.series;
    parts.push(copy(one("svg", entry), { x: 8, y: bottom + 2, width: 24, height: 8 }));
    parts.push(svg("text", { x: 38, y: bottom + 9, style: `font: ${font}` }, name));
    [right, bottom] = [Math.max(right, 46 + pen.measureText(name).width), bottom + 12];
  }
  const [width, height] = [Math.ceil(right), Math.ceil(bottom + 4)];
  const size = { width: `${width}pt`, height: `${height}pt`, viewBox: `0 0 ${width} ${height}` };
  const picture = svg("svg", size, svg("rect", { width, height, fill: "#fff" }), ...parts);
  return new XMLSerializer().serializeToString(picture);
}

async function pngFile(picture) {
  const image = html("img", { src: `data:image/svg+xml,${encodeURIComponent(picture)}` });
  await image.decode();
  const canvas = html("canvas", { width: 3 * image.width, height: 3 * image.height });
  canvas.getContext("2d").drawImage(image, 0, 0, canvas.width, canvas.height);
  return new Promise((resolve) => canvas.toBlob(resolve));
}

const FILES = {
  csv: (block) => tableFile(one("table", block)),
  svg: (block) => new Blob([figurePicture(block)], { type: "image/svg+xml" }),
  png: (block) => pngFile(figurePicture(block)),
};

for (const button of all("[data-save]")) {
  button.addEventListener("click", async () => {
    const block = button.closest("figure, .listing, .versus");
    const title = one("h1, h2", block.closest("section, header")).textContent;
    const name = block.dataset.name ?? title.toLowerCase().replace(/[^\p{L}\p{N}]+/gu, "-");
    download(`${name}.${button.dataset.save}`, await FILES[button.dataset.save](block));
  });
}
