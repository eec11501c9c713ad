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


@pytest.mark.parametrize(
    ("name", "measure"),
    [("ncc", nearest_distance), ("gpd", nearest_distance), ("gev", nearest_distance), ("mlosr", reconstruction_error)],
)
def test_a_new_nine_hides_among_the_known_digits(name, measure, real_data):
    train, test = (np.load(real_data / "digits" / f"usps-{part}.npz") for part in ("train", "test"))
    known, tested = np.flatnonzero(train["y"] < 6)[:600], np.flatnonzero((test["y"] < 6) | (test["y"] == 9))[:700]
    X, rows = (part["X"][some].reshape(-1, 256) / 255 for part, some in ((train, known), (test, tested)))
    scores = osda.create(name).fit(X, train["y"][known]).unknown_score(rows)
    ours, plain = (roc_auc_score(test["y"][tested] == 9, each) for each in (scores, measure(X, rows)))
    assert plain < 0.75 and ours > plain - 0.02
