import json

import numpy as np
import onnx
import onnxruntime
import pandas as pd
import pytest
import timm
import torch
from scipy.stats import norm

import osda
from osda.model.exporting import onnx_graph
from osda.model.exporting.inputs import RowSteps


def run_onnx(path, inputs):
    onnx.checker.check_model(path, full_check=True)
    session = onnxruntime.InferenceSession(path)
    probabilities, places = session.run(None, {session.get_inputs()[0].name: inputs})
    return probabilities, np.array(json.loads(session.get_modelmeta().custom_metadata_map["labels"]))[places]


def assert_as_predict(path, model, data, tolerance=1e-4):
    probabilities, labels = run_onnx(path, model.onnx_inputs(data))
    np.testing.assert_allclose(probabilities, model.predict_proba(data), atol=tolerance)
    assert labels.tolist() == model.predict(data)["label"].tolist() and len(set(labels)) > 1


def test_from_pixels_to_probabilities(run_osda, image_folders, tmp_path, monkeypatch):
    monkeypatch.setattr("osda.backbones.inference.fast_dtype", lambda device: torch.float32)
    source, target = image_folders
    torch.manual_seed(0)
    torch.save(timm.create_model("test_resnet").state_dict(), tmp_path / "net.pt")
    model = osda.adapt(source, target, backbone="test_resnet", checkpoint=tmp_path / "net.pt", image_size=32)
    model.save(tmp_path / "model.osda")
    result = run_osda("export", tmp_path / "model.osda", "--out", tmp_path / "model.onnx", "--check", target)
    assert "from 32 x 32 x 3 pixels (uint8) to 3 probabilities" in result.out and result.err == ""
    assert_as_predict(tmp_path / "model.onnx", model, target, 1e-3)
    assert b"site-packages" not in (tmp_path / "model.onnx").read_bytes()


@pytest.mark.parametrize(
    ("method", "settings"), [("graph-anchors", {}), ("softmax", {}), ("osbp", {"steps": 100, "hidden": 32})]
)
def test_from_features_to_probabilities(method, settings, task, tmp_path):
    source, target = (pd.DataFrame(rows * np.geomspace(1, 1e4, 16)).add_prefix("x") for rows in (task.X, task.X_target))
    model = osda.adapt((source, task.y), target, method=method, settings=settings)
    osda.export(model, tmp_path / "model.onnx")
    assert model.encoder.describe()["rescaled"] and np.allclose(model.onnx_inputs(target.iloc[:, ::-1]), target)
    assert_as_predict(tmp_path / "model.onnx", model, target)
    target.iloc[::3, 2] = np.nan
    with pytest.warns(osda.OsdaWarning, match="get the median"):
        assert_as_predict(tmp_path / "model.onnx", model, target)


@pytest.mark.parametrize("units", [1e-3, np.geomspace(1, 1e6, 16)], ids=["small", "mixed"])
def test_the_default_method_as_a_module_whatever_the_units(units, task):
    model = osda.adapt((task.X * units, task.y), task.X_target * units)
    probabilities = model.as_module()(torch.tensor(task.X_target * units).float())
    np.testing.assert_allclose(probabilities, model.predict_proba(task.X_target * units), atol=1e-3)


@pytest.mark.parametrize("name", [name for name in osda.methods() if not hasattr(osda.create(name), "as_module")])
def test_every_method_without_a_network_is_traced_or_refused(name, tmp_path):
    task, settings = osda.testing.make_task(), dict(osda.create(name).quick_settings)
    model = osda.adapt(
        (task.X, task.y), task.X_target, method=name, settings=settings, source_unknown=task.source_unknown
    )
    if name in ("gpd", "srosr", "wisard"):
        with pytest.raises(osda.InputError, match="has no form in torch or ONNX"):
            osda.export(model, tmp_path / "model.onnx")
        return
    osda.export(model, tmp_path / "model.onnx")
    rows, expected = model.onnx_inputs(task.X_target), model.predict_proba(task.X_target)
    np.testing.assert_allclose(run_onnx(tmp_path / "model.onnx", rows)[0], expected, atol=2e-3)
    np.testing.assert_allclose(model.as_module()(torch.tensor(rows)), expected, atol=2e-3)


def test_a_file_that_differs_from_predict_is_not_written(task, tmp_path, monkeypatch):
    other = osda.train((-task.X, task.y))
    graph = onnx_graph.recorded_graph(other.method, RowSteps.of(other.encoder), None, task.X.shape[1])
    monkeypatch.setattr(onnx_graph, "recorded_graph", lambda *arguments: graph)
    with pytest.raises(osda.InputError, match="differ from the model's"):
        osda.export(osda.train((task.X, task.y)), tmp_path / "model.onnx")
    assert not (tmp_path / "model.onnx").exists()


def test_a_method_with_no_graph_says_so(task):
    class Odd(osda.Softmax):
        def _score(self, X):
            return osda.Scores(super()._score(X).known, norm.cdf(X[:, 0]))

    with pytest.raises(osda.InputError, match=r"Odd has no form in torch or ONNX.*osda predict"):
        osda.train((task.X, task.y), method=Odd()).as_module()


def test_ati_with_source_unknowns_becomes_a_module():
    task = osda.testing.make_task()
    model = osda.adapt((task.X, task.y), task.X_target, method="ati", source_unknown=task.source_unknown)
    probabilities = model.as_module()(torch.tensor(task.X_target, dtype=torch.float32)).detach().numpy()
    np.testing.assert_allclose(probabilities, model.predict_proba(task.X_target), atol=1e-4)


def test_an_export_scores_a_labelled_row_like_any_other(task, tmp_path):
    model = osda.adapt((task.X, task.y), task.X_target, method="softmax", target_labels={0: "unknown"})
    with pytest.warns(osda.OsdaWarning, match="may overrule"):
        osda.export(model, tmp_path / "model.onnx", check=task.X_target[:3])
    assert model.predict(task.X_target)["label"][0] == "unknown"
    assert run_onnx(tmp_path / "model.onnx", model.onnx_inputs(task.X_target))[1][0] == task.y_true[0]
