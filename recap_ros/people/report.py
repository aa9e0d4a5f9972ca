"""From a tracked body to what is published of it in the image."""

from __future__ import annotations

import numpy as np

from recap_ros.arrays import Array
from recap_ros.outlines.points import as_pixels
from recap_ros.people.anatomy import Limbs
from recap_ros.people.body import Body
from recap_ros.people.initialiser import SEEN, inside
from recap_ros.people.polygon import dragged, shortened, tidy
from recap_ros.people.result import KEYPOINTS, Sighting

SURE = 0.5
"""A knee or ankle whose leg has no outline needs this score, since the network guesses those under a table."""

_LEGS = {"left_leg", "right_leg"}
_STEADY = 0.05
"""An outline stays as it was published until a landmark has moved this share of the body's size."""
_TIDY = 1.0
"""Until a landmark has moved this far, the last tidied polygon is dragged along, which is much cheaper."""


class Reporter:
    """Reports one person, frame after frame."""

    def __init__(self, limbs: Limbs, name: str) -> None:
        self._limbs, self._name = limbs, name
        self._shown: dict[str, tuple[Array, Array | None]] = {}
        self._tidied: dict[str, tuple[Array, Array | None]] = {}

    def __call__(self, body: Body, width: int, height: int) -> Sighting:
        """What is seen of the body in an image of this size."""
        extra = np.zeros(len(KEYPOINTS) - len(body.joints))
        joints, scores, outlines = np.append(body.joints, extra), np.append(body.scores, extra), {}
        for name, item in body.fits.items():
            limb, shape = self._limbs[name], self._limbs[name].model.shape
            landmarks = shortened(shape.outline(item.pose), shape.stations, item.seen)
            if (outline := self._polygon(name, landmarks, body.size, width, height)) is None:
                continue
            outlines[name] = as_pixels(outline).copy(), item.score
            if (tip := f"{limb.side}_{limb.model.joints[-1]}") in KEYPOINTS and item.seen[1] >= shape.rest[-1]:
                joints[KEYPOINTS.index(tip)], scores[KEYPOINTS.index(tip)] = item.pose.joints[-1], scores[limb.rows[-1]]
        for name in (_LEGS & self._limbs.keys()) - outlines.keys():
            below = self._limbs[name].rows[1:]
            scores[below] *= scores[below] >= SURE
        pixels = as_pixels(joints)
        scores *= (scores >= SEEN) & inside(pixels, width, height)
        return Sighting(self._name, body.score, body.box, pixels, scores, outlines)

    def _polygon(self, name: str, landmarks: Array, size: float, width: int, height: int) -> Array | None:
        if name in self._shown and np.abs(landmarks - self._shown[name][0]).max() < _STEADY * size:
            return self._shown[name][1]
        then, polygon = self._tidied.get(name, (landmarks, None))
        if polygon is not None:
            near = np.abs(landmarks - then).max() < _TIDY * size
            polygon = dragged(polygon, landmarks - then, width, height) if near else None
        if polygon is None:
            polygon = tidy(landmarks, size, width, height)
            self._tidied[name] = landmarks, polygon
        self._shown[name] = landmarks, polygon
        return polygon
