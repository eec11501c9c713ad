import json

import numpy as np
import pandas as pd
import pytest
import timm
import torch
from PIL import Image

import osda
from osda.backbones import sizing
from osda.backbones.choice import BackboneChoice
from osda.backbones.pretrained import TimmBackbone
from osda.data.images import ImageSet


@pytest.fixture(scope="module")
def tiny_backbone(tmp_path_factory):
    folder = tmp_path_factory.mktemp("backbone")
    torch.manual_seed(0)
    network = timm.create_model("test_vit", patch_size=14, img_size=224)
    timm.models._hub.save_for_hf(network, folder, model_args={"patch_size": 14}, safe_serialization=True)
    return folder


@pytest.fixture
def tiny_default(tiny_backbone, monkeypatch):
    monkeypatch.setattr(
        TimmBackbone, "from_hub", lambda name, size: TimmBackbone.from_folder(tiny_backbone, size or 224)
    )
    monkeypatch.setattr(sizing, "_LEAST_IMAGES", 50)


def colours(count, seed=0):
    """They look the same at any size."""
    return ImageSet(
        [np.tile(rgb, (8, 8, 1)) for rgb in np.random.default_rng(seed).integers(256, size=(count, 3), dtype="u1")]
    )


def grain(count):
    """Only the finest detail tells them apart."""
    return ImageSet(list(np.random.default_rng(0).integers(256, size=(count, 256, 256, 3), dtype="u1")))


def size_for(source, target, **given):
    return sizing.with_image_size(BackboneChoice(**given), source, target, "cpu").image_size


def test_change_is_a_share_of_the_variance():
    full = np.array([[1.0, 0], [-1, 0]])
    assert sizing.change(full, 3 * full) == 0
    assert sizing.change(full, np.array([[0.6, 0.8], [-0.6, 0.8]])) == pytest.approx(0.4**2)
    assert sizing.change(np.ones((2, 2)), full) == np.inf


@pytest.mark.usefixtures("tiny_default")
def test_images_shrink_only_if_neither_domain_needs_its_detail():
    assert size_for(colours(30), colours(30, 1)) == 168
    assert size_for(grain(30), colours(30)) is None
    assert size_for(colours(30), grain(30)) is None


@pytest.mark.usefixtures("tiny_default")
def test_too_few_images_keep_the_full_size():
    assert size_for(colours(24), colours(24, 1)) is None
    assert size_for(colours(60), colours(3, 1) + colours(3, 1)[np.zeros(30, int)]) is None
    assert size_for(colours(60), ImageSet([bytes([number]) for number in range(30)])) is None


@pytest.mark.usefixtures("tiny_default")
def test_the_users_own_size_or_backbone_is_obeyed():
    assert size_for(colours(30), colours(30, 1), image_size=224) == 224
    assert size_for(colours(30), colours(30, 1), backbone="resnet18") is None


def test_the_sample_does_not_depend_on_the_order():
    images = colours(60)
    np.testing.assert_array_equal(sizing._sample(images).items, sizing._sample(images[::-1]).items)


@pytest.mark.usefixtures("tiny_default")
def test_the_size_travels_with_the_model(tmp_path):
    rng, source, target = np.random.default_rng(0), tmp_path / "source", tmp_path / "target"
    for folder in (source, target):
        for name, rgb in {"red": (200, 0, 0), "green": (0, 200, 0), "blue": (0, 0, 200)}.items():
            (folder / name).mkdir(parents=True)
            for number in range(10):
                Image.new("RGB", (8, 8), tuple(rgb + rng.integers(40, size=3))).save(folder / name / f"{number}.png")

    def size_of(run, *domains, **options):
        osda.adapt(*domains, out=tmp_path / run, report=False, **options)
        return json.loads((tmp_path / run / "summary.json").read_bytes())["preprocessing"]["image_size"]

    assert size_of("first", source, target, known=["red", "green", "blue"]) == 168
    written = pd.read_csv(tmp_path / "first" / "predictions.csv").set_index("id")
    alone = osda.load(tmp_path / "first" / "model.osda").predict(target / "red")
    np.testing.assert_allclose(alone["unknown_score"], written["unknown_score"]["red/" + alone["id"]], atol=1e-3)
    assert size_of("next", tmp_path / "first" / "model.osda", target) == 168
    assert size_of("recognizer", source, target, method="softmax") == 224


def test_office_photos_shrink_unless_seen_from_afar(real_data):
    amazon, webcam = (
        ImageSet(sorted((real_data / "office31" / name).glob("*/*"))[::4]) for name in ("amazon", "webcam")
    )
    afar = [np.pad(webcam.open(row).resize((72, 72)), ((92, 92), (92, 92), (0, 0))) for row in range(0, 192, 8)]
    assert size_for(amazon, webcam) == 168
    assert size_for(amazon, ImageSet(afar)) is None
