"""Results as Markdown, printed as they come."""

from .timing import Timing


def header(*titles: str) -> None:
    print("\n| " + " | ".join(titles) + " |\n|" + "---|" * len(titles))


def row(*cells: object) -> None:
    print("| " + " | ".join(map(_text, cells)) + " |", flush=True)


def times(slow: Timing, fast: Timing) -> float:
    return slow.seconds / fast.seconds


def _text(cell: object) -> str:
    if isinstance(cell, Timing):
        return f"{cell.seconds:.{1 if cell.seconds >= 1 else 2}f} s, {cell.gigabytes:.1f} GB"
    return f"{cell:.1f}" if isinstance(cell, float) else str(cell)
