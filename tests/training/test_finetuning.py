from contextlib import nullcontext

import numpy as np
import pytest
import torch
from torch import nn

import osda
from osda.backbones.cache import cache_folder
from osda.backbones.preprocessing import Preprocessing
from osda.backbones.pretrained import TimmBackbone
from osda.data.images import ImageSet
from osda.training import Trainer, bodies, memory
from osda.training.augmentation import GLYPHS, Augmentation
from osda.training.inputs import ImageInput, plain_batches

QUICK = {"finetune": True, "image_size": 12, "batch_size": 8, "steps": 6, "device": "cpu"}
pytestmark = pytest.mark.filterwarnings("ignore:KASE has no examples")


@pytest.fixture
def bars():
    """Level and upright bars, as the arguments of ``fit``. The target also has blank images."""
    images = np.random.default_rng(0).integers(60, size=(3, 12, 12, 12), dtype=np.uint8)
    images[0, :, 4:8] += 190
    images[1, :, :, 4:8] += 190
    return {"X": images[:2].reshape(-1, 12, 12), "y": np.repeat([0, 1], 12), "X_target": images.reshape(-1, 12, 12)}


def checkpoint_files():
    return list(cache_folder().glob("checkpoints/*"))


def test_augmentation_by_default_changes_nothing_and_flips_about_half():
    pixels = torch.randint(256, (200, 6, 6, 3), dtype=torch.uint8)
    torch.testing.assert_close(Augmentation()(pixels, 6), pixels.float(), atol=0.01, rtol=0)
    views = Augmentation(flip=True)(pixels, 6).round()
    same, mirrored = ((views == wanted).flatten(1).all(dim=1) for wanted in (pixels, pixels.flip(2)))
    assert (same ^ mirrored).all() and 60 < mirrored.sum() < 140


def test_augmentation_keeps_a_glyphs_background():
    pixels = torch.full((50, 16, 16, 1), 255, dtype=torch.uint8)
    pixels[:, 6:10, 6:10] = 0
    views = GLYPHS(pixels, 16)
    assert (views[:, 0] == 255).all() and len((views < 200).flatten(1).sum(dim=1).unique()) > 10


def test_the_command_tunes_a_small_cnn_that_is_saved_and_exported(image_folders, tmp_path, run_osda):
    source, target = image_folders
    options = ["--method", "osbp", "--finetune", "--set", "steps=40", "--set", "batch_size=8", "--no-report"]
    assert run_osda("adapt", source, target, "--out", tmp_path / "run", *options).code == 0
    model = osda.load(tmp_path / "run")
    table = model.predict(target)
    truth = table["id"].str[:3]
    assert (table["nearest_class"] == truth)[truth != "ant"].mean() > 0.9
    assert osda.evaluate_run(tmp_path / "run", target).all == pytest.approx(
        np.mean(table["label"] == truth.replace("ant", "unknown"))
    )
    paths = sorted(target.glob("*/*.png"))
    reading = ImageInput(model.method.backbone_.preprocessing)
    inputs = next(plain_batches(ImageSet.of(paths), reading, torch.device("cpu")))
    assert model.method.backbone_.name == "small-cnn" and inputs.shape == (60, 1, 20, 20)
    np.testing.assert_allclose(model.method.as_module()(inputs), model.method.predict_proba(paths), atol=1e-4)


def test_a_frozen_backbone_gives_the_result_of_its_embeddings(bars):
    on_images = osda.OSBP(backbone="pixels", image_size=12, steps=5).fit(**bars)
    X, X_target = (np.float32(bars[name].reshape(-1, 144) / 255) for name in ("X", "X_target"))
    expected = osda.OSBP(steps=5).fit(X, bars["y"], X_target=X_target).predict_proba(X_target)
    np.testing.assert_allclose(on_images.predict_proba(bars["X_target"]), expected, atol=1e-6)


def test_a_users_module_is_tuned_as_a_copy_at_the_backbones_rate(bars):
    own = nn.Sequential(nn.Conv2d(1, 4, 3), nn.AdaptiveAvgPool2d(2), nn.Flatten())
    before = own[0].weight.clone()
    tuned = next(osda.OSBP(backbone=own, backbone_rate=1e-4, **QUICK).fit(**bars).body_.parameters())
    assert torch.equal(own[0].weight, before) and 5e-5 < (tuned - before).abs().max() < 6e-4


