"""Random changes to a whole batch of images at once, on the device that trains."""

import math
from dataclasses import dataclass

import torch
from torch import Tensor
from torch.nn import functional


@dataclass(frozen=True)
class Augmentation:
    """Each image gets its own affine map and its own change of contrast. The defaults change nothing.

    Attributes
    ----------
    field
        The least and the greatest share of the image's side that a view shows. Above 1, the picture shrinks.
    stretch, rotation, shift
        The largest ratio of width to height, the largest turn in degrees, and the largest move as a share of the side.
    flip
        Whether half of the views are mirrored.
    contrast
        The largest factor on the pixels' distance from the background, or its inverse.
    """

    field: tuple[float, float] = (1.0, 1.0)
    stretch: float = 1.0
    rotation: float = 0.0
    shift: float = 0.0
    flip: bool = False
    contrast: float = 1.0

    def __call__(self, pixels: Tensor, size: int) -> Tensor:
        """From uint8 of shape (n, height, width, channels) to float32 from 0 to 255 of (n, size, size, channels)."""
        n, channels = len(pixels), pixels.shape[3]
        zoom, stretch, turn, right, down, mirror, contrast = 2 * torch.rand(7, n, device=pixels.device) - 1
        least, most = self.field
        field = least * (most / least) ** ((zoom + 1) / 2)
        width, height = field * self.stretch ** (stretch / 2), field / self.stretch ** (stretch / 2)
        if self.flip:
            width = torch.where(mirror < 0, -width, width)
        cos, sin = (function(turn * math.radians(self.rotation)) for function in (torch.cos, torch.sin))
        maps = [width * cos, -height * sin, 2 * self.shift * right, width * sin, height * cos, 2 * self.shift * down]
        grid = functional.affine_grid(torch.stack(maps, 1).view(n, 2, 3), [n, channels, size, size], False)
        # Padding with the median of the edge keeps a glyph's background, whether that is black or white.
        images = pixels.permute(0, 3, 1, 2).float()
        edge = torch.cat([images[:, :, 0], images[:, :, -1], images[..., 0], images[..., -1]], dim=2)
        ground = edge.sort(dim=2).values[:, :, edge.shape[2] // 2, None, None]
        views: Tensor = functional.grid_sample(images - ground, grid, align_corners=False)
        views = ground + views * (self.contrast**contrast).view(n, 1, 1, 1)
        return views.clamp(0, 255).permute(0, 2, 3, 1).contiguous()


PHOTOS = Augmentation(field=(0.7, 1.0), stretch=1.2, shift=0.06, flip=True, contrast=1.2)
# A mirrored glyph is another glyph, and collections differ in how much margin they leave round it.
GLYPHS = Augmentation(field=(0.7, 1.45), stretch=1.3, rotation=15.0, shift=0.06, contrast=1.4)
