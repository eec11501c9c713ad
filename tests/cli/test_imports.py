"""Imports are most of a small job's time, so a command loads only the libraries that it uses."""

import subprocess
import sys

import numpy as np

_SCRIPT = "import sys, osda.cli\ntry: osda.cli.main()\nexcept SystemExit as stop: print(stop.code, *sys.modules)"
HEAVY = {"numpy", "pandas", "scipy.stats", "sklearn", "matplotlib", "cvxpy", "onnx", "onnxscript", "torch"}
ESTIMATORS = {"numpy", "pandas", "scipy.stats", "sklearn"}  # sklearn.base itself imports the other three


def heavy_imports(*arguments):
    printed = subprocess.check_output([sys.executable, "-c", _SCRIPT, *map(str, arguments)], text=True)
    code, *modules = printed.splitlines()[-1].split()
    assert code == "0"
    return HEAVY.intersection(modules)


def test_help_and_methods_need_no_heavy_library():
    assert not heavy_imports("--help") | heavy_imports("methods")


def test_the_commands_on_features(npz_files, task, tmp_path):
    run, truth = tmp_path / "run", tmp_path / "truth.npz"
    np.savez(truth, y=task.y_true)
    assert heavy_imports("adapt", *npz_files, "--out", run) <= ESTIMATORS
    assert heavy_imports("predict", run, npz_files[1], "--out", tmp_path / "answers.csv") <= ESTIMATORS
    assert heavy_imports("evaluate", run, truth) == {"numpy", "pandas"}
    assert heavy_imports("export", run, "--out", tmp_path / "model.onnx") <= ESTIMATORS | {"onnx"}
