"""A report as one offline HTML page, with each figure and table beside it as a file."""

import math
from collections.abc import Iterable
from pathlib import Path
from typing import Any

import pandas as pd
from jinja2 import Environment, PackageLoader
from matplotlib.figure import Figure

from ..notes import Note

_TEMPLATES = Environment(loader=PackageLoader("q2_deepenphy.reports", "assets"), autoescape=True, trim_blocks=True)


def number(value: Any) -> str:
    """Three significant digits at least, without an exponent at everyday sizes."""
    if value is None or (isinstance(value, float) and math.isnan(value)):
        return "–"
    if not isinstance(value, float):
        return f"{value:,}" if isinstance(value, int) and not isinstance(value, bool) else str(value)
    size = abs(value)
    if size and not 1e-3 <= size < 1e12:
        return f"{value:.2e}"
    return f"{value:,.{3 if size < 10 else 2 if size < 100 else 1 if size < 1000 else 0}f}"


class Page:
    """Collects blocks in order. All text is escaped."""

    def __init__(self, folder: str | Path, title: str, answer: str) -> None:
        self._folder, self._title, self._answer = Path(folder), title, answer
        self._blocks: list[dict[str, Any]] = []

    def add(self, kind: str, **content: Any) -> None:
        self._blocks.append({"kind": kind, **content})

    def section(self, title: str, text: str = "") -> None:
        self.add("section", title=title, text=text)

    def table(
        self, name: str, frame: pd.DataFrame, *, numbers: pd.DataFrame | None = None, search: bool = False
    ) -> None:
        """Show ``frame`` without its index. ``numbers`` is what downloads, if that holds more."""
        self._write_tsv(name, frame if numbers is None else numbers)
        columns = [frame.iloc[:, k].tolist() for k in range(frame.shape[1])]
        numeric = [pd.api.types.is_numeric_dtype(kind) for kind in frame.dtypes]
        rows = [[(number(value), value) for value in row] for row in zip(*columns, strict=True)]
        self.add("table", name=name, headers=list(frame.columns), numeric=numeric, rows=rows, search=search)

    def figure(self, name: str, drawn: tuple[Figure, pd.DataFrame], caption: str) -> None:
        figure, numbers = drawn
        figure.savefig(self._folder / f"{name}.svg", metadata={"Date": None, "Creator": None, "Type": None})
        self._write_tsv(name, numbers)
        self.add("figure", name=name, caption=caption, width=round(figure.get_figwidth() * 96))

    def notes(self, notes: Iterable[Note]) -> None:
        notes = list(notes)
        self.section("Left out or repaired", "" if notes else "Nothing was left out or repaired.")
        if notes:
            rows = [(note.subject, note.reason, name) for note in notes for name in note.ids or [f"({note.count})"]]
            self._write_tsv("notes", pd.DataFrame(rows, columns=["subject", "reason", "id"]))
            self.add("notes", notes=notes)

    def write(self) -> None:
        html = _TEMPLATES.get_template("page.html").render(title=self._title, answer=self._answer, blocks=self._blocks)
        (self._folder / "index.html").write_text(html, encoding="utf-8")

    def _write_tsv(self, name: str, frame: pd.DataFrame) -> None:
        frame.to_csv(self._folder / f"{name}.tsv", sep="\t", index=False)
