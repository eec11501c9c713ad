"""With its default settings, every recognizer keeps most known rows and rejects a class that lies far from them."""

import numpy as np
import pytest

import osda
from osda.contract import registry


def blobs(codes, rng):
    """In 12 columns, of which each class has one to itself."""
    return 10 * np.eye(12)[codes] + rng.normal(size=(len(codes), 12))


def fitted(name, per_class, rng, **settings):
    y = np.repeat(np.arange(5), per_class)
    return osda.create(name, source_unknown=[4], **settings).fit(blobs(y, rng), y)


@pytest.mark.parametrize(
    ("name", "settings"),
    [(name, {}) for name in registry.methods_in("osda.recognizers")]
    + [(name, {"classifier": "mlp"}) for name in ("energy", "mahalanobis", "knn", "vim")],
)
def test_the_threshold_is_usable(name, settings):
    rng = np.random.default_rng(0)
    method = fitted(name, 80, rng, **settings)
    lost, found = (np.mean(method.predict(blobs(codes, rng)) == -1) for codes in (np.arange(400) % 4, [5] * 200))
    assert lost < 0.25
    assert found > 0.7 or name == "rfse"


def test_rfse_needs_classes_that_differ_in_most_columns():
    rng, y, tested = np.random.default_rng(0), np.arange(320) % 4, np.arange(300) % 5
    X, X_new, found = blobs(y, rng), blobs(tested, rng), []
    for turn in (np.eye(12), np.linalg.qr(rng.normal(size=(12, 12)))[0]):
        found.append(np.mean(osda.RFSE().fit(X @ turn, y).predict(X_new @ turn)[tested == 4] == -1))
    assert found[0] < 0.4 and found[1] > 0.7


@pytest.mark.parametrize(("name", "settings"), [("g-openmax", {}), ("crosr", {}), ("openmax", {"classifier": "mlp"})])
def test_openmax_on_an_overfitted_network_rejects_a_new_class(name, settings):
    rng = np.random.default_rng(0)
    assert np.mean(fitted(name, 30, rng, **settings).predict(blobs([5] * 200, rng)) == -1) > 0.7


def test_a_small_source_is_held_out_fifth_by_fifth():
    rng, y = np.random.default_rng(0), np.arange(1000) % 4
    method = fitted("osnn", 5, rng)
    assert [len(method._held_out_scores(blobs(y[:n], rng), y[:n], rng)[1]) for n in (40, 400, 1000)] == [40, 240, 200]
