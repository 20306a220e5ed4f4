"""A table as the paper prints it, with the paper's figures in rows of their own."""

from collections.abc import Collection, Sequence
from dataclasses import replace
from itertools import groupby

from workflow.report.table import OURS, PAPERS, Cell, Number, Part, Table


def as_in_the_paper(table: Table, keys: int, compared: Collection[str], across: bool) -> Part:
    """Put the paper's rows under ours, for each block of rows whose first `keys` columns agree.

    The highest value in the `compared` columns is bold: that of each row if they are compared
    `across`, and otherwise that of each column in a block.
    """
    places = [place for place, name in enumerate(table.header) if name in compared]
    blocks = []
    for _, group in groupby(table.rows, lambda row: row[:keys]):
        rows = list(group)
        blocks.append((OURS, [list(map(_ours, row)) for row in rows]))
        if reported := [row for row in rows if has_papers_value([row[at] for at in places])]:
            blocks.append((PAPERS, [list(map(_papers, row)) for row in reported]))
    for _, rows in blocks:
        if across:
            for row in rows:
                _embolden([(row, place) for place in places])
        else:
            for place in places:
                _embolden([(row, place) for row in rows])
    if all(source == OURS for source, _ in blocks):
        return Part("", table.header, [row for _, rows in blocks for row in rows], table.grouped)
    header = [*table.header[:keys], "Source", *table.header[keys:]]
    rows = [[*row[:keys], source, *row[keys:]] for source, rows in blocks for row in rows]
    return Part("", header, rows, table.grouped + 1)


def has_papers_value(row: Sequence[Cell]) -> bool:
    return any(isinstance(cell, Number) and cell.paper is not None for cell in row)


def _ours(cell: Cell) -> Cell:
    return replace(cell, paper=None) if isinstance(cell, Number) else cell


def _papers(cell: Cell) -> Cell:
    if not isinstance(cell, Number):
        return cell
    return "" if cell.paper is None else Number(cell.paper, cell.format)


def _embolden(rivals: list[tuple[list[Cell], int]]) -> None:
    """Values that read alike are all bold, as the reader cannot see which is higher."""
    figures = [
        (cell.value, cell, row, place)
        for row, place in rivals
        if isinstance(cell := row[place], Number) and isinstance(cell.value, int | float)
    ]
    if len(figures) > 1:
        best = max(figures, key=lambda figure: figure[0])[1]
        for _, cell, row, place in figures:
            row[place] = replace(cell, bold=cell.ours == best.ours)
