"""Training shapes from label files: COCO, LabelMe, CVAT XML, mask PNGs or .pts."""

from __future__ import annotations

import sys
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import shapely

from recap_offline.curves.marks import Mark, Sheet, Skips
from recap_offline.curves.pts import Connect, choose_markup, joined
from recap_offline.curves.sheets import lone_labels, objects_of, read_sheets
from recap_offline.shape_flow.shapes import MIN_SHAPES, Curve, Shape
from recap_ros.arrays import Array
from recap_ros.errors import RecapError

MAX_CHANNELS = 32

_LEAST_EXTENT = 4.0
_LEAST_WIDTH = 1e-3
"""A polygon whose area is under this share of its length squared is a line."""
_LANDMARKS = "landmarks"


@dataclass(frozen=True, eq=False)
class Sample:
    """One object in an `image`. `landmarks` (L, 2) are a .pts file's points, whose identity `shape` does not keep."""

    name: str
    image: Path
    shape: Shape
    landmarks: Array | None = None


@dataclass(frozen=True, eq=False)
class Samples:
    """The usable objects, the names of their shapes' channels and anchors, and how many things were left out."""

    samples: list[Sample]
    channels: list[str]
    anchors: list[str]
    skipped: int


@dataclass(frozen=True, eq=False)
class _Object:
    name: str
    sheet: Sheet
    marks: list[Mark]


def read_samples(
    paths: Sequence[Path],
    images: Path | None = None,
    labels: Sequence[str] | None = None,
    connect: Connect = "auto",
    least: int = MIN_SHAPES,
) -> Samples:
    """Read label files, or folders of them. What is unusable is named on standard error and left out.

    Args:
        paths: Files or folders of one format.
        images: The photos' folder. By default they are looked for beside the labels.
        labels: The curves to use. By default it is all of them, each label as a channel.
        connect: How the points of .pts files are joined.
        least: Fewer usable shapes are an error.
    """
    skips = Skips()
    kind, sheets = read_sheets(paths, images, skips)
    if kind == "pts":
        objects = _joined(sheets, connect, skips)
    else:
        objects = [found for name, sheet in sheets for found in _objects(name, sheet, labels)]
    objects = _usable(_chosen(objects, labels), skips)
    if len(objects) < least:
        first = f" ({len(skips.reasons)} skipped, such as {skips.reasons[0]})" if skips.reasons else ""
        raise RecapError(f"{paths[0]} has {len(objects)} usable shapes, and at least {least} are needed{first}")
    channels, anchors = _names(objects)
    samples = [
        Sample(
            x.name,
            x.sheet.image,
            _shape(x.marks, channels, anchors),
            x.sheet.marks[0].points if kind == "pts" else None,
        )
        for x in objects
    ]
    print(f"read {len(samples)} shapes ({kind}), skipped {len(skips.reasons)}", file=sys.stderr)
    return Samples(samples, channels, anchors, len(skips.reasons))


def check_labels(wanted: Sequence[str], known: Sequence[str]) -> None:
    """Refuse a label that the files do not have, if they have any."""
    if known and (unknown := set(wanted) - set(known)):
        raise RecapError(f"there is no label '{min(unknown)}'; choose from {_listed(sorted(set(known)))}")


def check_curves(marks: Sequence[Mark], size: tuple[int, int]) -> None:
    """Refuse an object's marks if one is degenerate or crosses itself, or if they lie outside an image of `size`."""
    for mark in marks:
        if not np.isfinite(mark.points).all():
            raise RecapError(f"a point of '{mark.label}' is not a number")
        if len(np.unique(mark.points, axis=0)) < {"polygon": 3, "line": 2}.get(mark.kind, 1):
            raise RecapError(f"'{mark.label}' is degenerate: it has too few distinct points")
        if mark.is_curve:
            line = (shapely.LinearRing if mark.kind == "polygon" else shapely.LineString)(mark.points)
            if mark.kind == "polygon" and line.convex_hull.area < _LEAST_WIDTH * line.length**2:
                raise RecapError(f"'{mark.label}' is degenerate: it has no area")
            if not line.is_simple:
                raise RecapError(f"'{mark.label}' crosses itself")
    points = np.concatenate([mark.points for mark in marks])
    if np.ptp(points, axis=0).max() < _LEAST_EXTENT:
        raise RecapError(f"it is degenerate: under {_LEAST_EXTENT:g} pixels across")
    # Labels may run past the frame, but not by more than the image's own size.
    offsets = points / size - 0.5
    if (np.abs(offsets.mean(0)) > 0.5).any() or (np.abs(offsets) > 1.5).any():
        raise RecapError(f"it lies outside its {size[0]}x{size[1]} image")


