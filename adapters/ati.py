"""Assign and transform iteratively."""

from collections.abc import Mapping
from dataclasses import replace
from typing import Annotated, Any, ClassVar

import numpy as np
from annotated_types import Ge, Le
from pydantic import InstanceOf, NonNegativeInt
from sklearn.base import clone

from osda.contract import registry
from osda.contract.estimator import OpenSetEstimator, parameters
from osda.contract.scores import Scores
from osda.contract.settings import NonNegative, Positive, Share
from osda.contract.training_data import UNLABELLED, TrainingData
from osda.core.arrays import Array, class_means, sample_rows, unit
from osda.core.disclosure import shared_axes
from osda.core.neighbours import nearest_others, squared_distances
from osda.core.scaling import FEWEST_WIDE_COLUMNS, Scaler

from .assignment import Locality, assign
from .kernel_map import KernelMap
from .one_vs_one import MARGIN_SCALE, OneVsOneSVMs

_MOST_TARGET_ROWS = 20_000
_MOST_ROWS_WITH_LOCALITY = 3_000
_FEWEST_ROWS_FOR_OWN_STATISTICS = 50
# The map draws each class towards the unknowns that were assigned to it. The near plane therefore cuts well into the
# mapped class, and the far one, which known target rows lie beyond, is moved well out.
_OPEN_SET_SVM: dict[str, Any] = {"C": 0.3, "keep": 0.75, "near_pressure": 0.0, "far_pressure": 10.0}


