"""Point distribution models from points that are in correspondence. Points are complex."""

from __future__ import annotations

from collections.abc import Sequence

import numpy as np

from recap_ros.arrays import Array
from recap_ros.outlines.points import as_pixels
from recap_ros.outlines.shape import Placement, ShapeModel, similarity

_LEAST_DEVIATION = 1e-4


def build_shape(outlines: Array, modes: int) -> tuple[ShapeModel, list[Placement]]:
    """Procrustes analysis and PCA of landmarks (N, L), with each sample's placement.

    The mean is turned as the samples are on average. Modes in which nothing varies are left out.
    """
    centred = outlines - outlines.mean(1, keepdims=True)
    units = centred / np.linalg.norm(centred, axis=1, keepdims=True)
    # The full Procrustes mean is the first complex principal direction.
    mean = np.linalg.svd(units.T @ units.conj(), hermitian=True)[0][:, 0]
    mean = mean * np.exp(1j * np.angle((units @ mean.conj()).sum()))
    mean = mean / np.ptp(as_pixels(mean), axis=0).max()
    factors, shifts = np.array([similarity(mean, outline) for outline in outlines]).T
    aligned = (outlines - shifts[:, None]) / factors[:, None]
    mean = aligned.mean(0)
    weights, deviations, directions = np.linalg.svd((aligned - mean).view(float), full_matrices=False)
    count = int(np.clip((deviations > _LEAST_DEVIATION * len(outlines) ** 0.5).sum(), 1, modes))
    basis = deviations[:count, None] * directions[:count] / len(outlines) ** 0.5
    weights = weights[:, :count] * len(outlines) ** 0.5
    placements = [Placement(*values) for values in zip(factors.tolist(), shifts.tolist(), weights, strict=True)]
    return ShapeModel(mean.astype(np.complex64), basis.astype(np.float32).view(np.complex64)), placements


def follower(placements: Sequence[Placement], points: Array) -> ShapeModel:
    """The model of further points (N, P) of the same samples, such as joints or a dense grid, on the same weights."""
    factors, shifts = np.array([(placement.factor, placement.shift) for placement in placements]).T
    design = np.array([np.append(1, placement.weights) for placement in placements])
    rows = (np.linalg.pinv(design) @ ((points - shifts[:, None]) / factors[:, None])).astype(np.complex64)
    return ShapeModel(rows[0], rows[1:])
