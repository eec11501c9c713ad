import numpy as np
import pandas as pd
import pytest
from scipy import sparse
from sklearn.preprocessing import FunctionTransformer

import osda
from osda.core.arrays import class_means
from osda.testing import check_method


@osda.parameters
class NearestMean(osda.OpenSetEstimator):
    radius: float = 5.0

    def _fit(self, data):
        self.means_ = class_means(data.X, data.y, data.n_classes)
        self.n_unknown_ = len(data.X_unknown)
        self.threshold_ = self.radius

    def _score(self, X):
        distances = np.linalg.norm(X[:, None] - self.means_, axis=2)
        return osda.Scores(np.eye(len(self.means_))[distances.argmin(axis=1)], distances.min(axis=1))


X = np.array([[0.0], [0.0], [20.0], [20.0]])


def test_a_new_method_keeps_the_contract_and_a_batch_dependent_one_does_not():
    class Centred(NearestMean):
        def _score(self, X):
            scores = super()._score(X)
            return osda.Scores(scores.known, scores.unknown - scores.unknown.min() + 4.9)

    check_method(NearestMean())
    with pytest.raises(AssertionError, match="must not depend on the other rows"):
        check_method(Centred())


@pytest.mark.parametrize(
    ("y", "expected"),
    [
        (np.array([0, 0, 20, 20], dtype=np.uint8), [0, 20, -1]),
        (np.array(["a", "a", "b", "b"]), ["a", "b", "unknown"]),
        (pd.Series(["a", "a", "b", "b"], dtype="category"), ["a", "b", "unknown"]),
        ([True, True, False, False], [True, False, -1]),
    ],
)
def test_labels_come_back_as_given_with_the_unknown_label_intact(y, expected):
    assert NearestMean().fit(X, y).predict([[1], [19], [10]]).tolist() == expected


def test_a_text_unknown_label_leaves_integer_classes_integers():
    assert NearestMean(unknown_label="new").fit(X, [1, 1, 2, 2]).predict([[1], [10]]).tolist() == [1, "new"]


@pytest.mark.parametrize("y", [[-1, -1, 1, 1], ["cat", "cat", "Unknown", "Unknown"]])
def test_a_source_class_with_the_unknown_label_names_both_options(y):
    with pytest.raises(osda.InputError, match=r"source_unknown.*unknown_label"):
        NearestMean().fit(X, y)


def test_source_unknowns_are_no_class():
    method = NearestMean(source_unknown=["-1"]).fit(X, [-1, -1, 1, 1])
    assert (method.classes_.tolist(), method.n_unknown_) == ([1], 2)


def test_unlabelled_source_rows_are_left_out_with_a_count():
    with pytest.warns(osda.OsdaWarning, match="2 source rows have no label"):
        method = NearestMean().fit([[0], [9], [9], [20]], ["a", None, "", "b"])
    assert method.means_.ravel().tolist() == [0, 20]


def test_target_labels_can_name_a_new_class_or_an_unknown():
    method = NearestMean().fit(X, list("aabb"), X_target=[[40], [3], [60], [7]], y_target=["c", "a", "unknown", None])
    assert method.classes_.tolist() == ["a", "b", "c"]
    assert (method.means_.ravel().tolist(), method.n_unknown_) == ([1, 20, 40], 1)


def test_minus_one_marks_unlabelled_target_rows_in_an_integer_array():
    method = NearestMean().fit(X, [0, 0, 1, 1], X_target=[[3], [60]], y_target=np.array([0, -1]))
    assert (method.means_.ravel().tolist(), method.n_unknown_) == ([1, 20], 0)


def test_the_threshold_changes_without_refitting():
    method = NearestMean().fit(X, list("aabb"))
    assert method.decide([[3]], threshold=2).label.tolist() == ["unknown"]
    assert NearestMean(threshold=9).fit(X, list("aabb")).predict([[8]]).tolist() == ["a"]


def test_the_likeliest_column_is_the_prediction():
    method = NearestMean().fit(X, list("aabb"))
    assert method.predict_proba([[4.9], [5.1]]).argmax(axis=1).tolist() == [0, 2]


def test_a_setting_of_the_wrong_kind_is_named():
    with pytest.raises(osda.InputError, match="radius of NearestMean should be a valid number, not 'far'"):
        NearestMean(radius="far").fit(X, list("aabb"))


def test_wide_sparse_rows_are_reduced():
    wide = sparse.csr_array((np.full(4, 10.0), ([0, 1, 2, 3], [7, 7, 90_000, 90_000])), shape=(4, 100_000))
    method = NearestMean().fit(wide, list("aabb"))
    assert method.means_.shape[1] <= 256
    assert method.predict(wide).tolist() == list("aabb")


def test_the_pipeline_transforms_the_target_too(task):
    pipeline = osda.make_pipeline(FunctionTransformer(np.negative), osda.create())
    pipeline.fit(task.X, task.y, X_target=task.X_target)
    direct = osda.create().fit(-task.X, task.y, X_target=-task.X_target)
    np.testing.assert_allclose(pipeline.unknown_score(task.X_target), direct.unknown_score(-task.X_target))
    assert pipeline.unknown_share_ == direct.unknown_share_


@pytest.mark.parametrize(("threshold", "message"), [(1e9, "rejects only 0%"), (-1e9, "keeps only 0%")])
@pytest.mark.parametrize("name", ["softmax", "background"])
def test_a_method_that_rejects_nothing_or_everything_breaks_the_contract(name, threshold, message):
    with pytest.raises(AssertionError, match=message):
        check_method(osda.create(name, threshold=threshold))


def test_adapt_scores_the_target_once(task, tmp_path, monkeypatch):
    scored, score = [], osda.ATI._score
    monkeypatch.setattr(osda.ATI, "_score", lambda self, X: scored.append(len(X)) or score(self, X))
    monkeypatch.setattr(osda.ATI, "suggest", lambda self, X, n: np.arange(n))  # it scores a bounded sample
    method = osda.adapt((task.X, task.y), task.X_target, method="ati", out=tmp_path, report=False).method
    assert scored == [len(task.X_target)]
    assert method.unknown_share_ == osda.ATI().fit(task.X, task.y, task.X_target).unknown_share_ > 0.3
