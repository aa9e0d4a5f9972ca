"""Annotated curves, and the point clouds that every step of shape flow works on."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass, field, replace

import numpy as np
import torch
from torch import Tensor

from recap_ros.arrays import Array
from recap_ros.errors import RecapError

MIN_SHAPES = 3

_BATCH_NUMBERS = {"cpu": 1 << 21, "cuda": 1 << 28}
"""The size of a batch's largest array: within a CPU's cache, and enough to keep a GPU busy."""
_LONE_SHARE = 1 / 16
"""A lone landmark gets as many points as this share of its channel's curves."""


@dataclass(frozen=True, eq=False)
class Curve:
    """A polyline (N, 2) in any direction, or one lone landmark. Curves of one structure share a `channel`."""

    points: Array
    closed: bool = False
    channel: int = 0


@dataclass(frozen=True, eq=False)
class Shape:
    """One sample's curves. `anchors` (K, 2) are labelled ends or joints, the same K in all samples; NaN if unknown."""

    curves: Sequence[Curve]
    anchors: Array = field(default_factory=lambda: np.zeros((0, 2)))


@dataclass(frozen=True, eq=False)
class Clouds:
    """N shapes with M points in each of C channels, as complex numbers x + iy.

    Attributes:
        points: (N, C, M).
        tangents: (N, C, M) unit directions.
        sided: (N, C, M) true on closed curves, whose tangents all run clockwise and so tell inside from outside.
        ends: (N, C, M) true at the ends of open curves and on lone landmarks.
        present: (N, C).
        anchors: (N, K).
        anchored: (N, K) true where an anchor is known.
    """

    points: Tensor
    tangents: Tensor
    sided: Tensor
    ends: Tensor
    present: Tensor
    anchors: Tensor
    anchored: Tensor

    def __len__(self) -> int:
        return len(self.points)

    def __getitem__(self, rows: slice | Tensor) -> Clouds:
        return Clouds(*(value[rows] for value in vars(self).values()))

    @property
    def vertices(self) -> Tensor:
        """The (N, C M + K) points, then anchors."""
        return torch.cat([self.points.flatten(1), self.anchors], 1)

    def to(self, device: str | torch.device) -> Clouds:
        """The same on another device."""
        return Clouds(*(value.to(device) for value in vars(self).values()))

    def moved(self, factor: Tensor, shift: Tensor) -> Clouds:
        """Each shape under its similarity z -> factor z + shift, both (N,)."""
        points = self.points * factor[:, None, None] + shift[:, None, None]
        tangents = self.tangents * unit(factor)[:, None, None]
        return replace(self, points=points, tangents=tangents, anchors=self.anchors * factor[:, None] + shift[:, None])

    def thinned(self, count: int) -> Clouds:
        """At most `count` points of each channel, its first and last among them."""
        total = self.points.shape[-1]
        kept = torch.linspace(0, total - 1, min(count, total), device=self.points.device).round().long()
        return Clouds(*(value[..., kept] if value.ndim == 3 else value for value in vars(self).values()))


def squared(numbers: Tensor) -> Tensor:
    """Complex numbers' squared lengths. CUDA would compile a kernel for `abs` at every first start."""
    return numbers.real.square() + numbers.imag.square()


def unit(numbers: Tensor) -> Tensor:
    """Complex numbers at length 1; zero stays zero."""
    return numbers * squared(numbers).clamp(min=1e-30).rsqrt()


