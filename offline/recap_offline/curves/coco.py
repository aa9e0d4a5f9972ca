"""COCO files: polygons, both kinds of RLE, boxes and keypoints."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Iterator
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np

from recap_offline.curves.marks import Entry, Mark, Sheet, from_corner, label_of
from recap_offline.curves.masks import mask_marks, without_specks
from recap_offline.curves.photos import PhotoFinder
from recap_ros.arrays import Array
from recap_ros.errors import RecapError
from recap_ros.frame import check_size
from recap_ros.geometry.boxes import from_xywh

Record = dict[str, Any]

_RUN_BITS = 35


def by_image(content: Record) -> list[tuple[Record, list[tuple[Record, Record]]]]:
    """Each image that has annotations other than crowds, with those and their categories."""
    images = {str(image["id"]): image for image in content["images"]}
    categories = {str(category["id"]): category for category in content.get("categories") or []}
    found = defaultdict(list)
    for annotation in content["annotations"]:
        if not int(annotation.get("iscrowd") or 0):
            number = str(annotation.get("category_id", 1))
            found[str(annotation["image_id"])].append((annotation, {"name": number} | categories.get(number, {})))
    return [(images.get(number, {"id": number}), annotations) for number, annotations in found.items()]


def entry_name(path: Path, image: Record) -> str:
    """How messages name an image of a COCO file."""
    return f"{path}, image {image.get('file_name', image['id'])}"


def locate(path: Path, image: Record, finder: PhotoFinder) -> Sheet:
    """An image's file and labelled size, without marks."""
    size = (int(image["width"]), int(image["height"])) if image.get("width") else None
    return Sheet(finder.named(path, image["file_name"]), size, [])


def keypoints_of(annotation: Record) -> Array:
    """An annotation's (K, 2) keypoints; NaN where there is no label."""
    rows = np.array(annotation.get("keypoints") or [], float).reshape(-1, 3)
    return np.where(rows[:, 2:] > 0, from_corner(rows[:, :2]), np.nan)


def box_of(annotation: Record) -> Array | None:
    """An annotation's (4,) box, if it has one."""
    if not annotation.get("bbox"):
        return None
    return from_corner(from_xywh(np.array(annotation["bbox"], float).reshape(4))).ravel()


def read_coco(path: Path, content: Record, finder: PhotoFinder) -> Iterator[Entry]:
    """One object an annotation, labelled by its category."""
    for image, records in by_image(content):
        yield entry_name(path, image), partial(_sheet, path, image, records, finder)


def _sheet(path: Path, image: Record, annotations: list[tuple[Record, Record]], finder: PhotoFinder) -> Sheet:
    sheet = locate(path, image, finder)
    size = sheet.size
    for index, (annotation, category) in enumerate(annotations):
        # Ids are not always unique.
        label, group = label_of(category["name"]), f"{index + 1} (id {annotation.get('id')})"
        segmentation = annotation.get("segmentation") or []
        if isinstance(segmentation, dict):
            mask = _decode(segmentation)
            height, width = mask.shape
            size = size or (width, height)
            if size != (width, height):
                raise RecapError(f"a mask is {width}x{height}, but the image is {size[0]}x{size[1]}")
            sheet.marks.extend(mask_marks(mask, label, group))
        elif segmentation:
            rings = segmentation if isinstance(segmentation[0], list) else [segmentation]
            pieces = [from_corner(ring) for ring in rings]
            whole = all(np.isfinite(piece).all() for piece in pieces)
            sheet.marks.extend(Mark(label, "polygon", x, group) for x in (without_specks(pieces) if whole else pieces))
        if (box := box_of(annotation)) is not None:
            sheet.marks.append(Mark(label, "box", box.reshape(2, 2), group))
        points = keypoints_of(annotation)
        names = category.get("keypoints") or range(1, len(points) + 1)
        for name, point in zip(names, points, strict=bool(len(points))):
            if np.isfinite(point).all():
                sheet.marks.append(Mark(label_of(name), "points", point[None], group))
    return Sheet(sheet.image, size, sheet.marks)


def _decode(segmentation: Record) -> Array:
    height, width = (int(side) for side in segmentation["size"])
    check_size(width, height)
    counts = segmentation["counts"]
    return run_lengths(_unpacked(counts) if isinstance(counts, str) else counts, width, height).T


def _unpacked(text: str) -> list[int]:
    """Compressed RLE's runs: signed numbers, 5 bits a letter, from the fourth on relative to the last but one.

    pycocotools' decoder returns uninitialised memory where the runs stop short.
    """
    runs: list[int] = []
    value = shift = 0
    for code in text.encode():
        value, shift = value | ((code - 48) & 31) << shift, shift + 5
        if not (code - 48) & 32 or shift > _RUN_BITS:
            value -= ((code - 48) >> 4 & 1) << shift
            runs.append(value + (runs[-2] if len(runs) > 2 else 0))
            value = shift = 0
    return runs


def run_lengths(counts: list[Any], rows: int, columns: int) -> Array:
    """The (rows, columns) mask of alternating runs of background and object, row by row."""
    runs = np.array(counts, np.int64)
    if (runs < 0).any() or runs.sum(dtype=float) != rows * columns:
        raise RecapError(f"a mask's runs do not add up to its {rows * columns} pixels")
    return np.repeat((np.arange(len(runs)) % 2).astype(np.uint8), runs).reshape(rows, columns)
