"""LabelMe files, one for each image."""

from __future__ import annotations

import base64
import json
import os
from collections.abc import Iterator
from functools import partial
from io import BytesIO
from pathlib import Path
from typing import Any

import numpy as np

from recap_offline.curves.marks import Entry, Kind, Mark, Sheet, ellipse, from_corner, label_of
from recap_offline.curves.masks import decode_labels, mask_marks
from recap_offline.curves.photos import PhotoFinder
from recap_ros.errors import RecapError
from recap_ros.files import atomic_path
from recap_ros.geometry.boxes import bounds

_KINDS: dict[str, Kind] = {
    "polygon": "polygon",
    "oriented_rectangle": "polygon",
    "line": "line",
    "linestrip": "line",
    "points": "points",
    "point": "points",
    "rectangle": "box",
}
_VERSION = "5.4.1"


def read_labelme(path: Path, content: dict[str, Any], finder: PhotoFinder) -> Iterator[Entry]:
    """The file's shapes, with `group_id` as the object."""
    yield str(path), partial(_sheet, path, content, finder)


def write_labelme(path: Path, sheet: Sheet, description: str) -> None:
    """Save a sheet whose groups are whole numbers. The image stays where it is."""
    types = {kind: name for name, kind in _KINDS.items()} | {"polygon": "polygon"}
    shapes = [
        {
            "label": mark.label,
            "points": (mark.points + 0.5).round(2).tolist(),
            "group_id": mark.group and int(mark.group),
            "description": description,
            "shape_type": types[mark.kind],
            "flags": {},
        }
        for mark in sheet.marks
    ]
    width, height = sheet.size or (None, None)
    image = os.path.relpath(sheet.image.resolve(), path.parent.resolve())
    content: dict[str, Any] = {
        "version": _VERSION,
        "flags": {},
        "shapes": shapes,
        "imagePath": image,
        "imageData": None,
    }
    with atomic_path(path) as partial_path:
        partial_path.write_text(json.dumps(content | {"imageHeight": height, "imageWidth": width}))


def _sheet(path: Path, content: dict[str, Any], finder: PhotoFinder) -> Sheet:
    size = (int(content["imageWidth"]), int(content["imageHeight"])) if content.get("imageWidth") else None
    image = finder.named(path, content["imagePath"]) if content.get("imagePath") else finder.by_stem(path, path.stem)
    return Sheet(image, size, [mark for shape in content["shapes"] for mark in _marks(shape)])


def _marks(shape: dict[str, Any]) -> list[Mark]:
    label, points = label_of(shape["label"]), from_corner(shape["points"])
    group = None if shape.get("group_id") is None else str(shape["group_id"])
    match shape.get("shape_type") or "polygon":
        case "circle":
            radius = float(np.linalg.norm(points[1] - points[0]))
            return [Mark(label, "polygon", ellipse(points[0], (radius, radius)), group)]
        case "mask":
            mask = decode_labels(BytesIO(base64.b64decode(shape["mask"]))) > 0
            return mask_marks(mask, label, group, np.floor(points.min(0) + 0.5))
        case "rectangle":
            return [Mark(label, "box", bounds(points).reshape(2, 2), group)]
        case name if name in _KINDS:
            return [Mark(label, _KINDS[name], points, group)]
        case name:
            raise RecapError(f"the shape type '{name}' is unknown")
