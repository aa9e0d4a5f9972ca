"""One person in the image: what a keyframe measures, and what is carried to the next one."""

from __future__ import annotations

from dataclasses import dataclass, replace

import numpy as np

from recap_ros.arrays import Array, Image
from recap_ros.geometry import boxes
from recap_ros.people.aam import OutlineModel
from recap_ros.people.features import View
from recap_ros.people.fitter import Fit, fit
from recap_ros.people.initialiser import SEEN, Reading
from recap_ros.people.lifting import apparent_scale
from recap_ros.people.limb import as_complex, as_pixels
from recap_ros.people.result import COCO_JOINTS
from recap_ros.people.start import start_pose

SIDES = ("left", "right")
LOST = 0.35
"""A fit that scores under this is not on a limb."""

_SETTLED_GAIN = 0.35
_SURPRISE = 1.0
"""A measurement that is this many sizes from the carried joint replaces it."""
_SHAPE_GAIN = 0.5
_SCORE_GAIN = 0.7
_EASED = 0.6
"""A correction of this many sizes is eased in half as much as a small one."""
_EASED_SHARE = 0.7


@dataclass(frozen=True, eq=False)
class Body:
    """A `box` (4,), complex COCO `joints` (17,) with their `scores`, and by side the fits of the `arms` that are seen.

    `size` is the radius in pixels that this person's arm is expected to have.
    """

    score: float
    box: Array
    size: float
    joints: Array
    scores: Array
    arms: dict[str, Fit]


def joint_indices(model: OutlineModel, side: str) -> list[int]:
    """Where a limb's joints but its tip are among the COCO joints."""
    return [COCO_JOINTS.index(f"{side}_{name}") for name in model.joints[:-1]]


def measure(model: OutlineModel, image: Image, reading: Reading, iterations: int) -> Body:
    """Fit both arms to a reading. The joints of an arm that fits are the fit's."""
    view = View.of(image, reading, model.parts)
    size = model.shape.radius * apparent_scale(reading.joints, reading.joint_scores, reading.box)
    joints, arms = as_complex(reading.joints), {}
    for side in SIDES:
        chain = joint_indices(model, side)
        start = start_pose(model.shape, view, joints[chain], reading.joint_scores[chain], size, side == "right")
        if start is not None and (arm := fit(model, view, *start, iterations)).score >= LOST:
            arms[side] = arm
            joints[chain] = arm.pose.joints[:-1]
    # The network's box often cuts an outstretched arm, which the next crop has to show.
    extent = np.concatenate([reading.box.reshape(2, 2), *(as_pixels(arm.spine(model.shape)) for arm in arms.values())])
    box = boxes.clip(boxes.bounds(extent), image.shape[1], image.shape[0])
    return Body(reading.score, box, size, joints, reading.joint_scores, arms)


def blend(model: OutlineModel, carried: Body, measured: Body) -> Body:
    """Correct a carried body by a measurement: gently where they agree, which stills jitter, and fully where not."""

    def corrected(old: Array, new: Array) -> Array:
        return old + (new - old) * (_SETTLED_GAIN + np.abs(new - old) / (_SURPRISE * measured.size)).clip(max=1)

    joints, arms = corrected(carried.joints, measured.joints), dict(measured.arms)
    for side in carried.arms.keys() & arms.keys():
        old, new = carried.arms[side].pose, arms[side].pose
        pose = old.towards(new, corrected(old.joints, new.joints), _SHAPE_GAIN)
        arms[side] = Fit(pose, arms[side].seen, arms[side].score)
    for side, arm in arms.items():
        joints[joint_indices(model, side)] = arm.pose.joints[:-1]
    scores = carried.scores + _SCORE_GAIN * (measured.scores - carried.scores)
    # A joint that is not measured has no place, however sure it was before.
    scores = np.where(measured.scores < SEEN / 2, measured.scores, scores)
    size = carried.size + _SHAPE_GAIN * (measured.size - carried.size)
    return Body(measured.score, measured.box, size, joints, scores, arms)


def lags(shown: Body, corrected: Body) -> dict[str, Array]:
    """By side, the step from a corrected arm most of the way back to the one shown; a large correction gets none."""
    steps = {}
    for side in shown.arms.keys() & corrected.arms.keys():
        old, new = shown.arms[side].pose, corrected.arms[side].pose
        shares = _EASED_SHARE / (1 + (np.abs(old.joints - new.joints) / (_EASED * new.size)) ** 4)
        steps[side] = new.step_to(new.towards(old, new.joints + shares * (old.joints - new.joints), _EASED_SHARE))
    return steps


def eased(model: OutlineModel, body: Body, steps: dict[str, Array]) -> Body:
    """The body as it is shown: with its arms held back by what is left of their `lags`."""
    joints, arms = body.joints.copy(), dict(body.arms)
    for side in steps.keys() & arms.keys():
        arms[side] = replace(arms[side], pose=arms[side].pose.stepped(steps[side]))
        joints[joint_indices(model, side)] = arms[side].pose.joints[:-1]
    return replace(body, joints=joints, arms=arms)
