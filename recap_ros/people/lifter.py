"""From people in the image to people in metres. Every point stays on its pixel's ray."""

from __future__ import annotations

import itertools
import math
from collections.abc import Sequence
from functools import lru_cache

import numpy as np

from recap_ros.arrays import Array
from recap_ros.frame import Frame
from recap_ros.geometry.transforms import invert
from recap_ros.people.drape import TRUNK_BONES, chain, drape
from recap_ros.people.lifting import apparent_scale
from recap_ros.people.prior import COUNT, Guess, PosePrior
from recap_ros.people.ranging import Ranger
from recap_ros.people.result import COCO_JOINTS, KEYPOINTS, Build, Keypoint, Person, Sighting

AVERAGE_HEIGHT = 1.72
"""Of someone with the default `Build`."""

_ADULT_SIGMA = 0.075
_CONFIGURED_SIGMA = 0.045
"""Of the size. People of one height differ in how long their limbs are, and look."""
_BOX_SIGMA = 0.5
_REMEMBERED = 5.0
"""The seconds for which an id that is not seen keeps its size."""
_INTERRUPTED = 0.3

_PRIOR_EASING, _DEPTH_EASING, _VELOCITY_EASING = 0.1, 0.03, 0.08
"""Time constants. Each distance is predicted from its velocity, so steady motion does not lag."""
_REST_EASING = 1.0
_REST = 1e-5
"""Someone none of whose limbs turns by these radians from one frame to the next is at rest, and smoothed harder."""
_SETTLING, _HELD = 0.6, 0.06
"""After these seconds at rest, their points are held until one is this many metres off."""
_JUMP = 0.15
"""A distance that is this many metres from its prediction is taken as it is."""

_GAUGE_PERIOD = 0.2
_GAUGE_READINGS = 50
_BUILD_STEP = 0.015


_GAUGED = np.stack(
    [
        [*TRUNK_BONES[:2], *chain(side, "hip", "shoulder", "elbow", "wrist"), *chain(side, "hip", "knee", "ankle")]
        for side in ("left", "right")
    ]
)
"""(2 sides, the bones of a `Build`, 2 ends)"""
_TRUNK = np.isin(np.arange(COUNT), TRUNK_BONES)
_LIMBS = np.arange(COUNT) >= KEYPOINTS.index("left_shoulder")


class Lifter:
    """Lifts everyone who is tracked, and remembers each id's size and motion.

    Attributes:
        height: People's true height in metres, for metres without depth; 0 takes an average adult's.
    """

    def __init__(self) -> None:
        self.height = 0.0
        self._prior = PosePrior()
        self.reset()

    def reset(self) -> None:
        """Forget everyone."""
        self._lifts: dict[str, _Lift] = {}

    def update(self, frame: Frame, sightings: Sequence[Sighting]) -> list[Person]:
        """The people of a frame, in the order of their sightings."""
        self._lifts = {name: lift for name, lift in self._lifts.items() if 0 < frame.stamp - lift.stamp < _REMEMBERED}
        return [self._person(frame, sighting) for sighting in sightings]

    def _person(self, frame: Frame, sighting: Sighting) -> Person:
        if sighting.id not in self._lifts:
            self._lifts[sighting.id] = _Lift()
        lift, seen = self._lifts[sighting.id], sighting.scores > 0
        pixels = np.concatenate([sighting.pixels, *(pixels for pixels, _ in sighting.outlines.values())])
        plane = frame.camera.rays(pixels)
        rays = plane[:COUNT] / np.sqrt(np.einsum("ij,ij->i", plane[:COUNT], plane[:COUNT]))[:, None]
        guess = self._prior(rays, seen) if np.count_nonzero(seen) > 1 else _from_box(frame, sighting)

        if self.height:
            lift.ranger.assume(math.log(self.height / AVERAGE_HEIGHT), _CONFIGURED_SIGMA, "configured")
        else:
            lift.ranger.assume(0.0, _ADULT_SIGMA, "prior")
        seconds = frame.stamp - lift.stamp
        ranges, sigmas, measured = lift.ranger.update(frame, seconds, sighting.pixels, rays, seen, guess)
        points, velocities = lift.follow(frame, rays, ranges, seen, measured)
        sigmas *= rays[:, 2]

        columns = sighting.pixels, points, sighting.scores.tolist(), sigmas.tolist(), velocities, measured.tolist()
        keypoints = dict(itertools.compress(zip(KEYPOINTS, map(Keypoint, *columns), strict=True), seen.tolist()))
        core = _core(seen.tobytes())
        distance = float(points[:, 2] @ core)
        outlines = drape(sighting, pixels, plane, points[:, 2], distance)
        found = sighting.id, sighting.score, sighting.box, distance, keypoints, outlines
        return Person(*found, lift.ranger.source, float(sigmas @ core), lift.build, guess.up)


