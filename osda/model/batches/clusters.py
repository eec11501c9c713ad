"""The classes and the groups of unknowns, as small clusters of the source and of each batch since."""

import hashlib
from dataclasses import dataclass, fields, replace
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from osda.contract.features import FeatureSpace
from osda.core.arrays import Array, chunks, class_means, sample_rows, squared_lengths
from osda.core.disclosure import FEWEST_SHARING, individuals, without_lone_values
from osda.core.labels import as_labels
from osda.core.neighbours import nearest
from osda.model.batches.splitting import FEWEST_ROWS, split_into_clusters
from osda.model.source_free.statistics import Spread, has_heavy_tails

SOURCE, NO_GROUP = 0, -1

_LEAST_DRAWS, _MOST_DRAWS = 20, 120
# A batch with this many rows of a class halves the weight of the batches before it.
_TELLING_ROWS, _OLDEST, _TAUGHT_AGE = 20, 3, 1
_MOST_TAUGHT, _MOST_GROUPS = 500, 250
_SPREAD_ROWS, _FEWEST_PRIOR_ROWS = 800, 256
_ROWS_AT_ONCE, _PROBED = 4096, 256


class Facts(NamedTuple):
    """What is known of some rows: as in ``Clusters``, with an entry for each row or one value for all."""

    labels: Array
    is_unknown: Array | bool
    groups: Array | int
    batches: int
    is_taught: Array | bool


