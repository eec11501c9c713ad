import json
import zipfile

import numpy as np
import pandas as pd
import pytest
from scipy import sparse

import osda
from osda.contract import registry
from osda.core.arrays import unit
from osda.model.source_free.statistics import ClassStatistics
from osda.testing import make_task


def hos(model, task, data=None):
    return osda.evaluate(
        task.y_true, model.predict(task.X_target if data is None else data)["label"], model.classes_
    ).hos


class Remembering(osda.Softmax):
    keeps_source_rows = True


def test_a_source_model_predicts_at_once_and_adapts_once_the_source_is_gone(run_osda, npz_files, task, tmp_path):
    source, target = npz_files
    model, run = tmp_path / "source.osda", tmp_path / "run"
    assert "no source items" in run_osda("train", source, "--out", model).out
    source.unlink()
    known = np.isin(task.y_true, task.y)
    assert (osda.load(model).predict(target)["nearest_class"] == task.y_true)[known].all()
    assert run_osda("adapt", model, target, "--out", run).code == 0
    assert osda.evaluate_run(run, target).hos > 0.95
    summary = json.loads((run / "summary.json").read_text())
    assert summary["source"]["is_stand_in"] and summary["warnings"] == []
    assert hos(osda.adapt(run, target), task) > 0.95
    assert osda.adapt(model, target, known=["bee", "ant"]).classes_.tolist() == ["ant", "bee"]


def test_the_file_holds_no_source_row_and_does_not_grow_with_the_source(tmp_path):
    sizes = []
    for per_class in (120, 300):
        task = make_task(per_class=per_class)
        osda.train((task.X, task.y), out=tmp_path / "model.osda")
        with zipfile.ZipFile(tmp_path / "model.osda") as archive:
            arrays = [np.load(archive.open(name)) for name in archive.namelist() if name.endswith(".npy")]
        numbers = np.concatenate([array.ravel() for array in arrays if array.dtype.kind == "f"])
        assert np.isin(task.X.astype(np.float32), numbers.astype(np.float32)).sum(axis=1).max() <= 1  # by chance
        sizes.append(len(numbers))
    assert sizes[0] == sizes[1]


@pytest.mark.parametrize("copies", [1, 5])
def test_a_class_of_one_item_is_refused_unless_allowed(task, copies):
    source = np.vstack([task.X, np.ones((copies, 16))]), np.append(task.y, ["yak"] * copies)
    with pytest.raises(osda.InputError, match=r"'yak' have under 3 distinct items.*--min-class-size"):
        osda.train(source)
    assert "yak" not in osda.train(source, known=["ant", "bee"]).statistics.labels
    np.testing.assert_allclose(osda.train(source, min_class_size=1).statistics.means[-1], 1)


def test_synthetic_samples_have_the_means_and_the_shared_covariance():
    rng = np.random.default_rng(0)
    covariance, codes = np.array([[4.0, 1.8], [1.8, 1.0]]), np.repeat(np.arange(30), 100)
    X = rng.multivariate_normal([0, 0], covariance, len(codes)) + codes[:, None]
    rows, labels = ClassStatistics.of(X, codes, np.arange(30), rng).synthetic_source(rng)
    np.testing.assert_allclose(rows[labels == 7].mean(axis=0), X[codes == 7].mean(axis=0))
    np.testing.assert_allclose(np.cov((rows - labels[:, None]).T), covariance, rtol=0.1)


def test_no_direction_points_at_an_unusual_item():
    rng = np.random.default_rng(0)
    X, codes = (
        rng.normal(size=(100, 3)) @ rng.normal(size=(3, 200)) + rng.normal(size=(100, 200)),
        np.repeat([0, 1], 50),
    )
    X[0] += (oddity := 10 * rng.normal(size=200))
    statistics = ClassStatistics.of(X, codes, np.arange(2), rng)
    assert np.abs(unit(statistics.directions[0]) @ unit(oddity[None]).T).max() < 0.7


