"""Image folders, lists and files."""

import json
import shutil

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from PIL import Image

import osda
from osda.data.dataset import ReadOptions
from osda.data.domains import read_source
from osda.data.images import ImageSet, UnreadableImageError
from osda.data.loader import read
from osda.data.truth import labels_for


def touch(folder, names):
    for name in names.split():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).touch()
    return folder


@pytest.mark.parametrize(
    ("files", "labels"),
    [
        ("amazon/images/pen/a.jpg amazon/images/ruler/a.JPG", "pen ruler"),
        ("test/cat/a.jpg test/dog/a.jpg train/cat/a.jpg", "cat dog cat"),
        ("test/cat/a.jpg train/cat/a.jpg", "cat cat"),
        ("cat/test/a.jpg cat/train/a.jpg dog/train/a.jpg", "cat cat dog"),
        ("cat/images/a.jpg dog/images/a.jpg", "cat dog"),
        ("cat/siamese/a.jpg cat/z.jpg dog/pug/a.jpg", "cat cat dog"),
        ("bus/a.jpg train/a.jpg", "bus train"),
        ("images/cat/a.jpg", "cat"),
    ],
)
def test_the_level_of_the_classes_is_found(tmp_path, files, labels):
    assert read(touch(tmp_path, files), "source").labels.tolist() == labels.split()


def test_two_levels_that_could_be_the_classes_stop_with_the_flag(tmp_path):
    touch(tmp_path, "art/cat/a.jpg art/dog/a.jpg photo/cat/a.jpg photo/dog/a.jpg")
    with pytest.raises(osda.InputError, match="--label-column 1 or --label-column 2"):
        read(tmp_path, "source")
    assert read(tmp_path, "source", ReadOptions("2")).labels.tolist() == ["cat", "dog"] * 2


def test_clutter_is_neither_items_nor_classes(tmp_path):
    touch(tmp_path, ".DS_Store cat/Thumbs.db __MACOSX/cat/a.jpg cat/._a.jpg .ipynb_checkpoints/a.jpg notes/a.txt")
    with pytest.warns(osda.OsdaWarning, match=r"'cat/b\.HEIC'"):
        source = read(touch(tmp_path, "cat/a.jpg dog/a.png cat/b.HEIC"), "source")
    assert (source.ids.tolist(), source.labels.tolist()) == (["cat/a.jpg", "dog/a.png"], ["cat", "dog"])


@pytest.mark.parametrize(
    "ids", ["a.jpg b.jpg", "ant/a.jpg cat/b.jpg", "day1/x/a.jpg day2/b.jpg", "new/ant/a.jpg b.png"]
)
def test_truth_folders_match_a_flat_or_nested_target(tmp_path, ids):
    truth = touch(tmp_path, "ant/a.jpg cat/b.jpg")
    assert labels_for(np.array(ids.split()), truth, ReadOptions()).tolist() == ["ant", "cat"]


def test_classes_match_by_name_and_the_targets_folders_change_nothing(image_folders, tmp_path):
    source, target = image_folders
    for number, file in enumerate(sorted(target.glob("*/*"))):
        shutil.copy(file, touch(tmp_path / "shuffled/target", f"{number % 3}/.keep") / f"{number % 3}")
    for name, folder in (("a", target), ("b", tmp_path / "shuffled/target")):
        osda.adapt(source, folder, backbone="pixels", out=tmp_path / name, report=False)
        assert osda.evaluate_run(tmp_path / name, target).per_class_recall == {"ant": 1, "cat": 1, "dog": 1}
    assert (tmp_path / "a" / "model.osda").read_bytes() == (tmp_path / "b" / "model.osda").read_bytes()


def rotated(image):
    exif = Image.Exif()
    exif[0x0112] = 6
    return image.transpose(Image.Transpose.ROTATE_90), {"exif": exif}


def see_through(image):
    dark = Image.new("RGBA", image.size, "black")
    dark.putalpha(image.point(lambda value: 255 - value))
    return dark, {}


FORMS = {
    "grey.JPG": lambda image: (image, {}),
    "alpha.png": see_through,
    "palette.gif": lambda image: (image.convert("RGB").quantize(), {}),
    "cmyk.jpg": lambda image: (image.convert("CMYK"), {}),
    "deep.png": lambda image: (Image.fromarray(np.asarray(image).astype(np.uint16) * 257), {}),
    "float.tiff": lambda image: (Image.fromarray(np.asarray(image, np.float32) / 255), {}),
    "rotated.jpg": rotated,
    "plain.webp": lambda image: (image, {"lossless": True}),
    "plain.bmp": lambda image: (image, {}),
}


