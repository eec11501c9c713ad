"""Long ids and labels, and thousands of classes."""

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose

import osda
from osda.core import linear
from osda.core.labels import as_labels
from osda.data.dataset import ReadOptions
from osda.data.domains import read_source
from osda.data.limits import check_padded_ids
from osda.evaluation.report import baseline
from osda.evaluation.report.scores import Confusion, operating_point


def test_long_ids_keep_the_baseline_small_and_apart(task, tmp_path):
    ids = [f"{'x/' * 5000}{row}" for row in range(len(task.X_target))]
    source, target = (pd.DataFrame(X).add_prefix("x") for X in (task.X, task.X_target))
    osda.adapt(source.assign(label=task.y), target.assign(id=ids), method="osnn", out=tmp_path)
    kept = baseline.Baseline.read(tmp_path / "report-baseline.npz")
    assert kept.id.itemsize <= 256
    backwards = pd.DataFrame({"id": ids[::-1]})
    scores = kept.beside(backwards, sorted(set(task.y)))["unknown_score"]
    assert scores.sort_index().tolist() == kept.unknown_score[::-1].tolist()


def test_one_long_text_does_not_widen_every_label():
    for labels in (["a", "b" * 900], np.array(["a", "b" * 900])):
        assert as_labels(labels).nbytes == 16 and as_labels(labels).tolist() == ["a", "b" * 900]


def test_a_label_past_the_limit_is_refused_briefly():
    assert len(read_source((np.eye(2), ["a", "b" * 1000]), ReadOptions())) == 2
    with pytest.raises(osda.InputError, match="50,000 characters, and the limit is 1,000") as refusal:
        read_source((np.eye(2), ["a", "b" * 50_000]), ReadOptions())
    assert len(str(refusal.value)) < 400


def test_ids_that_would_swell_an_npz_file_are_refused():
    ids = np.array(["x" * 50_000] + ["a"] * 9999, dtype=object)
    check_padded_ids("a.csv", ids[:100])
    with pytest.raises(osda.InputError, match="the limit is 26,843"):
        check_padded_ids("a.csv", ids)


def test_too_many_classes_are_refused_unless_some_are_chosen():
    source = np.ones((10_001, 2)), np.arange(10_001)
    with pytest.raises(osda.InputError, match=r"10,001 classes, and the limit is 10,000.*--known"):
        read_source(source, ReadOptions())
    assert read_source(source, ReadOptions(), [3, 7]).labels.tolist() == [3, 7]


def test_scores_of_many_classes_need_no_square_matrix():
    true = np.arange(30_002)
    given = np.where(true == 29_999, 7, np.where(true == 30_001, 0, true))
    result = osda.evaluate(true, given, known=range(30_000))
    assert (result.os_star, result.unk) == pytest.approx((29_999 / 30_000, 0.5))
    assert result.to_dict()["confusion"] is None
    assert operating_point(result) == pytest.approx((0.5, 29_999 / 30_000))
    shown = Confusion.of(result)
    assert [tuple(mistake.values()) for mistake in shown.mistakes] == [(29_999, 7, 1), (30_000, 0, 1)]
    assert shown.counts.shape == (1024, 1024) and shown.counts.trace() == 30_000


def test_logistic_regression_in_chunks_finds_scikit_learns_solution(monkeypatch):
    rng, y = np.random.default_rng(0), np.repeat([0, 1, 2], [400, 150, 50])
    X = rng.normal(size=(600, 4)) + np.eye(3, 4)[y]
    expected = linear.LinearHead.fit(X, y, C=0.1).probabilities(X)
    monkeypatch.setattr(linear, "_MOST_LOGITS", 0)
    monkeypatch.setattr(linear, "_LOGITS_AT_ONCE", 0)
    assert_allclose(linear.LinearHead.fit(X, y, C=0.1).probabilities(X), expected, atol=0.005)


def test_logistic_regression_learns_though_each_of_many_classes_has_a_small_gradient():
    X = np.random.default_rng(0).choice([-0.05, 0.05], size=(600, 400))
    assert (linear.LinearHead.fit(X, np.arange(600), C=10).logits(X).argmax(axis=1) == np.arange(600)).all()


def test_a_baseline_that_would_take_minutes_is_left_out(task, tmp_path, monkeypatch):
    monkeypatch.setattr(baseline, "_MOST_WORK", 10)
    osda.adapt((task.X, task.y), task.X_target, method="osnn", out=tmp_path)
    assert [file.name for file in tmp_path.glob("report*")] == ["report.html"]
