"""Figures of the default method that `osda benchmark` does not give.

Usage: python -m scripts.default_method --data DIR [review] [labels] [tiny]

review   calibration error of the confidence, and accuracy and number of the groups
labels   the gain from labelling the 20 least sure rows, and from naming each group after one of its rows
tiny     HOS on targets of 1 to 33 rows, pooled over many such targets, beside the source-only baseline
"""

import warnings

import numpy as np
import pandas as pd
from scipy.optimize import linear_sum_assignment

import osda
from osda.core.arrays import chunks
from osda.core.errors import OsdaWarning
from scripts.tasks import OFFICE_FEATURES, Task, office_tasks, parser_for


def review(task: Task) -> dict[str, float]:
    method = task.fit()
    answers = method.decide(task.X_target)
    is_right = answers.label == np.where(task.is_new, "unknown", task.truth)
    bins = np.minimum(10 * answers.confidence, 9).astype(int)
    grouped = task.is_new & (answers.group >= 0)
    table = pd.crosstab(answers.group[grouped], task.truth[grouped]).to_numpy()
    matched = table[linear_sum_assignment(table, maximize=True)].sum()
    least_sure = np.argsort(answers.confidence)[: len(is_right) // 5]
    return {
        "calibration error": 100 * np.abs(np.bincount(bins, answers.confidence - is_right)).sum() / len(bins),
        "errors in the least sure fifth": 100 * (~is_right[least_sure]).sum() / max((~is_right).sum(), 1),
        "group accuracy, rejected new rows": 100 * matched / grouped.sum(),
        "group accuracy, all new rows": 100 * matched / task.is_new.sum(),
        "groups (11 true)": method.n_groups_,
    }


def labels(task: Task) -> dict[str, float]:
    """Labelled rows are never scored. A group's row is picked at random, and gets its true label."""
    answers = task.fit().decide(task.X_target)
    is_asked = np.isin(np.arange(len(task.truth)), np.argsort(answers.confidence)[:20])
    told = task.fit(pd.Series(task.truth).mask(task.is_new, "unknown").where(is_asked))
    leads_group = ~pd.Series(answers.group).duplicated().to_numpy() & (answers.group >= 0)
    named = task.fit(pd.Series(task.truth).where(leads_group)).predict(task.X_target)
    return {
        "HOS, no labels": task.hos(answers.label, ~is_asked),
        "HOS, the 20 least sure labelled": task.hos(told.predict(task.X_target), ~is_asked),
        "rows rightly named, no labels": 100 * np.mean((answers.label == task.truth)[~leads_group]),
        "rows rightly named, one label a group": 100 * np.mean((named == task.truth)[~leads_group]),
    }


def tiny(task: Task) -> dict[str, float]:
    """A fit on one row is scored on all the other rows, which tests the same rule far more cheaply."""
    baseline = osda.create("softmax").fit(task.X, task.y).predict(task.X_target)
    alone = osda.create().fit(task.X, task.y, X_target=task.X_target[:1]).predict(task.X_target)
    figures = {"softmax": task.hos(baseline, slice(330)), "1 row": task.hos(alone, slice(1, 330))}
    for size in (15, 33):
        targets = [task.X_target[chunk] for chunk in chunks(330, size)]
        predicted = [osda.create().fit(task.X, task.y, X_target=rows).predict(rows) for rows in targets]
        figures[f"{size} rows"] = task.hos(np.concatenate(predicted), slice(330))
    return figures


def main() -> None:
    measures = {"review": review, "labels": labels, "tiny": tiny}
    arguments = parser_for(__doc__, measures).parse_args()
    warnings.simplefilter("ignore", OsdaWarning)
    for name in arguments.figures:
        tasks = {key: office_tasks(arguments.data, key) for key in OFFICE_FEATURES}
        tables = {key: pd.DataFrame(map(measures[name], tasks[key])) for key in OFFICE_FEATURES}
        print(pd.DataFrame({key: table.mean() for key, table in tables.items()}).round(1), end="\n\n", flush=True)


if __name__ == "__main__":
    main()
