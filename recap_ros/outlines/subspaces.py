"""The appearance model of every AAM here, with the Gauss-Newton terms that follow from it."""

from __future__ import annotations

from dataclasses import dataclass
from functools import cached_property

from recap_ros.arrays import Array


@dataclass(frozen=True, eq=False)
class Subspaces:
    """A probabilistic PCA of each of G regions with D features, whose place has Q parameters.

    Attributes:
        mean: (G, D).
        slopes: (G, Q, D) the steepest-descent images: the change of the features with each parameter.
        modes: (G, M, D) orthogonal variations, each one standard deviation long.
        noise: (G,) the variance that the modes leave in each feature.
    """

    mean: Array
    slopes: Array
    modes: Array
    noise: Array

    def projected_out(self, images: Array) -> Array:
        """Images (G, N, D) times the inverse covariance: each mode is removed as far as its variance warrants."""
        noise = self.noise[:, None, None]
        weights = images @ self.modes.swapaxes(1, 2) / ((self.modes**2).sum(2)[:, None] + noise)
        return (images - weights @ self.modes) / noise

    @cached_property
    def descent(self) -> Array:
        """The (G, Q, D) slopes with the appearance projected out."""
        return self.projected_out(self.slopes)

    @cached_property
    def hessians(self) -> Array:
        """The (G, Q, Q) information that each region holds on its place."""
        return self.descent @ self.slopes.swapaxes(1, 2)
