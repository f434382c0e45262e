"""Figures and tables in Markdown."""

from collections.abc import Iterable, Sequence
from statistics import median

from .bench import Result

MIB = 2**20
GIB = 2**30


def table(header: Sequence[str], rows: Iterable[Sequence[str]]) -> str:
    lines = [header, ["---"] * len(header), *rows]
    return "\n".join(f"| {' | '.join(cells)} |" for cells in lines)


def mebibytes(size: float | None) -> str:
    return "" if size is None else f"{size / MIB:,.0f}"


def speeds(result: Result, name: str) -> list[float]:
    return [run["speed"] for run in result["runs"][name]]


def ratios_to(result: Result, peer: str) -> list[float]:
    """Round by round, so that a change in the machine's load cancels out."""
    pairs = zip(speeds(result, "ours"), speeds(result, peer), strict=True)
    return [ours / theirs for ours, theirs in pairs]


def with_spread(values: Sequence[float]) -> str:
    return f"**{median(values):.2f}x** ({min(values):.2f} to {max(values):.2f})"
