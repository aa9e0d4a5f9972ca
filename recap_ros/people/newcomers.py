"""From a box of the search to the reading of someone who has no track yet."""

from __future__ import annotations

from collections.abc import Sequence

import numpy as np

from recap_ros.arrays import Array, Image
from recap_ros.geometry import boxes
from recap_ros.inference.finder import Detection
from recap_ros.people.anatomy import Limbs
from recap_ros.people.body import Body, measure
from recap_ros.people.initialiser import PRESENT, Initialiser, Reading
from recap_ros.people.opinions import merged, studied
from recap_ros.people.sides import changed_side
from recap_ros.people.twins import same_person

NEW = 0.35
"""The score that starts a track; `PRESENT` keeps one."""

_SAME_BOX = 0.55
_OUTGROWN = 1.1
_LEVEL = 0.2


def newcomer(
    initialiser: Initialiser, limbs: Limbs, image: Image, box: Array, tracked: Sequence[Body], still: bool
) -> Reading | None:
    """Read the person in a box; None if there is none, or they are among the `tracked`."""
    known = [body.box for body in tracked]
    if _among(box, known):
        return None
    reading = initialiser.read(image, box)
    if not (still or reading.shows(NEW)) and (walker := _walked_on(box, reading.around, known)):
        box, reading = walker.box, initialiser.read(image, walker.box)
    if not reading.shows(NEW):
        return None
    outline = measure(limbs, image, reading, 0)
    if any(same_person(outline, body) for body in tracked):
        return None
    # A still has no later keyframe to average with, so it gets more opinions at once.
    if still or _outgrown(box, outline.box):
        second = initialiser.read(image, outline.box, mirror=True)
        if second.shows(PRESENT):
            reading = merged(reading, second, changed_side(outline, second))
    return studied(initialiser, image, reading, outline.box) if still else reading


def _among(box: Array, others: Sequence[Array]) -> bool:
    return any(boxes.iou(box, other) > _SAME_BOX for other in others)


def _walked_on(box: Array, around: Sequence[Detection], known: Sequence[Array]) -> Detection | None:
    """Someone of the same height beside a box, which they have left while a slow search ran."""
    top, bottom = box[1::2]
    level = (x for x in around if np.abs(x.box[1::2] - (top, bottom)).max() < _LEVEL * (bottom - top))
    walker = max((x for x in level if not _among(x.box, known)), key=lambda x: x.score, default=None)
    return walker if walker and walker.score > NEW and not _among(walker.box, [box]) else None


def _outgrown(box: Array, extent: Array) -> bool:
    """Whether a person's extent nears the edge of the square crop that was made from a box."""
    centre, half = np.tile((box[:2] + box[2:]) / 2, 2), (box[2:] - box[:2]).max() / 2
    return bool(np.abs(extent - centre).max() > _OUTGROWN * half)
