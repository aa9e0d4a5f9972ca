"""How far a reading's left and right can be trusted, and whether they are a track's."""

from __future__ import annotations

import math
from dataclasses import replace

import numpy as np

from recap_ros.outlines.points import as_complex
from recap_ros.people.anatomy import SHOULDERS
from recap_ros.people.body import Body
from recap_ros.people.initialiser import SEEN, Reading
from recap_ros.people.lifting import apparent_scale
from recap_ros.people.result import COCO_JOINTS, MIRRORED

_NOSE = COCO_JOINTS.index("nose")
_OUTER = np.array([name.endswith(("elbow", "wrist", "knee", "ankle")) for name in COCO_JOINTS])
_SURE = 0.5
_SHOULDERS_APART = 0.15
"""In metres."""
_SAME_JOINT = 1.5
_CLEARLY = 1.6
_LEAST_AGREEMENT = 0.2


def shows_sides(reading: Reading) -> bool:
    """Whether a reading shows a face, or two shoulders apart. Without them, left and right are a guess."""
    scores, metre = reading.joint_scores, apparent_scale(reading.joints, reading.joint_scores, reading.box)
    apart = math.dist(*reading.joints[SHOULDERS]) > _SHOULDERS_APART * metre
    return bool(max(scores[_NOSE], apart * scores[SHOULDERS].min()) >= _SURE)


def undivided(reading: Reading, size: float) -> Reading:
    """A reading without the joints that are only the lesser share of their opposites, in the same place."""
    scores, joints = reading.joint_scores, as_complex(reading.joints)
    shared = (np.abs(joints - joints[MIRRORED]) < size) & (scores < scores[MIRRORED])
    shared &= (scores < _SURE) | (not shows_sides(reading))
    return replace(reading, joint_scores=np.where(shared & _OUTER, 0, scores))


def changed_side(body: Body, reading: Reading) -> bool:
    """Whether a reading has a body's joints with left and right exchanged. If it only guesses them, roughly will do."""
    sure = shows_sides(reading)

    def agreement(other: Reading) -> float:
        gaps = np.abs(body.joints - as_complex(other.joints)) / (_SAME_JOINT * body.size)
        scores = np.minimum(body.scores, other.joint_scores)
        return float((np.exp(-(gaps**2) / 2) if sure else 1 / (1 + gaps**2)) @ (scores * (scores >= SEEN)))

    return agreement(reading.exchanged()) > (_CLEARLY if sure else 1) * agreement(reading) + _LEAST_AGREEMENT
