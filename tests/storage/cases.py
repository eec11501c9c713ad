"""The models that fixtures are made from. Only the public interface is used, so any version of osda can run them.

A case runs in an empty folder. It leaves there ``model.osda`` or the folder ``run``, and the ``items`` to answer for.
"""

import zipfile
from dataclasses import dataclass
from functools import partial
from pathlib import Path

import numpy as np
import pandas as pd
import timm
import torch
from PIL import Image
from scipy import sparse
from scipy.special import softmax
from sklearn.decomposition import PCA
from sklearn.linear_model import LogisticRegression
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import Normalizer, StandardScaler
from torch import nn

import osda
from osda.storage.state import stored
from osda.training import NetworkEstimator, Update

NAMES = np.array(["ant", "bee", "cat", "new1", "new2", "other"])
BRIEF = {"steps": 3, "batch_size": 8}
PLAIN = {"mean": 0, "std": 1}


def blobs(codes, per_class, n_columns=26, shift=0.0):
    rng, codes = np.random.default_rng([*codes, per_class]), np.repeat(codes, per_class)
    X = 8 * np.eye(len(NAMES), n_columns)[codes] + rng.normal(size=(len(codes), n_columns)) * (8 / n_columns) ** 0.5
    return (X + shift).round(2), NAMES[codes]


def arrays(known=(0, 1, 2), n_columns=26, per_class=20, units=1.0):
    """A source and a target. The items are target rows, rows between the classes, and rows far from all."""
    (X, y), (target, _) = blobs(known, 20, n_columns), blobs((0, 1, 2, 3, 4), per_class, n_columns, 0.1)
    fresh = blobs((0, 1, 2, 3, 4), 2, n_columns, 0.1)[0]
    np.save("items.npy", np.vstack([fresh, (fresh + np.roll(fresh, 3, axis=0)) / 2, 5 * fresh[::3, ::-1]]) * units)
    return (X * units, y), target * units


def tables(describe):
    """``describe`` gives the columns of some rows and their classes."""
    for name, codes in (("source", (0, 1, 2)), ("items", (0, 1, 2, 3))):
        X, y = blobs(codes, 12)
        table = pd.DataFrame({"id": [f"{name}{row}" for row in range(len(y))], **describe(X, y), "label": y})
        table.to_csv(f"{name}.csv", index=False)
    return "source.csv", "items.csv"


def measurements(X, y):
    X = X @ np.random.default_rng(0).normal(size=(26, 26)) / 5
    columns = {f"x{column}": (X[:, column] * 10.0 ** (column % 4)).round(1) for column in range(X.shape[1])}
    return columns | {
        "x9": np.where(np.arange(len(X)) % 17 == 5, np.nan, X[:, 9]),
        "site": np.where(X[:, 8] > 0, "north", "south"),
    }


def messages(X, y):
    topics = {"ant": "my card was declined", "bee": "rain is due", "cat": "boil the pasta", "new1": "the train is late"}
    endings = ["today", "again", "this morning", "I think", "for now", "as usual"]
    return {"text": [f"{topics[name]} {endings[row % 6]}{'!' * (row % 12 // 6)}" for row, name in enumerate(y)]}


def images():
    rng = np.random.default_rng(0)
    patterns = np.kron(rng.integers(2, size=(4, 4, 4)), np.ones((2, 2)))
    for folder, n_classes, brightness in (("source", 3, 150), ("items", 4, 170)):
        for name, pattern in zip(NAMES[:n_classes], patterns, strict=False):
            Path(folder, name).mkdir(parents=True)
            for number in range(6):
                pixels = brightness * pattern + 20 * rng.integers(3, size=pattern.shape)
                Image.fromarray(pixels.astype(np.uint8)).save(f"{folder}/{name}/{number}.png")
    return "source", "items"


def deep_images():
    """A numbered list of 12-bit images, of which one class is dim."""
    lines = []
    for folder in images():
        for file in sorted(Path(folder).glob("*/*")):
            number = list(NAMES).index(file.parent.name)
            Image.fromarray(np.asarray(Image.open(file), np.uint16) << (4 if number else 2)).save(file)
            lines += [f"{file} {number}\n"] if folder == "source" else []
    Path("source.txt").write_text("".join(lines))
    return "source.txt", "items"


def sparse_rows():
    """Wide enough to be projected, and with so few columns in use that the projection packs small."""
    X, y = blobs((0, 1, 2), 8, n_columns=8)
    source, target = (
        sparse.hstack([rows, sparse.csr_array((len(rows), 5000))], format="csr")
        for rows in (X, blobs((0, 1, 2, 3), 8, n_columns=8)[0])
    )
    sparse.save_npz("items.npz", target)
    return (source, y), target


def counts():
    (X, y), target = arrays()
    np.save("items.npy", np.rint(np.load("items.npy") ** 2))
    return (np.rint(X**2), y), np.rint(target**2)


