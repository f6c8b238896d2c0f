"use strict";
// Any one sample, as a walk from the reference to its prediction. reports/clades.py writes the data.
{
  const box = document.getElementById("sample");
  const data = JSON.parse(box.querySelector("script").textContent);
  const [input, sentence, figure] = ["input", "p", "figure"].map((tag) => box.querySelector(tag));
  const [WIDTH, ROW, LEFT, RIGHT] = [750, 36, 385, 680];
  const [UP, DOWN, INK, GREY] = ["#d55e00", "#0072b2", "#1c2024", "#666d74"];

  const rounded = (value, digits) => value.toLocaleString("en", { maximumSignificantDigits: digits });
  const fixed = (value) => value.toFixed(data.decimals);
  const percent = (share) => `${rounded(100 * share, 2)}%`;
  const short = (text, limit) => (text.length > limit ? `${text.slice(0, limit - 1)}…` : text);
  const sum = (parts) => parts.reduce((total, part) => total + part.push, 0);
  const bySize = (a, b) => Math.abs(b.push) - Math.abs(a.push);

  function element(tag, attributes, ...children) {
    const made = document.createElementNS("http://www.w3.org/2000/svg", tag);
    for (const [name, value] of Object.entries(attributes)) made.setAttribute(name, value);
    made.append(...children);
    return made;
  }

  /** The clades that push this sample most, then all other microbes as one, then each covariate. */
  function partsOf(row) {
    const [pushes, shares] = [data.pushes[row], data.shares[row]];
    const clades = data.clades.map((clade, k) => ({ ...clade, push: pushes[k], share: shares[k] })).sort(bySize);
    const [rest, ...covariates] = data.others.map((label, k) => ({ label, push: pushes[clades.length + k] }));
    rest.push += sum(clades.slice(data.top));
    return [...clades.slice(0, data.top), rest, ...covariates];
  }

  function describe(id, parts, prediction) {
    const start = `For sample ${id}, the predicted ${data.target} is ${fixed(prediction)}, against ` +
      `${fixed(data.reference)} for the reference.`;
    const [main] = parts;
    if (main.share === undefined) return start;
    const more = main.usual ? `Having ${main.share > main.usual ? "more" : "less"} ${main.name} than usual` : "";
    const cause = main.share ? more || `Having ${main.name}` : `Lacking ${main.name}`;
    return `${start} ${cause} ${main.push > 0 ? "raises" : "lowers"} it by ${fixed(Math.abs(main.push))}.`;
  }

  function ticks(low, high) {
    const rough = (high - low) / 4;
    const step = [1, 2, 5, 10].map((k) => k * 10 ** Math.floor(Math.log10(rough))).find((size) => size >= rough);
    const [first, last] = [Math.floor(low / step), Math.ceil(high / step)];
    return Array.from({ length: last - first + 1 }, (_, k) => (first + k) * step + 0);
  }

  function draw(id, parts) {
    const stops = [data.reference];
    for (const part of parts) stops.push(stops.at(-1) + part.push);
    const axis = ticks(Math.min(...stops), Math.max(...stops, Math.min(...stops) + 10 ** -data.decimals));
    const x = (value) => LEFT + ((RIGHT - LEFT) * (value - axis[0])) / (axis.at(-1) - axis[0]);
    const y = (row) => ROW * (row + 0.5);
    const bottom = ROW * (parts.length + 2);
    const text = (words, x, y, more) => element("text", { x, y, fill: INK, ...more }, words);
    const line = (x, y1, y2, stroke) => element("line", { x1: x, x2: x, y1, y2, stroke });
    const value = (words, row) => text(words, WIDTH - 2, y(row) + 4, { "text-anchor": "end", class: "value" });
    const end = (label, row, at) => [
      text(label, 2, y(row) + 4, { "font-weight": "bold" }),
      element("circle", { cx: x(at), cy: y(row), r: 5, fill: INK }),
      value(fixed(at), row),
    ];
    const step = (part, k) => {
      const [from, to, isClade] = [x(stops[k]), x(stops[k + 1]), part.share !== undefined];
      const here = part.share ? percent(part.share) : "not found";
      const bar = { x: Math.min(from, to), y: y(k + 1) - 9, width: Math.max(Math.abs(to - from), 1), height: 18 };
      return [
        text(short(part.label, 56), 2, y(k + 1) + (isClade ? -2 : 4)),
        ...(isClade ? [text(`Here ${here}; ${part.usualText}`, 16, y(k + 1) + 12, { fill: GREY })] : []),
        element("rect", { ...bar, fill: part.push > 0 ? UP : DOWN }),
        value((part.push > 0 ? "+" : "") + fixed(part.push), k + 1),
      ];
    };
    const middle = { "text-anchor": "middle" };
    return element(
      "svg",
      { viewBox: `0 0 ${WIDTH} ${bottom + 44}`, "font-family": "Arial, sans-serif", "font-size": 12, role: "img" },
      element("title", {}, `Sample ${id}`),
      ...axis.flatMap((at) => [line(x(at), 4, bottom, "#e6e9ec"), text(rounded(at, 6), x(at), bottom + 14, middle)]),
      text(`Predicted ${short(data.target, 50)}`, (LEFT + RIGHT) / 2, bottom + 34, middle),
      ...stops.map((at, k) => line(x(at), y(k), y(k + 1), GREY)),
      ...end("Reference", 0, data.reference),
      ...parts.flatMap(step),
      ...end(`Prediction for ${short(id, 36)}`, parts.length + 1, stops.at(-1)),
    );
  }

  function table(parts, prediction) {
    // Each label begins with a rank or a word, so a spreadsheet takes none for a formula.
    const rows = parts.map((part) => [part.label.replace(/\s/g, " "), part.push, part.share ?? "", part.usual ?? ""]);
    const all = [["part", "value", "abundance", "usual abundance"], ["Reference", data.reference, "", ""], ...rows];
    return [...all, ["Prediction", prediction, "", ""]].map((row) => `${row.join("\t")}\n`).join("");
  }

  function show() {
    const id = data.samples.includes(input.value) ? input.value : input.value.trim();
    const row = data.samples.indexOf(id);
    figure.style.visibility = row < 0 ? "hidden" : "";
    if (row < 0) {
      sentence.textContent = `${id ? `There is no sample “${id}”. ` : ""}Type an id, such as ${data.samples[0]}.`;
      return;
    }
    const parts = partsOf(row);
    const [prediction, drawing] = [data.reference + sum(parts), draw(id, parts)];
    sentence.textContent = describe(id, parts, prediction);
    figure.firstElementChild.replaceChildren(drawing);
    const files = { svg: new XMLSerializer().serializeToString(drawing), tsv: table(parts, prediction) };
    for (const link of figure.querySelectorAll("a")) {
      const kind = link.textContent.toLowerCase();
      link.onclick = (event) => {
        event.preventDefault();
        save(`sample-${id}.${kind}`, files[kind]);
      };
    }
  }

  for (const value of data.samples) box.querySelector("datalist").append(new Option("", value));
  input.addEventListener("input", show);
  input.addEventListener("focus", () => input.select());
  addEventListener("pageshow", () => setTimeout(show));
  show();
}
