"""A table whose cells can hold the paper's value beside ours, in each output format."""

import csv
import io
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path

from tabulate import tabulate

from causalconcept.writing import escaping
from causalconcept.writing.files import write_text


@dataclass(frozen=True)
class Number:
    """`value` is text where there is a reason instead of a figure."""

    value: float | str | None
    format: str
    paper: float | None = None
    interval: tuple[float, float] | None = None

    @property
    def ours(self) -> str:
        if self.value is None:
            return "n/a"
        return self.value if isinstance(self.value, str) else format(self.value, self.format)

    @property
    def beside(self) -> str:
        if self.interval:
            return f"[{self.interval[0]:{self.format}}, {self.interval[1]:{self.format}}]"
        return "" if self.paper is None else f"({self.paper:{self.format}})"

    def __str__(self) -> str:
        return f"{self.ours} {self.beside}".strip()


Cell = str | Number


@dataclass(frozen=True)
class Table:
    title: str
    caption: str
    header: list[str]
    rows: list[list[Cell]]
    # How many of the first columns name a group of rows, and are shown once for the group.
    grouped: int = 0

    def shown_rows(self) -> list[list[Cell]]:
        shown = []
        for above, row in zip([[], *self.rows], self.rows, strict=False):
            same = max(size for size in range(self.grouped + 1) if row[:size] == above[:size])
            shown.append(["" if column < same else cell for column, cell in enumerate(row)])
        return shown

    def save(self, files: list[Path]) -> None:
        formats = {".md": self.markdown, ".tex": self.latex, ".csv": self.csv}
        for file in files:
            write_text(file, formats[file.suffix]())

    def markdown(self) -> str:
        escape = escaping.markdown
        return (
            f"**{escape(self.title)}.** {escape(self.caption)}\n\n{self._grid(escape, 'github')}\n"
        )

    def latex(self) -> str:
        """Needs the packages booktabs and graphicx."""
        lines = self._grid(escaping.latex, "latex_raw").splitlines()
        rules = iter((r"\toprule", r"\midrule", r"\bottomrule"))
        grid = "\n".join(next(rules) if line == r"\hline" else line for line in lines)
        return (
            f"\\begin{{table}}\n\\centering\n\\caption{{{escaping.latex(self.caption)}}}\n"
            "\\resizebox{\\ifdim\\width>\\linewidth\\linewidth\\else\\width\\fi}{!}{%\n"
            f"{grid}}}\n\\end{{table}}\n"
        )

    def csv(self) -> str:
        """Unrounded values, with the paper's and the intervals' ends in columns of their own."""
        columns: list[list[float | str | None]] = []
        for index, name in enumerate(self.header):
            cells = [row[index] for row in self.rows]
            columns.append([name, *(c.value if isinstance(c, Number) else c for c in cells)])
            numbers = [cell if isinstance(cell, Number) else Number(None, "") for cell in cells]
            besides = [(cell.paper, *(cell.interval or (None, None))) for cell in numbers]
            for what, values in zip(
                ("paper", "low", "high"), zip(*besides, strict=True), strict=False
            ):
                if any(value is not None for value in values):
                    columns.append([f"{name} ({what})", *values])
        file = io.StringIO()
        csv.writer(file, lineterminator="\n").writerows(
            [escaping.spreadsheet(cell) if isinstance(cell, str) else cell for cell in row]
            for row in zip(*columns, strict=True)
        )
        return file.getvalue()

    def _grid(self, escape: Callable[[str], str], style: str) -> str:
        rows = [[escape(str(cell)) for cell in row] for row in self.shown_rows()]
        header = list(map(escape, self.header))
        return tabulate(rows, header, tablefmt=style, disable_numparse=bool(rows))