@lru_cache(maxsize=64)
def _core(seen: bytes) -> Array:
    """The weights (19,) that average the trunk's joints that are seen, or failing those any others."""
    shown = np.frombuffer(seen, bool)
    rows = next(rows for rows in (shown & _TRUNK, shown, _TRUNK) if rows.any())
    return rows / rows.sum()


def _from_box(frame: Frame, sighting: Sighting) -> Guess:
    """For someone of whom no bone is seen."""
    box, count = frame.camera.rays(sighting.box.reshape(2, 2))[:, :2].ravel(), len(COCO_JOINTS)
    distance = 1 / apparent_scale(np.zeros((count, 2)), np.zeros(count), box)
    return Guess(np.full(COUNT, math.log(distance)), np.full((COUNT, COUNT), _BOX_SIGMA**2), np.array([0, -1.0, 0]))


class _Lift:
    """One person's last points and velocities, in the last frame's camera, and their bones."""

    def __init__(self) -> None:
        self.ranger, self.build = Ranger(), Build()
        self.stamp = self._gauged = -math.inf
        self._points, self._shown, self._velocities, self._rays = np.zeros((4, COUNT, 3))
        self._seen, self._rested, self._source = np.zeros(COUNT, bool), 0.0, self.ranger.source
        self._fixed_from_camera: Array | None = None
        self._lengths, self._readings = np.array(Build()), np.ones(len(Build()))

    def follow(self, frame: Frame, rays: Array, ranges: Array, seen: Array, measured: Array) -> tuple[Array, Array]:
        """Smoothed points (19, 3) near these distances along the unit rays, and their velocities."""
        seconds, points, velocities = frame.stamp - self.stamp, self._points, self._velocities
        if seconds > _INTERRUPTED:
            points, velocities, self._rested = rays * ranges[:, None], np.zeros((COUNT, 3)), 0.0
        else:
            if frame.fixed_from_camera is not None and self._fixed_from_camera is not None:
                motion = (invert(frame.fixed_from_camera) @ self._fixed_from_camera)[:3].T
                points, velocities = points @ motion[:3] + motion[3], velocities @ motion[:3]
            turns = np.abs(rays - self._rays)[seen & _LIMBS]
            moving = not len(turns) or bool(turns.max() > _REST)
            resting = not moving and self.ranger.source == self._source
            velocities, self._rested = velocities * moving, self._rested + seconds if resting else 0.0
            easings = np.maximum((_DEPTH_EASING, _PRIOR_EASING), min(self._rested, _REST_EASING))
            expected = points + seconds * velocities
            surprise = ranges - np.einsum("ij,ij->i", expected, rays)
            doubt = np.where(measured, *(math.exp(-seconds / easing) for easing in easings))
            doubt *= self._seen / (1 + np.square(np.square(surprise / _JUMP)))
            points = rays * (ranges - doubt * surprise)[:, None]
            steady = (self._seen & (np.abs(surprise) < 2 * _JUMP))[:, None]
            rate = -math.expm1(-seconds / _VELOCITY_EASING) / seconds
            velocities = (velocities + rate * (points - expected)) * steady
        held = self._rested > _SETTLING and np.abs(points - self._shown)[seen].max(initial=0) < _HELD
        self._shown = rays * np.linalg.norm(self._shown, axis=1, keepdims=True) if held else points
        self._points, self._velocities, self._seen, self._rays = points, velocities, seen, rays
        self.stamp, self._fixed_from_camera, self._source = frame.stamp, frame.fixed_from_camera, self.ranger.source
        # A new build would move the joints of someone who is held.
        if frame.stamp - self._gauged >= _GAUGE_PERIOD and not held:
            self._gauge(points, seen)
        return self._shown.copy(), velocities * (not held)

    def _gauge(self, points: Array, seen: Array) -> None:
        """Average the bones, relative to the person's size, and change the build when one is clearly different."""
        size, whole = math.exp(self.ranger.size), seen[_GAUGED].all(2)
        lengths = np.linalg.norm(points[_GAUGED[..., 0]] - points[_GAUGED[..., 1]], axis=2) / size
        usual = np.array(Build())
        self._readings = np.minimum(self._readings + whole.sum(0), _GAUGE_READINGS)
        self._lengths += ((lengths.clip(0.6 * usual, 1.4 * usual) - self._lengths) * whole).sum(0) / self._readings
        if np.abs(size * self._lengths - self.build).max() > _BUILD_STEP:
            self.build = Build(*(size * self._lengths).round(3).tolist())
        self._gauged = self.stamp
