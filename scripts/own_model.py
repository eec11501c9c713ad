"""Measure adaptation with no source data, beside cutting the classifier's own probabilities.

Usage: python -m scripts.own_model --data DIR [office] [breadth] [--seeds N] [--every N]

office   source models, linear models and networks, on Office-31 features with 10 known and 11 unknown classes
breadth  four scikit-learn classifiers, on one draw of the breadth sets, or every Nth episode of it
"""

import warnings
from argparse import Namespace
from collections.abc import Callable
from itertools import chain, islice
from typing import Any

import numpy as np
import pandas as pd
import torch
from sklearn.base import clone
from sklearn.ensemble import HistGradientBoostingClassifier, RandomForestClassifier
from sklearn.linear_model import LogisticRegression
from sklearn.neural_network import MLPClassifier
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from torch import nn

import osda
from osda.core.arrays import Array, hold_out
from osda.workflows.benchmark.episodes import episodes, find_sets
from scripts.tasks import OFFICE_FEATURES, Task, office_tasks, parser_for

CUTS = (0, 0.2, 0.3, 0.4, 0.5, 0.6, 0.7, 0.8, 0.85, 0.9, 0.93, 0.95, 0.97, 0.98, 0.99, 0.995, 0.999)
_SMALL_TREES = {"max_bins": 32, "max_leaf_nodes": 8, "min_samples_leaf": 5, "max_features": 0.3, "l2_regularization": 1}
CLASSIFIERS = {
    "logistic regression": make_pipeline(StandardScaler(), LogisticRegression()),
    "random forest": RandomForestClassifier(60, random_state=0),
    "boosted trees": HistGradientBoostingClassifier(max_iter=25, learning_rate=0.2, random_state=0, **_SMALL_TREES),
    "MLP pipeline": make_pipeline(
        StandardScaler(), MLPClassifier((64,), max_iter=40, learning_rate_init=0.005, random_state=0)
    ),
}


def adapted(task: Task, source: Any, seed: int, **options: Any) -> float:
    return task.hos(osda.adapt(source, task.X_target, seed=seed, **options).predict(task.X_target)["label"])


def cut_at(task: Task, answers: Array, cut: float) -> float:
    names = np.unique(task.y).astype(object)[answers.argmax(axis=1)]
    return task.hos(np.where(answers.max(axis=1) >= cut, names, "unknown"))


def fit_bottleneck(X: Array, y: Array) -> tuple[Any, Callable[[Array], Array]]:
    return fit_network(X, y, nn.BatchNorm1d(256), smoothing=0.1)


def fit_relu_network(X: Array, y: Array) -> tuple[Any, Callable[[Array], Array]]:
    return fit_network(X, y, nn.ReLU(), smoothing=0.0)


def fit_network(X: Array, y: Array, middle: nn.Module, smoothing: float) -> tuple[Any, Callable[[Array], Array]]:
    torch.manual_seed(0)
    inputs, codes = torch.tensor(X), torch.tensor(np.unique(y, return_inverse=True)[1])
    network = nn.Sequential(nn.Linear(X.shape[1], 256), middle, nn.Linear(256, len(np.unique(y))))
    optimiser = torch.optim.SGD(network.parameters(), 0.01, momentum=0.9, weight_decay=1e-3, fused=True)
    for batch in torch.randint(len(X), (150, 64)):
        optimiser.zero_grad()
        nn.functional.cross_entropy(network(inputs[batch]), codes[batch], label_smoothing=smoothing).backward()
        optimiser.step()
    return network.eval(), lambda rows: network(torch.tensor(rows)).softmax(1).detach().numpy()


def fit_logistic(X: Array, y: Array) -> tuple[Any, Callable[[Array], Array]]:
    fitted = LogisticRegression().fit(X, y)
    return fitted, fitted.predict_proba


def fit_pipeline(X: Array, y: Array) -> tuple[Any, Callable[[Array], Array]]:
    fitted = make_pipeline(StandardScaler(), LogisticRegression()).fit(X, y)
    return fitted, fitted.predict_proba


def source_model(task: Task, seeds: range) -> dict[str, float]:
    model = osda.train((task.X, task.y))
    return {
        "with the source": float(np.mean([adapted(task, (task.X, task.y), seed) for seed in seeds])),
        "from the model": float(np.mean([adapted(task, model, seed) for seed in seeds])),
        "not adapted": task.hos(model.predict(task.X_target)["label"]),
    }


def own_classifier(task: Task, fit: Callable[..., Any], seeds: range) -> dict[Any, float]:
    """The classifier learns from four fifths of the source, and the rest sets its threshold."""
    classes, held = np.unique(task.y), hold_out(task.y, 0.2, np.random.default_rng(0))
    classifier, probabilities = fit(task.X[~held], task.y[~held])
    answers = probabilities(task.X_target)
    cuts = {"95% of the source kept": np.quantile(probabilities(task.X[held]).max(axis=1), 0.05)}
    return {"adapted": float(np.mean([adapted(task, classifier, seed, classes=classes) for seed in seeds]))} | {
        name: cut_at(task, answers, cut) for name, cut in [*cuts.items(), *zip(CUTS, CUTS, strict=True)]
    }


def office(arguments: Namespace) -> None:
    seeds = range(arguments.seeds)
    for name in OFFICE_FEATURES:
        six = list(office_tasks(arguments.data, name))
        print(f"{name}: mean HOS over {len(six)} tasks and {len(seeds)} seed(s)")
        print(pd.DataFrame([source_model(task, seeds) for task in six]).mean().round(1).to_string(), flush=True)
        table = {}
        for fit in (fit_logistic, fit_pipeline, fit_bottleneck, fit_relu_network):
            means = pd.DataFrame([own_classifier(task, fit, seeds) for task in six]).mean()
            best = {"cut at 0.5": means[0.5], "best cut, by the target's labels": means[list(CUTS)].max()}
            table[fit.__name__.removeprefix("fit_")] = means.drop(list(CUTS)).to_dict() | best
        print(pd.DataFrame(table).round(1).to_string(), end="\n\n", flush=True)


def breadth(arguments: Namespace) -> None:
    drawn = chain.from_iterable(episodes(folder, 1) for folder in find_sets(arguments.data / "breadth"))
    rows: dict[str, list[dict[Any, float]]] = {name: [] for name in CLASSIFIERS}
    for episode in islice(drawn, 0, None, arguments.every):
        task = Task(episode.X, episode.y, episode.X_target, episode.truth)
        for name, unfitted in CLASSIFIERS.items():
            classifier = clone(unfitted).fit(task.X, task.y)
            answers = classifier.predict_proba(task.X_target)
            score = np.mean([adapted(task, classifier, seed) for seed in range(arguments.seeds)])
            rows[name].append({"adapted": float(score)} | {cut: cut_at(task, answers, cut) for cut in CUTS})
    for name, table in ((name, pd.DataFrame(each)) for name, each in rows.items()):
        cuts = table[list(CUTS)]
        print(
            f"{name}, {len(table)} episodes: adapted {table['adapted'].mean():.1f}, the best cut for all "
            f"{cuts.mean().max():.1f}, the best cut for each {cuts.max(axis=1).mean():.1f}"
        )


def main() -> None:
    measures = {"office": office, "breadth": breadth}
    parser = parser_for(__doc__, measures)
    parser.add_argument("--seeds", type=int, default=1)
    parser.add_argument("--every", type=int, default=1)
    arguments = parser.parse_args()
    warnings.simplefilter("ignore", UserWarning)
    for name in arguments.figures:
        measures[name](arguments)


if __name__ == "__main__":
    main()
