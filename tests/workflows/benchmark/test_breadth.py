import json
from pathlib import Path
from types import SimpleNamespace

import numpy as np
import pandas as pd
import pytest
import yaml

import osda
from osda.workflows.benchmark.episodes import REGIMES, Episode, draw_episode, episodes
from osda.workflows.benchmark.measures import measure, summarise

SHIPPED = Path(__file__).parents[3] / "configs" / "breadth.yaml"
GAPS = [f"calibration_gap_{tenth}" for tenth in range(10)]


def domain(classes=6, rows=12, seed=0):
    y = np.repeat(np.arange(classes), rows)
    return np.random.default_rng(seed).normal(12 * np.eye(8)[y]), y


def write_set(folder, classes=6, domains="ab", **manifest):
    folder.mkdir(parents=True)
    for seed, name in enumerate(domains):
        X, y = domain(classes, seed=seed)
        np.savez(folder / name, X=X, y=y)
    if manifest:
        (folder / "set.json").write_text(json.dumps(manifest))
    return folder


@pytest.fixture
def run(tmp_path):
    def benchmark(methods=("softmax",), protocol=(), **options):
        keys = {"name": "breadth", "sets": ".", "draws": 1} | dict(protocol)
        (tmp_path / "c.yaml").write_text(yaml.safe_dump({"seeds": [0], "methods": list(methods), "protocols": [keys]}))
        places = {"data": tmp_path / "sets", "out": tmp_path / "sets" / "out"}
        return osda.benchmark(tmp_path / "c.yaml", plots=False, **places | options)

    return benchmark


