"""An object's width from a pattern of known pitch on top of its base, such as a laptop's keys."""

from __future__ import annotations

from typing import NamedTuple

import cv2
import numpy as np

from recap_ros.arrays import Array
from recap_ros.frame import Frame
from recap_ros.objects.lens import Lens
from recap_ros.objects.pose import Pose
from recap_ros.objects.solver import Solver

_ROWS, _COLUMNS = 48, 256
_TOP = np.array([(-0.5, -0.5, 0.5), (-0.5, 0.5, 0.5), (0.5, 0.5, 0.5), (0.5, -0.5, 0.5)])
_CORNERS = ((_TOP[:, 1::-1] + 0.5) * (_COLUMNS, _ROWS) - 0.5).astype(np.float32)
_REPEATS = np.fft.rfftfreq(8 * _COLUMNS, 1 / _COLUMNS)
_UNCOVERED = 0.6
"""How far a lid must be open."""
_LEAST_PIXELS = 4.0
"""Of one repeat. Finer patterns alias."""
_COMPARED, _PLAUSIBLE = 1.55, 1.33
"""The factors around the prior's width within which periods are compared, and within which one is believed."""
_CLEAR = 6.0


class Ruling(NamedTuple):
    """A `width` in metres, and the power of the period that gave it over that of the others."""

    width: float
    clarity: float


def ruled(frame: Frame, solver: Solver, pose: Pose, lens: Lens) -> Ruling | None:
    """Count the repeats across the base of an object in a lens; None if it has no `pitch`, or shows none clearly."""
    category = solver.category
    if not category.pitch or pose.states.min() < _UNCOVERED or solver.eyes(pose)[0, 2] < 0.5:
        return None
    corners = lens.camera.project(solver.points(pose, np.zeros(len(_TOP), int), _TOP) @ lens.camera_from_lens)
    pixels = np.linalg.norm(corners[1] - corners[0]) * min(frame.camera.fx / lens.camera.fx, 1)
    usual = category.width / category.pitch
    if pixels < _LEAST_PIXELS * usual:
        return None
    top_from_crop = cv2.getPerspectiveTransform(corners.astype(np.float32), _CORNERS)
    power = _power(cv2.warpPerspective(lens.crop(frame.grey, frame.camera), top_from_crop, (_COLUMNS, _ROWS)))
    compared = (usual / _COMPARED < _REPEATS) & (usual * _COMPARED > _REPEATS)
    power = power[compared]
    repeats, peak, rest = _REPEATS[compared][power.argmax()], power.max(), np.median(power)
    if peak <= _CLEAR * rest or not 1 / _PLAUSIBLE < repeats / usual < _PLAUSIBLE:
        return None
    return Ruling(float(repeats * category.pitch), float(peak / rest))


def _power(top: Array) -> Array:
    """At each of `_REPEATS`. Rows count each by itself, since they may be staggered, and dark ones like light ones."""
    detail = np.log(top.astype(np.float32) + 10)
    detail -= cv2.blur(detail, (25, 1))
    detail /= np.sqrt(cv2.blur(detail * detail, (41, 5)).clip(0)) + 0.03
    return np.asarray((np.abs(np.fft.rfft(detail * np.hanning(_COLUMNS), 8 * _COLUMNS)) ** 2).mean(0))
