"""Images small enough to be part of the page."""

import base64
import io
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

import numpy as np
from PIL import Image

from osda.core.arrays import Array
from osda.data.images import ImageSet, UnreadableImageError
from osda.evaluation.report.subject import pick

_SIDE = 144
_TINY_SIDE = 48
_MOST_BYTES_DECODED, _FEWEST, _MOST = 150e6, 130, 400


@dataclass(frozen=True)
class Picture:
    """``address`` holds the image itself. A tiny one is shown at a smaller size."""

    address: str
    is_tiny: bool

    @classmethod
    def of(cls, image: Image.Image, lossless: bool = False) -> "Picture":
        is_tiny = max(image.size) <= _TINY_SIDE
        kind, content = "png" if lossless or is_tiny else "jpeg", io.BytesIO()
        image.info.clear()  # a colour profile or a comment can outweigh the picture
        image.save(content, kind)
        return cls(f"data:image/{kind};base64,{base64.b64encode(content.getvalue()).decode()}", is_tiny)


def affordable(images: ImageSet) -> int:
    """How many thumbnails to make. The time to decode a file grows with its size, so large photos get fewer."""
    sizes = [1]
    for item in images[pick(np.arange(len(images)), 20)].items:
        with suppress(OSError):
            sizes.append(item.stat().st_size if isinstance(item, Path) else np.asarray(item).nbytes)
    return int(np.clip(_MOST_BYTES_DECODED / np.mean(sizes), _FEWEST, _MOST))


def thumbnails(images: ImageSet, rows: Array) -> dict[int, Picture | None]:
    """``None`` for a file that can no longer be read."""

    def make(row: int) -> Picture | None:
        try:
            image = images.open(row, at_least=_SIDE)
        except UnreadableImageError:
            return None
        image.thumbnail((_SIDE, _SIDE))
        return Picture.of(image)

    distinct = np.unique(rows).tolist()
    with ThreadPoolExecutor(4) as pool:
        return dict(zip(distinct, pool.map(make, distinct), strict=True))
