"""Limbs at rest. While the pixels along one's outline stay as they were, neither flow nor network should move it."""

from __future__ import annotations

from collections.abc import Iterable

import numpy as np

from recap_ros.arrays import Array
from recap_ros.outlines.points import sample
from recap_ros.people.anatomy import Limbs
from recap_ros.people.body import Body

_ACROSS = np.linspace(-0.6, 0.6, 7)
"""Where the pixels are watched, in the body's sizes from each landmark along its normal."""
_CHANGED_LEVELS = 18
_CHANGED_PIXELS = 4


class Rest:
    """Watches one person's limbs from a keyframe on."""

    def __init__(self) -> None:
        self._watched: dict[str, tuple[Array, Array]] = {}

    def watch(self, limbs: Limbs, body: Body, grey: Array, names: Iterable[str]) -> None:
        """Take these limbs to be at rest in this image, and forget those that the body no longer has."""
        self._watched = {name: value for name, value in self._watched.items() if name in body.fits}
        for name in names:
            shape, pose = limbs[name].model.shape, body.fits[name].pose
            normals = shape.skin.frames(pose) * pose.handed(shape.normals) * body.size / pose.size
            points = (shape.outline(pose)[:, None] + normals[:, None] * _ACROSS).astype(np.complex64)
            self._watched[name] = points, sample(grey, points).astype(int)

    def resting(self, grey: Array) -> set[str]:
        """The limbs that have not stirred up to this image."""
        self._watched = {
            name: (points, levels)
            for name, (points, levels) in self._watched.items()
            if np.count_nonzero(np.abs(sample(grey, points) - levels) > _CHANGED_LEVELS) < _CHANGED_PIXELS
        }
        return set(self._watched)
