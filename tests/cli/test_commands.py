import json
import os
import shutil
import subprocess
import sys

import numpy as np
import pandas as pd
import pytest

import osda
from osda.cli.output import print_table


def test_adapt_predict_and_evaluate_on_image_folders(run_osda, image_folders, tmp_path):
    source, target = image_folders
    run = tmp_path / "run"
    adapted = run_osda("adapt", source, target, "--out", run, "--backbone", "pixels")
    assert adapted.code == 0 and "of the target is new" in adapted.out
    predictions = pd.read_csv(run / "predictions.csv")
    assert list(predictions) == ["id", "label", "confidence", "unknown_score", "nearest_class", "group"]
    assert predictions["id"][[0, 20]].tolist() == ["ant/ant00.png", "cat/cat00.png"]
    summary = json.loads((run / "summary.json").read_text())
    assert (summary["method"], summary["known_classes"]) == ("graph-anchors", ["cat", "dog"])
    assert summary["unknown_share"] == pytest.approx(1 / 3, abs=0.05)
    assert json.loads(run_osda("evaluate", run, target, "--json").out)["hos"] == 1

    assert run_osda("predict", run / "model.osda", target, "--out", tmp_path / "again.csv").code == 0
    pd.testing.assert_frame_equal(pd.read_csv(tmp_path / "again.csv"), predictions)


def test_a_flat_target_gets_the_same_answers_and_is_scored_by_class_folders(run_osda, image_folders, tmp_path):
    source, target = image_folders
    (flat := tmp_path / "flat").mkdir()
    for file in target.glob("*/*"):
        shutil.copy(file, flat)
    scores = [osda.adapt(source, folder, backbone="pixels").predict(flat)["unknown_score"] for folder in (flat, target)]
    pd.testing.assert_series_equal(*scores)
    osda.adapt(source, flat, backbone="pixels", out=tmp_path / "run", report=False)
    assert osda.evaluate_run(tmp_path / "run", target).hos == 1


def test_an_unreadable_target_image_keeps_its_row(run_osda, image_folders, tmp_path):
    source, target = image_folders
    (target / "cat" / "cat00.png").write_bytes(b"")
    result = run_osda("adapt", source, target, "--out", tmp_path / "run", "--backbone", "pixels", "--no-report")
    assert result.code == 0 and "cat/cat00.png" in result.err
    assert (tmp_path / "run" / "predictions.csv").read_text().splitlines()[21] == "cat/cat00.png,,,,,"


@pytest.mark.parametrize("suffix", [".csv", ".parquet"])
def test_tables_match_columns_by_name(run_osda, task, tmp_path, suffix):
    source = pd.DataFrame(task.X).add_prefix("x").assign(species=task.y)
    target = pd.DataFrame(task.X_target).add_prefix("x").assign(species=task.y_true).iloc[:, ::-1]
    paths = [tmp_path / f"{name}{suffix}" for name in ("source", "target")]
    for frame, path in zip((source, target), paths, strict=True):
        (frame.to_csv if suffix == ".csv" else frame.to_parquet)(path, index=False)
    assert run_osda("adapt", *paths, "--out", tmp_path / "run", "--no-report").code == 0
    assert osda.evaluate_run(tmp_path / "run", paths[1]).hos > 0.95


def test_embed_writes_what_adapt_reads(run_osda, image_folders, tmp_path):
    for folder in image_folders:
        assert run_osda("embed", folder, "--out", f"{folder}.npz", "--backbone", "pixels").code == 0
    run_osda("adapt", tmp_path / "source.npz", tmp_path / "target.npz", "--out", tmp_path / "run", "--no-report")
    assert osda.evaluate_run(tmp_path / "run", image_folders[1]).hos == 1


