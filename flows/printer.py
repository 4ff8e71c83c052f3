"""Lines and tables for a terminal or a log."""

from collections.abc import Iterable, Sequence
from typing import Any

from rich import box
from rich.console import Console
from rich.table import Column, Table

LOG_WIDTH = 160


class Printer:
    """Prints text as it is: brackets in a name or a path are never markup."""

    def __init__(self) -> None:
        self._console = Console(markup=False, emoji=False, highlight=False)
        if not self._console.is_terminal:
            self._console.width = LOG_WIDTH

    def line(self, text: str = "") -> None:
        self._console.print(text, soft_wrap=True)

    def table(self, headers: Sequence[str], rows: Iterable[Sequence[Any]]) -> None:
        table = Table(*(Column(header, overflow="fold") for header in headers), box=box.SIMPLE_HEAD, pad_edge=False)
        for row in rows:
            table.add_row(
                *("" if cell is None else f"{cell:,}" if isinstance(cell, int) else str(cell) for cell in row)
            )
        if table.rows:
            self._console.print(table)

    def wide_table(self, headers: Sequence[str], rows: Sequence[Sequence[str]]) -> None:
        """In parts that fit the terminal, each with the first column."""
        widths = [max(map(len, column)) + 3 for column in zip(headers, *rows, strict=True)]
        first = 1
        while first < len(headers):
            ends = range(first + 1, len(headers) + 1)
            end = max((n for n in ends if widths[0] + sum(widths[first:n]) <= self._console.width), default=first + 1)
            head, *body = ([row[0], *row[first:end]] for row in [headers, *rows])
            self.table(head, body)
            first = end

    def heading(self, result: dict[str, Any]) -> None:
        self.line(f"Recipe {result['recipe']}" + (f": {result['description']}" if result["description"] else ""))

    def warnings(self, result: dict[str, Any]) -> None:
        for warning in result["warnings"]:
            self.line(f"Warning: {warning}")
