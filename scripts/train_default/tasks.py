"""Open-set tasks for training, from a pair of domains. They range wider than the benchmark's, down to one row."""

from dataclasses import dataclass, replace

import numpy as np

from osda.core.arrays import Array
from osda.core.scaling import Scaler
from osda.model.source_free.statistics import ClassStatistics

from .chance import Chance, Domain

# Each kind's frequency, and the ranges of its unknown share, of the classes that are known, and of those present.
_KINDS = {
    "closed": (0.2, (0, 0), (0.5, 1), (1, 1)),
    "few": (0.2, (0.03, 0.2), (0.55, 0.92), (1, 1)),
    "half": (0.2, (0.25, 0.6), (0.35, 0.75), (1, 1)),
    "many": (0.18, (0.6, 0.92), (0.15, 0.5), (1, 1)),
    "open-partial": (0.17, (0.15, 0.6), (0.35, 0.75), (0.4, 0.65)),
    "partial": (0.015, (0, 0), (0.5, 1), (0.4, 0.8)),
    "unrelated": (0.035, (1, 1), (0.3, 0.7), (1, 1)),
}


@dataclass(frozen=True)
class Task:
    """``y`` holds class codes from 0, and ``truth`` one of those or -1 for unknown."""

    X: Array
    y: Array
    X_target: Array
    truth: Array


def draw_task(source: Domain, target: Domain, chance: Chance) -> Task | None:
    """``None`` if the domains have too little in common."""
    (X, y), (X_target, y_target), rng = source, target, chance.rng
    n_codes = max(y.max(), y_target.max()) + 1
    counts, target_counts = np.bincount(y, minlength=n_codes), np.bincount(y_target, minlength=n_codes)
    shared = rng.permutation(np.flatnonzero((counts >= 3) & (target_counts >= 2)))
    shared = shared[: rng.choice([12, 25, 40, 80], p=[0.1, 0.2, 0.6, 0.1])]
    if len(shared) < 2:
        return None
    _, *ranges = _KINDS[rng.choice(list(_KINDS), p=[kind[0] for kind in _KINDS.values()])]
    share, known_share, present_share = (rng.uniform(*bounds) for bounds in ranges)
    n_known = min(max(round(len(shared) * known_share), 2 + (present_share < 1)), len(shared) - (share > 0))
    known, new = np.split(shared, [1 if chance.happens(0.02) else n_known])
    present = known[: max(round(len(known) * present_share), 2)]
    if target_counts[counts == 0].any() and chance.happens(0.3):
        new = new[:0]
    elif chance.happens(0.2):
        new = new[: rng.integers(len(new) + 1) + 1]

    def thinned(codes: Array, most: float, probability: float) -> Array:
        """A mask that leaves the classes unequal in size, by up to ``most`` to 1."""
        kept: Array = (
            rng.random(len(codes)) < (max(chance.scale(2, most, probability), 1) ** -rng.random(n_codes))[codes]
        )
        return kept

    is_kept, is_new = thinned(y_target, 25, 0.17), np.isin(y_target, new) | (counts[y_target] == 0)
    inside, outside = (rng.permutation(np.flatnonzero(is_kept & of)) for of in (np.isin(y_target, present), is_new))
    if 0.2 < share < 1 and chance.happens(0.15):  # as the set has it
        share = len(outside) / max(len(outside) + len(inside), 1)
    size = chance.scale(1, 100) if chance.happens(0.06) else chance.scale(130, 1500 if chance.happens(0.9) else 3000)
    size = round(
        min(size, len(inside) / (1 - share + 1e-9) if share < 1 else size, len(outside) / share if share else size)
    )
    n_new = rng.binomial(size, share)
    rows = np.concatenate([inside[: size - n_new], outside[:n_new]])
    n_labelled = chance.count(450, 1500) if chance.happens(0.85) else len(known) * chance.count(5, 40)
    labelled = rng.permutation(np.flatnonzero(np.isin(y, known) & thinned(y, 12, 0.12)))[:n_labelled]
    if not len(rows) or len(labelled) < 3:
        return None
    classes, codes = np.unique(y[labelled], return_inverse=True)
    truth = np.where(np.isin(y_target[rows], classes), np.searchsorted(classes, y_target[rows]), -1)
    target_rows = _noise_like(X[labelled], len(rows), chance) if share == 1 and chance.happens(0.35) else X_target[rows]
    return _as_users_bring_it(Task(X[labelled], codes, target_rows, truth), chance)


def _noise_like(source: Array, n_rows: int, chance: Chance) -> Array:
    """Rows with no classes in them: with each column's mean and spread, or with none of the source's scale."""
    noise = chance.normal(n_rows, source.shape[1]) * chance.scale(0.5, 2)
    scaled: Array = noise * source.std(axis=0) + source.mean(axis=0) if chance.happens(0.4) else noise * source.std()
    return scaled


def _as_users_bring_it(task: Task, chance: Chance) -> Task:
    """Now and then with columns that say nothing of the class, or scaled as a table is when it is read."""
    rows, n_source = np.concatenate([task.X, task.X_target]), len(task.y)
    if rows.shape[1] > 200:
        return task
    size, in_target = np.median(rows.std(axis=0)) + 1e-9, np.arange(len(rows)) >= n_source
    if chance.happens(0.04):
        noise = chance.normal(len(rows), chance.count(2, min(15 * rows.shape[1], 100)))
        rows = np.column_stack([rows, noise * size * chance.scale(0.5, 5)])
    if chance.happens(0.03):
        n_categories = chance.count(3, 40)
        rows = np.column_stack([rows, np.eye(n_categories)[chance.rng.integers(n_categories, size=len(rows))]])
    if chance.happens(0.04):  # a site or a date
        stamp = in_target * chance.scale(1, 300) + chance.rng.random(len(rows)) * chance.happens(0.5)
        rows = np.column_stack([rows, stamp * size * chance.scale(0.5, 100)])
    if chance.happens(0.15):
        rows = Scaler.of_table(rows[:n_source], rows[n_source:])(rows)
    return replace(task, X=rows[:n_source].astype(np.float32), X_target=rows[n_source:].astype(np.float32))


def source_free(task: Task, chance: Chance) -> Task:
    """With the synthetic samples of a source model in place of the source."""
    statistics = ClassStatistics.of(task.X, task.y, np.arange(task.y.max() + 1), chance.rng)
    X, y = statistics.synthetic_source(chance.rng)
    return replace(task, X=X.astype(np.float32), y=y)