def cells():
    """Log values under gene symbols, and then counts under ids."""
    import anndata

    (X, y), target = counts()
    ids = [f"ENSG{number:011}" for number in range(X.shape[1])]
    var = pd.DataFrame({"gene_ids": ids}, index=[f"G{number}" for number in range(len(ids))])
    obs = pd.DataFrame({"cell_type": y}, index=[f"c{row}" for row in range(len(y))])
    fresh = anndata.AnnData(target, var=pd.DataFrame(index=ids))
    Path("items.npy").unlink()
    fresh.write_h5ad("items.h5ad")
    return anndata.AnnData(np.log1p(1e4 * X / X.sum(axis=1, keepdims=True)), obs, var), fresh


@torch.no_grad()
def patterned(network):
    """Weights that are the same on every machine, as a fingerprint needs, and that repeat, so that they pack small."""
    for weights in network.parameters():
        if weights.ndim > 1:
            values = (torch.arange(weights.numel()) % 251) ** 3 % 251 - 125
            weights.copy_(values.reshape(weights.shape) / 2 ** (6 + weights[0].numel().bit_length() // 2))
        elif weights.std() > 0:
            weights.zero_()
    return network.eval()


def row_network():
    network = nn.Sequential(nn.Linear(26, 26, bias=False), nn.ReLU(), nn.Linear(26, 3, bias=False))
    network.load_state_dict({"0.weight": torch.eye(26), "2.weight": torch.eye(3, 26)})
    return network


def image_network():
    return patterned(nn.Sequential(nn.Conv2d(3, 2, 2, 2), nn.Flatten(), nn.Linear(32, 3)))


def pipeline():
    last = LogisticRegression()
    last.classes_, last.coef_, last.intercept_ = NAMES[:3], 8 * np.eye(3, 26), np.array([0.25, 0, -0.25])
    return make_pipeline(Normalizer().fit(np.eye(26)), last)


@stored
@dataclass(frozen=True)
class Centres:
    means: np.ndarray


@osda.parameters
class NearestCentre(osda.OpenSetEstimator):
    def _fit(self, data):
        self.centres_ = Centres(np.stack([data.X[data.y == code].mean(axis=0) for code in range(data.n_classes)]))
        self.threshold_ = 5.0

    def _score(self, X):
        distances = np.linalg.norm(X[:, None] - self.centres_.means, axis=2)
        return osda.Scores(known=softmax(-distances, axis=1), unknown=distances.min(axis=1))


@osda.parameters
class OneLayer(NetworkEstimator):
    def _build(self, width, n_classes):
        return nn.Linear(width, n_classes + 1)

    def _train(self, trainer, data):
        source = trainer.batches(data.X, data.y)

        def loss(progress):
            x, y = next(source)
            return nn.functional.cross_entropy(self.head_(self.body_(x)), y)

        trainer.run(self._n_steps(data), Update(loss, self._optimiser(self.body_, self.head_)))


def register_third_party_methods():
    osda.register("nearest-centre")(NearestCentre)
    osda.register("one-layer")(OneLayer)


def adapted(data, **options):
    osda.adapt(*data(), **options).save("model.osda")


def trained(data, **options):
    osda.train(data()[0], out="model.osda", **options)


def method_case(name):
    """Any method, with its quick settings."""
    settings = dict(type(osda.create(name)).quick_settings)
    adapted(partial(arrays, (0, 1, 2, 5), 8), method=name, settings=settings, source_unknown=["other"])


def from_classifier(classifier, **options):
    osda.adapt(classifier(), arrays()[1], **options).save("model.osda")


def projecting_pipeline():
    return make_pipeline(StandardScaler(with_std=False), PCA(25), LogisticRegression()).fit(*blobs((0, 1, 2), 20))


def checkpoint():
    torch.save(patterned(timm.create_model("test_resnet", num_classes=3)).state_dict(), "weights.pt")
    adapted(images, method="softmax", backbone="test_resnet", checkpoint="weights.pt", image_size=16)


def transformers_folder():
    import transformers

    config = transformers.ResNetConfig(embedding_size=4, hidden_sizes=[8], depths=[1], layer_type="basic", num_labels=3)
    patterned(transformers.ResNetForImageClassification(config)).save_pretrained("tuned")
    transformers.ViTImageProcessor(size=16).save_pretrained("tuned")
    adapted(images, method="softmax", backbone="tuned")


def labelled_target():
    labels = pd.DataFrame({"id": ["items0", "items12", "items36", "items37"], "label": ["ant", "bee", "new1", "new1"]})
    osda.adapt(*tables(measurements), target_labels=labels, out="run", report=False)


def source_free_run():
    source, target = tables(measurements)
    osda.train(source, out="source.osda")
    osda.adapt("source.osda", target, out="run")


def next_batch():
    """A class is named in the first batch. Of its two groups, the second batch lacks one."""
    source, target = arrays(known=(0, 1), n_columns=8, per_class=12)
    first = osda.adapt(source, target, target_labels=pd.DataFrame({"id": [24, 36], "label": ["cat", "unknown"]}))
    osda.adapt(first, blobs((0, 1, 2, 3), 13, 8, 0.1)[0]).save("model.osda")


def anchors_with_a_new_class():
    labels = pd.DataFrame({"id": [0, 20, 60, 61], "label": ["ant", "bee", "new1", "new1"]})
    adapted(arrays, target_labels=labels)


def labelled_images():
    labels = {"ant/0.png": "bee", "bee/0.png": "unknown"}
    model = osda.adapt(*images(), method="nearest-centre", backbone="pixels", image_size=8, target_labels=labels)
    model.reference = None
    model.save("model.osda")


def anchors_on_mixed_units():
    """Straight to the estimator, which then scales the columns itself."""
    model = osda.adapt(*arrays())
    (X, y), target = arrays(units=10.0 ** (np.arange(26) % 4))
    X[:, -1], target[:, -1] = X[:, -1] > 5, target[:, -1] > 5
    model.method.fit(X, y, X_target=target)
    model.save("model.osda")


def released_anchors_saved_again():
    with zipfile.ZipFile(Path(__file__).parent / "fixtures/default-mixed-units.1.zip") as fixture:
        fixture.extractall()
    osda.load("model.osda").save("again.osda")
    Path("again.osda").replace("model.osda")


def tiny_target(**options):
    source, target = arrays(**options)
    return source, target[::20]


def few_rows(**options):
    (X, y), target = arrays(per_class=4, **options)
    return (X[::4], y[::4]), target


def scored(data, method="openmax", **settings):
    adapted(data, method=method, settings=settings)


texts = partial(tables, messages)

CASES = {
    "default-plain": partial(adapted, arrays),
    "default-mixed-units": anchors_on_mixed_units,
    "default-few-columns": partial(adapted, partial(few_rows, n_columns=6)),
    "default-wide": partial(adapted, partial(few_rows, n_columns=402)),
    "default-many-columns": partial(adapted, partial(arrays, n_columns=56)),
    "default-one-class": partial(adapted, partial(arrays, known=(0,))),
    "default-tiny-target": partial(adapted, tiny_target),
    "default-saved-again": released_anchors_saved_again,
    "default-new-class": anchors_with_a_new_class,
    "default-source-unknowns": partial(adapted, partial(arrays, known=(0, 1, 2, 5)), source_unknown=["other"]),
    "given-labels": labelled_images,
    "next-batch": next_batch,
    "counts": partial(adapted, counts, method="softmax"),
    "cells": partial(adapted, cells, method="softmax"),
    "sparse": partial(adapted, sparse_rows, method="softmax"),
    "sparse-source-free": lambda: adapted(lambda: (osda.train(sparse_rows()[0]), sparse_rows()[1]), method="softmax"),
    "projecting-pipeline": partial(from_classifier, projecting_pipeline),
    "own-pipeline": partial(from_classifier, pipeline),
    "own-row-network": partial(from_classifier, row_network, classes=NAMES[:3]),
    "own-image-network": lambda: adapted(images, backbone=image_network(), **PLAIN),
    "own-tuned-network": lambda: adapted(
        images, backbone=image_network(), finetune=True, settings=BRIEF | {"always_tune": True}, **PLAIN
    ),
    "own-scored-network": lambda: scored(images, "breaking-ties", classifier="backbone", backbone=image_network()),
    "scored-own-module": lambda: scored(arrays, classifier=row_network()),
    "scored-own-pipeline": lambda: scored(arrays, "energy", classifier=pipeline()),
    "scored-logits": partial(scored, arrays, "breaking-ties", classifier="logits", classes=[*NAMES[:3], *range(23)]),
    "scored-mlp": partial(scored, arrays, classifier="mlp", training={"steps": 30}),
    "checkpoint": checkpoint,
    "transformers": transformers_folder,
    "deep-images": partial(adapted, deep_images, method="softmax", backbone="pixels", image_size=8),
    "small-cnn": partial(adapted, images, method="osbp", backbone="small-cnn", image_size=8, settings=BRIEF),
    "text-cnn": partial(adapted, texts, method="doc", text_column="text", settings=BRIEF | {"text": True}),
    "hub-images": partial(adapted, images, method="softmax", backbone="resnet18.a1_in1k", image_size=32),
    "hub-text": partial(adapted, texts, method="softmax", text_column="text", backbone="all-MiniLM-L6-v2"),
    "third-party-record": partial(adapted, arrays, method="nearest-centre"),
    "third-party-network": partial(adapted, arrays, method="one-layer", settings=BRIEF),
    "source-arrays": partial(trained, arrays),
    "source-table": partial(trained, partial(tables, measurements)),
    "source-sparse": partial(trained, sparse_rows),
    "source-small-cnn": partial(trained, images, backbone="small-cnn", image_size=8, settings=BRIEF),
    "run-without-report": lambda: osda.adapt(*tables(measurements), method="osnn", out="run", report=False),
    "run-images": lambda: osda.adapt(*images(), backbone="pixels", image_size=6, out="run"),
    "run-source-free": source_free_run,
    "run-target-labels": labelled_target,
}

# What `osda.load` must be given again, by case.
BACKBONES = {
    "own-pipeline": pipeline,
    "own-row-network": row_network,
    "own-image-network": image_network,
    "own-tuned-network": image_network,
    "own-scored-network": image_network,
    "scored-own-module": row_network,
    "scored-own-pipeline": pipeline,
}
