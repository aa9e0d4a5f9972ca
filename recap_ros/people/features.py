"""What the AAM sees: feature channels, computed only under its patches."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from dataclasses import dataclass

import cv2
import numpy as np

from recap_ros.arrays import Array, Image
from recap_ros.people.initialiser import PARTS, Reading
from recap_ros.people.limb import Pose, as_pixels

_COLOUR_NOISE = 20.0**2
_EDGE_NOISE = 8.0


def _sample(image: Array, points: Array) -> Array:
    """Bilinear samples (A, B, C) at complex points (A, B)."""
    pixels = points.astype(np.complex64, order="C")[..., None].view(np.float32)
    return cv2.remap(image, pixels, None, cv2.INTER_LINEAR, borderMode=cv2.BORDER_REPLICATE)


@dataclass(frozen=True, eq=False)
class View:
    """An image with the initialiser's (S, S, 2) maps of a limb's upper and lower part, which start at `origin`."""

    image: Image
    maps: Array
    origin: complex
    cell: float

    @classmethod
    def of(cls, image: Image, reading: Reading, parts: Sequence[str]) -> View:
        """The view of the limbs that consist of these two `PARTS`."""
        maps = np.ascontiguousarray(reading.parts[..., [PARTS.index(part) for part in parts]], np.float32)
        return cls(image, maps, complex(*reading.image_from_map[:, 2]), float(reading.image_from_map[0, 0]))

    def parts(self, points: Array) -> Array:
        """The (A, B, 2) probabilities of the upper and lower part at points (A, B)."""
        return _sample(self.maps, (points - self.origin) / self.cell)

    def covers(self, points: Array) -> Array:
        """Which points lie on both the image and the maps."""
        pixels, cells = as_pixels(points), as_pixels((points - self.origin) / self.cell)
        on_image = (pixels > -0.5) & (pixels < np.subtract(self.image.shape[1::-1], 0.5))
        return np.asarray((on_image & (cells > -0.5) & (cells < len(self.maps) - 0.5)).all(-1))


def _contrast(view: View, points: Array, parts: Array) -> Array:
    """Each colour's place between the limb's and the background's in that patch: as sharp as the image is."""
    colours = _sample(view.image, points).astype(np.float32)
    limb = parts[..., 0] + parts[..., 1]
    weights = np.stack([limb, 1 - limb], 1) ** 2 + 1e-4
    means = weights @ colours / weights.sum(2, keepdims=True)
    axis = means[:, 0] - means[:, 1]
    axis /= (axis * axis).sum(1, keepdims=True) + _COLOUR_NOISE
    return ((colours - (means[:, :1] + means[:, 1:]) / 2) @ axis[..., None])[..., 0].clip(-0.5, 0.5)


def _edges(view: View, points: Array, parts: Array) -> Array:
    """The colour gradient's magnitude, relative to the patch's mean."""
    side = round(points.shape[1] ** 0.5)
    colours = _sample(view.image, points).astype(np.float32).reshape(-1, side, side, 3)
    down, right = np.gradient(colours, axis=(1, 2))
    magnitude = np.sqrt((down**2 + right**2).sum(-1)).reshape(points.shape)
    return magnitude / (magnitude.mean(1, keepdims=True) + _EDGE_NOISE) / 3


CHANNELS: dict[str, Callable[[View, Array, Array], Array]] = {
    "limb": lambda view, points, parts: parts[..., 0] + parts[..., 1],
    "part": lambda view, points, parts: (parts[..., 0] - parts[..., 1]) / 2,
    "contrast": _contrast,
    "edges": _edges,
}
"""By name: the (L, P) values at the patches' points (L, P), given the part probabilities (L, P, 2) there."""


def patch_grid(side: int, reach: float) -> Array:
    """The (side * side,) offsets of a square patch that extends `reach` sizes each way."""
    steps = np.linspace(-reach, reach, side)
    return (steps + 1j * steps[:, None]).ravel()


def patches(
    view: View, pose: Pose, centres: Array, frames: Array, grid: Array, channels: Sequence[str]
) -> tuple[Array, Array]:
    """The (L, C P) features of patches that turn with the limb, and the (L, P) probability of a limb under them."""
    points = centres[:, None] + frames[:, None] * pose.handed(grid)
    parts = view.parts(points)
    return np.concatenate([CHANNELS[name](view, points, parts) for name in channels], 1), parts[..., 0] + parts[..., 1]
