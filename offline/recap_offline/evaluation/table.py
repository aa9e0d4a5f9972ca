"""Result tables."""

from __future__ import annotations

from collections.abc import Sequence

from tabulate import tabulate

Row = dict[str, str | float | int]


def render(title: str, rows: Sequence[Row]) -> str:
    """A titled Markdown table with a column for every key."""
    return f"{title}\n\n{tabulate(rows, headers='keys', tablefmt='github', floatfmt='.3g')}\n"
