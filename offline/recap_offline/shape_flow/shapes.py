"""Annotated curves, and the point clouds that every step of shape flow works on."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass, field

import numpy as np
import torch
from torch import Tensor

from recap_ros.arrays import Array
from recap_ros.errors import RecapError

MIN_SHAPES = 3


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

    `points` and unit `tangents` are (N, C, M), `present` is (N, C); `anchors` and `anchored` are (N, K).
    """

    points: Tensor
    tangents: Tensor
    present: Tensor
    anchors: Tensor
    anchored: Tensor

    def __len__(self) -> int:
        return len(self.points)

    def __getitem__(self, rows: slice | Tensor) -> Clouds:
        return Clouds(*(value[rows] for value in vars(self).values()))

    def moved(self, factor: Tensor, shift: Tensor) -> Clouds:
        """Each shape under its similarity z -> factor z + shift, both (N,)."""
        points = self.points * factor[:, None, None] + shift[:, None, None]
        tangents = self.tangents * factor.sgn()[:, None, None]
        return Clouds(points, tangents, self.present, self.anchors * factor[:, None] + shift[:, None], self.anchored)

    def chunks(self, size: int) -> list[Clouds]:
        """The shapes in batches, which bounds the memory of steps that compare all pairs of points."""
        return [self[start : start + size] for start in range(0, len(self), size)]


def sample(shapes: Sequence[Shape], count: int, device: str = "cpu") -> Clouds:
    """Spread `count` points evenly along each channel of each shape."""
    for index, shape in enumerate(shapes):
        _check(index, shape, len(shapes[0].anchors))
    channels = 1 + max(curve.channel for shape in shapes for curve in shape.curves)
    samples = np.zeros((2, len(shapes), channels, count), complex)
    present = np.zeros((len(shapes), channels), bool)
    for index, shape in enumerate(shapes):
        for channel in {curve.channel for curve in shape.curves}:
            paths = [_path(curve) for curve in shape.curves if curve.channel == channel]
            samples[:, index, channel], present[index, channel] = _spread(paths, count), True
    anchors = np.array([shape.anchors @ (1, 1j) for shape in shapes])
    points, tangents, known = (torch.tensor(z, dtype=torch.complex64) for z in (*samples, np.nan_to_num(anchors)))
    fields = points, tangents, torch.tensor(present), known, torch.tensor(np.isfinite(anchors))
    return Clouds(*(value.to(device) for value in fields))


def _check(index: int, shape: Shape, anchors: int) -> None:
    if not shape.curves or not all(len(curve.points) and np.isfinite(curve.points).all() for curve in shape.curves):
        raise RecapError(f"shape {index} has no curve, an empty one or a point that is not a number")
    if not np.ptp(np.concatenate([curve.points for curve in shape.curves]), axis=0).any():
        raise RecapError(f"shape {index} has no extent")
    if len(shape.anchors) != anchors:
        raise RecapError(f"shape {index} has {len(shape.anchors)} anchors, but the first has {anchors}")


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


def _spread(paths: list[Array], count: int) -> Array:
    """The (2, count) points and tangents of paths. A lone landmark is repeated, with tangents in every direction."""
    paths = sorted(paths, key=lambda path: (path[0].real, path[0].imag))
    arcs = [np.append(0, np.abs(np.diff(path)).cumsum()) for path in paths]
    lengths = np.array([arc[-1] for arc in arcs])
    shares = np.where(lengths > 0, lengths, lengths.sum() / 16 or 1.0)
    counts = np.diff(np.round(np.append(0, shares.cumsum()) / shares.sum() * count)).astype(int)
    pieces = []
    for path, arc, number in zip(paths, arcs, counts, strict=True):
        marks = np.interp(np.linspace(0, arc[-1], 2 * number + 1), arc, path)
        angles = np.angle(np.diff(marks[::2])) if arc[-1] else np.linspace(0, np.pi, number, endpoint=False)
        pieces.append(np.stack([marks[1::2], np.exp(1j * angles)]))
    return np.concatenate(pieces, 1)
