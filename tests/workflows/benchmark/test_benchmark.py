import json
import runpy
import sys
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
import yaml
from pandas.testing import assert_frame_equal

import osda
from osda.workflows.benchmark import runner

ROOT = Path(__file__).parents[3]
KNOWN = ["ant", "bee", "cat", "dog"]
OWN_METHOD = """
import numpy as np
import osda
from own_cut import CUT

@osda.parameters
class Own(osda.OpenSetEstimator):
    needs_target = True

    def _fit(self, data):
        self.means_ = np.array([data.X[data.y == code].mean(axis=0) for code in range(data.n_classes)])
        self.threshold_, self.unknown_share_, self.unknown_share_interval_ = CUT, 0.5, (0.3, 0.6)

    def _score(self, X):
        distances = np.linalg.norm(X[:, None] - self.means_, axis=2)
        return osda.Scores(np.eye(len(self.means_))[distances.argmin(axis=1)], distances.min(axis=1))
"""


@pytest.fixture
def bench(npz_files, tmp_path, monkeypatch):
    """Runs a config on the two ``.npz`` files, and counts the runs that were done in this process."""
    monkeypatch.delenv("OSDA_DATA", raising=False)
    run_trial = runner.run_trial

    class Bench:
        config, out = tmp_path / "config.yaml", tmp_path / "out"

        def write(self, protocol=(), **keys):
            own = {"name": "blobs", "data": "{domain}.npz", "tasks": ["source > target"], "known": KNOWN}
            own = {key: value for key, value in (own | dict(protocol)).items() if value is not None}
            content = {"protocols": [own], "methods": ["softmax"], "seeds": [0, 1], **keys}
            self.config.write_text(yaml.safe_dump(content))
            return self

        def run(self, stop_after=None, **options):
            self.done = []

            def counted(trial, *rest):
                if len(self.done) == stop_after:
                    raise KeyboardInterrupt
                self.done.append(trial.variant.name)
                return run_trial(trial, *rest)

            with monkeypatch.context() as patch:
                patch.setattr(runner, "run_trial", counted)
                return osda.benchmark(self.config, **{"out": self.out, "plots": False, **options})

    yield Bench().write()
    for name in ("own_method", "own_cut"):
        sys.modules.pop(name, None)


@pytest.fixture
def own_method(tmp_path):
    (tmp_path / "own_method.py").write_text(OWN_METHOD)
    (tmp_path / "own_cut.py").write_text("CUT = 6.0\n")
    return "own_method:Own"


def untimed(results):
    return results.runs.drop(columns=["cpu_seconds", "wall_seconds"])


def variant(name, **settings):
    return {"method": "softmax", "name": name, "settings": settings}


def test_the_command_writes_tables_and_plots(bench, own_method, run_osda):
    never = {"method": own_method, "name": "never_rejects", "settings": {"threshold": 1e9}}
    swept = {"name": "swept", "blobs": {}, "known": [0, 1, 2], "openness": [0, 0.9], "methods": [own_method]}
    bench.write(methods=[own_method, never], metrics=["hos", "os", "share_error", "covered"])
    content = yaml.safe_load(bench.config.read_text())
    bench.config.write_text(yaml.safe_dump(content | {"protocols": [*content["protocols"], swept]}))
    result = run_osda("benchmark", bench.config, "--out", bench.out)
    assert result.code == 0 and "never_rejects" in result.out

    summary = pd.read_csv(bench.out / "results.csv")
    assert summary["hos"][:2].tolist() == [1, 0] and summary["os"][:2].tolist() == [1, 0.8]
    assert summary["share_error"].tolist() == pytest.approx([1 / 6, 1 / 6, 0.5, 0.4], abs=0.005)
    assert summary["covered"].tolist() == [1, 1, 0, 0] and summary["runs"].tolist() == [2] * 4
    assert "| blobs | never_rejects | - | 0.0 ± 0.0 | 80.0 ± 0.0 | 16.7" in (bench.out / "results.md").read_text()
    assert r"never\_rejects & - & 0.0 $\pm$ 0.0" in (bench.out / "results.tex").read_text()
    assert all((bench.out / name).read_bytes().startswith(b"\x89PNG") for name in ("scores.png", "openness.png"))


