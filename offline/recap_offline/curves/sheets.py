"""Label files and folders of any format, read into checked sheets."""

from __future__ import annotations

import json
from collections import defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any
from xml.etree import ElementTree

import numpy as np
from natsort import natsorted

from recap_offline.curves.coco import read_coco
from recap_offline.curves.cvat import read_cvat
from recap_offline.curves.labelme import read_labelme
from recap_offline.curves.marks import Entry, Mark, Sheet, Skips, parsing
from recap_offline.curves.masks import mask_files, read_mask
from recap_offline.curves.photos import PhotoFinder, checked_size
from recap_offline.curves.pts import read_pts
from recap_ros.errors import RecapError

MAX_BYTES = 1 << 30
FORMATS = "COCO or LabelMe .json, CVAT .xml, mask .png or .pts"

_TEXT_SUFFIXES = (".json", ".xml", ".pts")


def read_json(path: Path) -> Any:
    """A JSON file's content."""
    try:
        return json.loads(_bytes(path))
    except (ValueError, RecursionError) as error:
        raise RecapError(f"{path} is not valid JSON ({error})") from error


def read_sheets(paths: Sequence[Path], images: Path | None, skips: Skips) -> tuple[str, list[tuple[str, Sheet]]]:
    """The format of files and folders, and their named sheets, whose images are whole and of the stated `size`."""
    finder, files = PhotoFinder(images), _files(paths)
    found: dict[str, Path] = {}
    sheets = []
    for path in files:
        try:
            kind, entries = _entries(path, finder)
        except RecapError as error:
            if len(files) == 1:
                raise
            skips.add(str(path), str(error).removeprefix(f"{path} "))
            continue
        if kind:
            found.setdefault(kind, path)
        elif path in paths:
            raise RecapError(f"{path} is none of {FORMATS}")
        if len(found) > 1:
            mixed = " and ".join(f"{name} ({example})" for name, example in found.items())
            raise RecapError(f"the labels mix {mixed}; name the files of one format")
        for name, read in entries:
            with skips.guard(name):
                with parsing("it"):
                    sheet = read()
                sheets.append((name, replace(sheet, size=checked_size(sheet.image, sheet.size))))
    if not found:
        raise RecapError(f"{paths[0]} holds no labels ({FORMATS})")
    return next(iter(found)), sheets


def lone_labels(marks: Sequence[Mark]) -> set[str]:
    """Ungrouped polygons of one label are so many objects; ungrouped curves of several are one object's structures."""
    loose = {(mark.label, mark.kind) for mark in marks if mark.is_curve and mark.group is None}
    return {label for label, kind in loose if kind == "polygon"} if len(loose) == 1 else set()


def objects_of(marks: Sequence[Mark], is_object: Sequence[bool]) -> dict[str, list[Mark]]:
    """Marks by object. Each ungrouped one that `is_object` starts an object; the other ungrouped ones join the nearest.

    Where there is none to join, they are one object together.
    """
    objects = defaultdict(list)
    loose, heads = [], {}
    for index, (mark, alone) in enumerate(zip(marks, is_object, strict=True)):
        if mark.group is not None:
            objects[mark.group].append(mark)
        elif alone:
            heads[f"{mark.label} {index + 1}"] = mark
        else:
            loose.append(mark)
    objects.update({name: [head] for name, head in heads.items()})
    for mark in loose:
        objects[min(heads, key=lambda name: _remoteness(mark, heads[name]), default="ungrouped")].append(mark)
    return objects


def _remoteness(mark: Mark, head: Mark) -> tuple[float, float]:
    """How far a mark lies outside the box of another, then how far from its middle."""
    if not len(mark.points) or not len(head.points):
        return np.inf, np.inf
    point, low, high = mark.points.mean(0), head.points.min(0), head.points.max(0)
    return float(np.linalg.norm(point - point.clip(low, high))), float(np.linalg.norm(point - (low + high) / 2))


def _bytes(path: Path) -> bytes:
    try:
        if path.stat().st_size > MAX_BYTES:
            raise RecapError(f"{path} is over the limit of {MAX_BYTES >> 30} GB")
        return path.read_bytes()
    except OSError as error:
        raise RecapError(f"{path} cannot be read ({error.strerror})") from error


def _files(paths: Sequence[Path]) -> list[Path]:
    files = []
    for path in paths:
        if path.is_dir():
            shown = (x for x in path.rglob("*") if not any(part[0] == "." for part in x.relative_to(path).parts))
            texts = [file for file in shown if file.suffix.lower() in _TEXT_SUFFIXES and file.is_file()]
            files += natsorted(texts) if any(_holds_labels(file) for file in texts) else mask_files(path)
        elif path.is_file():
            files.append(path)
        else:
            raise RecapError(f"there is no file or folder {path}")
    return list({file.resolve(): file for file in files}.values())


def _holds_labels(path: Path) -> bool:
    """Whether a text file may hold labels, unlike a list of class names that lies among masks."""
    try:
        return bool(_entries(path, PhotoFinder(None))[0])
    except RecapError:
        return True


def _entries(path: Path, finder: PhotoFinder) -> tuple[str, list[Entry]]:
    kind = ""
    entries: Iterable[Entry] = ()
    match path.suffix.lower():
        case ".json":
            content = read_json(path)
            if isinstance(content, dict) and "shapes" in content:
                kind, entries = "LabelMe", read_labelme(path, content, finder)
            elif isinstance(content, dict) and "annotations" in content:
                kind, entries = "COCO", read_coco(path, content, finder)
        case ".xml":
            try:
                root = ElementTree.fromstring(_bytes(path))
            except (ElementTree.ParseError, LookupError, ValueError) as error:
                raise RecapError(f"{path} is not valid XML ({error})") from error
            if root.tag == "annotations":
                kind, entries = "CVAT", read_cvat(path, root, finder)
        case ".pts":
            kind, entries = "pts", read_pts(path, finder)
        case ".png":
            kind, entries = "mask", read_mask(path, finder)
    with parsing(str(path)):
        return kind, list(entries)
