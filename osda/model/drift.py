"""Whether later items are like those that a model was fitted on.

Each check needs a change that is both too large for chance and large enough to matter, so that no batch is so small or
so huge that it warns of nothing.
"""

import warnings
from contextlib import suppress
from dataclasses import dataclass
from typing import Any, Self

import numpy as np
import pandas as pd
from scipy import sparse
from sklearn.base import clone

from osda.contract.estimator import OpenSetEstimator
from osda.contract.scores import Decisions
from osda.core.arrays import Array, sample_rows, take_rows
from osda.core.errors import DriftWarning, warn
from osda.model.feature_profile import FeatureProfile

_MOST_ROWS, _MOST_RAW_ITEMS, _MOST_STAND_INS, _LEAST_BATCH = 2000, 200, 500, 10
_SHARE_RISE, _RAW_SOURCE_RISE, _STANDARD_ERRORS = 0.08, 0.2, 2.33
_STRANGE_SHARE = 0.35


@dataclass(frozen=True)
class Reference:
    """A summary of the rows that a model was fitted on, and of its answers for them.

    Attributes
    ----------
    threshold
        Shares are always taken at this one, so that choosing another is no drift.
    unknown_share, fresh_share
        Of the ``n_rows`` rows themselves, and to be expected of new rows like them.
    profile
        ``None`` for a method that reads images or words itself, and for very few rows.
    """

    threshold: float
    n_rows: int
    unknown_share: float
    fresh_share: float
    profile: FeatureProfile | None

    @classmethod
    def of(cls, method: OpenSetEstimator, X: Any, decisions: Decisions | None = None, y: Array | None = None) -> Self:
        """``decisions`` are for ``X``, if they are at hand. ``y`` is given if ``X`` is the source."""
        rng, threshold = np.random.default_rng(0), method.threshold_
        most = _MOST_RAW_ITEMS if method.raw_input and decisions is None else _MOST_ROWS
        rows = rng.permutation(sample_rows(X.shape[0] if sparse.issparse(X) else len(X), most, rng))
        sample = take_rows(X, rows)
        codes = _codes(method, decisions or method.decide(sample), threshold, rows if decisions else slice(None))
        share = fresh_share = float(np.mean(codes < 0))
        if y is not None:  # a method is surer of the rows that it was taught with
            fresh = share + _RAW_SOURCE_RISE if method.raw_input else _fresh_share(method, sample, y[rows], codes, rng)
            fresh_share = max(share, fresh)
        profile = None if method.raw_input else FeatureProfile.of(_features(method, sample), codes, rng)
        return cls(threshold, len(rows), share, fresh_share, profile)

    def check(self, method: OpenSetEstimator, X: Any, decisions: Decisions, name: str, mend: str) -> None:
        """Warn if the rows ``X`` of the batch ``name`` have changed. ``mend`` is the call that adapts to them."""
        is_unknown, changes = decisions.unknown_score > self.threshold, []
        if len(is_unknown) < _LEAST_BATCH:
            return
        if self.profile:
            rows = sample_rows(len(is_unknown), _MOST_ROWS, np.random.default_rng(0))
            codes = _codes(method, decisions, self.threshold, rows)
            change = self.profile.compare(_features(method, take_rows(X, rows)), codes)
            if change.is_shifted or _is_above(change.strange_share, len(rows), _STRANGE_SHARE, self.n_rows / 2):
                changes.append(
                    f"it has drifted from the data that the model was fitted on (by {change.shift:.2f} standard "
                    f"deviations, and {change.strange_share:.0%} of the items lie where 5% did)"
                )
        if _is_above(share := is_unknown.mean(), len(is_unknown), self.fresh_share + _SHARE_RISE, self.n_rows):
            changes.append(f"the unknown share has jumped from {self.unknown_share:.0%} to {share:.0%}")
        if changes:
            warn(f"{name}: {', and '.join(changes)}. The answers may be poor. Adapt to it: {mend}", DriftWarning)


def _features(method: OpenSetEstimator, X: Any) -> Array:
    """Dense rows. The method's reduction of wide sparse ones leaves out the columns that would give a row away."""
    return np.concatenate(list(method._read_chunks(X)))


def _codes(method: OpenSetEstimator, decisions: Decisions, threshold: float, rows: Any) -> Array:
    """The number of each row's class, or -1 for an unknown."""
    nearest = pd.Index(method.labels_).get_indexer(decisions.nearest_class[rows])
    return np.where(decisions.unknown_score[rows] > threshold, -1, nearest)


def _fresh_share(method: OpenSetEstimator, X: Any, y: Array, codes: Array, rng: np.random.Generator) -> float:
    """A method that keeps rows would know the parts of a stand-in, so a copy of it is fitted on half of them."""
    if method.keeps_source_rows:
        fitted, held = np.array_split(np.arange(len(y)), 2)
        with suppress(ValueError), warnings.catch_warnings(action="ignore"):  # half may be too few for it
            copy = clone(method).fit(take_rows(X, fitted), y[fitted])
            return float(np.mean(copy.unknown_score(take_rows(X, held)) > copy.threshold_))
    return float(np.mean(method.unknown_score(_stand_ins(X, codes, rng)) > method.threshold_))


def _stand_ins(X: Any, codes: Array, rng: np.random.Generator) -> Any:
    """Rows with the mean and covariance of their class, which the method has not seen."""
    order, own = np.argsort(codes, kind="stable"), codes[:_MOST_STAND_INS, None]
    first, last = (np.searchsorted(codes[order], own, side) for side in ("left", "right"))
    a, b, c, d = (take_rows(X, rows) for rows in order[rng.integers(first, last, (len(own), 4))].T)
    return a * 0.5 + b * 0.5 + c * 0.5 - d * 0.5


def _is_above(share: float, n_rows: int, limit: float, n_reference: float) -> bool:
    """On the arcsine scale, where a share's standard error does not depend on the share."""
    seen, allowed = np.arcsin(np.sqrt([(share * n_rows + 3 / 8) / (n_rows + 3 / 4), min(limit, 1)]))
    return bool(seen - allowed > _STANDARD_ERRORS * np.sqrt(1 / n_rows + 1 / n_reference) / 2)
