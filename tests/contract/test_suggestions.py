import numpy as np
import pandas as pd
import pytest
from scipy import sparse
from sklearn.preprocessing import StandardScaler

import osda
from osda.contract.suggestions import most_telling
from osda.core.errors import InputError
from osda.workflows.benchmark.episodes import episodes
from osda.workflows.benchmark.measures import accuracy

POINTS = np.array([[0.0], [0.1], [0.2], [5], [5.1], [5.2], [10], [10.1], [10.2]])
SURE, UNSURE = [1, 0], [0.5, 0.5]


def test_the_middle_of_the_most_doubtful_cluster_comes_first():
    probabilities = np.array([SURE] * 3 + [[0.8, 0.2]] * 3 + [UNSURE] * 3)
    assert (most_telling(POINTS, probabilities, np.zeros(9, bool), 3) // 3).tolist() == [2, 1, 0]


def test_a_cluster_with_a_label_is_settled():
    chosen = most_telling(POINTS, np.array([UNSURE] * 9), np.arange(9) == 7, 20)
    assert sorted(chosen[:2] // 3) == [0, 1]
    assert sorted(chosen) == [0, 1, 2, 3, 4, 5, 6, 8]


@pytest.mark.parametrize("name", ["graph-anchors", "osnn"])
@pytest.mark.parametrize("form", [np.asarray, pd.DataFrame, sparse.csr_array, list])
def test_suggestions_reach_a_rare_class_of_a_large_target(name, form):
    rng, y, truth = np.random.default_rng(0), np.arange(90) % 3, np.repeat(range(5), [900, 900, 900, 240, 60])
    X, X_target = (8 * np.eye(5)[codes] + rng.normal(size=(len(codes), 5)) for codes in (y, truth))
    chosen = osda.create(name).fit(X, y, X_target=X_target[::10]).suggest(form(X_target), 12)
    assert len(set(chosen)) == 12
    assert set(truth[chosen]) == {0, 1, 2, 3, 4}


def test_a_pipeline_suggests_and_leaves_labelled_rows_out(task):
    pipeline = osda.make_pipeline(StandardScaler(), osda.create()).fit(task.X, task.y, X_target=task.X_target)
    first, told = pipeline.suggest(task.X_target, 5), np.full(len(task.X_target), None)
    told[first] = pipeline.predict(task.X_target[first])
    pipeline.fit(task.X, task.y, X_target=task.X_target, y_target=told)
    assert set(pipeline.suggest(task.X_target, 10_000)) == set(range(len(told))) - set(first)


@pytest.mark.parametrize("n", [-1, 0.5, None])
def test_the_number_of_suggestions_must_be_whole(task, n):
    with pytest.raises(InputError, match="whole number"):
        osda.create("osnn").fit(task.X, task.y).suggest(task.X_target, n)


@pytest.mark.filterwarnings("ignore:No target item")
def test_twenty_suggested_labels_lift_a_strong_shift(real_data):
    scores = []
    for episode in episodes(real_data / "breadth/spoken-digits", 1):
        method, told = osda.create(), np.full(len(episode.truth), None)
        before = method.fit_decide(episode.X, episode.y, episode.X_target)
        asked = method.suggest(episode.X_target, 20)
        told[asked] = episode.truth[asked]
        after = method.fit_decide(episode.X, episode.y, episode.X_target, told)
        scores.append([accuracy(each, episode.truth, episode.known, told)["score"] for each in (before, after)])
    before, after = np.mean(scores, axis=0)
    assert after >= max(0.9, before + 0.05)
