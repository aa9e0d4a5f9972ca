"""One person in the image: what a keyframe measures, and what is carried to the next one."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass, replace

import numpy as np

from recap_ros.arrays import Array, Image
from recap_ros.geometry import boxes
from recap_ros.outlines.points import as_complex, as_pixels
from recap_ros.people.anatomy import HIPS, SHOULDERS, Limbs, chain_of
from recap_ros.people.features import View
from recap_ros.people.fitter import Fit, fit
from recap_ros.people.initialiser import SEEN, Reading
from recap_ros.people.lifting import apparent_scale
from recap_ros.people.limb import Pose
from recap_ros.people.start import start_pose
from recap_ros.people.trim import trimmed

LOST = 0.25
"""A fit that scores under this is not on a limb."""

_UNIT = 0.05
"""A body's size in metres: about an arm's radius."""
_GAIN = 0.85
_SURPRISE = 1.0
"""A measurement that is this many sizes from the carried joint replaces it."""
_BETTER = 0.1
"""A limb at rest keeps its fit unless a new one scores this much more."""
_ASTRAY, _SURE = 3.0, 0.7
"""Or unless a joint is this many sizes from it, with this score: the fit then rests on the background."""
_SCORE_GAIN = 0.7
_EASED = 0.6
"""A correction of this many sizes is eased in half as much as a small one."""
_EASED_SHARE = 0.7


@dataclass(frozen=True, eq=False)
class Body:
    """A `box` (4,), complex COCO `joints` (17,) with their `scores`, and by name the `fits` of the limbs that are seen.

    `size` is the length in pixels of 5 cm at this person.
    """

    score: float
    box: Array
    size: float
    joints: Array
    scores: Array
    fits: dict[str, Fit]

    def with_fits(self, limbs: Limbs, fits: dict[str, Fit]) -> Body:
        """The body with these fits, and with their joints in place of its own."""
        joints = self.joints.copy()
        for name, item in fits.items():
            if rows := limbs[name].rows:
                joints[rows] = item.pose.joints[:-1] + item.offsets
        return replace(self, joints=joints, fits=fits)


def measure(
    limbs: Limbs, image: Image, reading: Reading, iterations: int, trim: bool = True, kept: Mapping[str, Fit] = {}
) -> Body:
    """Fit the limbs to a reading, but for those whose fits are `kept`. The joints of a limb that fits are the fit's."""
    metre = apparent_scale(reading.joints, reading.joint_scores, reading.box)
    joints, starts = as_complex(reading.joints), {}
    wanted = {name: limb for name, limb in limbs.items() if name not in kept}
    views = {parts: View.of(image, reading, parts) for parts in {limb.model.parts for limb in wanted.values()}}
    for name, limb in wanted.items():
        model, view = limb.model, views[limb.model.parts]
        chain, scores = chain_of(limb.rows, joints, reading.joint_scores, metre)
        # Legs that go on behind a table would else be traced into each other.
        trunk = np.array([SHOULDERS, HIPS])
        hangs = set(limb.rows) & set(HIPS) and reading.joint_scores[trunk].min() >= SEEN
        hanging = complex(np.diff(joints[trunk].mean(1))[0]) if hangs else 0
        size = model.shape.radius * metre
        if start := start_pose(model.shape, view, chain, scores, size, limb.side == "right", hanging):
            starts[name] = start

    def rivals(name: str, poses: dict[str, Pose]) -> list[Pose]:
        poses = poses | {key: item.pose for key, item in kept.items()}
        return [pose for key, pose in poses.items() if key != name and limbs[key].model is limbs[name].model]

    fits, poses = {}, {name: pose for name, (pose, _) in starts.items()}
    for name, start in starts.items():
        model = limbs[name].model
        if (item := fit(model, views[model.parts], *start, iterations, rivals(name, poses))).score >= LOST:
            fits[name] = item
    poses = {name: item.pose for name, item in fits.items()}
    for name, item in fits.items() if trim and iterations else ():
        model = limbs[name].model
        # A chin hides the top of the spine but not the shoulders, so a torso's top is left to the trimming.
        seen = item.seen if limbs[name].side else np.array([item.seen[0], model.shape.stations.max()])
        pose = trimmed(model.shape, views[model.parts], item.pose, rivals(name, poses))
        fits[name] = replace(item, pose=pose, seen=seen)
    fits = {name: fits.get(name) or kept[name] for name in limbs if name in fits or name in kept}
    # The network's box often cuts an outstretched arm, which the next crop has to show.
    spines = (as_pixels(item.spine(limbs[name].model.shape)) for name, item in fits.items())
    box = boxes.clip(boxes.bounds(np.concatenate([reading.box.reshape(2, 2), *spines])), *image.shape[1::-1])
    return Body(reading.score, box, _UNIT * metre, joints, reading.joint_scores, {}).with_fits(limbs, fits)


