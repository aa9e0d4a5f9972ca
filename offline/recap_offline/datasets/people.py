"""The labels of the photo sets of people: joints and body parts."""

from __future__ import annotations

import json
from typing import Any

import numpy as np
from PIL import Image as Pillow

from recap_offline.datasets.coco import Photo
from recap_ros.arrays import Array
from recap_ros.errors import RecapError
from recap_ros.people.initialiser import PARTS
from recap_ros.people.result import COCO_JOINTS

SHOULDERS, ELBOWS, WRISTS, HIPS, KNEES, ANKLES = ([index, index + 1] for index in range(5, 17, 2))
"""The left and the right one's indices into `COCO_JOINTS`."""

_PASCAL_NAMES = {"torso_and_neck": "torso", "lower_arm_and_hand": "lower_arm", "lower_leg_and_foot": "lower_leg"}


def people_of(photo: Photo) -> list[dict[str, Any]]:
    """The annotations of single people, in the order of `photo.boxes("person")`."""
    return [a for a in photo.annotations if a["category"] == "person" and not a.get("iscrowd")]


def read_joints(person: dict[str, Any]) -> Array:
    """A person's (17, 2) joints, with (0, 0) at the centre of the first pixel; NaN where there is no label."""
    keypoints = np.array(person.get("keypoints") or [0] * 3 * len(COCO_JOINTS), float).reshape(-1, 3)
    return np.where(keypoints[:, 2:] > 0, keypoints[:, :2] - 0.5, np.nan)


def read_parts(photo: Photo) -> Array:
    """A PASCAL-Person-Part photo's (H, W) bytes that index `PARTS`."""
    folder = photo.path.parents[1]
    try:
        names = json.loads((folder / "labels.json").read_bytes())
        with Pillow.open(folder / photo.record["parts_file"]) as file:
            labels = np.asarray(file)
    except (OSError, KeyError, ValueError) as error:
        raise RecapError(f"cannot read the part labels of {photo.path}: {error}") from error
    ours = np.zeros(256, np.uint8)
    for label, name in names.items():
        ours[int(label)] = PARTS.index(_PASCAL_NAMES.get(name, name))
    return ours[labels]
