import argparse
import copy

import numpy as np
import pandas as pd
import pytest
import timm
import torch
import torchvision
from PIL import Image
from safetensors.torch import save_file
from sklearn.linear_model import LogisticRegression
from torch import nn

import osda
from osda.backbones.checkpoint import CheckpointBackbone
from osda.backbones.choice import BackboneChoice
from osda.backbones.dense_top import DenseTop
from osda.backbones.features import FeatureNetwork
from osda.data.images import ImageSet

PLAIN = {"mean": 0, "std": 1}


class Net(nn.Module):
    """Written as people do: ``view`` fails on the channels-last layout, and a softmax follows the last layer."""

    def __init__(self, seed=0):
        super().__init__()
        torch.manual_seed(seed)
        self.conv, self.norm, self.out = nn.Conv2d(3, 4, 4, 4), nn.BatchNorm2d(4), nn.Linear(64, 2)
        self.gain = 1

    def features(self, x):
        return self.norm(self.conv(self.gain * x)).view(x.size(0), -1)

    def forward(self, x):
        return self.out(self.features(x)).log_softmax(1)


def tensors(folder):
    files = sorted(folder.glob("*/*"))
    pixels = np.stack([Image.open(file).convert("RGB") for file in files])
    return torch.tensor(pixels).permute(0, 3, 1, 2).contiguous() / 255, [file.parent.name for file in files]


def hos(model, target):
    return osda.evaluate(tensors(target)[1], model.predict(target)["label"], model.classes_).hos


def unchanged(network, before):
    same = all(torch.equal(tensor, before.state_dict()[name]) for name, tensor in network.state_dict().items())
    return same and repr(network) == repr(before) and network.training and not network.out._forward_hooks


def test_a_module_is_the_backbone_is_left_as_it_was_and_is_passed_again(image_folders, tmp_path):
    source, target = image_folders
    before, network = Net(), Net()
    model = osda.adapt(source, target, backbone=nn.DataParallel(network), out=tmp_path / "run", report=False, **PLAIN)
    assert unchanged(network, before) and hos(model, target) > 0.95
    expected = before.eval().features(tensors(target)[0]).detach()
    np.testing.assert_allclose(model.encoder.encode(model.read(target)).X, expected, atol=0.02)
    pd.testing.assert_frame_equal(osda.load(tmp_path / "run", backbone=network).predict(target), model.predict(target))
    for backbone, message in ((None, r"your own Net.*backbone="), (Net(seed=1), "other weights")):
        with pytest.raises(osda.InputError, match=message):
            osda.load(tmp_path / "run", backbone=backbone)


def test_the_cache_follows_a_modules_weights_and_code(image_folders):
    network = Net()
    first = osda.embed(image_folders[0], backbone=network)["X"]
    network.gain = 2
    second = osda.embed(image_folders[0], backbone=network)["X"]
    network.out.bias.data += 1 + torch.arange(2)
    assert not np.allclose(first, second) and not np.allclose(
        second, osda.embed(image_folders[0], backbone=network)["X"]
    )


def test_maps_and_tokens_are_averaged_and_only_a_classifier_is_dropped():
    x = torch.arange(8.0).reshape(1, 2, 2, 2)
    assert FeatureNetwork(nn.Identity(), None)(x).tolist() == [[1.5, 5.5]]
    assert FeatureNetwork(nn.Flatten(1, 2), None)(x).tolist() == [[3, 4]]
    images, choice = (
        ImageSet([np.zeros((4, 4), np.uint8)]),
        BackboneChoice(nn.Sequential(nn.Flatten(), nn.Linear(48, 5))),
    )
    assert [choice.for_images(images, n_classes).own.layers for n_classes in (3, 5)] == [None, ("1", "1")]


class Skipping(nn.Sequential):
    def forward(self, x):
        return self[2](self[1](self[0](x)) + x)


def test_hidden_layers_on_an_embedding_belong_to_the_classifier():
    torch.manual_seed(0)
    narrowing = nn.Sequential(nn.Linear(4, 32), nn.ReLU(), nn.Linear(32, 8), nn.BatchNorm1d(8), nn.Linear(8, 3)).eval()
    top, features = DenseTop.find(narrowing, (4,)), torch.randn(5, 32)
    assert (top.first, top.last) == ("2", "4")
    np.testing.assert_allclose(
        top.linearised(features.numpy()).logits(features.numpy()), narrowing[2:](features).detach(), atol=1e-5
    )
    assert DenseTop.find(Skipping(nn.Linear(8, 8), nn.ReLU(), nn.Linear(8, 3)), (8,)).first == "2"


def test_an_image_classifier_is_adapted_with_no_source(image_folders):
    source, target = image_folders
    network, (x, y) = Net().eval(), tensors(source)
    fitted = LogisticRegression().fit(network.features(x).detach(), y)
    halves = torch.tensor([[-0.5], [0.5]])
    network.out.load_state_dict(
        {"weight": halves * torch.tensor(fitted.coef_), "bias": halves[:, 0] * fitted.intercept_[0]}
    )
    model = osda.adapt(network, target, classes=["cat", "dog"], **PLAIN)
    assert hos(model, target) > 0.9
    np.testing.assert_allclose(model.as_module()(tensors(target)[0]).detach(), model.predict_proba(target), atol=0.02)


