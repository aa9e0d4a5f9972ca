"""Further readings of one person, for a picture that has no later keyframe to be averaged with."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import replace

import cv2
import numpy as np

from recap_ros.arrays import Array, Image
from recap_ros.geometry.resample import scaling, warp
from recap_ros.people.initialiser import JOINT_CELLS, PART_CELLS, SAME_PEAK, Initialiser, Reading

HALF = 0.62
"""The share of a box's longer side that each of its two halves spans."""

_SMALLEST_HALVED = 100.0
"""In a box whose longer side has fewer pixels, a closer look shows nothing more."""
_BORDER = 8
"""Towards a map's border its weight falls over this many cells."""
_RAMP = np.minimum(np.arange(PART_CELLS) + 1, PART_CELLS - np.arange(PART_CELLS)).clip(max=_BORDER) / _BORDER
_WINDOW = np.outer(_RAMP, _RAMP).astype(np.float32)[..., None]
_FINER = 2
_WHOLE_WEIGHT = 1.5


def merged(first: Reading, second: Reading, crossed: bool = False) -> Reading:
    """The mean of two readings of one person, on the second one's map. Where joints disagree, the surer one counts.

    So it does for left and right, if the two have them `crossed`.
    """
    if crossed:
        surer = first.joint_scores.sum() > second.joint_scores.sum()
        first, second = (first, second.exchanged()) if surer else (first.exchanged(), second)
    parts = second.parts + _carried(first.parts, first.image_from_map, second.image_from_map, len(second.parts))
    weights = np.stack([first.joint_scores, second.joint_scores]) ** 2 + 1e-9
    share = np.where(_agreed(first, second), weights[1] / weights.sum(0), weights.argmax(0))[:, None]
    return replace(
        second,
        score=max(first.score, second.score),
        joints=first.joints + share * (second.joints - first.joints),
        joint_scores=(first.joint_scores + second.joint_scores) / 2,
        parts=_normalised(parts),
    )


def halves(box: Array) -> Array:
    """The (2, 4) overlapping ends of a box."""
    size = box[2:] - box[:2]
    cut = (1 - HALF) * size * (np.arange(2) == size.argmax())
    return np.array([np.r_[box[:2], box[2:] - cut], np.r_[box[:2] + cut, box[2:]]])


def studied(initialiser: Initialiser, image: Image, whole: Reading, box: Array) -> Reading:
    """A reading of the person in a box, `sharpened` by a look at each half of them."""
    if (box[2:] - box[:2]).max() < _SMALLEST_HALVED:
        return whole
    return sharpened(whole, [initialiser.read(image, half) for half in halves(box)])


def sharpened(whole: Reading, closer: Sequence[Reading]) -> Reading:
    """A reading with finer maps. Closer ones see less of the person, so they only adjust the joints that it has.

    Its left and right change places only if all of them say so.
    """
    side, image_from_map = _FINER * PART_CELLS, whole.image_from_map @ scaling(1 / _FINER, 1 / _FINER)
    parts = cv2.resize(whole.parts, (side, side))
    joints, weights = [whole.joints], [_WHOLE_WEIGHT * whole.joint_scores**2 + 1e-9]
    crossed = []
    for reading in closer:
        parts += _carried(_WINDOW * reading.parts, reading.image_from_map, image_from_map, side)
        for named in (reading, reading.exchanged()):
            joints.append(named.joints)
            weights.append(named.joint_scores**2 * _agreed(whole, named))
        # Half a person's sides may be read the other way round.
        crossed.append(weights[-1].sum() > weights[-2].sum())
        weights[-2 if crossed[-1] else -1] *= 0
    mean = np.einsum("rj,rjc->jc", weights, joints) / np.sum(weights, 0)[:, None]
    result = replace(whole, joints=mean, parts=_normalised(parts), image_from_map=image_from_map)
    return result.exchanged() if min(crossed, default=False) else result


def _agreed(first: Reading, second: Reading) -> Array:
    reach = SAME_PEAK * first.image_from_map[0, 0] * PART_CELLS / JOINT_CELLS
    return np.linalg.norm(first.joints - second.joints, axis=1) < reach


def _carried(parts: Array, image_from_source: Array, image_from_target: Array, side: int) -> Array:
    source_from_image = cv2.invertAffineTransform(image_from_source)
    return warp(parts, source_from_image @ np.vstack([image_from_target, (0, 0, 1)]), side, side)


def _normalised(parts: Array) -> Array:
    return parts / parts.sum(2, keepdims=True).clip(min=1e-6)