@dataclass(frozen=True)
class Clusters:
    """What an adapted model keeps in place of data. Every array has an entry for each cluster.

    Attributes
    ----------
    is_unknown, groups
        Whether a cluster is of unknown items and, if the method grouped those, its group's number.
    batches
        ``SOURCE``, or the number of the batch, from 1.
    is_taught
        Whether the user labelled one of its rows.
    means, deviations
        Of each column, as ``points`` gives them.
    spread
        The covariance within all clusters, which supplies the correlations.
    space, warped
        As in ``ClassStatistics``.
    """

    labels: Array
    is_unknown: Array
    groups: Array
    batches: Array
    is_taught: Array
    counts: Array
    means: Array
    deviations: Array
    spread: Spread
    space: FeatureSpace
    warped: bool

    @classmethod
    def of(
        cls, rows: Array, known: list[Facts], space: FeatureSpace, earlier: "Clusters | None", rng: np.random.Generator
    ) -> "Clusters":
        """From dense rows of ``space``, and the facts of each block of them. ``earlier`` clusters are carried on."""
        tables = (pd.DataFrame(each._asdict() | {"labels": pd.Series(each.labels, dtype=object)}) for each in known)
        facts = pd.concat([table for table in tables if len(table)], ignore_index=True)
        kinds = facts.groupby(["labels", "groups", "batches"], sort=False).ngroup().to_numpy()
        kept = individuals(np.column_stack([rows, kinds.astype(rows.dtype)]))
        rows, kinds, facts = rows[kept], kinds[kept], facts.iloc[kept].reset_index(drop=True)
        rows = without_lone_values(rows, kinds)
        warped = earlier.warped if earlier else has_heavy_tails(rows[:, :: rows.shape[1] // _PROBED + 1], kinds)
        codes = split_into_clusters(np.arcsinh(rows) if warped else rows, kinds)
        points = without_lone_values(rows, codes)
        points, counts = np.arcsinh(points) if warped else points, np.bincount(codes)
        means = class_means(points, codes, len(counts))
        residuals = points - means[codes]
        spread = _spread(points, residuals, counts[codes], earlier.spread if earlier else None, rng)

        deviations = np.sqrt(class_means(residuals**2, codes, len(counts)) / (1 - 1 / counts.clip(2))[:, None])
        # Rows that differ only in values of their own, such as rare words, have no spread once those are hidden.
        is_flat = (deviations <= 1e-3 * spread.deviations + 1e-6 * np.abs(means)).all(axis=1)
        deviations[(counts < FEWEST_ROWS) | is_flat] = spread.deviations
        for cluster in np.flatnonzero(counts < FEWEST_SHARING):
            means[cluster] = _blurred(means[cluster], spread)
        by_cluster = facts.groupby(codes).first().assign(is_taught=facts["is_taught"].groupby(codes).any())
        parts: dict[str, Any] = {name: by_cluster[name].to_numpy() for name in Facts._fields}
        parts["labels"] = facts["labels"].to_numpy(object)[np.unique(codes, return_index=True)[1]]
        parts |= {"counts": counts, "means": means, "deviations": deviations.astype(means.dtype)}
        if earlier:
            parts = {name: np.concatenate([getattr(earlier, name), part]) for name, part in parts.items()}
        return cls(**parts, spread=spread, space=space, warped=warped)._current()

    def points(self, X: Any) -> Array:
        """An encoder's rows, in the form that the clusters describe."""
        rows = self.space.dense(self.space.check(X))
        return np.arcsinh(rows) if self.warped else rows

    def nearest(self, X: Any) -> tuple[Array, Array]:
        """For each of an encoder's rows: the distance to the nearest cluster, in units of ``spread``, and its place."""
        found = []
        for chunk in chunks(X.shape[0], _ROWS_AT_ONCE):
            points, means = self.spread.whitened(self.points(X[chunk]), self.means)
            found.append(nearest(points, means, 1))
        distances, places = (np.concatenate(part)[:, 0] for part in zip(*found, strict=True))
        return distances, places

    @property
    def reach(self) -> float:
        """The distance within which a cluster's rows lie. With few columns it varies more from row to row."""
        (steps,) = self.spread.whitened(self.spread.draw(50, np.random.default_rng(0)))
        return float(np.sqrt(3 * squared_lengths(steps).mean() + 20))

    def take(self, chosen: Array) -> "Clusters":
        parts = {part.name: getattr(self, part.name) for part in fields(self)}
        parts = {name: part[chosen] for name, part in parts.items() if isinstance(part, np.ndarray)}
        return replace(self, **parts)

    @property
    def kinds(self) -> Array:
        """A code for each class and each group."""
        codes: Array = pd.factorize(pd.factorize(self.labels)[0] + len(self.labels) * (self.groups + 1))[0]
        return codes

    def synthetic_source(self, rng: np.random.Generator) -> tuple[Array, Array]:
        """Gaussian rows of the classes, and their labels."""
        classes = self.take(~self.is_unknown)
        rows, places = classes.draw(rng)
        return rows, as_labels(classes.labels.tolist())[places]

    def draw(self, rng: np.random.Generator) -> tuple[Array, Array]:
        """Gaussian rows, and the place of each one's cluster. The source counts as much as the latest batch."""
        kinds, ages = self.kinds, self._ages()
        ages = np.where(self.is_taught, np.minimum(ages, _TAUGHT_AGE), ages)
        in_batch = pd.Series(self.counts).groupby([kinds, self.batches]).transform("sum").to_numpy()
        least = np.where(self.batches == SOURCE, 1, _TELLING_ROWS)
        weights = 0.5**ages * self.counts / np.maximum(in_batch, least)
        totals = np.clip(np.bincount(kinds, self.counts), _LEAST_DRAWS, _MOST_DRAWS)
        if len(old := np.unique(kinds[self.batches == SOURCE])):  # or a class that was named would seem a rare one
            named = np.setdiff1d(kinds[~self.is_unknown], old)
            totals[named] = np.maximum(totals[named], np.median(totals[old]))
        draws_per_weight = totals / np.bincount(kinds, weights)
        order = np.argsort(kinds, kind="stable")
        ends = np.round(np.cumsum((weights * draws_per_weight[kinds])[order])).astype(int)
        places = np.repeat(order, np.diff(ends, prepend=0))
        shared = self.spread.deviations
        noise = self.spread.draw(len(places), rng) / np.where(shared > 0, shared, 1)
        rows = self.means[places] + noise * self.deviations[places]
        return np.sinh(rows) if self.warped else rows, places

    def _ages(self) -> Array:
        """In batches that held the same class or group, so one that is absent does not fade. The source never does."""
        counts = pd.Series(self.counts).groupby([self.kinds, self.batches]).sum()
        news = np.minimum(counts / _TELLING_ROWS, 1)
        later = news.groupby(level=0).transform("sum") - news.groupby(level=0).cumsum()
        ages = later.loc[list(zip(self.kinds, self.batches, strict=True))].to_numpy()
        return np.where(self.batches == SOURCE, 0, ages)

    def _current(self) -> "Clusters":
        """Without what has faded, so that a model does not grow with every batch."""
        is_pinned = self.is_taught & (np.cumsum(self.is_taught[::-1])[::-1] <= _MOST_TAUGHT)
        latest_groups = pd.unique(self.groups[self.is_unknown][::-1])[:_MOST_GROUPS]
        is_recent = (self._ages() < _OLDEST - 1e-9) & (~self.is_unknown | np.isin(self.groups, latest_groups))
        return self.take(is_pinned | is_recent)


def _spread(points: Array, residuals: Array, sizes: Array, prior: Spread | None, rng: np.random.Generator) -> Spread:
    """``sizes`` are those of each row's cluster. A ``prior`` counts for at least half."""
    residuals = (residuals / np.sqrt(1 - 1 / sizes.clip(2))[:, None].astype(residuals.dtype))[sizes > 1]
    if prior is None and len(residuals) <= FEWEST_SHARING:  # single rows tell nothing of it, so it is guessed
        return Spread(points[:0], points.std(axis=0) / 4)
    residuals = residuals[sample_rows(len(residuals), _SPREAD_ROWS // (2 if prior else 1), rng)]
    if prior:
        residuals = np.concatenate([residuals, prior.draw(max(len(residuals), _FEWEST_PRIOR_ROWS), rng)])
    return Spread.of(residuals, len(residuals), rng, pooled=True)


def _blurred(mean: Array, spread: Spread) -> Array:
    """The mean of one or two rows gives them away, so it is moved as far as a row lies from its cluster's mean."""
    # Only someone who has the rows can repeat this draw, and so undo it.
    secret = np.random.default_rng(list(hashlib.sha256(mean.tobytes()).digest()))
    moved: Array = mean + spread.draw(1, secret)[0]
    return moved
