"""The linear shape model, and its place in an image. Points are complex."""

from __future__ import annotations

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from recap_ros.arrays import Array

SIMILARITY = 4
"""A step's first parameters: growth, turn, and the shift's x and y. The modes' weights follow."""

_PROJECTIONS = 3


def similarity(source: Array, target: Array, weights: Array | None = None) -> tuple[complex, complex]:
    """The factor and shift that best take points (N,) to points (N,)."""
    middle = np.average(source, weights=weights)
    centred = source - middle
    factor = np.average(centred.conj() * target, weights=weights) / np.average(np.abs(centred) ** 2, weights=weights)
    return complex(factor), complex(np.average(target, weights=weights) - factor * middle)


@dataclass(frozen=True, eq=False)
class Placement:
    """A shape with mode `weights` (K,), whose point z lies at `factor * z + shift`."""

    factor: complex
    shift: complex
    weights: Array

    def composed(self, step: Array) -> Placement:
        """After a step in the shape's own frame, which may leave out the last modes."""
        weights = self.weights.copy()
        weights[: len(step) - SIMILARITY] += step[SIMILARITY:]
        factor, shift = complex(1 + step[0], step[1]), complex(step[2], step[3])
        return Placement(self.factor * factor, self.shift + self.factor * shift, weights)

    def undone(self, step: Array) -> Placement:
        """Composed with the inverse of a step."""
        factor = 1 / complex(1 + step[0], step[1])
        shift = -factor * complex(step[2], step[3])
        return self.composed(np.concatenate([(factor.real - 1, factor.imag, shift.real, shift.imag), -step[4:]]))


@dataclass(frozen=True, eq=False)
class ShapeModel:
    """P points: their `mean` (P,) and `modes` (K, P), each one standard deviation long.

    Lengths are in sizes: a size is the longer side of the mean outline's box. Models of different points of one
    object share their weights, and so their placements.
    """

    mean: Array
    modes: Array

    def deformed(self, weights: Array) -> Array:
        """The (P,) points in the shape's own frame."""
        flat = self.modes.view(self.modes.real.dtype)
        return self.mean + (weights.astype(flat.dtype) @ flat).view(self.modes.dtype)

    def points(self, placement: Placement) -> Array:
        """The (P,) points in the image."""
        return placement.factor * self.deformed(placement.weights) + placement.shift

    @cached_property
    def jacobian(self) -> Array:
        """The (4 + K, P) motion of the mean shape with each parameter of a step."""
        one = np.ones_like(self.mean)
        return np.concatenate([[self.mean, 1j * self.mean, one, 1j * one], self.modes])

    def rigid(self, points: Array) -> Placement:
        """The mean shape, placed as near to points (P,) as it goes."""
        return Placement(*similarity(self.mean, points), np.zeros(len(self.modes)))

    def nearest(self, points: Array, error: float) -> Placement:
        """The likeliest shape for points (P,) that are off by about `error` sizes."""
        placement = self.rigid(points)
        prior = np.append(np.zeros(SIMILARITY), np.full(len(self.modes), error**2))
        hessian = (self.jacobian.conj() @ self.jacobian.T).real + np.diag(prior)
        for _ in range(_PROJECTIONS):
            gaps = (points - self.points(placement)) / placement.factor
            pull = prior * np.append(np.zeros(SIMILARITY), placement.weights)
            placement = placement.composed(np.linalg.solve(hessian, (self.jacobian.conj() @ gaps).real - pull))
        return placement
