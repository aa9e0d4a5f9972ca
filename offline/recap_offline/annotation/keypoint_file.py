"""A COCO keypoint file, corrected so that nothing but its joints' places changes."""

from __future__ import annotations

import re
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path

import numpy as np
from tqdm import tqdm

from recap_offline.annotation.fusion import correct
from recap_offline.annotation.refit import Refit
from recap_offline.curves.coco import Record, box_of, by_image, entry_name, keypoints_of, locate
from recap_offline.curves.marks import Skips, parsing
from recap_offline.curves.photos import PhotoFinder, checked_size
from recap_offline.curves.sheets import read_json
from recap_ros.arrays import Array, Image
from recap_ros.errors import RecapError
from recap_ros.geometry.boxes import area, bounds, clip
from recap_ros.io.images import read_image
from recap_ros.people.result import COCO_JOINTS

_LIMB_JOINTS = COCO_JOINTS[COCO_JOINTS.index("left_shoulder") :]
_FLESH = 0.15
"""Without a box, a person reaches this share of their joints' extent past them."""


@dataclass(frozen=True, eq=False)
class _Person:
    """`slots` says where each COCO joint is among the annotation's keypoints; `joints` (17, 2) is NaN for the rest."""

    annotation: Record
    slots: dict[int, int]
    joints: Array
    box: Array
    size: tuple[int, int]


class KeypointFile:
    """The file's `content`, and the people in it whose images are there."""

    def __init__(self, path: Path, images: Path | None, skips: Skips) -> None:
        self.content, finder = read_json(path), PhotoFinder(images)
        self._people: list[tuple[Path, list[_Person]]] = []
        with parsing(f"{path}, as a COCO file,"):
            entries = by_image(self.content)
        for image, records in entries:
            if labelled := [record for record in records if record[0].get("keypoints")]:
                with skips.guard(entry_name(path, image)), parsing("it"):
                    sheet = locate(path, image, finder)
                    size = checked_size(sheet.image, sheet.size)
                    if people := [person for record in labelled if (person := _person(*record, size))]:
                        self._people.append((sheet.image, people))
        if not self._people:
            reason = "whose image can be read" if skips.reasons else "with a joint such as left_elbow or right_knee"
            raise RecapError(f"{path} has no person {reason}")

    def correct(self, refit: Callable[[Image, Array], Refit]) -> tuple[Array, int]:
        """Correct `content`. Returns how far each joint that was checked moved, and the number of doubtful ones."""
        people, refits = [], []
        for path, group in tqdm(self._people, unit="image", disable=None):
            image = read_image(path)
            people += group
            refits += [refit(image, person.box) for person in group]
        labels = np.array([person.joints for person in people])
        correction = correct(labels, refits)
        distances = np.array([_write(*row) for row in zip(people, correction.moves, correction.checked, strict=True)])
        labelled = np.isfinite(labels[:, -len(_LIMB_JOINTS) :, 0]).sum()
        return distances[correction.checked], int(labelled - correction.checked.sum())


def _person(annotation: Record, category: Record, size: tuple[int, int]) -> _Person | None:
    points = keypoints_of(annotation)
    names = category.get("keypoints") or (COCO_JOINTS if len(points) == len(COCO_JOINTS) else ())
    if names and len(names) != len(points):
        raise RecapError(f"an annotation has {len(points)} keypoints, but its category names {len(names)}")
    names = [re.sub(r"[\s-]+", "_", str(name).strip().lower()) for name in names]
    slots = {COCO_JOINTS.index(name): slot for slot, name in enumerate(names) if name in _LIMB_JOINTS}
    joints = np.full((len(COCO_JOINTS), 2), np.nan)
    joints[list(slots)] = points[list(slots.values())]
    if not np.isfinite(joints).all(1).any():
        return None
    box = box_of(annotation)
    if box is None or not area(clip(box, *size)) > 0:
        box = bounds(points[np.isfinite(points).all(1)])
        box += _FLESH * (box[2:] - box[:2]).max() * np.array([-1, -1, 1, 1])
    return _Person(annotation, slots, joints, clip(box, *size), size)


def _write(person: _Person, moves: Array, checked: Array) -> Array:
    """Put moves (17, 2) into the annotation, and return their (17,) lengths."""
    keypoints, distances = person.annotation["keypoints"], np.zeros(len(moves))
    moved, looked_at = [0.0] * (len(keypoints) // 3), [False] * (len(keypoints) // 3)
    for joint, slot in person.slots.items():
        if moves[joint].any():
            before = person.joints[joint] + 0.5
            after = (before + moves[joint]).clip(0, person.size).round(2)
            keypoints[3 * slot : 3 * slot + 2] = after.tolist()
            distances[joint] = moved[slot] = round(float(np.linalg.norm(after - before)), 2)
        looked_at[slot] = bool(checked[joint])
    person.annotation.update(keypoints_moved=moved, keypoints_checked=looked_at)
    return distances
