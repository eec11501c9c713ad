"""Global and local clustering."""

import warnings

import numpy as np
from scipy.cluster.vq import kmeans2

from osda.contract.estimator import parameters
from osda.contract.settings import Share
from osda.core.arrays import Array, unit

from .self_training import SelfTraining, Survey, sample_to_cluster

_KMEANS_ITERATIONS = 5


def one_vs_all_labels(survey: Survey, floor: float, rng: np.random.Generator) -> Array:
    """Each row's nearest prototype, or K if a cluster of the rows outside that prototype is nearer.

    The cosine to a prototype is first scaled by ``floor + (1 - floor) p``, with ``p`` the mean probability of its rows.
    """
    similarities, surest = survey.similarities(), survey.surest()
    classes = similarities.argmax(axis=1)
    codes: Array = classes.copy()
    for code in np.unique(classes):
        others = sample_to_cluster(np.delete(survey.vectors, surest[code], axis=0), survey.n_clusters, rng)
        with warnings.catch_warnings(action="ignore", category=UserWarning):  # of an empty cluster
            rivals = unit(kmeans2(others, others[: survey.n_clusters], _KMEANS_ITERATIONS, minit="matrix")[0])
        presence = floor + (1 - floor) * survey.probabilities[surest[code], code].mean()
        rows = np.flatnonzero(classes == code)
        beaten = (survey.vectors[rows] @ rivals.T).max(axis=1) > presence * similarities[rows, code]
        codes[rows[beaten]] = len(surest)
    return codes


@parameters
class GLC(SelfTraining):
    """Adapts a source model without the source, as each class's prototype competes with clusters of the other rows.

    A target row learns the class whose prototype wins it, or else a uniform output. It also learns its neighbours'
    mean prediction.

    Qu et al., "Upcycling Models under Domain and Category Shift", CVPR 2023.

    Parameters
    ----------
    suppression_floor : float
        The paper's rho. A lower one holds back more the classes that the target seems to lack.
    """

    suppression_floor: Share = 0.75

    def _pseudo_labels(self, survey: Survey, rng: np.random.Generator) -> tuple[Array, Array]:
        return one_vs_all_labels(survey, self.suppression_floor, rng), np.ones(len(survey.vectors))
