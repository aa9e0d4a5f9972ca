"""ReCAP's outputs for one crop, as arrays in the lens's frame."""

from __future__ import annotations

from typing import NamedTuple

import numpy as np

from recap_ros.arrays import Array
from recap_ros.objects.estimate import Estimate
from recap_ros.objects.lens import Lens, cell_centres

_SURE, _LIKELY = 0.7, 0.35
_THIN_CELLS = 30
_LEAST_HANDLE_CELLS = 3


class Reading(NamedTuple):
    """The regressed pose, then square maps: each cell's likeliest part, that one's probability, the cell's box
    coordinates on it, their expected error, and the logit of a handle."""

    base_from_lens: Array
    states: Array
    shape: Array
    mirror_odds: Array
    parts: Array
    probabilities: Array
    coordinates: Array
    errors: Array
    handle: Array

    def on_parts(self) -> Array:
        """The cells that surely lie on their part. A part about as thin as a cell has few, so less will do there."""
        parts = self.parts.astype(int)
        sure = np.bincount(parts[self.probabilities > _SURE], minlength=parts.max() + 1)
        return self.probabilities > np.where(sure < _THIN_CELLS, _LIKELY, _SURE)[parts]

    def estimate(self, lens: Lens, cells: Array) -> Estimate:
        """The estimate in the camera's frame, with the correspondences of the cells in a mask."""
        rays = lens.rays(cell_centres(len(cells))[cells])
        left, _, right = np.linalg.svd(self.base_from_lens.T.astype(float))
        on_handle = self.coordinates[(self.handle > 0) & (self.parts == 1)]
        return Estimate(
            lens.camera_from_lens @ left @ right,
            self.states.astype(float),
            self.shape.astype(float),
            rays / np.linalg.norm(rays, axis=1, keepdims=True),
            self.parts[cells].astype(int),
            self.coordinates[cells].astype(float),
            self.errors[cells].astype(float),
            float(self.mirror_odds),
            _handle(on_handle.astype(float)) if len(on_handle) >= _LEAST_HANDLE_CELLS else None,
        )


def _handle(coordinates: Array) -> Array:
    """The point of a handle that is nearest to its middle; of two knobs, that is on one and not between them."""
    return coordinates[np.abs(coordinates - coordinates.mean(0))[:, 1:].sum(1).argmin()]
