"""Single arms out of part masks that have no sides and do not separate people. The initialiser supplies both."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass

import cv2
import numpy as np

from recap_ros.arrays import Array, Image
from recap_ros.people.body import SIDES
from recap_ros.people.features import View
from recap_ros.people.initialiser import PARTS, SEEN, Reading
from recap_ros.people.lifting import apparent_scale
from recap_ros.people.limb import Pose, as_complex, segment_distances
from recap_ros.people.result import COCO_JOINTS

ARM_JOINTS = ("shoulder", "elbow", "wrist", "hand")
ARM_PARTS = ("upper_arm", "lower_arm")

_HAND = 0.5
"""How far past the wrist a lower arm claims pixels, in forearm lengths."""
_SMALLEST = 3.5
_COVERED = 0.85
_HAND_AREA = (0.8, 12.0)
_SHORTEST_BONE = 1.5


@dataclass(frozen=True, eq=False)
class LimbSample:
    """A whole limb: its `pose`, its (H, W) `mask` with 1 and 2 for the upper and lower part, and the AAM's `view`.

    `scale` is the pixels per metre that the person's bones suggest.
    """

    pose: Pose
    mask: Array
    view: View
    scale: float


def whole_arms(image: Image, labels: Array, readings: Sequence[Reading]) -> list[LimbSample]:
    """The arms that a photo's labels (H, W) show from the shoulder to the hand, given a reading of each person."""
    candidates = []
    for reading in readings:
        for side in SIDES:
            rows = [COCO_JOINTS.index(f"{side}_{name}") for name in ARM_JOINTS[:-1]]
            candidates.append((reading, side, as_complex(reading.joints[rows]), reading.joint_scores[rows] >= SEEN))
    if not candidates:
        return []
    chains, seen = np.array([item[2] for item in candidates]), np.array([item[3] for item in candidates])
    ends = chains[:, 1], chains[:, 2] + _HAND * (chains[:, 2] - chains[:, 1])
    owners = [
        _owners(labels == PARTS.index(part), chains[:, bone], ends[bone], seen[:, bone] & seen[:, bone + 1])
        for bone, part in enumerate(ARM_PARTS)
    ]
    samples = []
    for index, (reading, side, chain, _) in enumerate(candidates):
        mask = ((owners[0] == index) + 2 * (owners[1] == index)).astype(np.uint8)
        if seen[index].all() and (pose := _pose(mask, chain, side == "right")):
            scale = apparent_scale(reading.joints, reading.joint_scores, reading.box)
            samples.append(LimbSample(pose, mask, View.of(image, reading, ARM_PARTS), scale))
    return samples


def _points(mask: Array) -> Array:
    rows, columns = np.nonzero(mask)
    return columns + 1j * rows


def _at(image: Array, points: Array) -> Array:
    pixels = np.round([points.imag, points.real]).astype(int)
    return image[pixels[0].clip(0, image.shape[0] - 1), pixels[1].clip(0, image.shape[1] - 1)]


def _owners(mask: Array, starts: Array, ends: Array, usable: Array) -> Array:
    """For each pixel of a mask, the nearest of the bones that run through its connected piece; -1 if none does."""
    pieces = cv2.connectedComponents(mask.astype(np.uint8))[1]
    points = _points(mask)
    distances = np.full((len(points), len(starts) + 1), np.inf)
    for index in np.flatnonzero(usable):
        bone = np.array([starts[index], ends[index]])
        crossed = np.isin(pieces[mask], _at(pieces, np.linspace(bone[0], bone[1], 12)[2:-2]))
        distances[crossed, index + 1] = segment_distances(points[crossed], bone)[:, 0]
    owners = np.full(mask.shape, -1)
    owners[mask] = distances.argmin(1) - 1
    return owners


def _pose(mask: Array, chain: Array, mirrored: bool) -> Pose | None:
    """The pose of an arm with its palm; None if the arm is small, partly hidden or cut off, or its joints are off."""
    if mask[[0, -1]].any() or mask[:, [0, -1]].any() or not ((mask == 1).any() and (mask == 2).any()):
        return None
    radii = [cv2.distanceTransform((mask == part).astype(np.uint8), cv2.DIST_L2, 5).max() for part in (1, 2)]
    size = float(np.mean(radii))
    spine = np.concatenate([np.linspace(chain[0], chain[1], 12)[2:], np.linspace(chain[1], chain[2], 12)])
    if size < _SMALLEST or (_at(mask, spine) > 0).mean() < _COVERED:
        return None
    if np.abs(np.diff(chain)).min() < _SHORTEST_BONE * size:
        return None
    lower = _points(mask == 2)
    hand = lower[((lower - chain[2]) / (chain[2] - chain[1])).real > 0]
    if not _HAND_AREA[0] < len(hand) / size**2 < _HAND_AREA[1]:
        return None
    return Pose(np.append(chain, hand.mean()), size, np.zeros(0), mirrored)
