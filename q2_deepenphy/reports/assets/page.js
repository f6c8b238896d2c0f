"use strict";
const collator = new Intl.Collator(undefined, { numeric: true });

/** Save text as a file. A link cannot: from disk it leaves the page, and in QIIME 2 View it misses the archive. */
function save(name, text) {
  const href = URL.createObjectURL(new Blob([text], { type: "application/octet-stream" }));
  Object.assign(document.createElement("a"), { href, download: name }).click();
  setTimeout(() => URL.revokeObjectURL(href), 60000);
}

function sortRows(box, header) {
  const sign = header.getAttribute("aria-sort") === "ascending" ? -1 : 1;
  const numeric = header.classList.contains("number");
  const body = box.querySelector("tbody");
  const keyed = [...body.rows].map((row) => {
    const cell = row.cells[header.cellIndex];
    return [numeric ? Number(cell.dataset.value.replace("inf", "Infinity")) : cell.textContent, row];
  });
  // A missing number sorts last in either order.
  const byNumber = (a, b) => Number.isNaN(a) - Number.isNaN(b) || sign * (a - b) || 0;
  keyed.sort(([a], [b]) => (numeric ? byNumber(a, b) : sign * collator.compare(a, b)));
  body.replaceChildren();
  for (const [, row] of keyed) body.append(row);
  for (const other of box.querySelectorAll("th")) other.removeAttribute("aria-sort");
  header.setAttribute("aria-sort", sign > 0 ? "ascending" : "descending");
  box.querySelector(".scroll").scrollTop = 0;
}

/** Keep the rows that hold every word, and open a row whose match is folded away. */
function filterRows(box) {
  const text = box.querySelector("input").value.trim();
  const plain = (words) => words.toLowerCase().replaceAll("_", " ");
  const words = plain(text).split(/\s+/);
  const holdsAll = (content) => words.every((word) => plain(content).includes(word));
  const rows = [...box.querySelector("tbody").rows];
  for (const row of rows) {
    row.hidden = !holdsAll([...row.cells].map((cell) => cell.textContent).join(" "));
    for (const fold of row.querySelectorAll("details")) {
      fold.open = holdsAll(fold.textContent) && !holdsAll(fold.firstElementChild.textContent);
    }
  }
  const shown = rows.filter((row) => !row.hidden).length;
  const all = `${rows.length.toLocaleString("en")} ${rows.length === 1 ? "row" : "rows"}`;
  const found = shown ? `${shown.toLocaleString("en")} of ${all} with` : `No match among ${all} for`;
  box.querySelector("output").value = text ? `${found} “${text}”` : all;
  box.querySelector(".scroll").scrollTop = 0;
}

for (const box of document.querySelectorAll(".table")) {
  for (const header of box.querySelectorAll("th")) header.addEventListener("click", () => sortRows(box, header));
  if (box.querySelector("input")) {
    box.querySelector("input").addEventListener("input", () => filterRows(box));
    // After Back, the browser puts the text into the box again without an input event.
    addEventListener("pageshow", () => setTimeout(() => filterRows(box)));
    filterRows(box);
  }
}

for (const link of document.querySelectorAll("a[data-text]")) {
  link.addEventListener("click", (event) => {
    event.preventDefault();
    save(link.getAttribute("href"), link.dataset.text);
  });
}

addEventListener("beforeprint", () => {
  const closed = document.querySelectorAll("details.folded:not([open]), details.note:not([open])");
  for (const fold of closed) fold.open = true;
  addEventListener("afterprint", () => closed.forEach((fold) => (fold.open = false)), { once: true });
});