def test_the_spread_is_that_of_the_seeds_means(bench):
    splits = {"known": None, "splits": [{"known": KNOWN}, {"known": KNOWN[:3]}]}
    results = bench.write(splits, seeds=[0, 1, 2]).run()
    means = results.runs.groupby("seed")["hos"].mean()
    assert len(results.runs) == 6 and means.std() > 0
    assert results.summary.loc[0, ["hos", "hos_std"]].tolist() == pytest.approx([means.mean(), means.std()])


def test_a_stopped_benchmark_resumes_to_the_same_result(bench, tmp_path):
    whole = bench.write(seeds=[0, 1, 2]).run(out=tmp_path / "whole")
    with pytest.raises(KeyboardInterrupt):
        bench.run(stop_after=2)
    assert_frame_equal(untimed(bench.run()), untimed(whole))
    assert len(bench.done) == 1


def test_only_what_changed_is_run_again(bench, own_method, task, tmp_path):
    bench.write(methods=[own_method, variant("a")], seeds=[0]).run()
    bench.write(methods=[own_method, variant("a", C=1.0)], seeds=[0]).run()
    assert bench.done == ["a"]
    (tmp_path / "own_method.py").write_text(OWN_METHOD + "# a comment\n")
    bench.run()
    assert bench.done == []
    for name, text in (("own_method", OWN_METHOD.replace("0.5", "0.4")), ("own_cut", "CUT = 7.0")):
        (tmp_path / f"{name}.py").write_text(text)
        bench.run()
        assert bench.done == [own_method]
    np.savez(tmp_path / "target.npz", X=task.X_target + 0.1, y=task.y_true)
    bench.run()
    assert len(bench.done) == 2
    bench.write({"target_rows": 50}, methods=[variant("a", C=1.0)], seeds=[0]).run()
    assert bench.done == ["a"]


def test_some_methods_run_and_join_the_stored_ones(bench):
    bench.write(methods=[variant("a"), variant("b"), "absent_module:Absent"])
    assert bench.run(methods=["b"]).summary["method"].tolist() == ["b"]
    assert bench.run(methods=["a"]).summary["method"].tolist() == ["a", "b"] and bench.done == ["a", "a"]


@pytest.mark.parametrize("name", ["results.csv", "benchmark.json"])
def test_foreign_files_are_never_touched(bench, name):
    bench.out.mkdir()
    for file in (name, "notes.txt"):
        (bench.out / file).write_text("mine")
    with pytest.raises(osda.InputError, match=name):
        bench.run()
    assert bench.done == [] and (bench.out / name).read_text() == "mine"
    (bench.out / name).unlink()
    bench.run()
    assert (bench.out / "notes.txt").read_text() == "mine"


def test_a_refusal_costs_no_other_run_and_leaves_no_partial_mean(bench):
    bench.write(methods=[variant("refuses", unknown_label="ant"), "softmax"])
    with pytest.raises(osda.InputError, match=r"2 run\(s\) failed.*refuses on blobs"):
        bench.run()
    assert pd.read_csv(bench.out / "results.csv")["method"].tolist() == ["softmax"]
    with pytest.warns(osda.OsdaWarning, match="runs of 'refuses' failed"):
        (table,) = osda.table(bench.out)
    assert table.overall["rank"].to_dict() == {"softmax": 1, "refuses": 2}
    bench.write(methods=["softmax"]).run()
    assert osda.table(bench.out)[0].overall.index.tolist() == ["softmax"]


