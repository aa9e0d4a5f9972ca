"""People and users' own outlines as polygons, point clouds and status values."""

from __future__ import annotations

from collections.abc import Collection, Iterator

import numpy as np
from geometry_msgs.msg import Point32, Polygon, PolygonStamped
from sensor_msgs.msg import PointCloud2
from std_msgs.msg import Header

from recap_ros.arrays import Array
from recap_ros.outlines.result import TrackedOutline
from recap_ros.people.result import OUTLINES, Outline, Person
from recap_ros.ros.messages import cloud_message, xyz
from recap_ros.ros.status import point_text
from recap_ros.scene import Scene

_INDICES = ("person", "part", "landmark")
_FIELDS = ("x", "y", "z", "u", "v", *_INDICES, "score")
LANDMARK = np.dtype([(name, "<u4" if name in _INDICES else "<f4") for name in _FIELDS])
"""One point of `people/outlines`."""

FIRST_CURVE = 100
"""The `part` of the first curve of a user's own model."""


def tracks_of(scene: Scene) -> list[Person | TrackedOutline]:
    """In the order of their `index`."""
    return [*scene.people, *scene.outlines]


def polygon_message(header: Header, outline: Outline | None) -> PolygonStamped:
    """An outline in metres; empty if there is none."""
    points = [xyz(point, Point32) for point in outline.points.tolist()] if outline else []
    return PolygonStamped(header=header, polygon=Polygon(points=points))


def _outlines(track: Person | TrackedOutline) -> Iterator[tuple[Outline | TrackedOutline, Array | int]]:
    """A track's sets of landmarks, with the `part` of each landmark."""
    if isinstance(track, Person):
        yield from ((outline, OUTLINES.index(name)) for name, outline in track.outlines.items())
    else:
        stops = [curve.stop for curve in track.curves]
        yield track, FIRST_CURVE + np.searchsorted(stops, np.arange(len(track.pixels)), side="right")


def outline_cloud(header: Header, scene: Scene, posed: Collection[str]) -> PointCloud2:
    """Every outline's landmarks. For an id that is not `posed`, x, y and z are NaN and only the pixels are given."""
    blocks = [np.zeros(0, LANDMARK)]
    for index, track in enumerate(tracks_of(scene)):
        for outline, parts in _outlines(track):
            block = np.zeros(len(outline.pixels), LANDMARK)
            block["x"], block["y"], block["z"] = outline.points.T if track.id in posed else (np.nan,) * 3
            block["u"], block["v"] = outline.pixels.T
            block["person"], block["part"], block["landmark"] = index, parts, np.arange(len(block))
            block["score"] = outline.score
            blocks.append(block)
    points = np.concatenate(blocks)
    return cloud_message(header, points, dense=bool(np.isfinite(points["z"]).all()))


def position_values(person: Person) -> dict[str, object]:
    """For the status: the distance, and each palm that is seen, with the standard deviations of their depths."""
    values: dict[str, object] = {"distance": person.distance, "sigma": person.sigma}
    for name in ("left_hand", "right_hand"):
        if palm := person.keypoints.get(name):
            values |= {name: point_text(palm.point), f"{name}_sigma": palm.sigma}
    return values