@pytest.mark.parametrize("name", FORMS)
def test_an_image_is_read_as_a_viewer_shows_it(tmp_path, name):
    shown = np.kron([[30, 90, 160], [220, 60, 255]], np.ones((16, 16))).astype(np.uint8)
    image, options = FORMS[name](Image.fromarray(shown))
    image.save(tmp_path / name, **options)
    assert_allclose(np.asarray(read(tmp_path, "target").items.open(0), int), np.dstack([shown] * 3), atol=3)


def test_a_giant_image_is_refused_with_the_limit_and_never_decoded(tmp_path):
    (tmp_path / "giant.pgm").write_bytes(b"P5 60000 60000 255 ")
    with pytest.raises(UnreadableImageError, match="limit of 178,956,970 pixels: shrink it"):
        ImageSet([tmp_path / "giant.pgm"]).open(0)


def test_damaged_images_are_named_and_the_run_finishes(run_osda, image_folders, tmp_path):
    source, target = image_folders
    (source / "dog" / "dog03.png").write_bytes(b"")
    cut = target / "ant" / "ant01.png"
    cut.write_bytes(cut.read_bytes()[:100])
    result = run_osda("adapt", source, target, "--out", tmp_path / "run", "--backbone", "pixels", "--no-report")
    assert result.code == 0 and "dog/dog03.png" in result.err and "ant/ant01.png" in result.err
    summary = json.loads((tmp_path / "run" / "summary.json").read_text())
    assert [*summary["source"]["unreadable"], *summary["target"]["unreadable"]] == ["dog/dog03.png", "ant/ant01.png"]
    assert pd.read_csv(tmp_path / "run" / "predictions.csv")["label"].isna().tolist() == [False, True] + [False] * 58


def test_lists_that_number_their_classes_differently_match_by_folder(image_folders, tmp_path):
    (tmp_path / "lists").mkdir()
    for folder, numbers in zip(image_folders, ({"cat": 0, "dog": 1}, {"ant": 0, "cat": 1, "dog": 2}), strict=True):
        files = sorted(folder.glob("*/*"))
        lines = [f"/home/author/data/{file.relative_to(tmp_path)} {numbers[file.parent.name]}\r\n" for file in files]
        (tmp_path / "lists" / f"{folder.name}.txt").write_text("".join(lines))
    source, target = (tmp_path / "lists" / name for name in ("source.txt", "target.txt"))
    model = osda.adapt(source, target, backbone="pixels", out=tmp_path / "run", report=False)
    assert model.classes_.tolist() == ["cat", "dog"]
    assert (
        osda.evaluate_run(tmp_path / "run", target).hos
        == osda.evaluate_run(tmp_path / "run", image_folders[1]).hos
        == 1
    )


@pytest.mark.parametrize(
    ("name", "text", "labels"),
    [
        ("list.txt", "x/a.jpg 3\nx/b c.jpg 5\n", [3, 5]),
        ("list.txt", "x/a.jpg\tred fox\n\nx\\b c.jpg\tcat\n", ["red fox", "cat"]),
        ("list.csv", "path,label,width\nx/a.jpg,cat,64\nx/b c.jpg,dog,48\n", ["cat", "dog"]),
    ],
)
def test_a_list_or_a_table_of_paths_gives_images(tmp_path, name, text, labels):
    files = [touch(tmp_path, "x/a.jpg") / "x/a.jpg", tmp_path / "x/b c.jpg"]
    (tmp_path / name).write_text(text)
    source = read(tmp_path / name, "source")
    assert (source.items.items, source.labels.tolist()) == (files, labels)


@pytest.mark.parametrize(("text", "message"), [("a/a.jpg 0\n", "cannot be found"), ("a.jpg 0\nb 1\n", "line 2")])
def test_a_faulty_list_names_the_cause(tmp_path, text, message):
    (tmp_path / "list.txt").write_text(text)
    with pytest.raises(osda.InputError, match=message):
        read(tmp_path / "list.txt", "source")


def test_paths_pillow_images_and_one_file_get_the_folders_answers(image_folders):
    source, target = image_folders
    model, files = osda.adapt(source, target, backbone="pixels"), sorted(target.glob("*/*"))[::20]
    for images in (files, [Image.open(file) for file in files]):
        assert_array_equal(model.predict(images)["label"], ["unknown", "cat", "dog"])
    assert model.predict(files[1])[["id", "label"]].to_numpy().tolist() == [["cat00.png", "cat"]]
    assert len(read_source([source, target], ReadOptions(), ["cat"])) == 40
