"""Where a set of rows lies, in a few dozen dimensions and with nothing in it of any one row."""

from dataclasses import dataclass
from typing import NamedTuple, Self

import numpy as np
from scipy.spatial.distance import cdist
from scipy.special import chdtri

from osda.core.arrays import Array, chunks, class_means
from osda.core.disclosure import row_keys

_LEAST_ROWS, _LEAST_SHARING, _MOST_COLUMNS, _MOST_AXES, _MOST_CLUSTERS = 40, 5, 2048, 48, 32
_GRID, _CLIP = 16, 4
# In squared standard deviations: the shift that does not matter, and what a wholly other mix of labels may add.
_LEAST_SHIFT, _SHIFT_OF_A_MIX = 0.02, 2.5


class Change(NamedTuple):
    """``shift`` is in standard deviations. A strange row is further from every cluster than 19 in 20 rows were."""

    shift: float
    is_shifted: bool
    strange_share: float


@dataclass(frozen=True)
class FeatureProfile:
    """Columns are scaled and folded into a few axes. Half of the rows shape it, and the rest say how far new ones fall.

    Attributes
    ----------
    middle, weights
        Of each column, rounded. One that under a tenth of the rows fill has no weight.
    whitening, cluster_whitening
        From the axes to units of the spread of all rows, and of the spread within clusters.
    codes, shares, means
        The labels that several rows have. ``shares`` and ``means`` have a last entry for any other label.
    mean
        Of all rows, rounded. Like ``means``, it is whitened.
    radius
        The distance from the nearest of ``clusters`` beyond which a row is strange.
    """

    n_rows: int
    middle: Array
    weights: Array
    whitening: Array
    codes: Array
    shares: Array
    means: Array
    mean: Array
    cluster_whitening: Array
    clusters: Array
    radius: float

    @classmethod
    def of(cls, X: Array, codes: Array, rng: np.random.Generator) -> Self | None:
        """``X`` is in random order, and ``codes`` number its labels."""
        columns = _columns(X)
        middle, weights = _scales(columns)
        n_rows, half = len(columns), len(columns) // 2
        if n_rows < _LEAST_ROWS or not weights.any():
            return None
        Z = _axes(columns, middle, weights, min(_MOST_AXES, n_rows // 4, int(np.count_nonzero(weights))))
        keys = row_keys(Z).to_numpy()
        clusters = _clusters(Z[:half], keys[:half], rng)
        if not len(clusters):
            return None
        within = _whitening(Z[:half] - clusters[cdist(Z[:half], clusters).argmin(axis=1)])
        radius = np.quantile(cdist(Z[half:] @ within, clusters @ within).min(axis=1), 0.95, method="higher")
        whitening = _whitening(Z[:half] - Z[:half].mean(axis=0))
        whitening /= np.sqrt((Z[half:] @ whitening).var(axis=0).mean()) or 1
        Z, common = Z @ whitening, _shared(codes, keys)
        places = _places(codes, common)
        means, mean = class_means(Z, places, len(common) + 1), np.round(Z.mean(axis=0) * _GRID) / _GRID
        means[-1] = mean
        shares = np.bincount(places, minlength=len(means)) / n_rows
        # Repeated up to a fixed number, so that a model's size does not depend on its rows.
        clusters = np.resize(clusters @ within, (_MOST_CLUSTERS, Z.shape[1]))
        arrays = {"middle": middle, "weights": weights, "whitening": whitening, "shares": shares, "means": means}
        arrays |= {"mean": mean, "cluster_whitening": within, "clusters": clusters}
        stored = {name: array.astype(np.float32) for name, array in arrays.items()}
        return cls(n_rows=n_rows, codes=common, radius=float(radius), **stored)

    def compare(self, X: Array, codes: Array) -> Change:
        """The shift is that of the mean, beyond what another mix of the labels explains."""
        if (columns := _columns(X)).shape[1] != len(self.weights):  # the method was fitted anew
            return Change(0, False, 0)
        Z = _axes(columns, self.middle, self.weights, len(self.whitening))
        strange = cdist(Z @ self.cluster_whitening, self.clusters).min(axis=1) > self.radius * 1.001
        Z = Z @ self.whitening
        mix = np.bincount(_places(codes, self.codes), minlength=len(self.shares)) / len(Z) - self.shares
        squared = np.mean((Z.mean(axis=0) - self.mean - mix @ self.means) ** 2)
        freedom = max(Z.shape[1] / 2, 1)  # the axes are only roughly independent
        chance = (max(Z.var(axis=0).mean(), 1) / len(Z) + 1 / self.n_rows) * chdtri(freedom, 0.001) / freedom
        # Labels are not always right, so they explain only a part of how a batch of one class differs.
        allowed = _LEAST_SHIFT + _SHIFT_OF_A_MIX * (np.abs(mix).sum() / 2) ** 3 + chance
        return Change(float(np.sqrt(squared)), bool(squared > allowed), float(strange.mean()))


def _columns(X: Array) -> Array:
    """Not too many."""
    return X[:, :: -(-X.shape[1] // _MOST_COLUMNS)].astype(np.float64, copy=False)


def _scales(columns: Array) -> tuple[Array, Array]:
    rank = len(columns) // 10
    parts = (np.sort(columns[:, chunk].T.copy())[:, [rank, -rank - 1]] for chunk in chunks(columns.shape[1], 64))
    low, high = np.concatenate(list(parts)).T
    is_used = (high - low > 1e-30) & (np.abs(low) + np.abs(high) < 1e30)
    width = 2 ** np.round(np.log2(np.where(is_used, high - low, 1)))
    return is_used * np.round((low + high) / width) * width / 2, is_used / width


def _axes(columns: Array, middle: Array, weights: Array, n_axes: int) -> Array:
    """Each axis is a sum of columns with fixed signs. Clipping keeps a wild value from standing out in a mean."""
    used, folding = np.flatnonzero(weights), np.zeros((len(weights), n_axes))
    folding[used, np.arange(len(used)) % n_axes] = _signs(used)
    parts = ((columns[chunk] - middle) * weights for chunk in chunks(len(columns), 64))
    return np.concatenate([np.clip(part, -_CLIP, _CLIP) @ folding for part in parts])


def _signs(numbers: Array) -> Array:
    """By a hash, since a generator's stream may change between versions of NumPy."""
    mixed = (numbers.astype(np.uint64) + np.uint64(1)) * np.uint64(0x9E3779B97F4A7C15)
    mixed = (mixed ^ (mixed >> np.uint64(31))) * np.uint64(0xBF58476D1CE4E5B9)
    return np.where(mixed >> np.uint64(63), -1.0, 1.0)


def _clusters(Z: Array, keys: Array, rng: np.random.Generator) -> Array:
    """By k-means, without those of few rows."""
    centres: Array = Z[rng.choice(len(Z), min(_MOST_CLUSTERS, len(Z) // (2 * _LEAST_SHARING)), replace=False)]
    for _ in range(8):
        nearest = cdist(Z, centres).argmin(axis=1)
        centres = class_means(Z, nearest, len(centres))[_shared(nearest, keys)]
        if not len(centres):
            break
    return centres


def _shared(codes: Array, keys: Array) -> Array:
    """The codes that enough distinct rows have."""
    found, counts = np.unique(codes[np.unique(keys, return_index=True)[1]], return_counts=True)
    return found[counts >= _LEAST_SHARING]


def _places(codes: Array, common: Array) -> Array:
    return np.where(np.isin(codes, common), np.searchsorted(common, codes), len(common))


def _whitening(deviations: Array) -> Array:
    """Of a covariance that is shrunk the more, the fewer rows there are for each axis."""
    n_rows, n_axes = deviations.shape
    covariance = deviations.T @ deviations / n_rows
    ridge = (np.trace(covariance) / n_axes or 1) * max(n_axes / n_rows, 0.1) ** 2
    return np.linalg.inv(np.linalg.cholesky(covariance + ridge * np.eye(n_axes))).T
