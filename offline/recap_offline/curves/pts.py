"""iBUG's .pts files: points that count from 1, with nothing to say how they are joined."""

from __future__ import annotations

import re
from collections.abc import Iterator, Sequence
from functools import partial
from pathlib import Path
from typing import Literal

import numpy as np
import shapely

from recap_offline.curves.marks import Entry, Kind, Mark, Sheet
from recap_offline.curves.photos import PhotoFinder
from recap_ros.arrays import Array
from recap_ros.errors import RecapError

Connect = Literal["auto", "closed", "open", "none"]
Markup = Sequence[tuple[str, Kind, Sequence[int] | slice]]
"""Each curve's label and kind, and which of the points it runs through."""

LABEL = "points"

# The inner lips are two lines because those of a shut mouth cross.
FACE: Markup = (
    ("jaw", "line", range(17)),
    ("right_brow", "line", range(17, 22)),
    ("left_brow", "line", range(22, 27)),
    ("nose_bridge", "line", range(27, 31)),
    ("nostrils", "line", range(31, 36)),
    ("right_eye", "polygon", range(36, 42)),
    ("left_eye", "polygon", range(42, 48)),
    ("lips", "polygon", range(48, 60)),
    ("upper_inner_lip", "line", range(60, 65)),
    ("lower_inner_lip", "line", (64, 65, 66, 67, 60)),
)
EAR: Markup = (
    ("outer_helix", "line", range(20)),
    ("inner_helix", "line", range(20, 35)),
    ("concha", "line", range(35, 50)),
    ("crus", "line", range(50, 55)),
)

_KNOWN = {68: FACE, 55: EAR}
_PLAIN: dict[str, Markup] = {
    "closed": [("outline", "polygon", slice(None))],
    "open": [("line", "line", slice(None))],
    "none": [("landmarks", "points", slice(None))],
}
_AGREEMENT = 0.8
"""The share of the files in which a way to join the points must make sense."""
_GAP = 2.0
"""A ring's last step is at most this many times the longest other one."""


def read_pts(path: Path, finder: PhotoFinder) -> Iterator[Entry]:
    """The file's points, as one mark."""
    yield str(path), partial(_sheet, path, finder)


def choose_markup(point_sets: Sequence[Array], connect: Connect) -> Markup:
    """How to join points. For `auto`: as a ring, a face or ear, or a line, whichever first does not cross itself."""
    if connect != "auto":
        return _PLAIN[connect]
    if _mostly([_is_ring(points) for points in point_sets]):
        return _PLAIN["closed"]
    count = int(np.median([len(points) for points in point_sets]))
    if count in _KNOWN and _mostly([len(x) == count and _simple(x, _KNOWN[count]) for x in point_sets]):
        return _KNOWN[count]
    return _PLAIN["open" if _mostly([_simple(points, _PLAIN["open"]) for points in point_sets]) else "none"]


def joined(points: Array, markup: Markup) -> list[Mark]:
    """The curves through points (N, 2)."""
    needed = [max(rows) + 1 for _, _, rows in markup if not isinstance(rows, slice)]
    if needed and len(points) != max(needed):
        raise RecapError(f"it has {len(points)} points, where the other files have {max(needed)}")
    return [Mark(label, kind, points[x if isinstance(x, slice) else list(x)], "") for label, kind, x in markup]


def _mostly(votes: Sequence[bool]) -> bool:
    return bool(np.mean(votes) >= _AGREEMENT)


def _simple(points: Array, markup: Markup) -> bool:
    return len(points) > 2 and all(shapely.LineString(mark.points).is_simple for mark in joined(points, markup))


def _is_ring(points: Array) -> bool:
    steps = np.linalg.norm(points - np.roll(points, 1, 0), axis=1)
    return len(points) > 3 and steps[0] <= _GAP * steps[1:].max() and shapely.LinearRing(points).is_simple


def _sheet(path: Path, finder: PhotoFinder) -> Sheet:
    try:
        head, brace, body = path.read_text("utf-8-sig").partition("{")
    except (OSError, UnicodeError) as error:
        raise RecapError("it cannot be read as UTF-8 text") from error
    rows = [line.split() for line in body.partition("}")[0].splitlines() if line.strip()]
    if not brace or not rows:
        raise RecapError("it has no points between { and }")
    if odd := [row for row in rows if len(row) != 2]:
        raise RecapError(f"'{' '.join(odd[0])[:40]}' is not an x and a y with a space between them")
    if (stated := re.search(r"n_points\s*:\s*(\d+)", head, re.IGNORECASE)) and int(stated[1]) != len(rows):
        raise RecapError(f"it has {len(rows)} points, but n_points is {stated[1]}")
    points = np.array(rows, float) - 1
    if not np.isfinite(points).all():
        raise RecapError("a point is not a number")
    return Sheet(finder.by_stem(path, path.stem), None, [Mark(LABEL, "points", points, "")])
