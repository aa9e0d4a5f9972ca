"""What the AAM sees: feature channels, computed only under its patches."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cache, cached_property

import numpy as np

from recap_ros.arrays import Array, Image
from recap_ros.outlines.points import sample
from recap_ros.people.initialiser import PARTS, Reading
from recap_ros.people.limb import Pose

_COLOUR_NOISE = 20.0**2
_EDGE_NOISE = 8.0
_UNDER_ARMS = 0.36
"""The probability of the torso where an arm may hide it: too little to draw an outline there, or to stop one."""


@dataclass(frozen=True, eq=False)
class View:
    """An image with the initialiser's (S, S, 3) maps of a limb's upper part, lower part and whole, from `origin` on."""

    image: Image
    maps: Array
    origin: complex
    cell: float

    @classmethod
    def of(cls, image: Image, reading: Reading, parts: Sequence[str]) -> View:
        """The view of the limbs that consist of these two `PARTS`, or of this one, which the arms may hide."""
        mix = np.zeros((len(PARTS), 3), np.float32)
        if len(parts) == 1:
            mix[[PARTS.index("upper_arm"), PARTS.index("lower_arm")]], mix[PARTS.index(parts[0])] = _UNDER_ARMS, 1
        else:
            mix[[PARTS.index(part) for part in parts]] = (1, 0, 1), (0, 1, 1)
        maps = (reading.parts.reshape(-1, len(PARTS)) @ mix).reshape(*reading.parts.shape[:2], 3).astype(np.float32)
        return cls(image, maps, complex(*reading.image_from_map[:, 2]), float(reading.image_from_map[0, 0]))

    def parts(self, points: Array) -> Array:
        """The (A, B, 3) probabilities of the upper part, the lower part and the whole at points (A, B)."""
        return sample(self.maps, (points - self.origin) / self.cell)

    def covers(self, points: Array, margin: float = 0.0) -> Array:
        """Which points lie on both the image and the maps, with a margin to the image's edge."""
        (height, width), side = self.image.shape[:2], len(self.maps)
        low, high = self.origin - self.cell * (0.5 + 0.5j), self.origin + self.cell * (side - 0.5) * (1 + 1j)
        across = (points.real > max(low.real, margin - 0.5)) & (points.real < min(high.real, width - 0.5 - margin))
        return (
            across & (points.imag > max(low.imag, margin - 0.5)) & (points.imag < min(high.imag, height - 0.5 - margin))
        )


@dataclass(frozen=True, eq=False)
class Under:
    """What lies under the (L, P) points of L patches, sampled when a channel first asks for it."""

    view: View
    points: Array

    @cached_property
    def limb(self) -> Array:
        return self.view.parts(self.points)[..., 2]

    @cached_property
    def colours(self) -> Array:
        return sample(self.view.image, self.points).astype(np.float32)


def contrast(under: Under) -> Array:
    """Each colour's place between the limb's and the background's in that patch: as sharp as the image is."""
    weights = np.stack([under.limb, 1 - under.limb], 1) ** 2 + 1e-4
    means = weights @ under.colours / weights.sum(2, keepdims=True)
    axis = means[:, 0] - means[:, 1]
    axis /= (axis * axis).sum(1, keepdims=True) + _COLOUR_NOISE
    return ((under.colours - (means[:, :1] + means[:, 1:]) / 2) @ axis[..., None])[..., 0].clip(-0.5, 0.5)


def _edges(under: Under) -> Array:
    """The colour gradient's magnitude, relative to the patch's mean."""
    squares = (_gradients(under.points.shape[1]) @ under.colours) ** 2 @ np.ones(3, np.float32)
    down, right = squares.reshape(len(squares), 2, -1).swapaxes(0, 1)
    magnitude = np.sqrt(down + right)
    return magnitude / (3 * (magnitude.mean(1, keepdims=True) + _EDGE_NOISE))


@cache
def _gradients(count: int) -> Array:
    """The (2 P, P) matrix that takes a square patch to its two gradients."""
    side = round(count**0.5)
    return np.concatenate(np.gradient(np.eye(count, dtype=np.float32).reshape(side, side, count), axis=(0, 1))).reshape(
        -1, count
    )


CHANNELS: dict[str, Callable[[Under], Array]] = {
    "limb": lambda under: under.limb,
    "contrast": contrast,
    "edges": _edges,
}
"""The features by name. `limb` is the initialiser's learned map."""


def patches(
    view: View, pose: Pose, centres: Array, frames: Array, grid: Array, channels: Sequence[str]
) -> tuple[Array, Array]:
    """The (L, C P) features of patches that turn with the limb, and the (L, P) probability of a limb under them."""
    under = Under(view, centres[:, None] + frames[:, None] * pose.handed(grid))
    return np.concatenate([CHANNELS[name](under) for name in channels], 1), under.limb
