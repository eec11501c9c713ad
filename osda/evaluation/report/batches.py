"""The shares of each class and group over the batches that a model has seen."""

from dataclasses import dataclass
from typing import Any

_MOST_BATCHES, _MOST_CLASSES, _MOST_GROUPS = 12, 12, 8


@dataclass(frozen=True)
class Trend:
    """The latest ``batches``. A line has a name and a share for each, which is ``None`` before a class was named."""

    batches: list[dict[str, Any]]
    names: list[tuple[int, str]]
    ticks: list[tuple[float, int]]
    unknown: list[float]
    groups: list[tuple[str, list[float | None]]]
    classes: list[tuple[str, list[float | None]]]
    n_left_out: int

    @classmethod
    def of(cls, summary: dict[str, Any]) -> "Trend | None":
        """``None`` before the second batch."""
        batches, unknown = summary.get("batches", [])[-_MOST_BATCHES:], str(summary["unknown_label"])
        if len(batches) < 2:
            return None
        classes = [line for line in _lines([batch["shares"] for batch in batches], None) if line[0] != unknown]
        groups = [(f"Group {name}", shares) for name, shares in _lines([batch["groups"] for batch in batches], 0.0)]
        numbered = list(enumerate(summary["batches"], 1))[-_MOST_BATCHES:]
        return cls(
            batches,
            names=[(number, batch["name"]) for number, batch in numbered],
            ticks=[((place + 0.5) / len(batches), number) for place, (number, _) in enumerate(numbered)],
            unknown=[batch["shares"].get(unknown, 0.0) for batch in batches],
            groups=groups[:_MOST_GROUPS],
            classes=classes[:_MOST_CLASSES],
            n_left_out=len(groups[_MOST_GROUPS:]) + len(classes[_MOST_CLASSES:]),
        )


def _lines(shares: list[dict[str, float]], absent: float | None) -> list[tuple[str, list[float | None]]]:
    """Those that were ever largest come first."""
    names = dict.fromkeys(name for batch in shares for name in batch)
    lines = [(name, [batch.get(name, absent) for batch in shares]) for name in names]
    return sorted(lines, key=lambda line: -max(share or 0 for share in line[1]))
