"""What the people tracker reports. Points are metres in the camera's optical frame."""

from __future__ import annotations

from dataclasses import dataclass, field
from typing import Literal, NamedTuple

import numpy as np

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

KEYPOINTS = (*COCO_JOINTS, "left_hand", "right_hand")
"""The hands are the palms."""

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
class Sighting:
    """One person in the image, before lifting: the `pixels` (19, 2) and `scores` (19,) of the `KEYPOINTS`.

    A keypoint that is not seen scores zero. `outlines` holds each one's pixels (N, 2) and score.
    """

    id: str
    score: float
    box: Array
    pixels: Array
    scores: Array
    outlines: dict[str, tuple[Array, float]]


@dataclass(frozen=True, eq=False)
class Keypoint:
    """A joint that is seen: its (2,) pixel, and the (3,) point at its centre, inside the body.

    `sigma` is the standard deviation of the point's depth. `velocity` (3,) is in metres a second along the camera's
    axes, and relative to the fixed frame if there is one. `measured` says that this frame's depth image shows it.
    """

    pixel: Array
    point: Array
    score: float
    sigma: float = 0.0
    velocity: Array = field(default_factory=lambda: np.zeros(3))
    measured: bool = False


@dataclass(frozen=True, eq=False)
class Outline:
    """A closed polygon with the same landmarks in every frame: (N, 2) pixels and (N, 3) points."""

    pixels: Array
    points: Array
    score: float


class Build(NamedTuple):
    """The metres between a person's joints. The defaults are an average adult's."""

    shoulders: float = 0.35
    hips: float = 0.21
    trunk: float = 0.49
    upper_arm: float = 0.275
    forearm: float = 0.25
    thigh: float = 0.41
    shin: float = 0.42


@dataclass(frozen=True, eq=False)
class Person:
    """One person in one frame. `box` is left, top, right, bottom in pixels; `distance` is their depth in metres.

    `keypoints` has the COCO names plus `left_hand` and `right_hand`. What is not seen is left out.

    Attributes:
        scale: Where the metres come from.
        sigma: The standard deviation of `distance`.
        build: Their bones as measured so far. It changes seldom, and in steps.
        up: The (3,) direction from the hips to the neck, which is known even when the hips are not seen.
    """

    id: str
    score: float
    box: Array
    distance: float
    keypoints: dict[str, Keypoint]
    outlines: dict[str, Outline]
    scale: Literal["depth", "configured", "prior"] = "prior"
    sigma: float = 0.0
    build: Build = field(default_factory=Build)
    up: Array = field(default_factory=lambda: np.array([0, -1.0, 0]))
