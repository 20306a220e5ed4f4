"""A table, as a CSV file for programs and with footnotes and in short parts for people."""

import csv
import io
from collections.abc import Callable
from dataclasses import dataclass
from itertools import groupby
from operator import itemgetter
from pathlib import Path
from string import ascii_lowercase

from tabulate import tabulate

from causalconcept.writing import escaping
from causalconcept.writing.files import write_text

MOST_ROWS = 40
OURS, PAPERS = "This run", "Paper"
_NO_SPREAD = "No interval: every resample gave this value, which does not make it certain."
_NARROW = "The interval is narrower than the last digit shown."


@dataclass(frozen=True)
class Number:
    """`value` is text where there is a reason instead of a figure.

    People then see `label`, with the reason as its footnote.
    """

    value: float | str | None
    format: str
    paper: float | None = None
    interval: tuple[float, float] | None = None
    note: str = ""
    bold: bool = False
    label: str = "failed"

    @property
    def ours(self) -> str:
        if self.value is None:
            return "n/a"
        return self.label if isinstance(self.value, str) else format(self.value, self.format)

    @property
    def beside(self) -> str:
        if self.interval:
            low, high = (format(end, self.format) for end in self.interval)
            return "" if low == high else f"[{low}, {high}]"
        return "" if self.paper is None else f"({self.paper:{self.format}})"

    @property
    def footnote(self) -> str:
        if isinstance(self.value, str):
            return self.value
        if self.interval and not self.beside:
            return self.note or (_NO_SPREAD if self.interval[0] == self.interval[1] else _NARROW)
        return self.note

    def __str__(self) -> str:
        return f"{self.ours} {self.beside}".strip()


@dataclass(frozen=True)
class Remark:
    """Text with a footnote."""

    text: str
    footnote: str

    def __str__(self) -> str:
        return self.text


Cell = str | Number | Remark


@dataclass(frozen=True)
class Part:
    """The rows of a table that people see together. A short table has one, without a heading."""

    heading: str
    header: list[str]
    rows: list[list[Cell]]
    grouped: int

    def shown_rows(self) -> list[list[Cell]]:
        shown = []
        for above, row in zip([[], *self.rows], self.rows, strict=False):
            same = max(size for size in range(self.grouped + 1) if row[:size] == above[:size])
            shown.append(["" if column < same else cell for column, cell in enumerate(row)])
        return shown

    @property
    def footnotes(self) -> dict[str, str]:
        """Each footnote's letter, in the order of reading."""
        notes = (cell.footnote for row in self.rows for cell in row if not isinstance(cell, str))
        return {
            note: ascii_lowercase[place % 26] * (1 + place // 26)
            for place, note in enumerate(dict.fromkeys(filter(None, notes)))
        }

    def markdown(self) -> str:
        escape, raised = escaping.markdown, "<sup>{}</sup>"
        blocks = [f"**{escape(self.heading)}**"] if self.heading else []
        blocks.append(self._grid("github", escape, "**{}**", raised))
        blocks += (f"{raised.format(mark)} {escape(note)}" for note, mark in self.footnotes.items())
        return "\n\n".join(blocks)

    def latex(self) -> str:
        escape, raised = escaping.latex, r"\textsuperscript{{{}}}"
        rules = iter((r"\toprule", r"\midrule", r"\bottomrule"))
        lines = self._grid("latex_raw", escape, r"\textbf{{{}}}", raised).splitlines()
        grid = "\n".join(next(rules) if line == r"\hline" else line for line in lines)
        heading = f"\\textbf{{{escape(self.heading)}}}\\par\\smallskip\n" if self.heading else ""
        notes = "".join(
            f"\\par{{\\raggedright\\footnotesize{raised.format(mark)} {escape(note)}\\par}}\n"
            for note, mark in self.footnotes.items()
        )
        fitted = "\\resizebox{\\ifdim\\width>\\linewidth\\linewidth\\else\\width\\fi}{!}"
        return f"{heading}{fitted}{{%\n{grid}}}\n{notes}"

    def _grid(self, style: str, escape: Callable[[str], str], bold: str, raised: str) -> str:
        marks = self.footnotes

        def written(cell: Cell) -> str:
            text = escape(str(cell))
            text = bold.format(text) if isinstance(cell, Number) and cell.bold else text
            mark = None if isinstance(cell, str) else marks.get(cell.footnote)
            return text + raised.format(mark) if mark else text

        rows = [list(map(written, row)) for row in self.shown_rows()]
        header = list(map(escape, self.header))
        return tabulate(rows, header, tablefmt=style, disable_numparse=bool(rows))


@dataclass(frozen=True)
class Table:
    title: str
    caption: str
    header: list[str]
    rows: list[list[Cell]]
    # How many of the first columns name a group of rows, and are shown once for the group.
    grouped: int = 0
    # What people see, if that is not these rows.
    layout: Part | None = None
    preface: str = ""  # escaped HTML that stands before it on the page

    def parts(self) -> list[Part]:
        """Split a long table by as few of its grouping columns as make every part short."""
        whole = self.layout or Part("", self.header, self.rows, self.grouped)
        for size in range(whole.grouped + 1):
            groups = [list(rows) for _, rows in groupby(whole.rows, itemgetter(slice(size)))]
            if all(len(rows) <= MOST_ROWS for rows in groups):
                break
        return [
            Part(
                ", ".join(map(str, rows[0][:size])),
                whole.header[size:],
                [row[size:] for row in rows],
                whole.grouped - size,
            )
            for rows in groups
        ] or [Part("", self.header, [], 0)]

    def save(self, files: list[Path]) -> None:
        formats = {".md": self.markdown, ".tex": self.latex, ".csv": self.csv}
        for file in files:
            write_text(file, formats[file.suffix]())

    def markdown(self) -> str:
        caption = f"**{escaping.markdown(self.title)}.** {escaping.markdown(self.caption)}"
        return "\n\n".join([caption, *(part.markdown() for part in self.parts())]) + "\n"

    def latex(self) -> str:
        """Needs the packages booktabs and graphicx. Each part is a float, to fit a page."""
        caption = f"\\caption{{{escaping.latex(self.caption)}}}\n"
        return "".join(
            "\\begin{table}\n\\centering\n"
            f"{'' if place else caption}{part.latex()}\\end{{table}}\n"
            for place, part in enumerate(self.parts())
        )

    def csv(self) -> str:
        """Unrounded values, with the paper's, intervals' ends and remarks in more columns."""
        columns: list[list[float | str | None]] = []
        remarks: list[list[float | str | None]] = []
        for index, name in enumerate(self.header):
            cells = [row[index] for row in self.rows]
            columns.append([name, *(c.value if isinstance(c, Number) else str(c) for c in cells)])
            numbers = [cell if isinstance(cell, Number) else Number(None, "") for cell in cells]
            besides = [(cell.paper, *(cell.interval or (None, None))) for cell in numbers]
            for what, values in zip(
                ("paper", "low", "high"), zip(*besides, strict=True), strict=False
            ):
                if any(value is not None for value in values):
                    columns.append([f"{name} ({what})", *values])
            if any(isinstance(cell, Remark) for cell in cells):
                notes = (cell.footnote if isinstance(cell, Remark) else "" for cell in cells)
                remarks.append([f"{name} (note)", *notes])
        file = io.StringIO()
        csv.writer(file, lineterminator="\n").writerows(
            [escaping.spreadsheet(cell) if isinstance(cell, str) else cell for cell in row]
            for row in zip(*columns, *remarks, strict=True)
        )
        return file.getvalue()
