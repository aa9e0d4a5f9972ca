"""Carrying a body from one frame to the next by sparse optical flow, held to the limbs' skeletons."""

from __future__ import annotations

from dataclasses import replace
from functools import cache

import cv2
import numpy as np

from recap_ros.arrays import Array, Image
from recap_ros.geometry import boxes
from recap_ros.geometry.resample import shrink
from recap_ros.people.aam import OutlineModel
from recap_ros.people.body import Body, joint_indices
from recap_ros.people.features import sample
from recap_ros.people.fitter import Fit
from recap_ros.people.initialiser import SEEN
from recap_ros.people.limb import Skin, as_complex, as_pixels

Looks = dict[str, Array]

_WORKING_SIZE = 8.0
"""The region is shrunk until an arm's radius is about this many pixels."""
_MARGIN = 4.0
_WINDOW = (7, 7)
_LEVELS = 2
_CRITERIA = (cv2.TERM_CRITERIA_COUNT | cv2.TERM_CRITERIA_EPS, 10, 0.03)
_MISMATCH = 14.0
"""The mean difference of grey levels at which a window counts half."""
_CHANGED = 40.0
"""The difference of levels at which a colour counts as half changed."""

_PROBES = 20
_PROBE_OFFSET = 0.4
_OUTLIER = 0.25
_DAMPING = 0.1
_REWEIGHTINGS = 2


class Carrier:
    """Moves bodies whose arms are of one model."""

    def __init__(self, model: OutlineModel) -> None:
        self._model = model
        # The probes crowd towards the tip, which moves most, and zigzag about the spine.
        self._stations = model.shape.stations.max() * np.linspace(0, 1, _PROBES) ** 0.7
        self._skin = Skin.at(self._stations, model.shape.rest)
        self._offsets = 1j * _PROBE_OFFSET * (-1.0) ** np.arange(_PROBES)

    def __call__(self, body: Body, before: Array, after: Array) -> Body:
        """The body of the grey image `before`, in the grey image `after`."""
        seen = np.flatnonzero(body.scores >= SEEN)
        if not len(seen):
            return body
        points = np.concatenate([*self._probes(body).values(), body.joints[seen]])
        moves, trust = _flow(before, after, points, body.size)

        own = slice(-len(seen), None)
        common = complex(*np.sort(as_pixels(moves[own]), 0)[len(seen) // 2])
        joints, arms = body.joints + common, {}
        joints[seen] += (moves[own] - common) * (trust[own] > 0.5)
        for index, (side, arm) in enumerate(body.arms.items()):
            rows = slice(index * _PROBES, (index + 1) * _PROBES)
            arms[side] = self._follow(arm, points[rows], moves[rows], trust[rows], common)
            joints[joint_indices(self._model, side)] = arms[side].pose.joints[:-1]

        # Each side of the box moves as the points' own bounds do.
        growth = boxes.bounds(as_pixels(points + moves * (trust > 0.5))) - boxes.bounds(as_pixels(points))
        return replace(body, box=boxes.clip(body.box + growth, *after.shape[::-1]), joints=joints, arms=arms)

    def looks(self, body: Body, image: Image) -> Looks:
        """The colours at a body's joints, and along the outer half of each arm."""
        groups = {side: probes[_PROBES // 2 :] for side, probes in self._probes(body).items()}
        groups["joints"] = body.joints[body.scores >= SEEN]
        return {name: sample(image, points[None])[0].astype(float) for name, points in groups.items() if len(points)}

    def _probes(self, body: Body) -> dict[str, Array]:
        return {side: self._skin.place(arm.pose, self._offsets) for side, arm in body.arms.items()}

    def _follow(self, arm: Fit, probes: Array, moves: Array, trust: Array, common: complex) -> Fit:
        """Move an arm's joints so as to explain its probes' motion, by reweighted least squares."""
        pose, count = arm.pose, len(arm.pose.joints)
        weights = trust = trust * ((self._stations >= arm.seen[0]) & (self._stations <= arm.seen[1]))
        jacobian, wanted = self._skin.joint_jacobian(pose, probes), moves - common
        for _ in range(_REWEIGHTINGS):
            weighted = jacobian.conj().T * weights
            step = np.linalg.solve((weighted @ jacobian).real + _stiffness(count), (weighted @ wanted).real)
            weights = trust / (1 + (np.abs(jacobian @ step - wanted) / (_OUTLIER * pose.size)) ** 2)
        joints = pose.joints + common + step[:count] + 1j * step[count:]
        return replace(arm, pose=self._model.shape.limited(replace(pose, joints=joints)))


def drift(then: Looks, now: Looks) -> float:
    """The share of the most changed group of colours that is no longer as it was: the flow has slipped off it."""
    changes = [np.abs(now[side] - then[side]).max(1) / _CHANGED for side in then.keys() & now.keys()]
    return max((float((change**2 / (1 + change**2)).mean()) for change in changes), default=0.0)


@cache
def _stiffness(count: int) -> Array:
    """The quadratic form by which a joint with no good probe moves like its neighbours."""
    differences = np.diff(np.eye(count), axis=0)
    return np.kron(np.eye(2), _DAMPING * (differences.T @ differences + 0.1 * np.eye(count)))


def _flow(before: Array, after: Array, points: Array, size: float) -> tuple[Array, Array]:
    """The motion (N,) of complex points by pyramidal Lucas-Kanade in their region, and the trust (N,) in it."""
    pixels = as_pixels(points)
    region = boxes.bounds(pixels) + _MARGIN * size * np.array([-1, -1, 1, 1])
    left, top, right, bottom = boxes.clip(region, *after.shape[::-1]).astype(int)
    # Whole factors are much the fastest to shrink by.
    factor = min(max(round(size / _WORKING_SIZE), 1), right + 1 - left, bottom + 1 - top)
    width, height = (right + 1 - left) // factor, (bottom + 1 - top) // factor
    window = np.s_[top : top + height * factor, left : left + width * factor]
    first, second = shrink(before[window], width, height), shrink(after[window], width, height)
    starts = ((pixels - (left, top) + 0.5) / factor - 0.5).astype(np.float32)
    ends, status, errors = cv2.calcOpticalFlowPyrLK(
        first,
        second,
        starts,
        starts.copy(),
        winSize=_WINDOW,
        maxLevel=_LEVELS,
        criteria=_CRITERIA,
        minEigThreshold=1e-5,
    )
    found = status.ravel() > 0
    trust = found / (1 + (np.where(found, errors.ravel(), 0) / _MISMATCH) ** 2)
    return np.where(found, as_complex((ends - starts) * factor), 0), trust
