"""Objects' masks from what is quicker to label: boxes, clicks, joints or part masks."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass, replace

import cv2
import numpy as np

from recap_offline.annotation.sam import Prompt, Segmenter
from recap_offline.curves.marks import Mark, Sheet
from recap_offline.curves.masks import filled, mask_marks, outlines
from recap_offline.curves.sheets import lone_labels, objects_of
from recap_ros.arrays import Array, Image
from recap_ros.errors import RecapError
from recap_ros.geometry.boxes import area, bounds, clip
from recap_ros.people.initialiser import inside

OFF = ("background", "negative", "off")
"""The labels of clicks that are not on the object."""

_DOUBTFUL = 0.5
_LEAST_BOX = 16.0
_LIMB_RADIUS = 0.1
"""A typical limb's, in lengths of its chain of joints."""
_WIDEST = 2.0
"""A limb's mask is cut off at this many typical radii."""
_TIP = 0.25
"""How far a hand or foot reaches past the last joint, in lengths of the chain."""
_SHORTEST = 12.0
_ON_LIMB = 0.75
_SMOOTHING = 0.2
_LEAST_REGION = 256
_LEAST_PART = 0.1
"""Of an even share of an object's area."""


@dataclass(frozen=True, eq=False)
class Traced:
    """An object's (H, W) `mask`, and its `marks`: curves and named points."""

    mask: Array
    marks: list[Mark]


def prompted_objects(marks: Sequence[Mark]) -> dict[str, list[Mark]]:
    """Marks by object. Without groups each box is one, or else all the clicks of one label are."""
    if any(mark.kind != "points" and mark.group is None for mark in marks):
        alone = lone_labels(marks)
        return objects_of(marks, [mark.kind == "box" or (mark.is_curve and mark.label in alone) for mark in marks])
    shared = [mark for mark in marks if mark.group is None and mark.label.lower() in OFF]
    own = [replace(x, group=x.label if x.group is None else x.group) for x in marks if x not in shared]
    return {name: group + shared for name, group in objects_of(own, [False] * len(own)).items()}


def from_prompt(sam: Segmenter, image: Image, marks: Sequence[Mark], name: str | None) -> Traced:
    """The object in a box or under clicks. One that has a curve already keeps it."""
    points = [mark for mark in marks if mark.kind == "points"]
    on = [mark for mark in points if mark.label.lower() not in OFF]
    heads = [mark for mark in marks if mark.kind != "points"] or on
    if not heads:
        raise RecapError("it has no box and no click on the object")
    label = heads[0].label if heads[0].kind != "points" or len({mark.label for mark in on}) == 1 else "object"
    named = [mark for mark in on if mark.label != label]
    if curves := [mark for mark in marks if mark.is_curve]:
        rings = [mark.points for mark in curves if mark.kind == "polygon"]
        return Traced(filled(rings, image.shape[:2]), [replace(x, label=name or x.label) for x in curves] + named)

    box = None if heads[0].kind == "points" else clip(bounds(_points(heads)), *image.shape[1::-1])
    clicks = _points(on)[inside(_points(on), *image.shape[1::-1])]
    if not (len(clicks) if box is None else area(box) >= _LEAST_BOX):
        raise RecapError("its box or clicks are outside the image, or the box is too small")
    off = _points([mark for mark in points if mark not in on])
    mask, score = sam(image, Prompt(_box_under(sam, image, clicks, off) if box is None else box, clicks, off))
    if score < _DOUBTFUL or not mask.any():
        raise RecapError(f"the mask is doubtful (score {score:.2f}); add a click")
    return Traced(mask, mask_marks(mask, name or label, None) + named)


def _box_under(sam: Segmenter, image: Image, on: Array, off: Array) -> Array:
    """Clicks may mean a part or a whole. This is the box of the likeliest that the frame does not cut, if any."""
    masks, scores = sam.candidates(image, Prompt(None, on, off))
    framed = [mask for mask in masks[scores >= _DOUBTFUL / 2] if mask[1:-1, 1:-1].sum() == mask.sum() > 0]
    rings = outlines([*framed, masks[0]][0])
    return bounds(np.concatenate([on, *rings]))


