"""The proportions that a category's objects can have."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np

from recap_ros.arrays import Array
from recap_ros.geometry.kinematics import SIZE
from recap_ros.objects.estimate import LAYOUT_MODES

_SMALLEST_SIDE = 0.005
_NEGLIGIBLE = 1e-4


@dataclass(frozen=True, eq=False)
class LayoutSpace:
    """The `mean` layout (parts, 3, 3) in base widths, and its principal `modes` (parts, 3, 3, LAYOUT_MODES).

    The modes keep what the objects have in common, such as a lid that is as wide as its base.
    """

    mean: Array
    modes: Array

    @classmethod
    def of(cls, layouts: Array) -> LayoutSpace:
        """The space of (N, parts, 3, 3) examples."""
        variances, directions = np.linalg.eigh(np.cov(layouts.reshape(len(layouts), -1).T.astype(float)))
        deviations = np.sqrt(variances.clip(0))
        modes = (directions * deviations * (deviations > _NEGLIGIBLE))[:, : -LAYOUT_MODES - 1 : -1]
        return cls(layouts.mean(0, dtype=float), modes.reshape(*layouts.shape[1:], LAYOUT_MODES))

    @property
    def inverse(self) -> Array:
        """The (LAYOUT_MODES, parts * 9) map from a layout's difference from the mean to its shape."""
        return np.linalg.pinv(self.modes.reshape(-1, LAYOUT_MODES))

    def layout(self, shape: Array) -> Array:
        """The layout that is `shape` standard deviations along the modes."""
        layout = self.mean + self.modes @ shape
        layout[:, SIZE] = layout[:, SIZE].clip(_SMALLEST_SIDE)
        return layout