@parameters
class ATI(OpenSetEstimator):
    """Assigns target rows to source classes and maps the source towards them, in turns.

    Panareda Busto and Gall, "Open Set Domain Adaptation", ICCV 2017. The defaults give ATI-lambda. The source's
    unknowns are one more class, and a classifier is fitted on the mapped source.

    Parameters
    ----------
    rho : float or None
        A row is an outlier, and has no say in the map, if its distance to every class mean is above
        ``rho * (largest + smallest)``. ``None`` gives plain ATI.
    neighbours : {0, 1, 2}
        Each row pays for differing from so many nearest rows: ATI-lambda-N1 and N2.
    cover : bool
        Every class must be given a target row.
    rounds : int
        The most updates of the source. With 0, the classifier is fitted on the unmapped source.
    step : float
        How far each update goes, from the identity to the least-squares map.
    tolerance : float
        The rounds end when the residual falls by less than this share of the one that they began with.
    components : float
        The share of the dimensions, and at least 64, that the principal components keep.
    classifier : str or estimator
        ``"svm"`` for one-vs-one linear SVMs, or any method. ``"auto"`` is ``"svm"`` if there are examples of
        unknowns, and otherwise ``"one-vs-set"`` with ``C=0.3``, ``keep=0.75`` and ``far_pressure=10``.
    C : float
        The cost of a margin error in ``"svm"``, for rows of mean squared length 1.

    Attributes
    ----------
    n_updates_ : int
    outlier_share_ : float
        Of the last assignment.
    """

    needs_target: ClassVar[bool] = True
    min_classes: ClassVar[int] = 2
    quick_settings: ClassVar[Mapping[str, Any]] = {"cover": False, "rounds": 1}

    rho: Share | None = 0.5
    neighbours: Annotated[int, Ge(0), Le(2)] = 0
    cover: bool = True
    rounds: NonNegativeInt = 4
    step: Share = 0.66
    tolerance: NonNegative = 0.01
    components: Share = 0.33
    classifier: str | InstanceOf[OpenSetEstimator] = "auto"
    C: Positive = 2.0

    def _fit(self, data: TrainingData) -> None:
        classifier = self._new_classifier(data)
        is_told = data.y_target != UNLABELLED
        unknowns = data.X_unknown[: len(data.X_unknown) - np.sum(data.y_target == data.n_classes)]
        y = np.append(data.y[: data.n_source], np.full(len(unknowns), data.n_classes))
        most = _MOST_ROWS_WITH_LOCALITY if self.neighbours else _MOST_TARGET_ROWS
        rows = np.union1d(sample_rows(len(is_told), most, data.rng), np.flatnonzero(is_told))
        target, told = data.X_target[rows], data.y_target[rows]
        self.kernel_map_ = KernelMap.fit(data.X, data.y, data.rng, width=1.0)
        # Among rows of unequal length the longest sets lambda, and next to none is an outlier.
        self.unit_rows_ = self.kernel_map_ is None
        source = self._fit_scaler(np.vstack([data.X[: data.n_source], unknowns]), target, data.rng)
        target = self._embedded(target)

        # A class that only target labels name has no source rows to move.
        classes, codes = np.unique(y, return_inverse=True)
        usable = np.isin(told, [UNLABELLED, *classes])
        fixed = np.where(told == UNLABELLED, UNLABELLED, np.searchsorted(classes, told))
        source = self._transformed(source, codes, target[usable], fixed[usable])

        X, y = np.vstack([source, target[is_told[rows]]]), np.append(y, told[is_told[rows]])
        if classifier is None:
            self.classifier_: Any = OneVsOneSVMs.fit(X, y, self.C, data.rng)
            self.threshold_, self.score_scale_ = 0.0, MARGIN_SCALE
        else:
            self.classifier_ = classifier.fit(X, y, X_target=target)
            self.threshold_, self.score_scale_ = classifier.threshold_, classifier.score_scale_

    def _score(self, X: Array) -> Scores:
        if isinstance(self.classifier_, OneVsOneSVMs):
            return self.classifier_.scores(self._embedded(X), len(self.classes_))
        return Scores.concatenate(list(self.classifier_._score_chunks(self._embedded(X))))

    def _keeps_rows(self) -> bool:
        is_named = isinstance(self.classifier, str) and self.classifier not in ("auto", "svm")
        return super()._keeps_rows() or (is_named and registry.create(str(self.classifier)).keeps_source_rows)

    def _fit_scaler(self, source: Array, target: Array, rng: np.random.Generator) -> Array:
        """Set the target's ``scaler_``, and give the source in the same space, at a mean squared length of 1."""
        if self.kernel_map_:
            # The kernel has weighed the columns, and new classes move the target's mean too far to centre on it.
            source = self.kernel_map_(source)
            of_source = of_target = Scaler(mean=source.mean(axis=0), deviation=np.ones(source.shape[1]))
            axes = np.eye(source.shape[1])
        else:
            rows = Scaler(norm="l1" if min(source.min(), target.min()) >= 0 else None)
            of_source = rows.standardising(source)
            of_target = rows.standardising(target) if len(target) >= _FEWEST_ROWS_FOR_OWN_STATISTICS else of_source
            both = np.vstack([of_source(source), of_target(target)], dtype=np.float32)
            most = max(round(self.components * source.shape[1]), FEWEST_WIDE_COLUMNS)
            axes = shared_axes(both, most, rng.spawn(1)[0], iterations=3, floor=1e-5).astype(np.float64)
        mapped: Array = of_source(source) @ axes
        size = float(np.sqrt(np.sum(mapped**2) / len(mapped))) or 1.0
        self.scaler_ = replace(of_target, components=axes / size)
        return unit(mapped) if self.unit_rows_ else mapped / size

    def _embedded(self, X: Array) -> Array:
        rows = self.scaler_(self.kernel_map_(X) if self.kernel_map_ else X)
        return unit(rows) if self.unit_rows_ else rows

    def _new_classifier(self, data: TrainingData) -> OpenSetEstimator | None:
        has_unknowns = len(data.X_unknown) > 0
        choice = self.classifier
        if choice == "auto":
            choice = "svm" if has_unknowns else registry.create("one-vs-set", **_OPEN_SET_SVM)
        if choice == "svm":
            return None
        made: OpenSetEstimator = registry.create(choice) if isinstance(choice, str) else clone(choice)
        unknowns = [data.n_classes] if has_unknowns else None
        made.set_params(random_state=int(data.rng.integers(2**31)), source_unknown=unknowns, unknown_label=None)
        if made.get_params().get("scaling") == "auto":  # it would take the components for mixed units, and whiten them
            made.set_params(scaling="overall")
        return made

    def _transformed(self, source: Array, y: Array, target: Array, fixed: Array) -> Array:
        n_classes, n_neighbours = y.max() + 1, min(self.neighbours, len(target) - 1)
        near = nearest_others(target, n_neighbours)[1] if n_neighbours > 0 else None
        semi_supervised = bool(np.any(fixed != UNLABELLED))
        self.n_updates_, self.outlier_share_ = 0, 0.0
        last_choice, last_residual, first_residual = np.full(len(target), n_classes), np.inf, 0.0
        for round_ in range(self.rounds if len(target) else 0):
            means = class_means(source, y, n_classes)
            labelled_only = semi_supervised and round_ == 0
            choice = fixed % (n_classes + 1) if labelled_only else self._assignment(means, target, fixed, near)
            assigned = choice < n_classes
            self.outlier_share_ = float(np.mean(~assigned))
            if not assigned.any():
                break
            inward, outward = least_squares_update(means, target[assigned], choice[assigned])
            moved = means + self.step * (means @ inward) @ outward
            before, after = (np.linalg.norm(m[choice[assigned]] - target[assigned]) for m in (means, moved))
            if not labelled_only:
                first_residual = first_residual or float(before)
            if after > last_residual - self.tolerance * first_residual or np.all((choice == last_choice)[assigned]):
                break
            source = source + self.step * (source @ inward) @ outward
            self.n_updates_ += 1
            if not labelled_only:
                last_choice, last_residual = choice, float(after)
        return source

    def _assignment(self, means: Array, target: Array, fixed: Array, near: Array | None) -> Array:
        distances, between = (np.sqrt(squared_distances(rows, means)) for rows in (target, means))
        outlier = np.inf if self.rho is None else self.rho * (distances.max() + distances.min())
        costs = np.column_stack([distances, np.full(len(target), outlier)])
        costs[(fixed[:, None] != UNLABELLED) & (fixed[:, None] != np.arange(costs.shape[1]))] = np.inf
        return assign(costs, None if near is None else Locality.of(near, between), self.cover)


def least_squares_update(means: Array, target: Array, choice: Array) -> tuple[Array, Array]:
    """Thin factors of ``W - I``, for the ``W`` nearest the identity that minimises ``|means[choice] W - target|``."""
    weights = np.sqrt(np.bincount(choice, minlength=len(means)))[:, None]
    # The means of centred rows depend on each other but for rounding, which must not be inverted.
    return np.linalg.pinv(weights * means, rtol=1e-4), weights * (class_means(target, choice, len(means)) - means)
