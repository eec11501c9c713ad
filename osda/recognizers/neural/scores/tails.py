"""What the OpenMax family shares: a Weibull tail for each class's distances from its own centre."""

import numpy as np

from osda.contract.estimator import parameters
from osda.contract.settings import Count, Positive
from osda.core.arrays import Array
from osda.core.errors import listing, warn
from osda.recognizers.neural.rejection_rule import RejectionRule
from osda.recognizers.parts.calibration import per_class
from osda.recognizers.parts.weibull import WeibullTail

_USUAL_TAIL, _SHORTEST_TAIL, _ROWS_PER_TAIL_ROW = 20, 3, 20


@parameters
class TailRule(RejectionRule):
    """A rule that asks how extreme a distance is for a class.

    Parameters
    ----------
    tail_size : int, optional
        How many of a class's largest distances are fitted. By default 20, or a twentieth of a smaller class.
    shift : float
        Where the tail's least distance is moved to before the fit. The authors' code has 10,000.
    """

    tail_size: Count | None = None
    shift: Positive = 1.0

    def _rightly_named(self, logits: Array, y: Array) -> Array:
        """A mask of the rows that the classifier gets right, and of all rows of a class that has none such."""
        right = logits.argmax(axis=1) == y
        never_right = np.bincount(y, right) == 0
        if (known := never_right[: len(self.classes_)]).any():
            warn(f"The classifier names no source row of {listing(self.classes_[known])} rightly. Add rows, or steps.")
        mask: Array = right | never_right[y]
        return mask

    def _fit_tails(self, distances: Array, y: Array, fewest: int = 0) -> WeibullTail:
        """From a row's distance to each class. A class with under ``fewest`` rows takes the tail of all together."""
        groups = per_class(distances[np.arange(len(y)), y], y, distances.shape[1], fewest)
        return WeibullTail.stack(WeibullTail.high(own, self._tail_size(len(own)), self.shift) for own in groups)

    def _tail_size(self, n_rows: int) -> int:
        return self.tail_size or int(np.clip(n_rows // _ROWS_PER_TAIL_ROW, _SHORTEST_TAIL, _USUAL_TAIL))