def _joined(sheets: list[tuple[str, Sheet]], connect: Connect, skips: Skips) -> list[_Object]:
    objects = []
    markup = choose_markup([sheet.marks[0].points for _, sheet in sheets], connect) if sheets else ()
    for name, sheet in sheets:
        with skips.guard(name):
            objects.append(_Object(name, sheet, joined(sheet.marks[0].points, markup)))
    return objects


def _objects(name: str, sheet: Sheet, labels: Sequence[str] | None) -> list[_Object]:
    alone = lone_labels([mark for mark in sheet.marks if not labels or mark.label in labels])
    objects = objects_of(sheet.marks, [mark.kind == "polygon" and mark.label in alone for mark in sheet.marks])
    return [_Object(f"{name}, object {key}" if len(objects) > 1 else name, sheet, x) for key, x in objects.items()]


def _chosen(objects: list[_Object], labels: Sequence[str] | None) -> list[_Object]:
    """The objects that have one of the labels, without their other curves."""
    known = sorted({mark.label for x in objects for mark in x.marks if mark.kind != "points"})
    check_labels(labels or (), known)
    return [
        _Object(x.name, x.sheet, [mark for mark in x.marks if mark.kind == "points" or mark.label in (labels or known)])
        for x in objects
        if not labels or any(mark.label in labels for mark in x.marks)
    ]


def _usable(objects: list[_Object], skips: Skips) -> list[_Object]:
    curved = any(mark.is_curve for x in objects for mark in x.marks)
    sound = []
    for found in objects:
        with skips.guard(found.name):
            marks = [mark for mark in found.marks if mark.kind != "box"]
            if not any(mark.is_curve or not curved for mark in marks):
                raise RecapError("it has no curve; `recap annotate` makes one from a box or clicks")
            check_curves(marks, found.sheet.size or (0, 0))
            sound.append(_Object(found.name, found.sheet, marks))
    pieces = [Counter(mark.label for mark in x.marks if mark.kind == "polygon") for x in sound]
    labels = {label for counts in pieces for label in counts}
    usual = {label: Counter(x[label] for x in pieces if label in x).most_common() for label in labels}
    whole = []
    for found, counts in zip(sound, pieces, strict=True):
        # More pieces than most have mean that something hides a part, or that two objects share a mask.
        split = [x for x in counts if counts[x] > max(number for number, times in usual[x] if times == usual[x][0][1])]
        if split:
            skips.add(found.name, f"'{split[0]}' is in {counts[split[0]]} pieces, more than in most shapes")
        else:
            whole.append(found)
    return whole


def _names(objects: list[_Object]) -> tuple[list[str], list[str]]:
    """The channels and the anchors. A label that never has more than one point in an object is an anchor."""
    crowded, single = set(), set()
    for found in objects:
        counts = Counter(mark.label for mark in found.marks if mark.kind == "points" for _ in mark.points)
        crowded |= {label for label, count in counts.items() if count > 1}
        single |= set(counts)
    curves = {mark.label for x in objects for mark in x.marks if mark.is_curve}
    channels = sorted(curves | crowded) or [_LANDMARKS]
    if len(channels) > MAX_CHANNELS or (
        len(channels) > 1 and not any({mark.label for mark in x.marks} >= set(channels) for x in objects)
    ):
        raise RecapError(
            f"the labels {_listed(channels)} are not the structures of one kind of object "
            f"(at most {MAX_CHANNELS}, all drawn on one of them); choose with --label"
        )
    return channels, sorted(single - set(channels))


def _shape(marks: list[Mark], channels: list[str], anchors: list[str]) -> Shape:
    curves, known = [], np.full((len(anchors), 2), np.nan)
    for mark in marks:
        if mark.is_curve:
            curves.append(Curve(mark.points, mark.kind == "polygon", channels.index(mark.label)))
        elif mark.label in channels:
            curves += [Curve(point[None], channel=channels.index(mark.label)) for point in mark.points]
        else:
            known[anchors.index(mark.label)] = mark.points[0]
    if not curves or channels == [_LANDMARKS]:
        curves += [Curve(point[None]) for point in known[np.isfinite(known[:, 0])]]
    return Shape(curves, known)


def _listed(names: Sequence[str], most: int = 24) -> str:
    return ", ".join(names[:most]) + (f" and {len(names) - most} more" if len(names) > most else "")