def blend(limbs: Limbs, carried: Body, measured: Body, resting: set[str]) -> Body:
    """Correct a carried body by a measurement: in part where they agree, which stills jitter, and fully where not."""

    def corrected(old: Array, new: Array) -> Array:
        return old + (new - old) * (_GAIN + np.abs(new - old) / (_SURPRISE * measured.size)).clip(max=1)

    fits = dict(measured.fits)
    astray = (np.abs(measured.joints - carried.joints) > _ASTRAY * measured.size) & (measured.scores > _SURE)
    for name in carried.fits.keys() & fits.keys():
        if (old := carried.fits[name]) is (new := fits[name]):
            continue
        pose = old.pose.towards(new.pose, corrected(old.pose.joints, new.pose.joints), _GAIN)
        blended = replace(new, pose=pose, offsets=old.offsets + _GAIN * (new.offsets - old.offsets))
        stays = name in resting and new.score < old.score + _BETTER and not astray[limbs[name].rows].any()
        fits[name] = old if stays else blended
    joints = corrected(carried.joints, measured.joints)
    scores = carried.scores + _SCORE_GAIN * (measured.scores - carried.scores)
    # Only a joint that wavers at the edge of being seen, in one place, outlasts a reading without it.
    wavers = (np.abs(measured.joints - carried.joints) < _SURPRISE * measured.size) & (carried.scores < 2 * SEEN)
    scores = np.where(measured.scores < np.where(wavers, SEEN / 2, SEEN), measured.scores, scores)
    if fits and all(item is carried.fits.get(name) for name, item in fits.items()):
        # Someone at rest keeps their joints, also those at the edge of being seen, unless one has clearly moved.
        moved = (np.abs(joints - carried.joints) > _SURPRISE * measured.size) & (scores > 2 * SEEN)
        joints, scores = np.where(moved, joints, carried.joints), np.where(moved, scores, carried.scores)
    size = (carried.size + measured.size) / 2
    return Body(measured.score, measured.box, size, joints, scores, {}).with_fits(limbs, fits)


def lags(shown: Body, corrected: Body) -> dict[str, Array]:
    """By limb, the step from a corrected pose most of the way back to the one shown; a large correction gets none."""
    steps = {}
    for name in shown.fits.keys() & corrected.fits.keys():
        if (old := shown.fits[name].pose) is (new := corrected.fits[name].pose):
            continue
        shares = _EASED_SHARE / (1 + (np.abs(old.joints - new.joints) / (_EASED * new.size)) ** 4)
        steps[name] = new.step_to(new.towards(old, new.joints + shares * (old.joints - new.joints), _EASED_SHARE))
    return steps


def eased(limbs: Limbs, body: Body, steps: dict[str, Array]) -> Body:
    """The body as it is shown: with its limbs held back by what is left of their `lags`."""
    held = {name: replace(x, pose=x.pose.stepped(steps[name])) for name, x in body.fits.items() if name in steps}
    return body.with_fits(limbs, body.fits | held) if held else body
