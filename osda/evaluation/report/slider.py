"""The stops of the threshold's slider, each with its exact counts, so that the page needs no score of any item."""

from dataclasses import dataclass

import numpy as np

from osda.evaluation.report.spread import Spread
from osda.evaluation.report.subject import Subject

_STOPS_PER_BAR, _MOST_CLASSES = 4, 6


@dataclass(frozen=True)
class Slider:
    """At each of ``thresholds``: the items marked ``unknown``, and those of the ``classes`` that change most.

    The stops are evenly spread over the histogram, and the one at ``own`` is the run's.
    """

    thresholds: list[str]
    own: int
    unknown: list[int]
    classes: list[tuple[str, list[int]]]

    @classmethod
    def of(cls, subject: Subject, spread: Spread) -> "Slider":
        stops = np.linspace(*spread.ends, _STOPS_PER_BAR * len(spread.bars) + 1)
        stops = np.round(stops, -int(np.floor(np.log10(stops[1] - stops[0])))) + 0.0  # no -0.0
        own, is_named = round(spread.cut * (len(stops) - 1)), subject.codes >= 0
        # The first stop at which each item is named. The run's own answers hold at its stop, and given labels at all.
        first = np.searchsorted(stops, subject.answers["unknown_score"].to_numpy(float))
        first = np.where(is_named, np.minimum(first, own), np.maximum(first, own + 1))
        first[subject.given] = np.where(is_named[subject.given], 0, len(stops))
        codes = np.where(is_named, subject.codes, subject.nearest)
        shape = len(subject.classes), len(stops) + 1
        named = np.bincount(codes * shape[1] + first, minlength=np.prod(shape)).reshape(shape).cumsum(axis=1)[:, :-1]
        moving = np.argsort(named[:, 0] - named[:, -1], kind="stable")[:_MOST_CLASSES]
        return cls(
            thresholds=[repr(stop) for stop in stops.tolist()],
            own=own,
            unknown=(len(codes) - named.sum(axis=0)).tolist(),
            classes=[(subject.classes[code], named[code].tolist()) for code in np.sort(moving)],
        )
