"""Every path that uses a device, on CUDA or MPS if there is one, and on the pretend device otherwise."""

import numpy as np
import pytest
import timm
import torch
from numpy.testing import assert_allclose
from torch import nn

import osda
from osda.backbones import inference
from osda.contract import registry
from osda.core.arrays import unit
from osda.core.devices import choose_device
from osda.core.storage.model_file import read_model_file, write_model_file
from osda.testing import make_task
from osda.training import bodies, seeding, trainer
from tests.core.devices import pretend

DEVICE = str(choose_device())
if DEVICE == "cpu":
    pretend.install()
    DEVICE = pretend.NAME

TASK = make_task(per_class=10)
INPUTS = {
    "features": TASK.X,
    "images": np.random.default_rng(0).integers(256, size=(len(TASK.y), 16, 16), dtype=np.uint8),
    "text": [f"{label} is number {row % 7} of the {label} kind" for row, label in enumerate(TASK.y)],
}
CLASSIFIERS = {"features": "mlp", "images": "cnn", "text": "text-cnn"}
CASES = [
    (name, kind)
    for name in osda.methods()
    if "device" in osda.create(name).get_params()
    for kind in osda.create(name).reads
]
pytestmark = pytest.mark.filterwarnings("ignore::osda.OsdaWarning")


@pytest.fixture(autouse=True)
def _the_device_is_used(monkeypatch):
    if DEVICE != pretend.NAME:
        yield
        return
    reseed = seeding.reseed
    for module in (seeding, trainer):  # the pretend device draws from the CPU's generator
        monkeypatch.setattr(module, "reseed", lambda device, *entropy: reseed(seeding.CPU, *entropy))
    pretend.operations.clear()
    yield
    assert pretend.operations.total() > 5


def quick(name, kind):
    method = osda.create(name, device=DEVICE, source_unknown=TASK.source_unknown)
    method.set_params(**method.quick_settings)
    if "classifier" in method.get_params():
        return method.set_params(classifier=CLASSIFIERS[kind], training={"steps": 1, "batch_size": 4})
    return method.set_params(**{"features": {}, "images": {"finetune": True}, "text": {"text": True}}[kind])


@pytest.mark.skipif(DEVICE != pretend.NAME, reason="a real device has its own rules")
def test_the_pretend_device_refuses_what_a_gpu_would():
    there = torch.ones(2, device=DEVICE)
    assert (there * torch.tensor(3) + 1).cpu().tolist() == [4, 4]
    for mistake in (lambda: there + torch.ones(2), there.numpy, there.double, lambda: torch.ones(2)[there.long()]):
        with pytest.raises((RuntimeError, TypeError)):
            mistake()


@pytest.mark.parametrize(("name", "kind"), CASES)
def test_a_method_trains_there_and_its_file_answers_alike_on_the_cpu(name, kind, tmp_path):
    X = INPUTS[kind]
    method = quick(name, kind).fit(X, TASK.y, X_target=X[::2])
    write_model_file(tmp_path / "method", {"method": method}, registry)
    loaded = read_model_file(tmp_path / "method", registry)["method"].set_params(device="cpu")
    assert_allclose(loaded.predict_proba(X), method.predict_proba(X), atol=0.02)


@pytest.mark.parametrize("dtype", [torch.bfloat16, torch.float16])
def test_mixed_precision_fine_tuning_resumes_and_learns(dtype, monkeypatch, steps_taken):
    for module in (bodies, trainer):
        monkeypatch.setattr(module, "fast_dtype", lambda device: dtype)
    y = np.arange(32) % 2
    X = INPUTS["images"][:32] // 4 + 190 * np.stack([np.tri(16), np.tri(16).T]).astype(np.uint8)[y]
    method = osda.OSBP(finetune=True, device=DEVICE, steps=20, batch_size=8, image_size=8, checkpoint_seconds=0.0)
    steps_taken["stop"] = 17
    with pytest.raises(KeyboardInterrupt):
        method.fit(X, y, X_target=X)
    assert np.mean(method.fit(X, y, X_target=X).decide(X).nearest_class == y) > 0.9 and steps_taken["count"] == 20


@pytest.mark.parametrize("architecture", ["test_vit", "test_resnet"])
@pytest.mark.parametrize("dtype", [torch.float32, torch.bfloat16])
@pytest.mark.parametrize("as_module", [False, True])
def test_embeddings_match_the_cpus(architecture, dtype, as_module, tmp_path, monkeypatch):
    torch.manual_seed(0)
    network = timm.create_model(architecture).eval()
    timm.models._hub.save_for_hf(network, tmp_path, safe_serialization=True)
    found = []
    for device, precision in (("cpu", torch.float32), (DEVICE, dtype)):
        monkeypatch.setenv("OSDA_CACHE", str(tmp_path / f"cache{len(found)}"))
        monkeypatch.setattr(inference, "fast_dtype", lambda device, precision=precision: precision)
        arrays = osda.embed(INPUTS["images"][:3], backbone=network if as_module else tmp_path, device=device)
        found.append(unit(arrays["X"]))
    assert (found[0] * found[1]).sum(axis=1).min() > 0.999


def test_a_users_network_and_tensors_may_lie_there_and_stay_there(tmp_path):
    torch.manual_seed(0)
    network, X = nn.Sequential(nn.Linear(16, 32), nn.ReLU(), nn.Linear(32, 4)), torch.tensor(TASK.X_target).float()
    expected = osda.adapt(network, X, classes=list("abcd"), device="cpu").predict_proba(X, device="cpu")
    network, X = network.to(DEVICE), X.to(DEVICE)
    model = osda.adapt(network, X, classes=list("abcd"), device=DEVICE, out=tmp_path)
    assert_allclose(model.predict_proba(X, device=DEVICE), expected, atol=0.02)
    assert not next(network.parameters()).is_cpu


@pytest.mark.parametrize("method", ["graph-anchors", "osbp"])
def test_a_pretrained_backbone_is_tuned_there_and_reported(method, image_folders, tmp_path):
    timm.models._hub.save_for_hf(timm.create_model("test_resnet"), tmp_path / "net", safe_serialization=True)
    options = {"backbone": tmp_path / "net", "image_size": 16, "settings": {"steps": 2, "batch_size": 4}}
    options["settings"] |= {"always_tune": True} if method == "graph-anchors" else {}
    model = osda.adapt(*image_folders, out=tmp_path / "run", method=method, finetune=True, device=DEVICE, **options)
    found = osda.load(tmp_path / "run").predict_proba(image_folders[1], device="cpu")
    assert_allclose(found, model.predict_proba(image_folders[1], device=DEVICE), atol=0.02)
    assert (tmp_path / "run" / "report.html").exists()
