import numpy as np
import pytest
from scipy import sparse

import osda
from osda.backbones import encoders
from osda.contract import registry
from osda.contract.given_labels import row_digests
from osda.data.images import ImageSet

pytestmark = pytest.mark.filterwarnings("ignore::osda.OsdaWarning")


def contrary_labels(task):
    """Two rows of each of three kinds that no method would answer so, and their labels."""
    first, second = np.unique(task.y)[:2]
    is_new = ~np.isin(task.y_true, task.y)
    rows = np.concatenate([np.flatnonzero(kind)[:2] for kind in (task.y_true == first, task.y_true == second, is_new)])
    told = np.full(len(task.y_true), None)
    told[rows] = np.repeat([second, "unknown", first], 2)
    return rows, told


@pytest.mark.parametrize("name", ["graph-anchors", "ati", "osbp", "osnn", "softmax", "openmax", "class-discovery"])
def test_a_given_label_is_its_rows_answer(task, name, tmp_path):
    rows, told = contrary_labels(task)
    settings = registry.method_class(name).quick_settings
    labels = dict(zip(rows.tolist(), told[rows], strict=True))
    osda.adapt(
        (task.X, task.y),
        task.X_target,
        method=name,
        settings=settings,
        target_labels=labels,
        out=tmp_path,
        report=False,
    )
    method, X = osda.load(tmp_path).method, task.X_target[rows]
    assert method.predict(task.X_target)[rows].tolist() == told[rows].tolist()
    assert np.array_equal(method.predict_proba(X.astype(np.float32)), method.labels_ == told[rows, None])
    for threshold in (-1e9, method.threshold_, 1e9):
        decisions = method.decide(X, threshold)
        assert decisions.label.tolist() == told[rows].tolist() and (decisions.confidence == 1).all()
        assert np.array_equal(decisions.unknown_score > threshold, told[rows] == "unknown")
    assert not set(method.suggest(task.X_target, len(told))) & set(rows)


def test_other_rows_keep_the_methods_answer_and_no_label_leaves_no_state(task):
    rows, told = contrary_labels(task)
    method = osda.OSNN().fit(sparse.csr_array(task.X), task.y, X_target=sparse.csr_array(task.X_target), y_target=told)
    assert method.labels_given_to(task.X_target).tolist() == told.tolist()
    assert method.labels_given_to(task.X_target * 1.0001).tolist() == [None] * len(told)
    with_labels = method.predict_proba(task.X_target)
    del method.given_labels_
    assert np.array_equal(np.delete(with_labels, rows, 0), np.delete(method.predict_proba(task.X_target), rows, 0))
    assert not hasattr(method.fit(task.X, task.y, task.X_target, [None] * len(told)), "given_labels_")


def test_labels_pass_to_the_next_model_whose_own_win(task):
    X = task.X_target[:3]
    earlier = osda.Softmax().fit(task.X, task.y, X, ["unknown", "unknown", None])
    later = osda.Softmax().fit(task.X, task.y, X, [None, "rust", "rust"])
    later.keep_labels_of(earlier)
    assert later.predict(X).tolist() == ["unknown", "rust", "rust"]


def test_a_labelled_image_is_known_though_its_features_come_out_a_little_different(
    image_folders, tmp_path, monkeypatch
):
    given = {"cat/cat00.png": "dog", "dog/dog00.png": "unknown"}
    osda.adapt(*image_folders, method="softmax", backbone="pixels", target_labels=given, out=tmp_path, report=False)
    embed = encoders.embed_images
    monkeypatch.setattr(encoders, "embed_images", lambda *given, **more: (embed(*given, **more)[0] * 1.0001, {}))
    answers = osda.load(tmp_path).predict(image_folders[1]).set_index("id")
    assert answers["label"][list(given)].to_dict() == given and (answers["confidence"][list(given)] == 1).all()


def test_equal_rows_with_different_labels(task):
    X, told, method = task.X_target[[0, 0, 0, 0]], ["rust", "unknown", "rust", None], osda.Softmax()
    with pytest.warns(osda.OsdaWarning, match="rows '1' .* same features"):
        assert method.fit_decide(task.X, task.y, X, told).label.tolist() == ["rust", "unknown", "rust", "rust"]
    assert method.predict(X).tolist() == ["rust"] * 4


def test_digests_never_change():
    """Saved models hold them."""
    assert row_digests(np.array([[1.5, -0.0, 3], [1.5, 0, 3]]), np.arange(2)).tolist() == [0x2004F55AD4A5738] * 2
    assert row_digests(ImageSet([b"picture"]), np.arange(1)).tolist() == [0x8E1460CB174]


def test_y_target_is_read_as_a_labels_file_is():
    X, y = np.arange(12.0)[:, None], np.repeat([0, 1], 6)
    method = osda.Softmax().fit(X, y, X[:3] + 0.5, ["Unknown", "1", None])
    assert method.classes_.tolist() == [0, 1] and method.predict(X[:2] + 0.5).tolist() == [-1, 1]
    assert method.fit(X, y, X[:2], np.array([-1, 1])).labels_given_to(X[:2]).tolist() == [None, 1]
    assert method.fit(X, y, X[:2], np.ma.array([-1, 1], mask=[0, 1])).labels_given_to(X[:2]).tolist() == [-1, None]
    with pytest.raises(osda.InputError, match=r"'sond' is nearly 'sound' \(row '1'\)"):
        method.fit(X, np.repeat(["sound", "worn"], 6), X[:2], [None, "sond"])


def test_score_counts_a_rejected_new_class_as_right(task):
    method, X = (
        osda.Softmax().fit(task.X, task.y, task.X_target[:4], ["unknown", "unknown", "rust", None]),
        task.X_target[:3],
    )
    assert method.score(X, ["leak", "rust", "rust"]) == pytest.approx(2 / 3)
    assert method.score(X, ["unknown", "leak", "leak"], sample_weight=[1, 1, 2]) == 0.5
