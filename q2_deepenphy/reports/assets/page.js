"use strict";
const collator = new Intl.Collator(undefined, { numeric: true });

for (const box of document.querySelectorAll(".table")) {
  const body = box.querySelector("tbody");
  const headers = [...box.querySelectorAll("th")];
  headers.forEach((header, column) => header.addEventListener("click", () => {
    const sign = header.getAttribute("aria-sort") === "ascending" ? -1 : 1;
    const numeric = header.classList.contains("number");
    const key = (cell) => (numeric ? Number(cell.dataset.value) || 0 : cell.textContent);
    const keyed = [...body.rows].map((row) => [key(row.cells[column]), row]);
    keyed.sort(([a], [b]) => sign * (numeric ? a - b : collator.compare(a, b)));
    body.replaceChildren();
    for (const [, row] of keyed) body.append(row);
    for (const other of headers) other.removeAttribute("aria-sort");
    header.setAttribute("aria-sort", sign > 0 ? "ascending" : "descending");
  }));
  box.querySelector("input")?.addEventListener("input", (event) => {
    const wanted = event.target.value.toLowerCase();
    for (const row of body.rows) {
      row.hidden = ![...row.cells].some((cell) => cell.textContent.toLowerCase().includes(wanted));
    }
  });
}

const chooser = document.getElementById("chooser");
if (chooser) {
  const { samples, parts, values } = JSON.parse(chooser.querySelector("script").textContent);
  const element = (tag, properties) => Object.assign(document.createElement(tag), properties);
  for (const value of samples) chooser.querySelector("datalist").append(element("option", { value }));
  chooser.querySelector("input").addEventListener("input", (event) => {
    const row = values[samples.indexOf(event.target.value)] ?? [];
    const largest = Math.max(...row.map(Math.abs)) || 1;
    const ranked = row.map((value, part) => [value, parts[part]]).sort(([a], [b]) => b - a);
    chooser.querySelector(".bars").replaceChildren(...ranked.flatMap(([value, name]) => {
      const width = (50 * Math.abs(value)) / largest;
      const bar = element("i", { className: value < 0 ? "down" : "up" });
      bar.style.cssText = `width: ${width}%; left: ${value < 0 ? 50 - width : 50}%`;
      const text = (value > 0 ? "+" : "") + value.toPrecision(3);
      return [element("span", { textContent: name }), bar, element("span", { textContent: text })];
    }));
  });
}
