"""The space in which rows are compared: what varies within a class, or between the domains, counts for less."""

from dataclasses import dataclass

import numpy as np
from scipy.optimize import nnls

from osda.arrays import Array, class_means, unit
from osda.neighbours import nearest
from osda.storage.state import stored

DIMS, POWER, SHIFT, LOCAL, RIDGE = 48, 0.4, 2.0, 0.5, 2.0


@stored
@dataclass(frozen=True)
class AnchorMetric:
    """A linear map of the leading components, to rows of length 1."""

    matrix: Array

    @classmethod
    def fit(cls, source: Array, y: Array, target: Array) -> "AnchorMetric":
        n_classes = y.max() + 1
        both = np.concatenate([source, target])[:, : np.clip(3 * n_classes, DIMS, 128)]
        scale = (np.sqrt(np.mean(both**2, axis=0)) + 1e-6) ** -POWER
        source, target = np.split(unit(both * scale), [len(y)])
        means = class_means(source, y, n_classes)
        within = _scatter(source - means[y])
        ridge = RIDGE * max(np.trace(within), 0.01) / len(within)

        # The target's own terms fade out where it has too few rows to estimate them.
        n = len(target)
        shift = _unexplained_shift(means, target.mean(axis=0))
        nuisance = within + SHIFT * n / (n + 50) * np.outer(shift, shift)
        nuisance += LOCAL * n / (n + 10 * n_classes) * _local_scatter(target)
        variances, vectors = np.linalg.eigh(nuisance)
        return cls((scale[:, None] * vectors / np.sqrt(variances + ridge)).astype(np.float32))

    def __call__(self, projected: Array) -> Array:
        return unit(projected[:, : len(self.matrix)] @ self.matrix)


def _scatter(deviations: Array) -> Array:
    scatter: Array = deviations.T @ deviations / len(deviations)
    return scatter


def _unexplained_shift(means: Array, target_mean: Array) -> Array:
    """From the nearest mixture of the classes to the target's mean: the shift that new class shares cannot explain."""
    sum_to_one = 10.0
    system = np.vstack([means.T, np.full(len(means), sum_to_one)])
    shares = nnls(system, np.append(target_mean, sum_to_one), maxiter=100 * len(means))[0]
    shift: Array = target_mean - shares @ means
    return shift


def _local_scatter(target: Array) -> Array:
    """How rows differ from their fifth neighbours, which is a guess at the target's scatter within classes."""
    probes = target[:1000]
    neighbours = nearest(probes, target, min(6, len(target)))[1][:, -1]
    return _scatter(probes - target[neighbours]) / 2