def batches(like: Tensor, numbers: int) -> list[slice]:
    """Slices of the rows of `like`, for work that needs an array of so many `numbers` for each row."""
    size = max(_BATCH_NUMBERS["cuda" if like.is_cuda else "cpu"] // numbers, 1)
    return [slice(start, start + size) for start in range(0, len(like), size)]


def check_shapes(shapes: Sequence[Shape]) -> None:
    """Refuse shapes that shape flow cannot use, by their index."""
    for index, shape in enumerate(shapes):
        if not shape.curves or not all(len(x.points) and np.isfinite(x.points).all() for x in shape.curves):
            raise RecapError(f"shape {index} has no curve, an empty one or a point that is not a number")
        if not np.ptp(np.concatenate([curve.points for curve in shape.curves]), axis=0).any():
            raise RecapError(f"shape {index} has no extent")
        if len(shape.anchors) != len(shapes[0].anchors):
            raise RecapError(
                f"shape {index} has {len(shape.anchors)} anchors, but the first has {len(shapes[0].anchors)}"
            )


def count_channels(shapes: Sequence[Shape]) -> int:
    """One more than the highest channel."""
    return 1 + max(curve.channel for shape in shapes for curve in shape.curves)


def sample(shapes: Sequence[Shape], count: int) -> Clouds:
    """Spread `count` points evenly along each channel of each shape. A missing channel's lie on another's first."""
    samples = np.zeros((4, len(shapes), count_channels(shapes), count), np.complex64)
    present = np.zeros(samples.shape[1:3], bool)
    for index, shape in enumerate(shapes):
        for channel in {curve.channel for curve in shape.curves}:
            pieces = [_spread(*piece) for piece in _pieces(shape, channel, count)]
            samples[:, index, channel], present[index, channel] = np.concatenate(pieces, 1), True
        samples[0, index, ~present[index]] = samples[0, index, present[index].argmax(), 0]
    anchors = np.array([shape.anchors @ (1, 1j) for shape in shapes], np.complex64)
    anchored = np.isfinite(anchors)
    anchors = np.where(anchored, anchors, samples[0].mean((1, 2))[:, None])
    return Clouds(*map(torch.from_numpy, (*samples[:2], *(samples[2:] != 0), present, anchors, anchored)))


def redrawn(shape: Shape, points: Array, anchors: Array) -> Shape:
    """A complete shape's curves through `points` (C, M, 2), which are its `sample` moved, and its known anchors."""
    curves = []
    for channel, row in enumerate(points):
        start = 0
        for path, closed, count in _pieces(shape, channel, len(row)):
            curves.append(Curve(row[start : start + (count if len(path) > 1 else 1)], closed, channel))
            start += count
    return Shape(curves, np.where(np.isfinite(shape.anchors), anchors, np.nan))


def _path(curve: Curve) -> Array:
    """A curve's vertices from a start and in a direction that do not depend on how it was drawn."""
    path = curve.points @ (1, 1j)
    path = path[np.append(True, np.diff(path) != 0)]
    if curve.closed and len(path) > 1:
        path = path[:-1] if path[0] == path[-1] else path
        path = np.roll(path, -path.argmin())
        path = np.append(path, path[0])
        return path if (path[:-1].conj() * path[1:]).imag.sum() >= 0 else path[::-1]
    return path if path[[0, -1]].argmin() == 0 else path[::-1]


def _pieces(shape: Shape, channel: int, count: int) -> list[tuple[Array, bool, int]]:
    """A channel's paths in a fixed order, each with whether it is closed and its share of `count` points."""
    paths = [(_path(curve), curve.closed) for curve in shape.curves if curve.channel == channel]
    paths.sort(key=lambda item: (item[0][0].real, item[0][0].imag, item[0][-1].real, item[0][-1].imag))
    lengths = np.array([np.abs(np.diff(path)).sum() for path, _ in paths])
    shares = np.where(lengths > 0, lengths, _LONE_SHARE * lengths.sum() or 1.0)
    counts = np.diff(np.round(np.append(0, shares.cumsum()) / shares.sum() * count)).astype(int)
    return [(path, closed and len(path) > 1, n) for (path, closed), n in zip(paths, counts, strict=True) if n]


def _spread(path: Array, closed: bool, count: int) -> Array:
    """The (4, count) points, tangents, `sided` and `ends` of a path. A lone landmark has tangents all round."""
    arc = np.append(0, np.abs(np.diff(path)).cumsum())
    stations = np.linspace(0, arc[-1], count, endpoint=not closed)
    around = stations + arc[-1] / count * np.array([[-0.5], [0], [0.5]])
    before, points, after = np.interp(around % arc[-1] if closed else around, arc, path)
    angles = np.angle(after - before) if arc[-1] else np.linspace(0, np.pi, count, endpoint=False)
    ends = ((stations == 0) | (stations == arc[-1])) & (not closed)
    return np.stack([points, np.exp(1j * angles), np.full(count, closed), ends])