def test_labelled_rows_are_not_scored_and_a_test_set_is(bench, own_method, task, tmp_path):
    np.savez(tmp_path / "test.npz", X=task.X_target[:70], y=task.y_true[:70])
    protocol = {"tasks": ["source>target", "source>target>test"], "labelled_per_class": 3}
    bench.write(protocol, methods=[own_method], seeds=[0]).run()
    records = [json.loads(path.read_text()) for path in bench.out.glob("runs/*/*/*.json")]
    assert sorted((record["metrics"]["n_items"], record["rows"]["labelled"]) for record in records) == [
        (70, 12),
        (168, 12),
    ]


def test_a_source_only_class_is_a_wrong_answer_and_h3_counts_new_classes(bench, own_method, tmp_path):
    """Half of the target's ``b`` lies on ``c``, and ``y`` and ``z`` point in different directions, far away."""
    places = {"a": (0, 0), "b": (20, 0), "c": (0, 20), "y": (-90, 0), "z": (0, -90)}
    for domain, names, like in (("source", "aabbcc", "aabbcc"), ("target", "aabbcyyzz", "aabccyyzz")):
        np.savez(tmp_path / domain, X=np.array([places[name] for name in like], float), y=list(names))
    protocol = {"known": ["a", "b"], "source_only": ["c"]}
    run = bench.write(protocol, methods=[own_method], seeds=[0]).run().runs.iloc[0]
    assert run[["os_star", "unk", "closed_set"]].tolist() == [0.75, 1, 0.75] and np.isnan(run["h3"])
    run = bench.write(protocol, methods=[own_method], seeds=[0], metrics=["h3"]).run().runs.iloc[0]
    assert run["h3"] == pytest.approx(3 / (4 / 3 + 1 + 1))


def test_answers_are_kept_on_request_and_made_again_if_lost(bench, own_method, task):
    bench.write(methods=["softmax"], seeds=[0]).run()
    assert not list(bench.out.rglob("*.npz"))
    hos = bench.write(methods=["softmax"], seeds=[0], keep_answers=True).run().runs["hos"].item()
    with np.load(file := next(bench.out.rglob("*.npz"))) as kept:
        assert osda.evaluate(kept["truth"], kept["predicted"], KNOWN).hos == hos
        assert (kept["labels"][kept["probabilities"].argmax(axis=1)] == kept["predicted"]).all()
        assert (task.y_true[kept["id"].astype(int)] == kept["truth"]).all()
    assert bench.run() and bench.done == []
    file.unlink()
    assert bench.run() and file.exists()


def test_a_target_of_noise_is_all_unknown(bench, own_method):
    run = bench.write({"noise": True}, methods=[own_method]).run().runs.iloc[0]
    assert run["score"] == run["unk"] == run["rejected"] > 0.9 and run["share_error"] == 0.5


def test_image_folders_go_through_a_backbone(bench, own_method, image_folders):
    bench.write({"data": "{domain}", "known": ["cat", "dog"], "backbone": "pixels"}, methods=[own_method], seeds=[0])
    assert bench.run().runs["hos"].tolist() == [1]
    next((image_folders[1] / "cat").iterdir()).unlink()
    bench.run()
    assert len(bench.done) == 1


def test_processes_and_a_cluster_give_the_same_results(bench, own_method, tmp_path):
    distributed = pytest.importorskip("distributed")
    alone = untimed(bench.write(methods=[own_method], seeds=[0, 1, 2, 3]).run())
    assert_frame_equal(untimed(bench.run(out=tmp_path / "jobs", jobs=2)), alone)
    assert bench.done == []
    local = {"n_workers": 1, "threads_per_worker": 1, "processes": False, "host": "127.0.0.1", "protocol": "tcp://"}
    # The profiler calls sys._current_frames, which can deadlock with the garbage collector in early Python 3.11.
    unprofiled = pytest.importorskip("dask").config.set({"distributed.worker.profile.enabled": False})
    with unprofiled, distributed.LocalCluster(**local, dashboard_address="127.0.0.1:0") as cluster:
        results = osda.benchmark(bench.config, out=tmp_path / "dask", cluster=cluster.scheduler_address, plots=False)
        assert cluster.workers[0].state.executed_count >= 4
    assert_frame_equal(untimed(results), alone)


