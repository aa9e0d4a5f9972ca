"""CVAT XML 1.1, for images and for video."""

from __future__ import annotations

import math
from collections import defaultdict
from collections.abc import Iterator
from functools import partial
from pathlib import Path
from xml.etree.ElementTree import Element

import numpy as np

from recap_offline.curves.coco import run_lengths
from recap_offline.curves.marks import Entry, Kind, Mark, Sheet, ellipse, from_corner, label_of
from recap_offline.curves.masks import mask_marks
from recap_offline.curves.photos import PhotoFinder
from recap_ros.frame import check_size
from recap_ros.geometry.boxes import bounds, corners

_KINDS: dict[str, Kind] = {"polygon": "polygon", "polyline": "line", "points": "points"}


def read_cvat(path: Path, root: Element, finder: PhotoFinder) -> Iterator[Entry]:
    """Each image's or frame's shapes, with `group_id` as the object."""
    for image in root.iter("image"):
        if len(image):
            yield f"{path}, image {image.get('name')}", partial(_image, path, image, finder)
    frames = defaultdict(list)
    for track in root.iter("track"):
        for shape in track:
            frames[int(shape.attrib["frame"])].append((shape, track))
    for number, shapes in sorted(frames.items()):
        yield f"{path}, frame {number}", partial(_frame, path, number, shapes, finder)


def _image(path: Path, image: Element, finder: PhotoFinder) -> Sheet:
    size = (int(image.attrib["width"]), int(image.attrib["height"])) if image.get("width") else None
    marks = [mark for shape in image for mark in _marks(shape, shape)]
    return Sheet(finder.named(path, image.attrib["name"]), size, marks)


def _frame(path: Path, number: int, shapes: list[tuple[Element, Element]], finder: PhotoFinder) -> Sheet:
    marks = [mark for shape, track in shapes for mark in _marks(shape, track)]
    return Sheet(finder.by_stem(path, f"frame_{number:06d}"), None, marks)


def _marks(shape: Element, owner: Element) -> list[Mark]:
    """The marks of a shape whose label and group stand in `owner`: itself, or its track."""

    def numbers(*names: str) -> list[float]:
        return [float(shape.attrib[name]) for name in names]

    if shape.get("outside") == "1":
        return []
    label, angle = label_of(owner.get("label", "")), math.radians(float(shape.get("rotation", 0)))
    group = None if owner.get("group_id", "0") == "0" else owner.get("group_id")
    match shape.tag:
        case "box":
            box = from_corner(numbers("xtl", "ytl", "xbr", "ybr"))
            turn = np.array([[math.cos(angle), math.sin(angle)], [-math.sin(angle), math.cos(angle)]])
            turned = (corners(box.ravel()) - box.mean(0)) @ turn + box.mean(0)
            return [Mark(label, "box", bounds(turned).reshape(2, 2), group)]
        case "ellipse":
            x, y, across, down = numbers("cx", "cy", "rx", "ry")
            return [Mark(label, "polygon", ellipse(from_corner([x, y])[0], (across, down), angle), group)]
        case "mask":
            left, top, width, height = map(int, numbers("left", "top", "width", "height"))
            check_size(width, height)
            mask = run_lengths([int(run) for run in shape.attrib["rle"].split(",")], height, width)
            return mask_marks(mask, label, group, np.array([left, top]))
        case "skeleton":
            joints = [mark for joint in shape.iter("points") for mark in _marks(joint, joint)]
            return [Mark(joint.label, "points", joint.points, group) for joint in joints]
        case name if name in _KINDS:
            pairs = [pair.split(",") for pair in shape.attrib["points"].split(";") if pair.strip()]
            return [Mark(label, _KINDS[name], from_corner([(x, y) for x, y in pairs]), group)]
    return []
