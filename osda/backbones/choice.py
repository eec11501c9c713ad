"""From what the user calls a backbone to the backbone."""

from pathlib import Path
from typing import Any

from osda.backbones.image import ImageBackbone
from osda.backbones.pixels import PixelBackbone
from osda.backbones.pretrained import TimmBackbone
from osda.data.images import ImageSet
from osda.errors import InputError, note

DEFAULT_BACKBONE = "vit_small_patch14_dinov2.lvd142m"


def choose_backbone(backbone: Any, images: ImageSet, image_size: int | None = None) -> ImageBackbone:
    """``backbone`` is ``"pixels"``, a timm name, a local folder, or ``None`` for the default that suits ``images``."""
    if isinstance(backbone, ImageBackbone):
        return backbone
    if image_size is not None and not 1 <= image_size <= 2048:
        raise InputError(f"--image-size must be between 1 and 2048, not {image_size}.")
    if backbone is None and images.is_small_grey:
        note("The images are small and grey, so their pixels are the features. --backbone picks a network.")
        backbone = "pixels"
    if backbone == "pixels":
        return PixelBackbone.of(image_size)
    if backbone is not None and Path(backbone).is_dir():
        return TimmBackbone.from_folder(Path(backbone), image_size)
    return TimmBackbone.from_hub(str(backbone or DEFAULT_BACKBONE).removeprefix("timm/"), image_size)