@pytest.mark.parametrize(
    ("protocol", "keys", "message"),
    [
        ({"opennes": [0.5]}, {}, "protocols.0.opennes: no such key here. Did you mean 'openness'?"),
        ({"openness": [50]}, {}, "protocols.0.openness.0: Input should be less than or equal to 1"),
        ({"unknown": ["Ant"]}, {}, "'ant' cannot be both known and unknown"),
        ({"tasks": ["source"]}, {}, "write each task as"),
        ({"tasks": ["source > other"]}, {}, "other.npz does not exist"),
        ({"extends": "config.yaml"}, {}, "extends itself"),
        ({"methods": ["sofmax"]}, {}, "Did you mean 'softmax'?"),
        ({}, {"methods": ["softmax", "softmax"]}, "more than once"),
        ({}, {"methods": [variant("a", c=1)]}, "has no setting 'c'"),
        ({}, {"methods": [variant("=cmd")]}, "methods.0.name: a name starts with a letter or a digit"),
        ({}, {"metrics": ["hoss"]}, "Did you mean 'hos'?"),
    ],
)
def test_a_mistake_in_the_config_is_named(bench, run_osda, protocol, keys, message):
    result = run_osda("benchmark", bench.write(protocol, **keys).config, "--out", bench.out)
    assert result.code == 2 and message in result.err and not bench.out.exists()


def test_yaml_reads_as_people_write_it(tmp_path):
    (tmp_path / "c.yaml").write_text(
        "protocols: [{name: p, domains: [a, b], known: [yes, no, 007, 1], noise: true}]\n"
        "methods: [{method: softmax, settings: {C: 1e-3}}]"
    )
    config = runner.read_config(tmp_path / "c.yaml")
    assert config.protocols[0].splits[0].known == ["yes", "no", "007", "1"] and config.protocols[0].noise is True
    assert config.methods[0].settings == {"C": 0.001}


def test_the_scripts_run_the_shipped_configs(tmp_path, capsys):
    known = runner.read_config(ROOT / "configs" / "openness.yaml").protocols[0].splits[0]
    y = np.repeat(known.known + known.unknown, 10)
    X = np.random.default_rng(0).normal(9 * np.eye(21).repeat(10, axis=0))
    (folder := tmp_path / "features" / "office31-resnet50").mkdir(parents=True)
    for domain in ("amazon", "dslr"):
        np.savez(folder / domain, X=X, y=y)
    places = ["--data", str(tmp_path), "--out", str(tmp_path / "out")]
    transfer, run_all = (
        runpy.run_path(ROOT / "scripts" / name)["main"] for name in ("transfer.py", "run_benchmarks.py")
    )
    transfer(["openness", "amazon", "dslr", "--method", "softmax", *places])
    runs = pd.read_csv(tmp_path / "out" / "openness-amazon-dslr" / "runs.csv")
    assert set(runs["task"]) == {"amazon>dslr"} and len(runs) == 18 and runs["score"].mean() > 0.8
    assert run_all(["visda", *places]) == 2 and "visda/train does not exist" in capsys.readouterr().err


@pytest.mark.parametrize(
    ("config", "method", "protocol", "task", "metric", "floor"),
    [
        ("ati", "ati-lambda", "office31-busto", "dslr>webcam", "os", 0.94),
        ("office31", "partial-ot", "office31-standard", "amazon>webcam", "hos", 0.88),
    ],
)
def test_real_data(real_data, tmp_path, config, method, protocol, task, metric, floor):
    chosen = {"methods": [method], "protocols": [protocol], "tasks": [task], "plots": False}
    results = osda.benchmark(ROOT / "configs" / f"{config}.yaml", data=real_data, out=tmp_path, **chosen)
    assert results.summary[metric].item() > floor
