import warnings
from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from scipy import sparse

import osda

CENTRES = 4 * np.random.default_rng(0).normal(size=(5, 12))
NAMES = np.array(["ant", "bee", "cat", "new", "newer"])
USUAL = (0.3, 0.3, 0.3, 0.1, 0)


def draw(n_rows, seed, shares=USUAL, shift=0.0, noise=1.0):
    rng = np.random.default_rng(seed)
    codes = rng.choice(5, n_rows, p=shares)
    return CENTRES[codes] + shift + noise * rng.normal(size=(n_rows, 12)), NAMES[codes]


SOURCE = draw(300, 1, (0.4, 0.3, 0.3, 0, 0))


@pytest.fixture(scope="module")
def model():
    return osda.adapt(SOURCE, draw(400, 2)[0])


def drift(model, data, **options):
    with warnings.catch_warnings(record=True, action="always") as caught:
        model.predict(data, **options)
    return " ".join(str(warning.message) for warning in caught if warning.category is osda.DriftWarning)


def test_fresh_rows_of_the_same_target_are_no_drift_at_any_size(model):
    sizes = [1, 2, 10, 30, 300] * 8
    assert sum(bool(drift(model, draw(size, seed)[0])) for seed, size in enumerate(sizes, start=10)) <= 1
    assert not drift(model, draw(50_000, 3, (0.29, 0.29, 0.29, 0.13, 0), shift=0.05)[0])


def test_one_known_class_or_another_threshold_is_no_drift(model):
    assert not any(drift(model, draw(500, 3, shares)[0]) for shares in np.eye(5)[:3])
    assert not drift(model, draw(500, 3)[0], threshold=-1)


@pytest.mark.parametrize("change", [{"shift": 1.0}, {"noise": 2.0}], ids=str)
def test_moved_or_scattered_rows_are_drift(model, change):
    assert "has drifted" in drift(model, draw(300, 3, **change)[0])


def test_a_jump_in_the_unknown_share_is_named_with_its_size_and_changes_no_answer(model, run_osda, tmp_path):
    X, y = draw(300, 3, (0.2, 0.2, 0.1, 0.5, 0))
    before, now = np.mean(draw(400, 2)[1] == "new"), np.mean(y == "new")
    model.save(tmp_path / "m.osda")
    np.save(tmp_path / "next.npy", X)
    result = run_osda("predict", tmp_path / "m.osda", tmp_path / "next.npy", "--out", tmp_path / "p.csv")
    assert result.code == 0 and f"unknown share has jumped from {before:.0%} to {now:.0%}" in result.err
    assert f"osda adapt {tmp_path / 'm.osda'} {tmp_path / 'next.npy'} --out" in result.err
    without = replace(model, reference=None)
    assert not drift(without, X)
    with pytest.warns(osda.DriftWarning):
        pd.testing.assert_frame_equal(model.predict(X), without.predict(X))


@pytest.mark.filterwarnings("ignore:osnn keeps source rows")
def test_a_source_model_that_rejects_none_of_its_own_rows_expects_to_reject_fresh_ones():
    known = (0.4, 0.3, 0.3, 0, 0)
    model = osda.train(draw(300, 1, known, noise=8), method="osnn")
    fresh = draw(3000, 2, known, noise=8)[0]
    rejected = np.mean(model.method.predict(fresh) == "unknown")
    assert model.reference.unknown_share == 0 and 0.1 < rejected == pytest.approx(model.reference.fresh_share, abs=0.04)
    assert not drift(model, fresh) and "has drifted" in drift(model, fresh + 6)


def test_a_method_that_reads_its_rows_through_a_network_inside_it():
    model = osda.train(SOURCE, method="openmax", settings={"classifier": "mlp", "training": {"steps": 30}})
    assert "has drifted" in drift(model, SOURCE[0] + 2)


def test_wide_sparse_rows():
    def words(n_rows, seed, first=0):
        rng, y = np.random.default_rng(seed), np.arange(n_rows) % 3
        columns = first + 40 * y[:, None] + rng.integers(40, size=(n_rows, 12))
        rows = np.repeat(np.arange(n_rows), 12)
        return sparse.csr_array((np.ones(len(rows)), (rows, columns.ravel())), (n_rows, 10**6)), y

    model = osda.train(words(300, 0))
    assert not drift(model, words(300, 1)[0]) and drift(model, words(300, 1, first=100)[0])


def test_the_summary_is_small_and_holds_nothing_of_a_lone_row_or_value():
    X, y = SOURCE
    X, y = np.vstack([np.pad(X, ((0, 0), (0, 1))), np.full(13, 1e6)]), np.append(y, "lone")
    profile = osda.train((X, y), min_class_size=1).reference.profile
    arrays = [part for part in vars(profile).values() if isinstance(part, np.ndarray)]
    assert profile.weights[-1] == 0 and len(profile.codes) <= 4 and sum(part.size for part in arrays) < X.size / 4
    assert max(np.abs(part).max() for part in arrays) < 100
