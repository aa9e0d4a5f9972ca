"""Telling when two readings are of one person, or two fits of one arm."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from recap_ros.arrays import Array
from recap_ros.geometry import boxes
from recap_ros.people.aam import OutlineModel
from recap_ros.people.body import Body, joint_indices
from recap_ros.people.initialiser import SEEN
from recap_ros.people.limb import segment_distances
from recap_ros.people.result import COCO_JOINTS

_SAME_JOINT = 1.5
_SAME_JOINTS = 0.6
_SCRAP_JOINTS = 3
_INSIDE = 0.75
_SAME_SPINE = 0.9
_SAME_STRETCH = 0.75


def same_person(first: Body, second: Body) -> bool:
    """Whether most joints of the less complete body are the other's, or it is a scrap inside the other's box."""
    seen = np.stack([first.scores, second.scores]) >= SEEN
    scrap = (first, second)[int(seen.sum(1).argmin())].box
    if seen.sum(1).min() <= _SCRAP_JOINTS and boxes.intersection(first.box, second.box) > _INSIDE * boxes.area(scrap):
        return True
    near = np.abs(first.joints - second.joints) < _SAME_JOINT * max(first.size, second.size)
    return bool((near & seen.all(0)).sum() > _SAME_JOINTS * seen.sum(1).min())


def changed_side(carried: Body, measured: Body) -> bool:
    """Whether a lone arm, with no face to tell its side by, has been read as the other one."""
    if len(carried.arms) != 1 or len(measured.arms) != 1 or measured.scores[COCO_JOINTS.index("nose")] >= SEEN:
        return False
    ((old_side, old),), ((new_side, new),) = carried.arms.items(), measured.arms.items()
    apart = np.abs(old.pose.joints - new.pose.joints)
    return bool(old_side != new_side and np.median(apart) < _SAME_JOINT * new.pose.size)


def without_twin_arms(model: OutlineModel, bodies: Sequence[Body]) -> list[Body]:
    """The bodies without the arms that mostly lie on a surer one: those are hidden behind it, or are the same arm."""
    claims = [
        (arm.score * body.score * body.scores[joint_indices(model, side)].mean(), index, side)
        for index, body in enumerate(bodies)
        for side, arm in body.arms.items()
    ]
    taken: list[tuple[Array, float]] = []
    kept = [dict(body.arms) for body in bodies]
    for _, index, side in sorted(claims, reverse=True):
        arm = kept[index][side]
        spine = arm.spine(model.shape)
        covered = [segment_distances(spine, other).min(1) < _SAME_SPINE * size for other, size in taken]
        if covered and np.any(covered, 0).mean() > _SAME_STRETCH:
            del kept[index][side]
        else:
            taken.append((spine, arm.pose.size))
    return [replace(body, arms=arms) for body, arms in zip(bodies, kept, strict=True)]