def test_mistakes_exit_with_2_and_lose_nothing(run_osda, npz_files, tmp_path):
    source, target = npz_files
    run = tmp_path / "run"
    run_osda("adapt", source, target, "--out", run, "--no-report")
    (run / "notes.txt").write_text("mine")
    before = {path.name: path.read_bytes() for path in run.iterdir()}
    (tmp_path / "empty").mkdir()
    np.savez(tmp_path / "narrow.npz", X=np.ones((5, 3)))
    (tmp_path / "a.csv").write_text("x,label\n1,cat\n2,dog\n")
    (tmp_path / "b.csv").write_text("z\n1\n2\n")
    for arguments, message in [
        ((tmp_path / "nowhere", target), "nowhere does not exist"),
        ((tmp_path / "empty", target), "empty holds no images"),
        ((source, tmp_path / "narrow.npz"), "narrow.npz has 3 columns, but the source has 16"),
        ((tmp_path / "a.csv", tmp_path / "b.csv"), "share no feature column"),
        ((source, target, "--known", "ant,yak"), "has no class 'yak'"),
        ((source, target, "--set", "random_state=soon"), "random_state"),
        ((source, target, "--method", "magic"), "no method 'magic'"),
    ]:
        result = run_osda("adapt", *arguments, "--out", run)
        assert (result.code, result.out) == (2, "")
        assert message in result.err.splitlines()[-1]
    assert {path.name: path.read_bytes() for path in run.iterdir()} == before


def test_evaluate_refuses_a_column_that_the_truth_lacks(run_osda, tmp_path):
    (tmp_path / "predicted.csv").write_text("id,label\na,cat\nb,unknown\n")
    (tmp_path / "truth.csv").write_text("id,label,checked\na,cat,yak\nb,yak,yak\n")
    command = "evaluate", tmp_path / "predicted.csv", tmp_path / "truth.csv", "--known", "cat", "--json"
    assert json.loads(run_osda(*command, "--label-column", "Checked").out)["unk"] == 0.5
    assert "no column 'cheked'" in run_osda(*command, "--label-column", "cheked").err


def test_predict_never_writes_over_its_input(run_osda, npz_files, tmp_path):
    osda.adapt(*npz_files).save(tmp_path / "model.osda")
    assert run_osda("predict", tmp_path / "model.osda", npz_files[1], "--out", npz_files[1]).code == 2
    assert np.load(npz_files[1])["X"].shape == (180, 16)


def test_an_out_that_cannot_serve_is_refused_before_the_inputs_are_read(run_osda, npz_files):
    assert "is a file, where --out needs a folder" in run_osda("adapt", "a", "b", "--out", npz_files[0] / "run").err
    assert "should end in .csv" in run_osda("predict", "a", "b", "--out", "predictions.xls").err


def test_methods_says_what_the_classes_say(run_osda, monkeypatch):
    monkeypatch.setattr("osda.contract.registry._registered", {"mine": osda.Softmax})
    described = json.loads(json.dumps([osda.registry.describe(name) for name in osda.methods()], default=str))
    assert json.loads(run_osda("methods", "--json").out) == described, "run python scripts/method_table.py"
    assert described[-1]["name"] == "mine"


def test_a_name_that_stdout_cannot_encode_is_escaped(task, tmp_path):
    np.savez(data := tmp_path / "data.npz", X=task.X, y=np.char.add("猫", task.y.astype(str)))
    command = [sys.executable, "-m", "osda", "adapt", data, data, "--method", "softmax", "--no-report"]
    environment = os.environ | {"PYTHONIOENCODING": "cp1252"}
    assert rb"\u732bant" in subprocess.check_output([*command, "--out", tmp_path / "run"], env=environment)


def test_a_table_lines_up_wide_characters_and_keeps_names_as_they_are(capsys):
    print_table([("label", "items"), ("猫", "1"), ("[b]:cat:", "20")])
    assert capsys.readouterr().out.splitlines() == ["label     items", "猫            1", "[b]:cat:     20"]
    print_table([("x" * 200, "1")])
    assert capsys.readouterr().out == "x" * 200 + "  1\n"