class DeclaredBackwards(nn.Module):
    def __init__(self):
        super().__init__()
        self.last, self.third, self.norm = nn.Linear(4, 4), nn.Conv2d(4, 4, 1), nn.GroupNorm(2, 4)
        self.second, self.first = nn.Conv2d(4, 4, 3), nn.Conv2d(3, 4, 3)

    def forward(self, x):
        return self.last(self.third(self.norm(self.second(self.first(x)))).amax(dim=(2, 3)))


@pytest.mark.parametrize("name", ["osbp", "kase"])
@pytest.mark.parametrize(
    ("share", "expected"),
    [
        (0, ""),
        (0.25, "last"),
        (0.3, "last third"),
        (0.75, "last third norm second"),
        (1, "last third norm second first"),
    ],
)
def test_only_the_layers_that_run_last_are_tuned(bars, name, share, expected):
    own = DeclaredBackwards()
    body = osda.create(name, backbone=own, tuned_share=share, **QUICK).fit(**bars).body_
    tuned = next(module for module in body.modules() if isinstance(module, DeclaredBackwards))
    changed = [key for key, layer in own.named_children() if not layer.weight.equal(getattr(tuned, key).weight)]
    assert changed == expected.split()


def test_the_small_cnn_is_trained_throughout(bars):
    first, second = (osda.OSBP(learning_rate=rate, **QUICK).fit(**bars).body_.network[0] for rate in (1e-9, 1e-2))
    assert (first.weight - second.weight).abs().max() > 0.01


def test_a_tuned_timm_model_is_loaded_without_its_download(bars, tmp_path, monkeypatch):
    backbone = TimmBackbone("test_resnet", Preprocessing(16), "timm/test_resnet", "0", resized=False)
    with monkeypatch.context() as patch:
        patch.setattr(TimmBackbone, "network", bodies.empty_network)
        options = {"method": osda.KASE(**QUICK), "backbone": backbone, "report": False}
        model = osda.adapt((bars["X"], bars["y"]), bars["X_target"], out=tmp_path / "run", **options)
    monkeypatch.delattr(TimmBackbone, "network")
    loaded = osda.load(tmp_path / "run")
    np.testing.assert_array_equal(loaded.predict_proba(bars["X"]), model.predict_proba(bars["X"]))


def test_the_body_trains_in_the_devices_fast_type_and_hands_on_float32(monkeypatch):
    monkeypatch.setattr(bodies, "fast_dtype", lambda device: torch.bfloat16)
    body, types = bodies.Body(nn.Linear(2, 2)), []
    body.network.register_forward_hook(lambda module, inputs, output: types.append(output.dtype))
    assert [body.train(mode)(torch.ones(1, 2)).dtype for mode in (True, False)] == [torch.float32] * 2
    assert types == [torch.bfloat16, torch.float32]


@pytest.mark.parametrize(("size", "expected"), [(1, torch.float32), (2, torch.bfloat16)])
def test_a_map_smaller_than_a_stride_is_trained_in_float32_on_the_cpu(bars, monkeypatch, size, expected):
    monkeypatch.setattr(bodies, "fast_dtype", lambda device: torch.bfloat16)
    own, types = nn.Sequential(nn.Conv2d(1, 4, 3, stride=2, padding=1)), set()
    own[0].register_forward_hook(lambda layer, inputs, output: types.add((layer.training, output.dtype)))
    osda.OSBP(backbone=own, **QUICK | {"image_size": size, "tuned_share": 1}).fit(**bars)
    assert {dtype for training, dtype in types if training} == {expected}


@pytest.mark.parametrize(
    ("name", "stop"), [("osbp", 3), ("kase", 3), ("sta", 2), ("sta", 8), ("dance", 3), ("mlnet", 3), ("uniot", 3)]
)
def test_a_resumed_fit_repeats_no_step_and_ends_exactly_as_an_unbroken_one(bars, steps_taken, name, stop):
    settings = QUICK | ({"period": 2} if name in ("mlnet", "uniot") else {})
    expected = osda.create(name, **settings).fit(**bars).predict_proba(bars["X_target"])
    n_steps = steps_taken["count"]
    steps_taken.update(count=0, stop=stop)
    with pytest.raises(KeyboardInterrupt):
        osda.create(name, checkpoint_seconds=0.0, **settings).fit(**bars)
    resumed = osda.create(name, **settings).fit(**bars)
    np.testing.assert_array_equal(resumed.predict_proba(bars["X_target"]), expected)
    assert steps_taken["count"] == n_steps and not checkpoint_files()