@pytest.mark.parametrize("regime", REGIMES)
def test_an_episode_has_its_regime(regime):
    y = np.repeat(list("abcdefgh"), 400)
    truth = np.append(y, ["target only"] * 400)
    for seed in range(5):
        episode = draw_episode((y, y), (truth, truth), regime, np.random.default_rng(seed))
        is_known = np.isin(episode.X_target, episode.known)
        low, high = REGIMES[regime].unknown_share
        assert low - 0.01 <= np.mean(~is_known) <= high + 0.01
        assert episode.truth.tolist() == np.where(is_known, episode.X_target, "unknown").tolist()
        assert set(episode.y) == set(episode.known) and len(episode.y) <= 1500
        present = max(len(episode.known) // 2, 2) if regime == "partial" else len(episode.known)
        assert len(set(episode.truth[is_known])) == present


def test_a_seed_always_draws_the_same_rows(tmp_path):
    folder, rows = tmp_path / "fixed", np.arange(120)
    folder.mkdir()
    for name in "ab":
        np.savez(folder / name, X=rows[:, None], y=(rows % 6).astype(str))
    drawn = [(len(e.X), len(e.X_target), int(e.X[0, 0]), int(e.X_target[0, 0])) for e in episodes(folder, 1)]
    assert drawn == [(120, 120, 20, 89), (80, 86, 28, 7), (60, 119, 9, 113), (40, 105, 61, 3), (80, 59, 16, 114)]


def test_an_episode_is_measured():
    # "c" is known, though the method saw no row of it.
    episode = Episode("half", None, None, None, np.array(["a", "a", "c", "unknown"]), ["a", "b", "c"])
    decisions = SimpleNamespace(
        label=np.array(["a", "b", "unknown", "unknown"]),
        confidence=np.array([1.0, 0.9, 0.55, 0.25]),
        unknown_score=None,
        nearest_class=np.array(["a", "b", "a", "b"]),
    )
    method = SimpleNamespace(classes_=["a", "b"], decide=lambda X: decisions)
    row = measure(method, episode)
    assert [row["score"], row["share_error"]] == pytest.approx([2 * 0.25 / 1.25, 0.25])
    assert row["closed_set"] == pytest.approx(1 / 3)
    assert row["covered"] is row["interval_width"] is row["expected_score"] is None
    figures = summarise(pd.DataFrame([row | {"set": "s"}]))
    assert figures["calibration_pooled"] == pytest.approx((0.9 + 0.55 + 0.75) / 4)
    assert np.isnan([figures["covered"], figures["score_correlation"], figures["closed"]]).all()

    vars(method).update(unknown_share_=0.3, unknown_share_interval_=(0.2, 0.6), expected_score_=0.7)
    row = measure(method, episode)
    told = [row[key] for key in ("share_error", "covered", "interval_width", "expected_score")]
    assert told == pytest.approx([0.05, 1, 0.4, 0.7])


def test_sets_weigh_the_same_and_opposite_errors_cancel_only_when_pooled():
    rows = {
        "set": ["big", "big", "big", "small"],
        "regime": ["closed", "few", "few", "few"],
        "score": [0.9, 0.5, 0.1, 0.2],
        "expected_score": [0.8, 0.7, 0.6, 0.1],
        "calibration_gap_9": [0.2, -0.2, 0.1, 0.1],
    }
    figures = summarise(pd.DataFrame(rows))
    expected = {"mean": 0.35, "closed": 0.9, "few": 0.25, "under_30": 2 / 3, "score_correlation": 0.8}
    expected |= {"calibration_pooled": 0.05, "calibration_per_episode": 0.15}
    assert {key: figures[key] for key in expected} == pytest.approx(expected)


def test_the_shipped_config_runs_on_a_users_own_sets(tmp_path, run_osda):
    write_set(tmp_path / "sets" / "mine")
    command = ["benchmark", SHIPPED, "--data", tmp_path / "sets", "--out", tmp_path / "out", "--no-plots"]
    result = run_osda(*command, "--method", "graph-anchors")
    assert result.code == 0 and "breadth: graph-anchors by set" in result.out
    runs = pd.read_csv(tmp_path / "out" / "runs.csv")
    assert runs["task"].value_counts().to_dict() == {"mine/a>mine/b": 15, "mine/b>mine/a": 15}
    assert pd.read_csv(tmp_path / "out" / "breadth.csv")["mean"].item() == pytest.approx(runs["score"].mean())
    assert runs["score"].mean() > 0.9 and "| mine | " in (tmp_path / "out" / "results.md").read_text()


def test_runs_score_the_episodes_of_the_functions_and_resume(run, tmp_path):
    folder = write_set(tmp_path / "sets" / "s", domains="abc", pairs=[["c", "a"]])
    first = run().runs
    rows = [measure(osda.create("softmax", random_state=0).fit(e.X, e.y), e) for e in episodes(folder, 1)]
    for key in ("score", "share_error", *GAPS):
        assert first[key].tolist() == pytest.approx([row[key] for row in rows], abs=1e-4)
    more = run(protocol={"draws": 2}).runs
    assert len(more) == 10 and more["wall_seconds"][:5].tolist() == first["wall_seconds"].tolist()


def test_tables_serve_as_domains_and_a_set_can_be_chosen(run, tmp_path):
    write_set(tmp_path / "sets" / "other")
    (folder := tmp_path / "sets" / "tables").mkdir()
    for seed, name in enumerate(["lab", "field"]):
        X, y = domain(seed=seed)
        pd.DataFrame(X).add_prefix("x").assign(label=y).to_csv(folder / f"{name}.csv", index=False)
    results = run(["osnn"], tasks=["tables"])
    assert set(results.runs["set"]) == {"tables"} and results.breadth["closed"].item() > 0.9
    assert run(["osnn"], data=folder).breadth["mean"].item() == results.breadth["mean"].item()


def test_a_source_free_run_adapts_a_source_model(run, tmp_path):
    folder = write_set(tmp_path / "sets" / "s")
    runs = run([{"method": "softmax", "source_free": True}]).runs
    episode = next(episodes(folder, 1))
    source_model = osda.train((episode.X, episode.y), min_class_size=1, seed=0)
    model = osda.adapt(source_model, episode.X_target, method="softmax", seed=0)
    gaps = [measure(model.method, episode)[gap] for gap in GAPS]
    assert runs.loc[0, GAPS].tolist() == pytest.approx(gaps, abs=1e-5)
    assert run().runs.loc[0, GAPS].tolist() != pytest.approx(gaps, abs=1e-5)


def test_what_is_too_small_is_skipped_with_a_warning(run, tmp_path):
    write_set(tmp_path / "sets" / "lone", domains="a")
    write_set(tmp_path / "sets" / "three", classes=3)
    write_set(tmp_path / "sets" / "two", classes=2)
    with pytest.warns(osda.OsdaWarning) as caught:
        results = run()
    told = " ".join(str(warning.message) for warning in caught)
    assert "'lone' left out" in told and "three/a>three/b is too small for 'partial'" in told
    assert results.runs["set"].value_counts().to_dict() == {"three": 4, "two": 1}
    assert results.summary["score"].item() == pytest.approx(results.runs.groupby("set")["score"].mean().mean())


@pytest.mark.filterwarnings("ignore::osda.OsdaWarning")
@pytest.mark.parametrize(
    ("options", "manifest", "protocol", "message"),
    [
        ({"classes": 1}, None, {}, "Every episode was skipped.*needs 2 classes"),
        ({"domains": "a"}, None, {}, "no set with two domains"),
        ({}, "{", {}, "cannot be read as JSON"),
        *[
            ({}, text, {}, "two different domains among: 'a', 'b'")
            for text in ("[]", '{"pairs": []}', '{"pairs": ["ab"]}', '{"pairs": [["a", "a"]]}', '{"pairs": [["a", 1]]}')
        ],
        ({}, None, {"openness": [0.5]}, "leave out 'openness'"),
        ({}, None, {"draw": 2}, "protocols.0.draw: no such key here. Did you mean 'draws'"),
    ],
)
def test_mistakes_are_named(run, tmp_path, options, manifest, protocol, message):
    folder = write_set(tmp_path / "sets" / "s", **options)
    if manifest:
        (folder / "set.json").write_text(manifest)
    with pytest.raises(osda.InputError, match=message):
        run(protocol=protocol)