def from_joints(sam: Segmenter, image: Image, marks: Sequence[Mark], joints: Sequence[str], name: str) -> Traced:
    """The limb along a chain of joints, from the trunk outwards, with the hand or foot past the last one."""
    known = {mark.label: mark for mark in marks if mark.kind == "points" and len(mark.points) == 1}
    if missing := [joint for joint in joints if joint not in known]:
        raise RecapError(f"it has no {missing[0]}")
    named = [known[joint] for joint in joints]
    chain, (height, width) = _points(named), image.shape[:2]
    length = np.linalg.norm(np.diff(chain, axis=0), axis=1).sum()
    if not (length >= _SHORTEST and inside(chain, width, height).all()):
        raise RecapError("the limb is too short, or leaves the image")
    ahead, radius = chain[-1] - chain[-2], _LIMB_RADIUS * length
    spine = np.vstack([chain, chain[-1] + ahead * (_TIP * length - radius) / max(np.linalg.norm(ahead), 1)])
    bones = cv2.polylines(np.ones((height, width), np.uint8), [spine.round().astype(np.int32)], False, 0)
    distances = cv2.distanceTransform(bones, cv2.DIST_L2, 5)

    others = _points([mark for mark in marks if mark.kind == "points" and mark not in named])
    others = others[inside(others, width, height)]
    off = others[distances[tuple(others.astype(int).T[::-1])] > _WIDEST * radius]
    on = np.vstack([(chain[1:] + chain[:-1]) / 2, chain[1:]])
    box = clip(bounds(spine) + radius * np.array([-1, -1, 1, 1]), width, height)
    masks, _ = sam.candidates(image, Prompt(box, on, off))
    usual = distances < radius
    mask = max(masks, key=lambda mask: (mask & usual).sum() / (mask | usual).sum()) & (distances < _WIDEST * radius)
    edge = (distances >= _WIDEST * radius - 1) & (distances < _WIDEST * radius)
    if mask[distances == 0].mean() < _ON_LIMB or mask[edge].mean() > 1 - _ON_LIMB:
        raise RecapError("the limb is hidden, or cannot be told from what is round it")
    # Where a sleeve lies on a coat, the mask frays.
    mask = cv2.GaussianBlur(mask.astype(np.float32), (0, 0), _SMOOTHING * radius) > 0.5
    return Traced(mask, mask_marks(mask, name, None)[:1] + named)


def from_parts(sheet: Sheet, parts: Sequence[str], name: str, shape: tuple[int, ...]) -> list[Traced]:
    """Each connected region that holds all of the parts, in an image of `shape`. Their middles become points."""
    masks = [
        filled([x.points for x in sheet.marks if x.label == part and x.kind == "polygon"], shape) for part in parts
    ]
    # Parts that were traced one by one need not quite touch.
    union = cv2.morphologyEx(np.any(masks, 0).astype(np.uint8), cv2.MORPH_CLOSE, None)
    count, owners = cv2.connectedComponents(union)
    areas = np.array([np.bincount(owners[mask], minlength=count) for mask in masks])
    whole = (areas >= _LEAST_PART * areas.mean(0)).all(0) & (areas.sum(0) >= _LEAST_REGION)
    if not whole.any():
        raise RecapError(f"no region holds {' and '.join(parts)}")
    found = []
    for region in (owners == index for index in np.flatnonzero(whole)):
        middles = [np.argwhere(region & mask).mean(0)[None, ::-1] for mask in masks]
        points = [Mark(part, "points", middle) for part, middle in zip(parts, middles, strict=True)]
        found.append(Traced(region, mask_marks(region, name, None) + (points if len(parts) > 1 else [])))
    return found


def _points(marks: Sequence[Mark]) -> Array:
    points = np.concatenate([np.zeros((0, 2)), *(mark.points for mark in marks)])
    if not np.isfinite(points).all():
        raise RecapError("a point is not a number")
    return points
