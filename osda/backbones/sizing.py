"""Smaller images for the default backbone, where a sample shows that they cost it little."""

from dataclasses import replace

import numpy as np

from osda.backbones.choice import BackboneChoice
from osda.backbones.image import ImageBackbone, embed_images
from osda.core.arrays import Array, unit
from osda.core.errors import note
from osda.data.images import ImageSet

SMALL_SIZE = 168
_SAMPLE, _LEAST_IMAGES = 24, 200  # fewer images would not repay the trial
_MOST_CHANGE = 0.15  # Office-31's photos change by 0.1, and the same objects seen from afar by 0.4


def with_image_size(choice: BackboneChoice, source: ImageSet, target: ImageSet, device: str | None) -> BackboneChoice:
    """``choice`` with the small size, if the user left the backbone to osda and both domains allow it.

    The target is tried too, since its objects may be smaller in the frame than the source's.
    """
    if choice.flags() or source.is_small_grey or len(source) + len(target) < _LEAST_IMAGES:
        return choice
    samples = _sample(source), _sample(target)
    if min(map(len, samples)) < _SAMPLE:
        return choice
    small = replace(choice, image_size=SMALL_SIZE)
    backbones = [each.for_images(source).for_source(source) for each in (choice, small)]
    if not _changes_little(samples[0] + samples[1], backbones, device):
        return choice
    note(
        f"A sample of the images has nearly the same features at {SMALL_SIZE} pixels, which is faster. If fine detail "
        f"tells your classes apart, pass --image-size {backbones[0].preprocessing.size}."
    )
    return small


def change(full: Array, small: Array) -> float:
    """The squared distance that the items move, as a share of their variance. A shift of them all does not count."""
    before, after = (rows - rows.mean(axis=0) for rows in (unit(full), unit(small)))
    variance = np.square(before).sum()
    return float(np.square(after - before).sum() / variance) if variance else np.inf


def _sample(images: ImageSet) -> ImageSet:
    """Distinct images, drawn by content alone: names and order can reveal a target's classes."""
    rows = {images.digest(row): row for row in range(len(images))}
    return images[np.array([rows[digest] for digest in sorted(rows)[:_SAMPLE]], dtype=int)]


def _changes_little(samples: ImageSet, backbones: list[ImageBackbone], device: str | None) -> bool:
    """Both samples are embedded together, so that each network is built once."""
    (full, unreadable), (small, _) = (embed_images(samples, each, device, "a sample") for each in backbones)
    sides = [np.setdiff1d(rows, list(unreadable)) for rows in np.arange(len(samples)).reshape(2, -1)]
    return all(len(rows) > _SAMPLE / 2 and change(full[rows], small[rows]) < _MOST_CHANGE for rows in sides)
