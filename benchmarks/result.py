"""One line of the benchmarks' report."""

from typing import NamedTuple


class Result(NamedTuple):
    what: str
    value: float
    target: str
    met: bool
    detail: str = ""
