import numpy as np
import pytest
import torch
from numpy.testing import assert_allclose, assert_array_equal
from scipy.stats import norm

import osda
from osda.recognizers.neural.autoencoder import Decoder
from osda.recognizers.neural.reconstruction.c2ae import best_cut
from osda.recognizers.neural.rejection_rule import Outputs
from osda.recognizers.parts.calibration import is_of_class

SMALL = {"steps": 60, "hidden": 64}


@pytest.mark.parametrize("side", [8, 13, 20, 28])
def test_the_decoder_mirrors_any_stages_and_stays_in_range(side):
    shapes = [(3,), (5, (side - 2) // 4, (side - 2) // 4), (4, (side - 2) // 2, (side - 2) // 2), (1, side, side)]
    items = Decoder(shapes, limit=0.1)(torch.linspace(-9, 9, 12).view(4, 3))
    assert items.shape == (4, 1, side, side) and items.abs().max().item() == pytest.approx(0.1)


def test_crosr_is_openmax_but_for_its_latent_codes(task):
    method = osda.CROSR(**SMALL).fit(task.X, task.y)
    source, target = method._run(task.X), method._run(task.X_target)
    assert method.means_.shape == (4, 4 + 32)
    expected = osda.OpenMax(classifier="logits").fit(source.logits, task.y).unknown_score(target.logits)
    assert not np.allclose(method.unknown_score(task.X_target), expected)
    method._learn(Outputs(source.logits, source.features[:, :0]), np.unique(task.y, return_inverse=True)[1], None)
    assert_allclose(method._raw_scores(Outputs(target.logits, target.features[:, :0])).unknown, expected)


def test_mlosr_cuts_the_error_where_the_pareto_law_reaches_a_half(task):
    method = osda.MLOSR(keep=None, **SMALL).fit(task.X, task.y)
    assert method.tail_.probability(method.threshold_) == pytest.approx(0.5)
    by_law = method.tail_.probability(method.unknown_score(task.X_target)) > 0.5
    assert_array_equal(method.predict(task.X_target) == "unknown", by_law)


@pytest.mark.parametrize(
    ("name", "settings"),
    [("mlosr", {"keep": None}), ("c2ae", {"keep": 0.95}), ("c2ae", {"relative": False, "keep": None})],
)
def test_open_space_is_bounded(name, settings, task):
    far = 1e4 * np.random.default_rng(0).normal(size=(200, 16))
    method = osda.create(name, **SMALL, **settings).fit(task.X, task.y)
    assert (method.predict(far) == "unknown").all() and (method.predict(task.X) == task.y).mean() > 0.9


def test_c2ae_leaves_the_classifier_as_it_was_and_rebuilds_best_under_the_right_class(task):
    class Watched(osda.C2AE):
        def _descend(self, *arguments):
            super()._descend(*arguments)
            self.first = {name: value.clone() for name, value in self.head_.state_dict().items()}

    method = Watched(**SMALL).fit(task.X, task.y)
    changed = {name for name, value in method.head_.state_dict().items() if (value != method.first[name]).any()}
    assert {name.partition(".")[0] for name in changed} == {"decoder"}
    errors, own = method._run(task.X).features, is_of_class(np.unique(task.y, return_inverse=True)[1], 4)
    assert errors[own].mean() < 0.6 * errors[~own].mean()


@pytest.mark.parametrize(("prior", "expected"), [(0.5, 2), (0.9, 2 - np.log(9) / 4)])
def test_c2aes_cut_is_where_the_weighted_densities_cross(prior, expected):
    matched = norm.ppf(np.linspace(0, 1, 5002)[1:-1])
    assert best_cut(matched, matched + 4, prior) == pytest.approx(expected, abs=0.06)
