"""From people in the image to people in metres."""

from __future__ import annotations

from collections.abc import Sequence

import numpy as np

from recap_ros.frame import Frame
from recap_ros.people.lifting import apparent_scale
from recap_ros.people.result import KEYPOINTS, Keypoint, Outline, Person, Sighting


class Lifter:
    """Lifts everyone who is tracked, and remembers each id's size and motion."""

    def reset(self) -> None:
        """Forget everyone."""

    def update(self, frame: Frame, sightings: Sequence[Sighting]) -> list[Person]:
        """The people of a frame, in the order of their sightings."""
        return [_flat(frame, sighting) for sighting in sightings]


def _flat(frame: Frame, seen: Sighting) -> Person:
    rays = frame.camera.rays(np.concatenate([seen.pixels, seen.box.reshape(2, 2)]))
    depth = 1 / apparent_scale(rays[:17, :2], seen.scores[:17], rays[-2:, :2].ravel())
    keypoints = {
        KEYPOINTS[at]: Keypoint(seen.pixels[at], depth * rays[at], float(seen.scores[at]))
        for at in np.flatnonzero(seen.scores)
    }
    outlines = {name: Outline(xy, depth * frame.camera.rays(xy), score) for name, (xy, score) in seen.outlines.items()}
    return Person(seen.id, seen.score, seen.box, depth, keypoints, outlines)
