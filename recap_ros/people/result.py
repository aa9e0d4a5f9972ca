"""What the people tracker reports. Points are metres in the camera's optical frame."""

from __future__ import annotations

from dataclasses import dataclass

from recap_ros.arrays import Array

COCO_JOINTS = (
    "nose",
    *(
        f"{side}_{joint}"
        for joint in ("eye", "ear", "shoulder", "elbow", "wrist", "hip", "knee", "ankle")
        for side in ("left", "right")
    ),
)
MIRRORED = [0, *(index + (1 if index % 2 else -1) for index in range(1, len(COCO_JOINTS)))]
"""The joint that each one becomes in a mirror."""

OUTLINES = ("left_arm", "right_arm", "left_leg", "right_leg", "torso")
"""An outline's place here is its `part` number in point clouds."""

BONES = (
    ("left_shoulder", "right_shoulder"),
    ("left_hip", "right_hip"),
    *(
        (f"{side}_{start}", f"{side}_{end}")
        for side in ("left", "right")
        for start, end in (
            ("shoulder", "elbow"),
            ("elbow", "wrist"),
            ("wrist", "hand"),
            ("shoulder", "hip"),
            ("hip", "knee"),
            ("knee", "ankle"),
        )
    ),
)


@dataclass(frozen=True, eq=False)
class Keypoint:
    """A joint that is seen: its (2,) pixel and its (3,) point."""

    pixel: Array
    point: Array
    score: float


@dataclass(frozen=True, eq=False)
class Outline:
    """A closed polygon with the same landmarks in every frame: (N, 2) pixels and (N, 3) points."""

    pixels: Array
    points: Array
    score: float


@dataclass(frozen=True, eq=False)
class Person:
    """One person in one frame. `box` is left, top, right, bottom in pixels; `distance` is their depth in metres.

    `keypoints` has the COCO names plus `left_hand` and `right_hand`. What is not seen is left out.
    """

    id: str
    score: float
    box: Array
    distance: float
    keypoints: dict[str, Keypoint]
    outlines: dict[str, Outline]
