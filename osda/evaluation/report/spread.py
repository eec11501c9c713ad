"""The spread of the unknown score, and what another threshold would do."""

from dataclasses import dataclass

import numpy as np

from osda.core.arrays import Array

_FEWEST_BARS = 30
_CHANGES = (0.15, 0.05, -0.05, -0.15)


@dataclass(frozen=True)
class Spread:
    """A histogram. Places and heights run from 0 to 1, and ticks pair one with its value.

    ``cut`` is the place of the threshold, which is always the edge of a bar. ``choices`` pair thresholds with the
    share of the target above them. ``ends`` are the scores at the two ends of the axis.
    """

    bars: list[dict[str, float]]
    cut: float
    ends: tuple[float, float]
    score_ticks: list[tuple[float, str]]
    count_ticks: list[tuple[float, float]]
    choices: list[tuple[float, float]]

    @classmethod
    def of(cls, scores: Array, threshold: float) -> "Spread":
        low, high = np.percentile(scores, [0.5, 99.5])
        span = high - low if high - low > 1e-9 * abs(high) else abs(high) or 1.0
        cut = float(threshold if np.isfinite(threshold) else np.clip(threshold, low - span / 10, high + span / 10))
        width = _round_down(max(max(high, cut) - min(low, cut), span) / _FEWEST_BARS)
        # Bar i holds the scores above cut + (i - 1) * width, up to cut + i * width, so bars from 1 on are unknown.
        first, last = min(int(np.floor((low - cut) / width)) + 1, 0), max(int(np.ceil((high - cut) / width)), 1)
        index = np.ceil((scores - cut) / width)
        index = np.where(scores > threshold, np.clip(index, 1, last), np.clip(index, first, 0)).astype(int)
        counts = np.bincount(index - first, minlength=last - first + 1)
        edges = cut + width * np.arange(first - 1, last + 1)
        # On a square-root scale the few items near the cut stay visible beside the many sure ones.
        heights = np.sqrt(counts / counts.max())
        bars = [
            {"height": height, "count": count, "middle": edges[i] + width / 2, "unknown": i + first > 0}
            for i, (height, count) in enumerate(zip(heights, counts, strict=True))
        ]
        marks = np.unique([_round_down(counts.max() * share) for share in (1, 0.25, 0.04) if counts.max() * share >= 1])
        return cls(
            bars=bars,
            cut=(1 - first) / len(bars),
            ends=(edges[0], edges[-1]),
            score_ticks=_ticks(edges[0], edges[-1]),
            count_ticks=[(np.sqrt(mark / counts.max()), mark) for mark in marks],
            choices=_choices(scores, threshold),
        )


def _choices(scores: Array, threshold: float) -> list[tuple[float, float]]:
    """The run's own threshold, among some that mark more of the target as unknown and some that mark less."""
    rejected = float(np.mean(scores > threshold))
    shares = [rejected + change for change in _CHANGES if 0 < rejected + change < 1]
    found = {rejected: threshold}
    for share, exact in zip(shares, np.quantile(scores, 1 - np.array(shares)), strict=True):
        for digits in range(2, 11):  # as few as give that share
            value = float(f"{exact:.{digits}g}")
            if abs((above := float(np.mean(scores > value))) - share) < 0.01:
                found.setdefault(above, value)
                break
    return sorted((value, share) for share, value in found.items())


def _ticks(low: float, high: float) -> list[tuple[float, str]]:
    step = _round_down((high - low) / 2.5)
    values = step * np.arange(int(np.ceil(low / step)), int(np.floor(high / step)) + 1)
    return [((value - low) / (high - low), f"{value:.6g}") for value in values]


def _round_down(value: float) -> float:
    """The largest 1, 2 or 5 times a power of ten that is at most ``value``."""
    power = 10.0 ** np.floor(np.log10(value))
    return float(max(digit * power for digit in (1, 2, 5) if digit == 1 or digit * power <= value))
