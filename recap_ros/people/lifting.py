"""Metres from the size of an average adult's bones."""

from __future__ import annotations

import numpy as np

from recap_ros.arrays import Array
from recap_ros.people.initialiser import SEEN
from recap_ros.people.result import COCO_JOINTS

_SIDED = {
    ("shoulder", "elbow"): 0.29,
    ("elbow", "wrist"): 0.25,
    ("shoulder", "hip"): 0.50,
    ("hip", "knee"): 0.42,
    ("knee", "ankle"): 0.41,
    ("eye", "ear"): 0.09,
}
LENGTHS = {
    ("left_shoulder", "right_shoulder"): 0.35,
    ("left_ear", "right_ear"): 0.155,
    **{(f"{side}_{a}", f"{side}_{b}"): length for (a, b), length in _SIDED.items() for side in ("left", "right")},
}
"""The metres between joints."""

_ENDS = np.array([[COCO_JOINTS.index(name) for name in bone] for bone in LENGTHS]).T
_METRES = np.array(list(LENGTHS.values()))
_QUANTILE = 0.75
_BARE_BOX = 0.7
"""The metres that a box stands for when no bone is seen."""


def apparent_scale(joints: Array, scores: Array, box: Array) -> float:
    """How long a metre appears at a person with COCO joints (17, 2) and a box (4,), in their units.

    A bone can only look shorter than it is, so this is a high quantile of what the bones say, by length and score.
    For points on the plane at depth 1, it is the inverse of the person's depth.
    """
    ratios = np.linalg.norm(joints[_ENDS[0]] - joints[_ENDS[1]], axis=1) / _METRES
    sure = scores[_ENDS].min(0)
    usable = np.flatnonzero((sure >= SEEN) & (ratios > 0))
    if not len(usable):
        return max(float((box[2:] - box[:2]).max()), 1e-6) / _BARE_BOX
    order = usable[ratios[usable].argsort()]
    weights = (sure * _METRES)[order]
    return float(np.interp(_QUANTILE * weights.sum(), weights.cumsum() - weights / 2, ratios[order]))
