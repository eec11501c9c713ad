"""Learning with augmented classes by exploiting unlabelled data."""

from collections.abc import Mapping
from typing import Annotated, Any, ClassVar, Literal

import numpy as np
from annotated_types import Ge, Gt, Le
from pydantic import NonNegativeInt
from scipy.linalg import eigh

from osda.contract.estimator import OpenSetEstimator, parameters
from osda.contract.scores import Scores
from osda.contract.settings import Count, NonNegative, Positive
from osda.contract.training_data import TrainingData
from osda.core.arrays import Array, chunks, class_means, hold_out, sample_rows
from osda.core.errors import warn
from osda.core.linear import LinearHead
from osda.core.neighbours import nearest
from osda.core.scaling import Scaler
from osda.core.special import softmax
from osda.recognizers.parts.one_vs_rest import rbf

from .lacu_primal import Primal, Round
from .one_vs_one import MARGIN_SCALE

_MOST_ROWS, _PROBED_ROWS = 20_000, 1000
# The time goes with rows times classes.
_MOST_CELLS, _FEWEST_ROWS_PER_CLASS = 300_000, 30
_GAMMA_AT_UNIT_REACH = 1.3


@parameters
class LACUSVM(OpenSetEstimator):
    """One-vs-rest SVMs whose boundaries move into gaps of the unlabelled data and hug each class.

    Da, Yu and Zhou, "Learning with Augmented Class by Exploiting Unlabeled Data", AAAI 2014. A row that every SVM
    turns down is unknown. It assumes that the known classes look alike in the source and the target.

    Parameters
    ----------
    kernel : {"rbf", "linear"}
    gamma : float, optional
        The kernel is ``exp(-gamma * squared distance / v)``, where v is the geometric mean of the source's total
        variance and its variance within classes. By default its width follows the usual distance from an unlabelled
        row to the labelled ones.
    C : float
        The cost of a labelled row's margin error.
    unlabelled_weight : float
        The weight of all unlabelled rows together, relative to the labelled ones.
    ramp : float
        s of the ramp loss. Unlabelled rows with a decision value within ``-ramp`` of 0 are not pushed either way.
    margin : float
        Lambda: how much further from the boundary the negatives must lie than the nearest positive.
    margin_weight : float
        The cost of breaking that constraint, relative to ``C``.
    eta : float, optional
        The mean unlabelled decision value is at most the mean label m. With ``eta`` it is also at least ``eta * m``.
    rounds : int
        Of the concave-convex procedure. With 0, it is a plain SVM that ignores the unlabelled rows.
    landmarks : int
        The number of rows whose span holds the solution.
    """

    needs_target: ClassVar[bool] = True
    keeps_source_rows: ClassVar[bool] = True
    min_classes: ClassVar[int] = 2
    quick_settings: ClassVar[Mapping[str, Any]] = {"rounds": 1, "landmarks": 8}

    kernel: Literal["rbf", "linear"] = "rbf"
    gamma: Positive | None = None
    C: Positive = 2.0
    unlabelled_weight: NonNegative = 0.3
    ramp: Annotated[float, Gt(-1), Le(0)] = -0.3
    margin: NonNegative = 0.1
    margin_weight: NonNegative = 1.0
    eta: Annotated[float, Ge(1)] | None = None
    rounds: NonNegativeInt = 10
    landmarks: Count = 1500

    def _fit(self, data: TrainingData) -> None:
        most = min(_MOST_ROWS, max(_MOST_CELLS // data.n_classes, _FEWEST_ROWS_PER_CLASS * data.n_classes))
        kept = ~hold_out(data.y, max(1 - most / len(data.y), 0), data.rng)
        self.scaler_ = Scaler.unit_size(data.X[kept], "auto")
        X, y = self.scaler_(data.X[kept]), data.y[kept]
        target = self.scaler_(data.X_target[sample_rows(len(data.X_target), most, data.rng)])
        self.gamma_ = self._gamma(X, y, target, data.rng)

        own = X[~hold_out(y, max(1 - max(self.landmarks / 2, self.landmarks - len(target)) / len(X), 0), data.rng)]
        others = sample_rows(len(target), max(self.landmarks - len(own), 0), data.rng)
        self.landmarks_ = np.vstack([own, target[others]], dtype=np.float32)
        basis = self._nystroem_basis()
        labelled, unlabelled = self._features(X, basis), self._features(target, basis)
        centre = unlabelled.mean(axis=0, dtype=np.float64)
        labelled -= centre
        unlabelled -= centre
        signs = np.where(y[:, None] == np.arange(data.n_classes), 1, -1).astype(np.float32)

        solution = self._concave_convex(Primal(labelled, signs, unlabelled, self.C))
        self.svms_ = LinearHead(basis @ solution[:-1], solution[-1] - centre @ solution[:-1])
        self.threshold_, self.score_scale_ = 0.0, MARGIN_SCALE

    def _gamma(self, X: Array, y: Array, target: Array, rng: np.random.Generator) -> float:
        if self.gamma is None:
            return _GAMMA_AT_UNIT_REACH / squared_reach(target[sample_rows(len(target), _PROBED_ROWS, rng)], X)
        n_classes = len(self.classes_)
        within = np.sum((X - class_means(X, y, n_classes)[y]) ** 2) / max(len(X) - n_classes, 1)
        return self.gamma / float(np.sqrt(within if within > 1e-6 else 1))

    def _concave_convex(self, primal: Primal) -> Array:
        (solution, converged), last = primal.solve(), None
        for _ in range(self.rounds):
            terms = self._round(primal, solution)
            if last and np.array_equal(terms.tangent, last.tangent) and np.allclose(terms.tau, last.tau, atol=0.01):
                break
            (solution, solved), last = primal.solve(terms, solution), terms
            converged &= solved
        if not converged:
            warn(f"LACU-SVM did not converge within {primal.iterations:,} iterations. A lower C converges sooner.")
        return solution

    def _round(self, primal: Primal, solution: Array) -> Round:
        weakest = np.where(primal.signs > 0, primal.values(primal.labelled, solution), np.inf).min(axis=0)
        f, mean_label = primal.values(primal.unlabelled, solution), primal.signs.mean(axis=0, dtype=np.float64)
        lowest = -np.inf if self.eta is None else np.maximum(-0.9, self.eta * mean_label)
        return Round(
            C_unlabelled=self.unlabelled_weight * self.C * len(primal.labelled) / len(f),
            tangent=(f < self.ramp).astype(f.dtype) - (-f < self.ramp),
            C_margin=self.margin_weight * self.C,
            tau=np.where(weakest > 0, weakest + self.margin, 0.5),
            lowest=np.minimum(lowest, mean_label),
            highest=mean_label,
        )

    def _score(self, X: Array) -> Scores:
        values = self.svms_.logits(self._kernel(self.scaler_(X)))
        return Scores(softmax(values / (2 * MARGIN_SCALE), axis=1), -values.max(axis=1))

    def _kernel(self, X: Array) -> Array:
        landmarks = self.landmarks_.astype(X.dtype, copy=False)
        return rbf(X, landmarks, self.gamma_) if self.kernel == "rbf" else X @ landmarks.T

    def _nystroem_basis(self) -> Array:
        """What turns a row's kernel with the landmarks into features whose inner products are the kernel.

        scikit-learn's ``Nystroem`` takes over twice as long, which would add half to the time of a fit.
        """
        values, vectors = eigh(self._kernel(self.landmarks_.astype(np.float64)), driver="evd")
        sound = values > max(1e-6 * values[-1], 1e-12)
        basis: Array = vectors[:, sound] / np.sqrt(values[sound])
        return basis

    def _features(self, X: Array, basis: Array) -> Array:
        narrow = basis.astype(np.float32)
        return np.concatenate([self._kernel(X[part].astype(np.float32)) @ narrow for part in chunks(len(X), 2048)])


def squared_reach(unlabelled: Array, labelled: Array) -> float:
    """The median squared distance to the second nearest labelled row, since the nearest may be the row's own copy.

    It is at most 1, the labelled rows' variance, so that a target of far unknowns stays out of reach.
    """
    return float(np.clip(np.median(nearest(unlabelled, labelled, 2)[0][:, -1]) ** 2, 0.03, 1))
