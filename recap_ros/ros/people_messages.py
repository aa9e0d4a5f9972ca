"""People as polygons and point clouds, and the choice of one of them."""

from __future__ import annotations

from collections.abc import Sequence

import numpy as np
from geometry_msgs.msg import Point32, Polygon, PolygonStamped
from sensor_msgs.msg import PointCloud2, PointField
from std_msgs.msg import Header

from recap_ros.people.result import OUTLINES, Outline, Person
from recap_ros.ros.messages import data_field, xyz

_INDICES = ("person", "part", "landmark")
_FIELDS = ("x", "y", "z", "u", "v", *_INDICES, "score")
LANDMARK = np.dtype([(name, "<u4" if name in _INDICES else "<f4") for name in _FIELDS])
"""One point of `people/outlines`."""

_POINT_FIELDS = [
    PointField(
        name=name, offset=4 * at, datatype=PointField.UINT32 if name in _INDICES else PointField.FLOAT32, count=1
    )
    for at, name in enumerate(_FIELDS)
]


def select_person(people: Sequence[Person], target: str, selected: str) -> Person | None:
    """The target if one is set, and nobody in their absence; else whoever was `selected`; else the nearest."""
    by_id = {person.id: person for person in people}
    if target:
        return by_id.get(target)
    return by_id.get(selected) or min(people, key=lambda person: person.distance, default=None)


def polygon_message(header: Header, outline: Outline | None) -> PolygonStamped:
    """An outline in metres; empty if there is none."""
    points = [xyz(point, Point32) for point in outline.points.tolist()] if outline else []
    return PolygonStamped(header=header, polygon=Polygon(points=points))


def outline_cloud(header: Header, people: Sequence[Person], metric: bool) -> PointCloud2:
    """Every outline's landmarks. Unless `metric`, x, y and z are NaN and only the pixels are given."""
    blocks = [np.zeros(0, LANDMARK)]
    for index, person in enumerate(people):
        for name, outline in person.outlines.items():
            block = np.zeros(len(outline.pixels), LANDMARK)
            block["x"], block["y"], block["z"] = outline.points.T if metric else (np.nan,) * 3
            block["u"], block["v"] = outline.pixels.T
            block["person"], block["part"], block["landmark"] = index, OUTLINES.index(name), np.arange(len(block))
            block["score"] = outline.score
            blocks.append(block)
    points = np.concatenate(blocks)
    return PointCloud2(
        header=header,
        height=1,
        width=len(points),
        fields=_POINT_FIELDS,
        point_step=LANDMARK.itemsize,
        row_step=points.nbytes,
        data=data_field(points),
        is_dense=metric,
    )
