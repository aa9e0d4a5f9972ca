"""Where a fit starts: at the initialiser's joints, with those that it does not see traced through its maps."""

from __future__ import annotations

import numpy as np

from recap_ros.arrays import Array
from recap_ros.people.features import View
from recap_ros.people.initialiser import SEEN
from recap_ros.people.limb import LimbShape, Pose

_SURE_SIGMA = 0.1
"""How far off a joint of score 1 may be, in sizes."""
_TRACED_SIGMA = 1.5

_MEASURED_SHARE = 0.6
_ALONG = np.linspace(0.2, 0.8, 5)
_ACROSS = np.linspace(-2.5, 2.5, 21)

_DIRECTIONS = np.exp(2j * np.pi * np.arange(32) / 32)
_STEPS = np.linspace(0.15, 1, 8)
_UNKNOWN = 0.5
_STRAIGHTNESS = 0.1
_HANGING = 1.0
_TIP_STRAIGHTNESS = 0.6
_TIP_REACH = 3.0
"""The longest that a hand is, in mean distances from the wrist to the palm."""


def start_pose(
    shape: LimbShape, view: View, joints: Array, scores: Array, size: float, mirrored: bool, hanging: complex = 0
) -> tuple[Pose, Array] | None:
    """The mean shape on a limb's joints (J - 1,) but the tip, with their sigmas; None if none of them is seen.

    If only its root is seen, it is taken to run on in about the direction `hanging`, where there is one.
    """
    seen = scores >= SEEN
    if not seen.any():
        return None
    chain, lengths = np.append(joints, 0), size * np.diff(shape.rest)
    first, last = np.flatnonzero(seen)[[0, -1]]
    for index in range(first - 1, -1, -1):
        ahead = chain[index + 1] - chain[index + 2] if index + 2 <= last or index + 1 < first else 0
        direction, _ = _trace(view, chain[index + 1], lengths[index], index, ahead)
        chain[index] = chain[index + 1] + lengths[index] * direction
    for index in range(last, len(lengths) - 1):
        ahead, straightness = (chain[index] - chain[index - 1], _STRAIGHTNESS) if index else (hanging, _HANGING)
        direction, _ = _trace(view, chain[index], lengths[index], index, ahead, straightness)
        chain[index + 1] = chain[index] + lengths[index] * direction
    reach = _TIP_REACH * lengths[-1]
    direction, share = _trace(view, chain[-2], reach, 1, chain[-2] - chain[-3], _TIP_STRAIGHTNESS)
    chain[-1] = chain[-2] + direction * max(share * reach, lengths[-1]) / 2
    size *= (_radius(view, chain[:-1], size) / size) ** _MEASURED_SHARE
    sigmas = np.where(seen, _SURE_SIGMA / np.maximum(scores, SEEN) ** 2, _TRACED_SIGMA)
    return Pose(chain, size, np.zeros(len(shape.modes)), mirrored), sigmas


def _radius(view: View, chain: Array, expected: float) -> float:
    """Half the median width of the upper and lower part across their bones; `expected` if the maps show neither."""
    bones = chain[1:] - chain[:-1]
    spine = chain[:-1, None] + bones[:, None] * _ALONG
    points = spine[..., None] + 1j * expected * np.exp(1j * np.angle(bones))[:, None, None] * _ACROSS
    parts = view.parts(points.reshape(len(bones), -1))
    profiles = np.stack([parts[0, :, 0], parts[1, :, 1]]).reshape(-1, len(_ACROSS)) > 0.5
    middle = len(_ACROSS) // 2
    widths = np.minimum.accumulate([profiles[:, middle:], profiles[:, middle::-1]], 2).sum((0, 2)) - 1
    usable = (widths > 0) & view.covers(spine).ravel()
    return float(np.median(widths[usable]) * (_ACROSS[1] - _ACROSS[0]) / 2 * expected) if usable.any() else expected


def _trace(
    view: View, origin: complex, length: float, part: int, ahead: complex, straightness: float = _STRAIGHTNESS
) -> tuple[complex, float]:
    """The direction, near `ahead` if in doubt, in which a part runs on from a joint, and for what share of `length`."""
    directions = _DIRECTIONS * np.exp(1j * np.angle(ahead))
    points = origin + length * directions[:, None] * _STEPS
    parts = view.parts(points)
    # The two parts meet somewhere near the joint, so the first steps may lie on either.
    support = np.where(_STEPS < 0.3, parts[..., 2], parts[..., part])
    unbroken = np.minimum.accumulate(np.where(view.covers(points), support, _UNKNOWN), 1).mean(1)
    smooth = (np.roll(unbroken, 1) + unbroken + np.roll(unbroken, -1)) / 3
    best = (smooth + straightness * bool(ahead) * _DIRECTIONS.real).argmax()
    return complex(directions[best]), float(unbroken[best])
