"""Single limbs out of part masks that have no sides and do not separate people. The initialiser supplies both."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass

import cv2
import numpy as np
from tqdm import tqdm

from recap_offline.datasets.coco import Photo
from recap_offline.datasets.people import read_parts
from recap_ros.arrays import Array, Image
from recap_ros.io.images import read_image
from recap_ros.outlines.points import as_complex
from recap_ros.people.anatomy import SIDES, chain_of, joint_rows
from recap_ros.people.features import View
from recap_ros.people.initialiser import PARTS, SEEN, Initialiser, Reading
from recap_ros.people.lifting import apparent_scale
from recap_ros.people.limb import Pose, segment_distances


@dataclass(frozen=True)
class Kind:
    """A kind of limb: its joints from the root to the tip, its `PARTS`, and the sides on which a body has one."""

    joints: tuple[str, ...]
    parts: tuple[str, ...]
    sides: tuple[str, ...] = SIDES

    @property
    def labels(self) -> list[int]:
        """The part labels that it consists of."""
        return [PARTS.index(part) for part in self.parts]


ARM = Kind(("shoulder", "elbow", "wrist", "hand"), ("upper_arm", "lower_arm"))
LEG = Kind(("hip", "knee", "ankle", "foot"), ("upper_leg", "lower_leg"))
TORSO = Kind(("hips", "waist", "shoulders", "neck"), ("torso",), ("",))

_SMALLEST_PERSON = 60
_HAND = 0.5
"""How far past its last joint a lower part claims pixels, in lengths of its bone."""
_SMALLEST = 3.5
_COVERED = 0.85
_JOINED = 0.96
_TIP_AREA = (0.5, 12.0)
_SHORTEST_BONE = 1.1
_NECK = 0.6


@dataclass(frozen=True, eq=False)
class LimbSample:
    """A whole limb: its `pose`, its (H, W) `mask` with 1 and 2 for the upper and lower part, and the AAM's `view`.

    `scale` is the pixels per metre that the person's bones suggest.
    """

    pose: Pose
    mask: Array
    view: View
    scale: float


def labelled_limbs(kind: Kind, photos: Sequence[Photo], initialiser: Initialiser) -> list[LimbSample]:
    """The whole limbs of one kind in photos of PASCAL-Person-Part."""
    samples = []
    for photo in tqdm(photos, "limbs", disable=None):
        image, found = read_image(photo.path), photo.boxes("person")
        readings = [initialiser.read(image, box) for box in found if (box[2:] - box[:2]).max() > _SMALLEST_PERSON]
        samples += whole_limbs(kind, image, read_parts(photo), readings)
    return samples


def whole_limbs(kind: Kind, image: Image, labels: Array, readings: Sequence[Reading]) -> list[LimbSample]:
    """The limbs that a photo's labels (H, W) show from end to end, given a reading of each person."""
    candidates = []
    for reading in readings:
        scale = apparent_scale(reading.joints, reading.joint_scores, reading.box)
        for side in kind.sides:
            rows = joint_rows(kind.joints, side)
            chain, scores = chain_of(rows, as_complex(reading.joints), reading.joint_scores, scale)
            candidates.append((reading, side, scale, chain, scores >= SEEN))
    if not candidates:
        return []
    chains, seen = np.array([item[3] for item in candidates]), np.array([item[4] for item in candidates])
    masks = (_torso_masks if kind is TORSO else _limb_masks)([labels == x for x in kind.labels], labels, chains, seen)
    samples = []
    for (reading, side, scale, chain, known), mask in zip(candidates, masks, strict=True):
        if known.all() and (pose := _pose(mask, chain, side)):
            samples.append(LimbSample(pose, mask, View.of(image, reading, kind.parts), scale))
    return samples


def _limb_masks(parts: Sequence[Array], _labels: Array, chains: Array, seen: Array) -> list[Array]:
    ends = chains[:, 1], chains[:, 2] + _HAND * (chains[:, 2] - chains[:, 1])
    upper, lower = (
        _owners(part, chains[:, bone], ends[bone], seen[:, bone] & seen[:, bone + 1]) for bone, part in enumerate(parts)
    )
    return [((upper == index) + 2 * (lower == index)).astype(np.uint8) for index in range(len(chains))]


def _torso_masks(parts: Sequence[Array], labels: Array, chains: Array, seen: Array) -> list[Array]:
    """Each torso with the arms that lie in front of it, divided at the waist."""
    owners, arms = _owners(parts[0], chains[:, 0], chains[:, 2], seen[:, 0] & seen[:, 2]), np.isin(labels, ARM.labels)
    masks = [np.zeros(labels.shape, np.uint8) for _ in chains]
    for index, (mask, (hips, waist, _)) in enumerate(zip(masks, chains, strict=True)):
        if (own := owners == index).any():
            cv2.fillConvexPoly(mask, cv2.convexHull(cv2.findNonZero(own.astype(np.uint8))), (1,))
            mask &= own | arms
            mask[mask > 0] += ((_points(mask) - waist) * np.conj(waist - hips)).real > 0
    return masks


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


def _pose(mask: Array, chain: Array, side: str) -> Pose | None:
    """The pose of a limb with its tip; None if it is small, partly hidden or cut off, or its joints are off."""
    if mask[[0, -1]].any() or mask[:, [0, -1]].any() or not ((mask == 1).any() and (mask == 2).any()):
        return None
    if cv2.connectedComponentsWithStats(mask)[2][1:, cv2.CC_STAT_AREA].max() < _JOINED * np.count_nonzero(mask):
        return None
    pieces = [mask == 1, mask == 2] if side else [mask > 0]
    size = float(np.mean([cv2.distanceTransform(piece.astype(np.uint8), cv2.DIST_L2, 5).max() for piece in pieces]))
    spine = np.concatenate([np.linspace(chain[0], chain[1], 12)[3:], np.linspace(chain[1], chain[2], 12)])
    if size < _SMALLEST or (_at(mask, spine) > 0).mean() < _COVERED:
        return None
    if np.abs(np.diff(chain)).min() < _SHORTEST_BONE * size:
        return None
    ahead = (chain[2] - chain[1]) / abs(chain[2] - chain[1])
    if not side:
        return Pose(np.append(chain, chain[2] + _NECK * size * ahead), size, np.zeros(0), False)
    lower = _points(mask == 2)
    tip = lower[((lower - chain[2]) / ahead).real > 0]
    if not _TIP_AREA[0] < len(tip) / size**2 < _TIP_AREA[1]:
        return None
    return Pose(np.append(chain, tip.mean()), size, np.zeros(0), side == "right")
