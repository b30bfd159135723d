"""Aligned tables, built a column at a time so that long ones cost little per row."""

from __future__ import annotations

import os
import sys

from pool_daemons.commands import cells
from pool_daemons.errors import PoolError

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable, Iterable, Sequence
    from typing import Any

    from pool_daemons.commands.cli import Arguments


class Column:
    """`render` makes a printable cell from the attributes `inputs`. As in printf, a negative `width` aligns left.

    A column grows to fit its cells.
    """

    def __init__(self, heading: str, width: int, inputs: str, render: Callable[..., str] = cells.text) -> None:
        self.heading = heading
        self.width = width
        self.inputs = inputs.split()
        self.render = render

    def cells(self, values: list[Sequence[Any]]) -> Iterable[str]:
        count = len(values[0])
        if all(series.count(series[0]) == count for series in values):  # usual among the jobs of one cluster
            return [self.render(*(series[0] for series in values))] * count
        return map(self.render, *values)


class Table:
    def __init__(self, columns: list[Column], also: str = "") -> None:
        """`also` names further attributes to fetch, which `values` then holds."""
        self.columns = columns
        self.values: dict[str, list[Any]] = {name: [] for name in also.split()}
        self.inputs = list(dict.fromkeys([*(name for column in columns for name in column.inputs), *self.values]))
        self.cells: list[list[str]] = [[] for _ in columns]

    def __len__(self) -> int:
        return len(self.cells[0])

    def fill(self, chunks: Iterable[Sequence[Sequence[Any]]]) -> Table:
        """Each row holds the values of `inputs`."""
        for rows in filter(None, chunks):
            series = dict(zip(self.inputs, zip(*rows, strict=True), strict=True))
            for column, rendered in zip(self.columns, self.cells, strict=True):
                rendered += column.cells([series[name] for name in column.inputs])
            for name, kept in self.values.items():
                kept += series[name]
        return self

    def lines(self) -> list[str]:
        return aligned([(column.heading, column.width) for column in self.columns], self.cells)


def aligned(headings: Sequence[tuple[str, int]], columns: Sequence[Sequence[str]], gap: str = " ") -> list[str]:
    """The heading line and then the rows, from each column's heading, least width and cells."""
    formats = []
    for (heading, least), column in zip(headings, columns, strict=True):
        width = max(abs(least), len(heading), max(map(len, column), default=0))
        formats.append(f"%{'-' if least < 0 else ''}{width}s")
    if headings[-1][1] < 0:
        formats[-1] = "%s"
    template = gap.join(formats)
    return [template % tuple(heading for heading, _ in headings), *map(template.__mod__, zip(*columns, strict=True))]


def aligned_rows(headings: Sequence[tuple[str, int]], rows: Sequence[Sequence[str]], gap: str = " ") -> list[str]:
    return aligned(headings, list(zip(*rows, strict=True)) or [()] * len(headings), gap)


def fitted(lines: list[str], arguments: Arguments) -> list[str]:
    """Cut to the terminal's width, or to that of -wide:N."""
    widths = [given.modifier for given in arguments if given.name == "wide"]
    if widths and widths[-1] and not widths[-1].isdecimal():
        raise PoolError(f"-wide:{widths[-1]} is not a width", "Write a number, as in -wide:120.")
    width = int(widths[-1] or 0) if widths else os.get_terminal_size().columns if sys.stdout.isatty() else 0
    return [line[:width] for line in lines] if width else lines


def print_lines(lines: list[str]) -> None:
    if lines:
        print("\n".join(lines))
