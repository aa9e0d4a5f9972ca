"""What ReCAP says about one crop."""

from __future__ import annotations

from dataclasses import dataclass, replace

import numpy as np

from recap_ros.arrays import Array
from recap_ros.inference.tokens import CROP_CELLS

SUBCELLS = 4
MAP_CELLS = CROP_CELLS * SUBCELLS
"""The side of the dense maps."""

LAYOUT_MODES = 8
"""The numbers that describe one object's proportions, in standard deviations from its category's mean."""

_GOLDEN = (5**0.5 - 1) / 2


@dataclass(frozen=True, eq=False)
class Estimate:
    """The regressed `rotation` (camera from base), joint `states` and layout `shape`, with dense correspondences.

    Each of the N correspondences is a ray of the camera, the part that it meets, the box coordinates at which it
    does, and their expected error in base widths. `mirror_odds` are the log odds that the object is mirrored, and
    `handle` is where the first moving part has one, in its box coordinates.
    """

    rotation: Array
    states: Array
    shape: Array
    rays: Array
    parts: Array
    coordinates: Array
    errors: Array
    mirror_odds: float = 0.0
    handle: Array | None = None

    def turned(self, symmetry: Array) -> Estimate:
        """The same picture, explained by a closed object that is turned by a 3x3 symmetry of its boxes."""
        handle = None if self.handle is None else self.handle @ symmetry
        return replace(self, rotation=self.rotation @ symmetry, coordinates=self.coordinates @ symmetry, handle=handle)

    def spread(self, per_part: int) -> Array:
        """The indices of at most this many correspondences of each part, in no pattern of the map's rows."""
        shares = np.arange(per_part) * _GOLDEN % 1
        groups = (np.flatnonzero(self.parts == part) for part in np.unique(self.parts))
        return np.concatenate([x if len(x) <= per_part else x[(shares * len(x)).astype(int)] for x in groups])