def test_synthetic_samples_for_readings_with_heavy_tails_stay_in_range():
    rng = np.random.default_rng(0)
    codes = np.repeat([0, 1], 100)
    rows, labels = ClassStatistics.of(
        np.exp(rng.normal(6 + 4 * codes, 1, (3, 200)).T), codes, np.arange(2), rng
    ).synthetic_source(rng)
    assert rows.min() > 0 and np.log(rows[labels == 0]).std() == pytest.approx(1, abs=0.2)


def test_wide_sparse_rows_are_described_in_reduced_form(task, tmp_path):
    X, X_target = (
        sparse.hstack([sparse.csr_array(rows), sparse.csr_array((len(rows), 2100))]) for rows in (task.X, task.X_target)
    )
    osda.adapt(osda.train((X, task.y)), X_target).save(tmp_path / "model.osda")
    model = osda.load(tmp_path / "model.osda")
    assert model.statistics.means.shape[1] <= 256 and hos(model, task, X_target) > 0.95


def test_examples_of_unknowns_stay_such():
    task = make_task()
    model = osda.adapt(osda.train((task.X, task.y), source_unknown=task.source_unknown), task.X_target)
    assert model.classes_.tolist() == ["ant", "bee", "cat", "dog"]


def test_a_table_model_finds_its_columns_and_takes_another_id_column(run_osda, task, tmp_path):
    pd.DataFrame(task.X).add_prefix("x").assign(label=task.y).to_csv(tmp_path / "source.csv", index=False)
    target = pd.DataFrame(task.X_target).add_prefix("x").assign(serial=1000 + np.arange(180)).iloc[:, ::-1]
    target.to_csv(tmp_path / "target.csv", index=False)
    osda.adapt(osda.train(tmp_path / "source.csv"), tmp_path / "target.csv").save(tmp_path / "model.osda")
    run_osda(
        "predict",
        tmp_path / "model.osda",
        tmp_path / "target.csv",
        "--id-column",
        "serial",
        "--out",
        tmp_path / "p.csv",
    )
    predictions = pd.read_csv(tmp_path / "p.csv")
    assert (
        predictions["id"][0] == 1000 and osda.evaluate(task.y_true, predictions["label"], np.unique(task.y)).hos > 0.95
    )


def test_methods_say_what_they_keep_and_need(run_osda, npz_files, tmp_path, monkeypatch):
    monkeypatch.setitem(registry._registered, "remembering-softmax", Remembering)
    source, target = npz_files
    model = tmp_path / "model.osda"
    assert "keeps source rows" in run_osda("train", source, "--out", model, "--method", "remembering-softmax").err
    for arguments, message in [
        (("adapt", model, target, "--method", "remembering-softmax"), "needs source data"),
        (("adapt", model, target, "--finetune"), "needs source data"),
        (("adapt", model, target, "--backbone", "pixels"), "fixes the backbone"),
        (("adapt", model, source, target), "Pass it alone"),
        (("adapt", target), "needs a SOURCE and a TARGET"),
        (("train", source, "--method", "graph-anchors"), "learns from a target"),
    ]:
        result = run_osda(*arguments, "--out", tmp_path / ("out.osda" if arguments[0] == "train" else "run"))
        assert result.code == 2 and message in result.err
    assert run_osda("train", source, "--out", source).code == 2 and not (tmp_path / "out.osda").exists()


def test_only_the_first_of_several_processes_writes(run_osda, npz_files, tmp_path, monkeypatch):
    osda.train(npz_files[0], out=tmp_path / "model.osda")
    for name, value in {"MASTER_ADDR": "unused", "WORLD_SIZE": "2", "RANK": "1"}.items():
        monkeypatch.setenv(name, value)
    monkeypatch.setattr("osda.core.processes.merged", lambda entries: entries)  # there is no first process to wait for
    for arguments in (
        ("train", npz_files[0]),
        ("adapt", *npz_files),
        ("predict", tmp_path / "model.osda", npz_files[1]),
    ):
        out = tmp_path / {"train": "out.osda", "adapt": "run", "predict": "out.csv"}[arguments[0]]
        result = run_osda(*arguments, "--out", out)
        assert (result.code, result.out) == (0, "") and not out.exists()
