"""A picture of an object with its true pose, whatever its source, and the ways to hide some of it."""

from __future__ import annotations

from dataclasses import dataclass, replace

import cv2
import numpy as np
from numpy.random import Generator

from recap_ros.arrays import Array, Image
from recap_ros.frame import Frame
from recap_ros.geometry import boxes
from recap_ros.geometry.camera import Camera
from recap_ros.geometry.transforms import rigid
from recap_ros.objects.result import ArticulatedObject


@dataclass(frozen=True, eq=False)
class Posed:
    """An object in the camera's frame: `boxes` (P, 4, 4), each part's frame moved to its box's centre, and the joints'
    `pivots` and `axes` (J, 3) and `states` (J,). What a data set does not give is NaN."""

    boxes: Array
    pivots: Array
    axes: Array
    states: Array

    @classmethod
    def of(cls, item: ArticulatedObject, parts: tuple[str, ...]) -> Posed:
        """A result, with the joints that it holds to be unobserved, in the order of these parts."""
        moving = [*zip(item.joints, item.parts[1:], strict=True), *item.unobserved]
        joints, children = zip(*sorted(moving, key=lambda pair: parts.index(pair[1].name)), strict=True)
        return cls(
            np.array([part.camera_from_part @ rigid(None, part.centre) for part in (item.parts[0], *children)]),
            np.array([joint.origin for joint in joints]),
            np.array([joint.axis for joint in joints]),
            np.array([joint.position for joint in joints]),
        )


@dataclass(frozen=True, eq=False)
class Example:
    """A `frame` of the object `name`, with its `box` in pixels and its `truth`.

    `labels` is 0 off the object and 1 on its base. `size` (3,) is that of the base's box, and `travel` (J,) how far
    each joint opens. Where there is no `size`, the frame's depth gives the scale. Without `signed`, the true axes may
    point either way.
    """

    name: str
    frame: Frame
    box: Array
    truth: Posed
    labels: Array | None = None
    size: Array | None = None
    travel: Array | None = None
    signed: bool = True


def box_mask(box: Array, camera: Camera) -> Array:
    """The pixels of the camera's images that lie in a box."""
    rows, columns = np.ogrid[: camera.height, : camera.width]
    return (columns >= box[0]) & (columns <= box[2]) & (rows >= box[1]) & (rows <= box[3])


def mask_box(mask: Array) -> Array:
    """The box around a mask's pixels."""
    return boxes.from_xywh(np.array(cv2.boundingRect(mask.astype(np.uint8)), float)) - 0.5


def patched(example: Example, region: Array, share: float, picture: Image, rng: Generator) -> Example:
    """The example with `share` of a `region` behind a round piece of another picture, which has no depth."""
    frame, inside = example.frame, np.argwhere(region)
    stretch = np.exp(rng.uniform(-0.4, 0.4)) ** np.array([1, -1])
    offsets = (np.indices(region.shape).transpose(1, 2, 0) - inside[rng.integers(len(inside))]) * stretch
    distances = np.square(offsets).sum(-1)
    patch = distances < np.quantile(distances[region], share)
    image = np.where(patch[..., None], cv2.resize(picture, region.shape[::-1]), frame.image)
    depth, labels = (x if x is None else np.where(patch, 0, x) for x in (frame.depth, example.labels))
    return replace(example, frame=replace(frame, image=image, depth=depth), labels=labels)
