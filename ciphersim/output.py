"""Rows as a table for people, as JSON and as CSV."""

import csv
import enum
import io
import json
import shutil
import sys
from collections.abc import Mapping, Sequence
from typing import Any

Rows = Sequence[Mapping[str, Any]]


class Format(enum.StrEnum):
    TABLE = "table"
    JSON = "json"
    CSV = "csv"


def print_rows(rows: Rows, format: Format, columns: Sequence[str] | None = None) -> None:
    """`columns` are those that the table shows; the other formats have them all."""
    if format == Format.TABLE:
        _print_table(rows, [column for column in columns or _fields(rows) if column in _fields(rows)])
    else:
        sys.stdout.write(as_json(rows) if format == Format.JSON else as_csv(rows))


def as_json(rows: Rows) -> str:
    return json.dumps(rows, indent=2) + "\n"


def as_csv(rows: Rows) -> str:
    text = io.StringIO()
    writer = csv.DictWriter(text, _fields(rows), lineterminator="\n")
    writer.writeheader()
    writer.writerows({field: _inert(value) for field, value in row.items()} for row in rows)
    return text.getvalue()


def _inert(value: Any) -> Any:
    """Keeps a spreadsheet from reading text as a formula."""
    return f"'{value}" if isinstance(value, str) and value.startswith(("=", "+", "-", "@", "\t", "\r")) else value


def _fields(rows: Rows) -> list[str]:
    return list(dict.fromkeys(field for row in rows for field in row))


def _print_table(rows: Rows, columns: Sequence[str]) -> None:
    from rich import box
    from rich.console import Console
    from rich.table import Table
    from rich.text import Text

    table = Table(box=box.SIMPLE_HEAD, show_edge=False, pad_edge=False, collapse_padding=True)
    for column in columns:
        is_numeric = any(type(row.get(column)) in (int, float) for row in rows)
        table.add_column(Text(column), justify="right" if is_numeric else "left", overflow="fold")
    for row in rows:
        table.add_row(*(Text(_cell(column, row.get(column))) for column in columns))
    # Only prose is wrapped to the terminal: a number broken over two lines would be misread.
    wraps = sys.stdout.isatty() and "summary" in columns
    Console(width=shutil.get_terminal_size().columns if wraps else 10_000).print(table)


def _cell(column: str, value: Any) -> str:
    if value is None:
        return "-"
    if isinstance(value, bool):
        return "yes" if value else "no"
    if column == "spread":
        return f"{value:.1%}"
    if column == "cycles":
        return f"{value:.0f}"
    return f"{value:.3f}" if isinstance(value, float) else str(value)