def test_other_data_or_settings_do_not_resume(bars, steps_taken):
    steps_taken["stop"] = 3
    with pytest.raises(KeyboardInterrupt):
        osda.OSBP(checkpoint_seconds=0.0, **QUICK).fit(**bars)
    osda.OSBP(boundary=0.6, **QUICK).fit(**bars)
    bars["X_target"][-1, 0, 0] += 1
    osda.OSBP(**QUICK).fit(**bars)
    assert steps_taken["count"] == 3 + 6 + 6 and len(checkpoint_files()) == 1


def test_a_fit_in_another_precision_does_not_resume(bars, steps_taken, monkeypatch):
    steps_taken["stop"] = 3
    with pytest.raises(KeyboardInterrupt):
        osda.OSBP(checkpoint_seconds=0.0, **QUICK).fit(**bars)
    for module in ("checkpoints", "trainer"):
        monkeypatch.setattr(f"osda.training.{module}.fast_dtype", lambda device: torch.float16)
    osda.OSBP(**QUICK).fit(**bars)
    assert steps_taken["count"] == 3 + 6


def test_training_on_cuda_changes_only_the_flags_that_make_it_repeatable(monkeypatch):
    cudnn, trainer = torch.backends.cudnn, Trainer(device="cpu")
    trainer.device = torch.device("cuda")
    monkeypatch.setattr("osda.training.trainer.seeded", lambda *_: nullcontext())
    monkeypatch.setattr(cudnn, "benchmark", True)
    monkeypatch.setattr(cudnn, "allow_tf32", False)
    with trainer:
        assert (cudnn.deterministic, cudnn.benchmark, cudnn.allow_tf32) == (True, False, False)
    assert (cudnn.deterministic, cudnn.benchmark, cudnn.allow_tf32) == (False, True, False)


def test_mistakes_are_named(bars, task, tmp_path, monkeypatch):
    with pytest.raises(osda.InputError, match=r"X must be a list of image files.*shape is \(120, 16\)"):
        osda.OSBP(**QUICK).fit(task.X, task.y, X_target=task.X_target)
    with pytest.raises(osda.InputError, match=r"gone\.png cannot be read"):
        osda.OSBP(**QUICK).fit(bars["X"], bars["y"], X_target=[tmp_path / "gone.png"])
    with pytest.raises(osda.InputError, match="nothing to fine-tune"):
        osda.OSBP(backbone="pixels", **QUICK).fit(**bars)
    monkeypatch.setattr(memory, "memory_bytes", lambda: 2**30)
    with pytest.raises(osda.InputError, match=r"cpu has 1\.0 GB\. Lower the setting batch_size"):
        osda.OSBP(**QUICK | {"batch_size": 100_000}).fit(**bars)


WORKER = """
import sys, numpy as np, torch, osda
from osda.training.inputs import ImageRows
drawn, request = [], ImageRows.request
ImageRows.request = lambda self, rows: drawn.append(rows) or request(self, rows)
torch.manual_seed(int(sys.argv[3]))
own = torch.nn.Sequential(torch.nn.Conv2d(1, 4, 3), torch.nn.BatchNorm2d(4), torch.nn.Flatten())
settings = dict(backbone=own, finetune=True, image_size=12, batch_size=32, steps=6, random_state=None)
methods = [method(**settings).fit(**np.load(sys.argv[1])) for method in (osda.STA, osda.DANCE)]
state = torch.nn.ModuleList(part for each in methods for part in (each.body_, each.head_)).state_dict()
np.savez(sys.argv[2], drawn=drawn, state=np.concatenate([values.numpy().ravel() for values in state.values()]))
"""


def test_two_processes_train_on_different_rows_and_stay_equal(bars, tmp_path, in_two_processes):
    np.savez(tmp_path / "bars.npz", **bars)
    in_two_processes(WORKER, tmp_path / "bars.npz", tmp_path / "{rank}.npz", "{rank}")
    first, second = (np.load(tmp_path / f"{rank}.npz") for rank in "01")
    assert first["drawn"].shape[1] == 16 and (first["drawn"] != second["drawn"]).mean() > 0.8
    np.testing.assert_array_equal(first["state"], second["state"])


def test_pretrained_batch_statistics_are_kept_and_fresh_ones_are_learned():
    pretrained, fresh = nn.BatchNorm2d(1), nn.BatchNorm2d(1)
    pretrained.running_var.fill_(4)
    body = bodies.Body(nn.Sequential(pretrained, fresh))
    torch.optim.swa_utils.update_bn([torch.full((2, 1, 2, 2), 6.0)], body.train())
    assert (pretrained.running_mean.item(), pretrained.running_var.item()) == (0, 4)
    assert fresh.running_mean.item() == pytest.approx(3, abs=1e-4)
