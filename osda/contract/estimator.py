"""The estimator that every method extends."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import Any, ClassVar, Self, TypeVar, dataclass_transform

import numpy as np
from scipy import sparse
from sklearn.base import BaseEstimator, ClassifierMixin
from sklearn.utils.validation import check_is_fitted

from osda.contract.features import FeatureSpace
from osda.contract.given_labels import GivenLabels, row_digests
from osda.contract.scores import Decisions, Scores
from osda.contract.settings import check_settings
from osda.contract.suggestions import comparable, most_telling, pool_of
from osda.contract.training_data import UNLABELLED, CodedLabels, TrainingData, code_labels, one_per_row
from osda.core.arrays import Array, chunks
from osda.core.disclosure import has_small_class, without_lone_values
from osda.core.errors import InputError, listing, warn
from osda.core.labels import append_labels, is_missing, match

T = TypeVar("T")

_ROWS_AT_ONCE, _CELLS_AT_ONCE = 512, 2**19


@dataclass_transform(kw_only_default=True, eq_default=False)
def parameters(cls: type[T]) -> type[T]:
    """Make a method's annotated fields, and its bases', the keyword arguments of a constructor that only stores."""
    return dataclass(kw_only=True, eq=False, repr=False)(cls)


class _AsSetUp:
    """``keeps_source_rows`` where a class does not declare it: false of the class, and asked of an instance."""

    def __get__(self, method: "OpenSetEstimator | None", cls: type) -> bool:
        return method is not None and method._keeps_rows()


@parameters
class OpenSetEstimator(ClassifierMixin, BaseEstimator):
    """A classifier that may answer "unknown".

    A method implements ``_fit`` and ``_score``, and keeps what it learns in attributes that end in ``_``.

    Parameters
    ----------
    random_state : int or None
        The seed. ``None`` draws a fresh one at each fit.
    threshold : float, optional
        Rows whose unknown score is above it are unknown. By default the method chooses.
    unknown_label : str or int, optional
        By default ``"unknown"`` for text labels and ``-1`` for numbers.
    source_unknown : sequence, optional
        Source classes that are examples of unknowns, and not classes to name.

    Attributes
    ----------
    classes_ : ndarray of shape (K,)
    labels_ : ndarray of shape (K + 1,)
        ``classes_``, then ``unknown_label_``.
    threshold_ : float
        May be changed after fitting. ``_fit`` sets it, or leaves it at 0.5.
    score_scale_ : float
        The rise in unknown score that multiplies the odds of unknown by e, for a method that has no probability of it.
    unknown_share_ : float
        Adapters only: the estimated share of the target that is unknown. Unless ``_fit`` sets it, the share rejected.
    given_labels_ : GivenLabels
        Only after a fit with ``y_target``: a digest of each labelled row, by which it keeps its label.
        ``osda.adapt`` adds ``given_items_``, with digests of the images or texts themselves.
    keeps_source_rows : bool
        Whether the state gives source rows away: by the method's nature, by a method among its settings or, after a
        fit, because a class had under three distinct rows.
    """

    reads: ClassVar[tuple[str, ...]] = ("features",)
    needs_target: ClassVar[bool] = False
    needs_source_unknowns: ClassVar[bool] = False
    keeps_source_rows: ClassVar[Any] = _AsSetUp()
    min_classes: ClassVar[int] = 1
    # Settings under which a fit takes next to no time, for checks that fit often and ignore accuracy.
    quick_settings: ClassVar[Mapping[str, Any]] = {}

    __metadata_request__fit: ClassVar[dict[str, bool]] = {"X_target": True, "y_target": True}

    random_state: int | None = 0
    threshold: float | None = None
    unknown_label: str | int | None = None
    source_unknown: Sequence[Any] | None = None

    def _fit(self, data: TrainingData) -> None:
        raise NotImplementedError

    def _score(self, X: Array) -> Scores:
        """Score a chunk of float64 rows, each without regard to the others."""
        raise NotImplementedError

    @property
    def raw_input(self) -> str | None:
        """``"images"`` or ``"text"`` if, as it is set up, the method wants those items themselves and not features."""
        return None

    def fit(self, X: Any, y: Any, X_target: Any = None, y_target: Any = None) -> Self:
        """Learn from the labelled source ``X``, ``y`` and the unlabelled ``X_target``.

        ``y_target`` labels a few target rows and is ``None`` or NaN for the rest. A name that the source
        lacks becomes a known class. A labelled row has that label as its answer from then on, at any threshold.
        """
        data = self._training_data(X, y, X_target, y_target)
        self._fit_data(data)
        self._remember_labels(X_target, data.y_target)
        if self.needs_target and not hasattr(self, "unknown_share_"):
            self.unknown_share_ = self._share_rejected(data.X_target, data.y_target)
        return self

    def fit_decide(self, X: Any, y: Any, X_target: Any, y_target: Any = None) -> Decisions:
        """``fit``, then ``decide`` for the target, which is scored only once.

        Unlike ``decide``, it can tell equal rows apart, so each of them keeps the label that it was given.
        """
        if type(self).fit is OpenSetEstimator.fit:
            data = self._training_data(X, y, X_target, y_target)
            self._fit_data(data)
            self._remember_labels(X_target, data.y_target)
            del data  # it may hold a copy of the target
        else:
            self.fit(X, y, X_target=X_target, y_target=y_target)
        outvoted = self.__dict__.pop("_outvoted", None)
        decisions = self._decide(X_target, self.threshold_, outvoted) if outvoted else self.decide(X_target)
        if self.needs_target and not hasattr(self, "unknown_share_"):
            self.unknown_share_ = float(np.mean(decisions.unknown_score > self.threshold_))
        return decisions

    def predict(self, X: Any) -> Array:
        """A known class per row, or ``unknown_label_`` where the unknown score is above ``threshold_``."""
        return self.decide(X).label

    def predict_proba(self, X: Any) -> Array:
        """One column per entry of ``labels_``."""
        return np.concatenate([s.probabilities(self.threshold_, self.score_scale_) for s in self._score_chunks(X)])

    def unknown_score(self, X: Any) -> Array:
        """Higher for a row that is more likely unknown."""
        return np.concatenate([scores.unknown for scores in self._score_chunks(X)])

    def decide(self, X: Any, threshold: float | None = None) -> Decisions:
        """Label, confidence, unknown score, nearest known class and group of each row, in one pass."""
        check_is_fitted(self)
        cut = self.threshold_ if threshold is None else threshold
        if np.isnan(cut):
            raise InputError("The threshold must be a number, not NaN.")
        return self._decide(X, cut, {})

    def score(self, X: Any, y: Any, sample_weight: Any = None) -> float:
        """The share of rows that are answered rightly. For a row of a class outside ``classes_``, that is unknown."""
        predicted = match(self.predict(X), self.classes_)
        true = match(one_per_row(y, len(predicted), "y", "X"), self.classes_)
        return float(np.average(predicted == true, weights=sample_weight))

    def labels_given_to(self, X: Any) -> Array:
        """The label that the user gave each row, in this fit or one that it keeps the labels of, or ``None``."""
        check_is_fitted(self)
        codes = np.concatenate([self._given_codes(rows) for rows in self._read_chunks(X)])
        labels: Array = np.array([*self.labels_.tolist(), None], dtype=object)[codes]
        return labels

    def keep_labels_of(self, earlier: "OpenSetEstimator") -> None:
        """After a fit, also honour the labels given to a method that read the same features. This fit's own win."""
        check_is_fitted(self)
        for name in ("given_labels_", "given_items_"):
            if (kept := getattr(earlier, name, None)) is not None:
                setattr(self, name, getattr(self, name, kept).over(kept))

    def suggest(self, X_target: Any, n: int = 20) -> Array:
        """The numbers of the ``n`` rows that are most worth labelling, the best first. Labelled rows are left out."""
        if not isinstance(n, int | np.integer) or n < 0:
            raise InputError(f"n is how many rows to suggest, a whole number from 0, and not {n!r}.")
        numbers, rows = pool_of(X_target, n)
        probabilities = self.predict_proba(rows)
        points = probabilities if self.raw_input else self._comparable_features(rows)
        return numbers[most_telling(points, probabilities, ~is_missing(self.labels_given_to(rows)), n)]

    def _comparable_features(self, X: Any) -> Array:
        """Rows in a space where near ones are likely to be of one class."""
        return comparable(np.concatenate(list(self._read_chunks(X))))

    def _training_data(self, X: Any, y: Any, X_target: Any, y_target: Any) -> TrainingData:
        for name in [*self._export_state(), "_outvoted"]:
            self.__dict__.pop(name, None)
        check_settings(self)
        rng = np.random.default_rng(self.random_state)
        if self.needs_target and X_target is None:
            raise InputError(f"{type(self).__name__} learns from the unlabelled target: pass X_target to fit.")
        if not self.needs_target and y_target is None:
            X_target = None
        # Sparse rows are judged before they are reduced, since how they are reduced depends on it.
        coded = self._coded(X.tocsr(), y, X_target, y_target) if sparse.issparse(X) else None
        X, X_target = self._read_training_rows(X, X_target, rng)
        coded = coded or self._coded(X, y, X_target, y_target)
        self.classes_, self.unknown_label_ = coded.classes, coded.unknown_label
        self.labels_ = append_labels(coded.classes, [coded.unknown_label])
        X = X if self.raw_input or self.keeps_source_rows else without_lone_values(X, coded.y)
        return TrainingData.assemble(X, coded.y, X_target, coded.y_target, len(coded.classes), rng)

    def _coded(self, X: Any, y: Any, X_target: Any, y_target: Any) -> CodedLabels:
        sizes = (0 if rows is None else rows.shape[0] if sparse.issparse(rows) else len(rows) for rows in (X, X_target))
        coded = code_labels(y, y_target, next(sizes), next(sizes), self.source_unknown, self.unknown_label)
        self._note_small_class(X, coded.y, (coded.y != UNLABELLED) & (coded.y < len(coded.classes)))
        return coded

    def _note_small_class(self, X: Any, codes: Array, is_of_new_class: Array) -> None:
        if self.raw_input or self.keeps_source_rows:
            return
        if has_small_class(X, np.where(is_of_new_class, codes, np.nan)):
            self.has_small_class_ = True

    def _keeps_rows(self) -> bool:
        inner = (value for value in vars(self).values() if isinstance(value, OpenSetEstimator))
        return "has_small_class_" in vars(self) or any(method.keeps_source_rows for method in inner)

    def _fit_data(self, data: TrainingData) -> None:
        name = type(self).__name__
        if data.n_classes < self.min_classes:
            raise InputError(
                f"{name} needs at least {self.min_classes} known classes, and got {data.n_classes} class(es)."
            )
        if self.needs_source_unknowns and not len(data.X_unknown):
            raise InputError(
                f"{name} learns from examples of unknowns. Name the source classes that serve as such in "
                "source_unknown (--source-unknown)."
            )
        self.threshold_, self.score_scale_ = 0.5, 0.1
        self._fit(data)
        self.threshold_ = float(self.threshold_ if self.threshold is None else self.threshold)

    def _remember_labels(self, X_target: Any, codes: Array) -> None:
        if not len(told := np.flatnonzero(codes != UNLABELLED)):
            return
        parts = self._placed_chunks(X_target)
        digests = np.concatenate([row_digests(rows, np.flatnonzero(codes[at] != UNLABELLED)) for at, rows in parts])
        self.given_labels_ = given = GivenLabels.of(digests, codes[told], self.labels_)
        if len(outvoted := told[given.labels[np.searchsorted(given.digests, digests)] != self.labels_[codes[told]]]):
            self._outvoted = dict(zip(outvoted.tolist(), codes[outvoted].tolist(), strict=True))
            warn(
                f"The target's rows {listing(outvoted)} (counted from 0) have the same features as rows with another "
                "label. A run's predictions.csv keeps each label, but predict gives all such rows the commonest."
            )

    def _given_codes(self, rows: Any) -> Array:
        given = getattr(self, "given_labels_", None)
        return np.full(len(rows), UNLABELLED) if given is None else given.codes(rows, self.classes_)

    def _share_rejected(self, rows: Array, codes: Array) -> float:
        parts = (rows[chunk] for chunk in chunks(len(rows), _ROWS_AT_ONCE))
        scores = [self._score(part if self.raw_input else part.astype(np.float64)).unknown for part in parts]
        is_rejected = np.concatenate(scores) > self.threshold_
        return float(np.mean(np.where(codes == UNLABELLED, is_rejected, codes == len(self.classes_))))

    def _read_training_rows(self, X: Any, X_target: Any, rng: np.random.Generator) -> tuple[Any, Any]:
        """The source and the target as ``_fit`` takes them. A method with ``raw_input`` overrides this."""
        self.space_ = FeatureSpace.of(X, X_target, rng, private=not self.keeps_source_rows)
        self.n_features_in_ = self.space_.n_columns
        rows = self.space_.dense(self.space_.check(X))
        return rows, rows[:0] if X_target is None else self.space_.dense(self.space_.check(X_target, "X_target"))

    def _read_chunks(self, X: Any) -> Iterator[Any]:
        """``X`` in pieces as ``_score`` takes them. A method with ``raw_input`` overrides this."""
        rows = self.space_.check(X)
        # Few rows at a time, and fewer if they are wide, so that what is made of them stays in the processor's cache.
        width = max(rows.shape[1], len(self.classes_))
        for chunk in chunks(rows.shape[0], min(max(_CELLS_AT_ONCE // width, 256), _ROWS_AT_ONCE)):
            yield self.space_.dense(rows[chunk].astype(np.float64))

    def _score_chunks(self, X: Any) -> Iterator[Scores]:
        check_is_fitted(self)
        return self._answer_chunks(X, self.threshold_, {})

    def _placed_chunks(self, X: Any) -> Iterator[tuple[slice, Any]]:
        start = 0
        for rows in self._read_chunks(X):
            yield slice(start, start := start + len(rows)), rows

    def _answer_chunks(self, X: Any, cut: float, codes_by_place: dict[int, int]) -> Iterator[Scores]:
        """The method's scores, overruled where the user has labelled a row."""
        if not hasattr(self, "given_labels_"):
            yield from map(self._score, self._read_chunks(X))
            return
        for at, rows in self._placed_chunks(X):
            codes = self._given_codes(rows)
            for place in codes_by_place and codes_by_place.keys() & range(at.start, at.stop):
                codes[place - at.start] = codes_by_place[place]
            yield self._score(rows).with_given(codes, cut, self.score_scale_)

    def _decide(self, X: Any, cut: float, codes_by_place: dict[int, int]) -> Decisions:
        parts = self._answer_chunks(X, cut, codes_by_place)
        return Decisions.concatenate([Decisions.of(scores, self.labels_, cut, self.score_scale_) for scores in parts])

    def _export_settings(self) -> dict[str, Any]:
        """The settings, as a model file holds them."""
        return dict(self.get_params(deep=False))

    def _export_state(self) -> dict[str, Any]:
        """The learned state, in the plain values that ``osda.core.storage.state`` can store."""
        return {name: value for name, value in vars(self).items() if name.endswith("_") and name[0] != "_"}

    def _restore_state(self, state: dict[str, Any]) -> None:
        self.__dict__.update(state)

    def __sklearn_is_fitted__(self) -> bool:
        return hasattr(self, "threshold_")

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.sparse = True
        return tags
