"""Results as text for a terminal."""

from collections.abc import Sequence


def percent(fraction: float | None) -> str:
    return "-" if fraction is None else f"{100 * fraction:.1f}"


def print_table(rows: Sequence[Sequence[str]], align: str = "<>") -> None:
    """``align`` has a character per column; its last one serves the remaining columns."""
    widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
    sides = align.ljust(len(widths), align[-1])
    for row in rows:
        print(
            "  ".join(f"{cell:{side}{width}}" for cell, side, width in zip(row, sides, widths, strict=False)).rstrip()
        )
