"""Telling when two readings are of one person, or two fits of one limb."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from recap_ros.arrays import Array
from recap_ros.geometry import boxes
from recap_ros.people.anatomy import Limbs
from recap_ros.people.body import Body
from recap_ros.people.initialiser import SEEN, Reading
from recap_ros.people.limb import segment_distances

_UPRIGHT, _HAND = 12.0, 5.0
"""In sizes: the least height of the joints of someone upright, and how far beyond them a hand can reach."""
_SAME_JOINT = 1.5
_SAME_JOINTS = 0.6
_SCRAP_JOINTS = 3
_INSIDE = 0.75
_SAME_SPINE = 0.6
_SAME_STRETCH = 0.85


def same_person(first: Body, second: Body) -> bool:
    """Whether most joints of the less complete body are the other's, or it is a scrap inside the other's box."""
    seen = np.stack([first.scores, second.scores]) >= SEEN
    scrap, whole = ((first, second)[index].box for index in seen.sum(1).argsort(kind="stable"))
    if seen.sum(1).min() <= _SCRAP_JOINTS and holds(whole, scrap):
        return True
    near = np.abs(first.joints - second.joints) < _SAME_JOINT * max(first.size, second.size)
    return bool((near & seen.all(0)).sum() > _SAME_JOINTS * seen.sum(1).min())


def holds(box: Array, other: Array) -> bool:
    """Whether most of another box lies inside this one."""
    return bool(boxes.intersection(box, other) > _INSIDE * boxes.area(other))


def narrowed(reading: Reading, size: float) -> Reading:
    """A reading of someone upright with its box cut to their own width. The finder's often takes in a neighbour."""
    joints = reading.joints[reading.joint_scores >= SEEN]
    left, top, right, bottom = boxes.bounds(joints)
    if bottom - top < max(right - left, _UPRIGHT * size):
        return reading
    box = reading.box.copy()
    box[::2] = box[::2].clip(left - _HAND * size, right + _HAND * size)
    return replace(reading, box=box)


def without_twin_limbs(limbs: Limbs, bodies: Sequence[Body]) -> list[Body]:
    """The bodies without the limbs that mostly lie on a surer one of their kind: hidden behind it, or the same."""
    claims = [
        (item.score * body.score * body.scores[limbs[name].rows or slice(None)].mean(), index, name)
        for index, body in enumerate(bodies)
        for name, item in body.fits.items()
    ]
    taken: dict[object, list[tuple[Array, float]]] = {limb.model: [] for limb in limbs.values()}
    kept = [dict(body.fits) for body in bodies]
    for _, index, name in sorted(claims, reverse=True):
        item, model = kept[index][name], limbs[name].model
        spine = item.spine(model.shape)[::3]
        covered = [segment_distances(spine, other).min(1) < _SAME_SPINE * size for other, size in taken[model]]
        if covered and np.any(covered, 0).mean() > _SAME_STRETCH:
            del kept[index][name]
        else:
            taken[model].append((np.append(spine, spine[-1]), item.pose.size))
    return [replace(body, fits=fits) for body, fits in zip(bodies, kept, strict=True)]