@pytest.mark.parametrize("method", ["graph-anchors", "osbp"])
def test_fine_tuning_trains_a_copy_for_any_method(method, image_folders, tmp_path):
    source, target = image_folders
    before, network = Net(), Net()
    settings = {"steps": 30, "batch_size": 8, "augmentation": "none", "backbone_rate": 1e-3}
    settings |= {"always_tune": True} if method == "graph-anchors" else {}
    model = osda.adapt(source, target, backbone=network, finetune=True, method=method, settings=settings, **PLAIN)
    tuned = next(weights for weights in model.as_module().parameters() if weights.ndim == 4)
    assert unchanged(network, before) and not torch.allclose(tuned, network.conv.weight)
    assert (model.predict(target)["nearest_class"] == tensors(target)[1])[20:].all()
    model.save(tmp_path / "model.osda")
    loaded = osda.load(tmp_path / "model.osda", backbone=network)
    np.testing.assert_allclose(loaded.predict_proba(target), model.predict_proba(target), atol=1e-5)


def test_a_tuned_source_model_is_adapted_with_no_source(run_osda, image_folders, tmp_path):
    source, target = image_folders
    options = ["--backbone", "small-cnn", "--image-size", 12, "--set", "steps=3", "--set", "batch_size=4"]
    assert run_osda("train", source, "--out", tmp_path / "model.osda", *options).code == 0
    assert hos(osda.adapt(tmp_path / "model.osda", target), target) > 0.9


@pytest.fixture(scope="module")
def resnet():
    torch.manual_seed(0)
    return timm.create_model("test_resnet", num_classes=2).eval()


@pytest.mark.parametrize(
    "wrapped",
    [
        lambda weights: weights,
        lambda weights: {"epoch": 3, "args": argparse.Namespace(lr=1), "state_dict": prefixed("module.", weights)},
        lambda weights: {
            "optimizer": {"state": {0: {"step": torch.ones(1)}}},
            "G": prefixed("net._orig_mod.", weights),
        },
        lambda weights: {name.replace("fc.", "fc.1."): tensor for name, tensor in weights.items()},
        lambda weights: {name.replace("layer1.", "layer1.module._orig_mod."): weights[name] for name in weights},
        lambda weights: {f"body.{name}".replace("body.fc.", "top."): tensor for name, tensor in weights.items()},
    ],
)
def test_the_usual_wrappings_are_understood(resnet, wrapped, tmp_path):
    torch.save(wrapped(resnet.state_dict()), tmp_path / "net.pt")
    assert_same_logits(CheckpointBackbone.of("test_resnet", tmp_path / "net.pt", 32), resnet)


def prefixed(prefix, weights):
    return {prefix + name: tensor for name, tensor in weights.items()}


@torch.no_grad()
def assert_same_logits(backbone, network):
    x = torch.randn(2, len(backbone.preprocessing.mean), 32, 32)
    np.testing.assert_allclose(
        backbone.head().logits(backbone.network().eval()(x).numpy()), network.eval()(x), atol=1e-5
    )


def test_torchvision_transformers_and_grey_networks(tmp_path):
    for name, network in [
        ("shufflenet_v2_x0_5", torchvision.models.shufflenet_v2_x0_5(num_classes=3)),
        ("test_vit", timm.create_model("test_vit", num_classes=3, img_size=32, in_chans=1)),
    ]:
        save_file(network.state_dict(), tmp_path / "net.safetensors")
        assert_same_logits(CheckpointBackbone.of(name, tmp_path / "net.safetensors", 32), network)


def test_a_checkpoint_on_the_command_line(run_osda, resnet, image_folders, tmp_path):
    source, target = image_folders
    run, checkpoint, classes = tmp_path / "run", tmp_path / "net.pt", tmp_path / "classes.txt"
    torch.save(resnet.state_dict(), checkpoint)
    classes.write_text("cat\ndog\n")
    options = ["--out", run, "--no-report", "--backbone", "test_resnet", "--checkpoint", checkpoint, "--image-size", 16]
    assert run_osda("adapt", source, target, *options, "--mean", "0.5", "--std", "0.2,0.3,0.4").code == 0
    moved = checkpoint.rename(tmp_path / "moved.pt")
    model = osda.load(run)
    x = (tensors(target)[0] - 0.5) / torch.tensor([0.2, 0.3, 0.4])[:, None, None]
    expected = resnet.forward_head(resnet.forward_features(x), pre_logits=True).detach()
    np.testing.assert_allclose(model.encoder.encode(model.read(target)).X, expected, atol=0.02 * expected.max().item())

    deeper = resnet.state_dict() | {"layer4.1.conv1.weight": torch.ones(2, 2, 3, 3)}
    for content, more, message in [
        (copy.deepcopy(resnet), [], "pickled objects, which osda never loads"),
        ({"epoch": 3}, [], "holds no weights"),
        (Net().state_dict(), [], "does not fit timm/test_resnet (it lacks 'conv1.0.weight'"),
        (deeper, [], "it has more layers"),
        (torch.load(moved), ["--mean", "127.5"], "on a scale where white is 1"),
        (torch.load(moved), ["--backbone", "test_resnat"], "Did you mean 'test_resnet'"),
        (torch.load(moved), ["--finetune"], "needs source data"),
    ]:
        torch.save(content, checkpoint)
        result = run_osda("adapt", target, "--classes", classes, *options, *more)
        assert result.code == 2 and message in result.err
