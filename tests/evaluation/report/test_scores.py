import errno
import os
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from sklearn.linear_model import LogisticRegression
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

import osda
from osda.evaluation.report.wording import share
from osda.testing import make_task
from tests.evaluation.report.reading import read_report, rows, section, text


@pytest.fixture
def run(tmp_path):
    """A run on a task so shifted that the baseline scores differently. Its source is gone."""
    task = make_task(shift=1.2)
    osda.adapt((task.X, task.y), task.X_target, source_unknown=task.source_unknown, out=tmp_path / "run")
    pd.DataFrame({"id": range(180), "label": task.y_true}).to_csv(tmp_path / "truth.csv", index=False)
    return tmp_path / "run"


def evaluate(run, **options):
    return osda.evaluate_run(run, run.parent / "truth.csv", **options)


def tables(run):
    return [rows(table) for table in section(read_report(run), "scores").iter("table")]


def plain_hos(X, y, X_target, truth):
    """scikit-learn's logistic regression, in points, at each of the usual cuts."""
    fitted = make_pipeline(StandardScaler(), LogisticRegression()).fit(X, y)
    sureness, nearest = fitted.predict_proba(X_target).max(axis=1), fitted.predict(X_target).astype(str)
    answers = (np.where(sureness >= cut, nearest, "unknown") for cut in (0.5, 0.7, 0.9, 0.99))
    return [100 * osda.evaluate(truth, each, fitted.classes_).hos for each in answers]


def test_evaluating_adds_the_scores_beside_those_of_logistic_regression(run):
    assert section(read_report(run), "scores") is None
    result = evaluate(run)
    task = make_task(shift=1.2)
    known = ~np.isin(task.y, task.source_unknown)
    plain = max(plain_hos(task.X[known], task.y[known], task.X_target, task.y_true))
    metrics, _, confusion, *_ = tables(run)
    assert metrics[1][1] == f"{100 * result.hos:.1f}" != metrics[1][2]
    assert float(metrics[1][2]) == pytest.approx(plain, abs=1)
    assert [[int(cell or 0) for cell in row[1:]] for row in confusion[1:]] == result.confusion

    x, y = np.array([pair.split(",") for pair in read_report(run).findall(".//polyline")[1].get("points").split()]).T
    assert np.trapezoid(1 - y.astype(float), x.astype(float)) == pytest.approx(result.oscr, abs=0.005)


@pytest.mark.parametrize(("n_known", "strength"), [(5, 0.55), (2, 1.0)], ids=["all less sure", "two classes"])
def test_the_baseline_is_not_sunk_by_one_cut(tmp_path, n_known, strength):
    rng, y, truth = np.random.default_rng(1), np.arange(300) % n_known, np.arange(280) % (n_known + 2)
    X = 9 * np.eye(12)[y] + rng.normal(size=(300, 12))
    X_target = 9 * strength * np.eye(12)[truth] + rng.normal(size=(280, 12))
    osda.adapt((X, y), X_target, method="osnn", out=tmp_path)
    osda.evaluate_run(tmp_path, (X_target, truth))
    plain = plain_hos(X, y, X_target, truth)
    assert min(plain) < 10 and max(plain) > 85
    assert float(tables(tmp_path)[0][1][2]) == pytest.approx(max(plain), abs=1)


def test_the_baseline_learns_a_class_that_the_user_named(task, tmp_path):
    named = np.flatnonzero(task.y_true == "new1")[:8]
    osda.adapt(
        (task.X, task.y), task.X_target, target_labels=pd.DataFrame({"id": named, "label": "new1"}), out=tmp_path
    )
    classes = np.array(osda.load(tmp_path / "model.osda").method.classes_)
    with np.load(tmp_path / "report-baseline.npz") as kept:
        assert np.mean(classes[kept["nearest"]][task.y_true == "new1"] == "new1") > 0.9


def test_an_audits_intervals_are_shown(run):
    review = pd.read_csv(run / "review.csv")
    review.assign(label=make_task(shift=1.2).y_true[review["id"]]).to_csv(run.parent / "truth.csv", index=False)
    audit, scores = evaluate(run), section(read_report(run), "scores")
    expected = [(audit.accuracy, *audit.accuracy_interval), (audit.hos, *audit.hos_interval)]
    expected.append((audit.unknown_share, *audit.unknown_share_interval))
    assert list(map(text, scores.iter("dd"))) == ["{} {} to {}".format(*map(share, line)) for line in expected]
    assert "for 60 of 180 items" in text(scores)


def test_a_second_evaluation_takes_the_place_of_the_first(run):
    evaluate(run)
    first = (run / "report.html").read_bytes()
    evaluate(run, ignore=["new1", "new2"])
    assert "the truth holds no unknown items" in tables(run)[0][1][0]
    evaluate(run)
    assert (run / "report.html").read_bytes() == first


def test_the_baseline_follows_predictions_that_were_sorted(run):
    evaluate(run)
    before = tables(run)
    pd.read_csv(run / "predictions.csv").sort_values("confidence").to_csv(run / "predictions.csv", index=False)
    evaluate(run)
    assert tables(run) == before


def test_a_damaged_baseline_costs_only_its_column(run):
    (run / "report-baseline.npz").write_bytes(b"PK")
    with pytest.warns(osda.OsdaWarning, match="lacks the source-only baseline"):
        evaluate(run)
    assert tables(run)[0][0] == ["Metric, in %", "This run"]


def test_a_read_only_run_is_scored_and_left_as_it_is(run, monkeypatch):
    def refuse(*arguments, **options):
        raise OSError(errno.EROFS, "Read-only file system")

    before = {path: path.read_bytes() for path in run.iterdir()}
    expected = evaluate(run, report=False)
    with monkeypatch.context() as patch, pytest.warns(osda.OsdaWarning, match="not added.*Read-only"):
        patch.setattr(os, "open", refuse)  # permissions would not stop root
        patch.setattr(Path, "mkdir", refuse)
        assert evaluate(run) == expected
    assert {path: path.read_bytes() for path in run.iterdir()} == before


def test_a_full_disk_leaves_the_earlier_page_whole(run, monkeypatch):
    def fail(descriptor):
        raise OSError(errno.ENOSPC, "No space left on device")

    before = {path: path.read_bytes() for path in run.iterdir()}
    monkeypatch.setattr(os, "fsync", fail)
    with pytest.warns(osda.OsdaWarning, match="No space"):
        evaluate(run)
    assert {path: path.read_bytes() for path in run.iterdir()} == before


def test_a_run_without_a_report_is_scored_and_gets_none(run_osda, npz_files, tmp_path):
    run_osda("adapt", *npz_files, "--out", tmp_path / "run", "--no-report")
    result = run_osda("evaluate", tmp_path / "run", npz_files[1])
    assert (result.code, result.err) == (0, "") and not list((tmp_path / "run").glob("report*"))
