import sys

import numpy as np
import pytest
import scipy.special
import torch
from scipy.special import expit, log_expit, logit
from scipy.special import softmax as scipys_softmax

import osda
from osda.contract import torch_replay
from osda.contract.recording import PRIMITIVES, NotRecordableError, indexable, record
from osda.core.neighbours import nearest, squared_distances
from osda.core.special import log_softmax, logsumexp, softmax
from osda.model.exporting import onnx_writer
from osda.model.exporting.module import head_of
from osda.model.exporting.onnx_graph import replayed

ORIGINALS = [scipys_softmax]
POINTS = np.random.default_rng(1).normal(size=(7, 4))


def masked(X):
    values = X.copy()
    values[np.arange(len(X)), X.argmax(axis=1)] = -9.0
    return values


def partly_replaced(X):
    values = np.zeros_like(X)
    values[:, 1:] = X[:, :3]
    values[X > 1] = 5.0
    values[X[:, 0] < 0, 2] = -1.0
    return values


@pytest.mark.parametrize(
    "function",
    [
        lambda X: softmax(X @ POINTS.T, axis=1) + log_softmax(X @ POINTS.T, axis=1) * logsumexp(X, axis=1)[:, None],
        lambda X: squared_distances(X, POINTS).min(axis=1, initial=3),
        lambda X: np.column_stack([nearest(X, POINTS, 2)[0], np.ones(len(X)), (X > 0).mean(axis=1)]),
        lambda X: indexable(POINTS)[X.argmin(axis=1)] * X[np.arange(len(X)), X.argmax(axis=1)][:, None],
        lambda X: (
            np.arcsinh(1e5 * X) + np.arcsinh(X / 1e5) + np.log1p(expit(X)) + np.expm1(X / 1e4) + np.logaddexp(0, X)
        ),
        lambda X: np.where((X > 0) & ~(X > 1), 2, np.clip(X, None, 0.5)).reshape(len(X), 2, 2).sum(axis=-1) / 3,
        lambda X: np.take_along_axis(X, np.argsort(-X, axis=1)[:, :2], axis=1) - np.sort(X, axis=1)[:, -2:],
        lambda X: np.minimum.reduceat(X.take([3, 0, 1], axis=1), [0, 2], axis=1) * np.split(X, [1], axis=1)[0],
        lambda X: np.subtract(*np.partition(X, 1, axis=1)[:, :2].T),
        masked,
        partly_replaced,
        lambda X: (
            np.stack([X, X**2], axis=-1)[..., 1][:, None, [3, 0]] + X.reshape(len(X), 2, 2)[:, [0, 1], [1, 1]][:, None]
        ),
        lambda X: np.stack([X, -X], 1)[np.arange(len(X))[:, None], :, X.argsort(axis=1)[:, 1:]],
        lambda X: np.column_stack([(X > 0).any(axis=1), (X != 0).all(axis=1), (X < 0).sum(axis=1), (X > 0).argmax(1)]),
        lambda X: np.cumsum(np.hypot(X, 2), axis=1) * np.linalg.norm(X, axis=1, keepdims=True) - np.ones_like(X),
        lambda X: np.einsum("ij,ij->i", np.tanh(X), np.floor(X)) + log_expit(X).max(axis=-1) + logit(expit(X[:, -1])),
    ],
)
def test_a_recording_gives_numpys_answer_for_any_number_of_rows(function):
    rng = np.random.default_rng(0)
    recording = record(lambda X: (function(X),), rng.normal(size=(13, 4)))
    for n_rows in (1, 40):
        rows = rng.normal(size=(n_rows, 4)).astype(np.float32).astype(float)
        in_torch = torch_replay.Replay(recording, np.float64)(torch.tensor(rows))[0].numpy()
        for found in (in_torch, replayed(recording, np.float64, rows)[0]):
            np.testing.assert_allclose(found, function(rows), rtol=1e-9, atol=1e-12, strict=True)


def test_both_replays_have_every_operation():
    assert PRIMITIVES <= torch_replay.OPERATIONS.keys() == onnx_writer.OPERATIONS.keys() - {"astype"}


@pytest.mark.parametrize(
    "function", [lambda X: X[X[:, 0] > 0], lambda X: X - X.mean(axis=0), np.asarray, np.linalg.svd]
)
def test_what_a_graph_cannot_hold_is_refused(function):
    with pytest.raises(NotRecordableError):
        record(lambda X: (function(X),), np.random.default_rng(0).normal(size=(13, 4)))


def spread(distances):
    return scipy.special.logsumexp(-distances, axis=1)


@osda.parameters
class NearestMean(osda.OpenSetEstimator):
    def _fit(self, data):
        self.means_ = np.stack([data.X[data.y == code].mean(axis=0) for code in range(data.n_classes)])

    def _score(self, X):
        assert sys.modules[__name__].scipys_softmax is sys.modules["scipy.special"].softmax is ORIGINALS[0]
        distances = np.linalg.norm(X[:, None] - self.means_, axis=2)
        return osda.Scores(known=scipys_softmax(-distances, axis=1), unknown=-spread(distances))


class Doubled(NearestMean):
    def _score(self, X):
        return super()._score(2 * X)


@pytest.mark.parametrize("kind", [NearestMean, Doubled])
def test_a_method_that_calls_scipy_itself_is_recorded_and_no_module_is_patched(kind):
    method, rows = kind().fit(POINTS, np.arange(7) % 3), np.random.default_rng(0).normal(size=(20, 4))
    np.testing.assert_allclose(head_of(method)(torch.tensor(rows))[0], method.predict_proba(rows), atol=1e-5)
