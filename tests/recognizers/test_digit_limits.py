"""Where a method ranks new digits poorly, so does the plain measure that it rests on."""

import numpy as np
import pytest
from scipy.spatial.distance import cdist
from sklearn.decomposition import PCA
from sklearn.metrics import roc_auc_score

import osda


def nearest_distance(X, rows):
    return cdist(rows, X).min(axis=1)


def reconstruction_error(X, rows):
    pca = PCA(20, random_state=0).fit(X)
    return np.abs(pca.inverse_transform(pca.transform(rows)) - rows).mean(axis=1)


def aurocs(name, measure, new, real_data):
    """The method's and the plain measure's, with the digits 0 to 5 known."""
    train, test = (np.load(real_data / "digits" / f"usps-{part}.npz") for part in ("train", "test"))
    known, tested = np.flatnonzero(train["y"] < 6)[:600], np.flatnonzero(np.isin(test["y"], [*range(6), *new]))[:700]
    X, rows = (part["X"][some].reshape(-1, 256) / 255 for part, some in ((train, known), (test, tested)))
    scores = osda.create(name).fit(X, train["y"][known]).unknown_score(rows)
    return [roc_auc_score(test["y"][tested] > 5, each) for each in (scores, measure(X, rows))]


@pytest.mark.parametrize("name", ["ncc", "gpd", "gev"])
def test_a_nine_lies_near_the_known_digits(name, real_data):
    ours, plain = aurocs(name, nearest_distance, [9], real_data)
    assert plain < 0.75 and ours > plain - 0.02


def test_seven_to_nine_are_as_easy_to_rebuild_as_the_known_digits(real_data):
    ours, plain = aurocs("mlosr", reconstruction_error, [7, 8, 9], real_data)
    assert plain < 0.8 and ours > plain - 0.02
