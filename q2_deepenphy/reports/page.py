"""A report as one offline HTML page, with each figure and table beside it as a file."""

import io
import itertools
import json
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path

import pandas as pd
from jinja2 import Environment, PackageLoader

from ..notes import Note
from ..wording import number
from .downloads import write_tsv
from .drawing import Drawn

_TEMPLATES = Environment(loader=PackageLoader("q2_deepenphy.reports", "assets"), autoescape=True, trim_blocks=True)
_PIXELS_PER_INCH = 96


@dataclass(frozen=True)
class Unfolding:
    """A table's cell that shows ``title``, and opens to ``lines``. A search reads both."""

    title: str
    lines: Sequence[str]

    def __str__(self) -> str:
        return self.title


class Page:
    """Collects blocks in order. All text is escaped."""

    def __init__(self, folder: str | Path, title: str, answer: str) -> None:
        self._folder, self._title, self._answer = Path(folder), title, answer
        self._blocks: list[dict[str, object]] = []
        self._section_numbers = itertools.count(1)

    def add(self, kind: str, **content: object) -> None:
        """A block that the template ``assets/<kind>.html`` draws."""
        self._blocks.append({"kind": kind, **content})

    def section(self, title: str, text: str = "") -> None:
        self.add("section", title=title, text=text, number=next(self._section_numbers))

    def text(self, text: str, *, warning: bool = False) -> None:
        self.add("text", text=text, warning=warning)

    def terms(self, meanings: Mapping[str, str]) -> None:
        """Define the words of the table or figure beside them."""
        self.add("terms", meanings=meanings)

    @contextmanager
    def folded(self, title: str) -> Iterator[None]:
        """The blocks added inside stay closed until the reader opens or prints them."""
        outside, self._blocks = self._blocks, []
        yield
        inside, self._blocks = self._blocks, outside
        self.add("folded", title=title, blocks=inside)

    def table(
        self,
        name: str,
        frame: pd.DataFrame,
        *,
        numbers: pd.DataFrame | None = None,
        search: bool = False,
        bars: str | None = None,
    ) -> None:
        """Show ``frame`` without its index.

        ``numbers`` is what downloads, if that holds more. The column ``bars`` also shows its values as bars.
        """
        self.download(name, frame if numbers is None else numbers)
        columns = [frame.iloc[:, k].tolist() for k in range(frame.shape[1])]
        self.add(
            "table",
            name=name,
            headers=list(frame.columns),
            numeric=[pd.api.types.is_numeric_dtype(kind) for kind in frame.dtypes],
            rows=[[(number(value), value) for value in row] for row in zip(*columns, strict=True)],
            search=search,
            bars=bars,
            longest=None if bars is None else frame[bars].max() or 1,
        )

    def figure(self, name: str, drawn: Drawn, caption: str) -> None:
        figure, numbers = drawn
        figure.savefig(svg := io.StringIO(), format="svg", metadata={"Date": None, "Creator": None, "Type": None})
        (self._folder / f"{name}.svg").write_text(svg.getvalue(), encoding="utf-8")
        self.download(name, numbers)
        width = round(figure.get_figwidth() * _PIXELS_PER_INCH)
        self.add("figure", name=name, caption=caption, width=width, svg=svg.getvalue())

    def json(self, name: str, content: Mapping[str, object], text: str) -> None:
        """Write ``<name>.json``, and link to it after ``text``."""
        written = json.dumps(content, indent=2, allow_nan=False) + "\n"
        (self._folder / f"{name}.json").write_text(written, encoding="utf-8")
        self.add("json", name=name, text=text, written=written)

    def file(self, name: str, frame: pd.DataFrame, text: str) -> None:
        """Link to a table after ``text``, without showing it."""
        self.download(name, frame)
        self.add("file", name=name, text=text)

    def notes(self, notes: Iterable[Note]) -> None:
        notes = list(notes)
        self.section("Left out or repaired", "" if notes else "No sample was left out, and no input needed repair.")
        if notes:
            rows = [(note.subject, note.reason, name) for note in notes for name in note.ids or [f"({note.count})"]]
            self.download("notes", pd.DataFrame(rows, columns=["subject", "reason", "id"]))
            self.add("notes", notes=notes)

    def download(self, name: str, frame: pd.DataFrame) -> None:
        """Write ``<name>.tsv`` beside the page."""
        write_tsv(self._folder / f"{name}.tsv", frame)

    def write(self) -> None:
        html = _TEMPLATES.get_template("page.html").render(title=self._title, answer=self._answer, blocks=self._blocks)
        (self._folder / "index.html").write_text(html, encoding="utf-8")
