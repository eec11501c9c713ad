"""A scikit-learn pipeline that also transforms the target."""

from typing import Any, Self

import sklearn
from sklearn import pipeline

from osda.contract.scores import Decisions
from osda.core.arrays import Array

_FORWARDED = {"labels_", "threshold_", "unknown_label_", "unknown_share_", "unknown_share_interval_", "expected_score_"}


class OpenSetPipeline(pipeline.Pipeline):
    """Transformers, then a method. A plain ``Pipeline`` would pass ``X_target`` on untransformed."""

    def fit(self, X: Any, y: Any = None, **params: Any) -> Self:
        with sklearn.config_context(enable_metadata_routing=True):
            super().fit(X, y, **{name: value for name, value in params.items() if value is not None})
        return self

    def unknown_score(self, X: Any) -> Array:
        return self.decide(X).unknown_score

    def decide(self, X: Any, threshold: float | None = None) -> Decisions:
        decisions: Decisions = self[-1].decide(self._transformed(X), threshold)
        return decisions

    def suggest(self, X_target: Any, n: int = 20) -> Array:
        rows: Array = self[-1].suggest(self._transformed(X_target), n)
        return rows

    def _transformed(self, X: Any) -> Any:
        return self[:-1].transform(X) if len(self) > 1 else X

    def __getattr__(self, name: str) -> Any:
        if name in _FORWARDED:
            return getattr(self[-1], name)
        raise AttributeError(f"{type(self).__name__!r} object has no attribute {name!r}")


def make_pipeline(*steps: Any) -> OpenSetPipeline:
    """Like scikit-learn's ``make_pipeline``, for steps that end in an osda method."""
    return OpenSetPipeline(pipeline.make_pipeline(*steps).steps, transform_input=["X_target"])
