"""Markers for RViz. A marker's namespace is the id of its track."""

from __future__ import annotations

from collections.abc import Iterable, Iterator
from typing import Any

import numpy as np
from builtin_interfaces.msg import Duration
from geometry_msgs.msg import Vector3
from std_msgs.msg import ColorRGBA, Header
from visualization_msgs.msg import Marker, MarkerArray

from recap_ros.arrays import Array
from recap_ros.geometry.transforms import rigid
from recap_ros.io.canvas import WHITE, Colour
from recap_ros.io.overlay import AXIS_COLOUR, OUTLINE_COLOURS, axis_ends, bones, part_colour
from recap_ros.io.records import joint_text
from recap_ros.objects.result import ArticulatedObject
from recap_ros.outlines.result import TrackedOutline
from recap_ros.people.result import Person
from recap_ros.ros.messages import pose_message, xyz

_LIFETIME = Duration(sec=2)
"""Clears the markers of a node that has died."""

_PART_OPACITY = 0.6
_ARROW = (0.008, 0.02, 0.03)
_GRIP_BALL = (0.02, 0.02, 0.02)
_LINE = (0.01, 0, 0)
_FINE_LINE = (0.003, 0, 0)
_DOT = (0.006,) * 3
_TEXT_HEIGHT = 0.04
_MIN_SIDE = 0.001


def _marker(kind: int, colour: Colour, scale: Any, points: Iterable[Array] = (), opacity: float = 1.0) -> Marker:
    red, green, blue = (channel / 255 for channel in colour)
    return Marker(
        type=kind,
        color=ColorRGBA(r=red, g=green, b=blue, a=opacity),
        scale=xyz(scale, Vector3),
        points=[xyz(point) for point in points],
    )


def _label(text: str, points: Array) -> Marker:
    """Text above some points, as the camera sees them."""
    marker = _marker(Marker.TEXT_VIEW_FACING, WHITE, (0, 0, _TEXT_HEIGHT))
    x, _, z = points.mean(0)
    marker.text, marker.pose.position = text, xyz(np.array([x, points[:, 1].min() - 2 * _TEXT_HEIGHT, z]))
    return marker


def object_markers(item: ArticulatedObject) -> Iterator[Marker]:
    """A box for each part, an arrow for each axis, a ball at the grip, and a label."""
    for index, part in enumerate(item.parts):
        box = _marker(Marker.CUBE, part_colour(index), np.maximum(part.size, _MIN_SIDE), opacity=_PART_OPACITY)
        box.pose = pose_message(part.camera_from_part @ rigid(None, part.centre))
        yield box
    for joint in item.joints:
        yield _marker(Marker.ARROW, AXIS_COLOUR, _ARROW, axis_ends(item, joint))
    if item.grip:
        ball = _marker(Marker.SPHERE, WHITE, _GRIP_BALL)
        ball.pose = pose_message(item.grip.camera_from_grip)
        yield ball
    # RViz's font is ASCII only, and its spaces are far too wide.
    lines = [item.id, *(joint_text(joint, "deg").replace(" ", ":", 1).replace(" ", "") for joint in item.joints)]
    yield _label("\n".join(lines), np.concatenate([part.corners for part in item.parts]))


def person_markers(person: Person) -> Iterator[Marker]:
    """A loop for each outline, the skeleton, and a label."""
    for name, outline in person.outlines.items():
        yield _marker(Marker.LINE_STRIP, OUTLINE_COLOURS[name], _LINE, [*outline.points, outline.points[0]])
    if ends := [person.keypoints[name].point for bone in bones(person) for name in bone]:
        yield _marker(Marker.LINE_LIST, WHITE, _LINE, ends)
    if person.keypoints:
        yield _label(person.id, np.array([keypoint.point for keypoint in person.keypoints.values()]))


def outline_markers(item: TrackedOutline) -> Iterator[Marker]:
    """A line for each curve, or a dot for a lone point, and a label."""
    for index, curve in enumerate(item.curves):
        points = list(item.points[curve.start : curve.stop])
        if len(points) > 1:
            yield _marker(Marker.LINE_STRIP, part_colour(index), _FINE_LINE, points + points[: curve.closed])
        else:
            yield _marker(Marker.SPHERE_LIST, part_colour(index), _DOT, points)
    yield _label(item.id, item.points)


class MarkerBoard:
    """Remembers which markers are shown, so that those which have gone are deleted."""

    def __init__(self) -> None:
        self._shown: set[tuple[str, int]] = set()

    def update(self, header: Header, tracks: dict[str, Iterator[Marker]]) -> MarkerArray:
        """The message that shows exactly these tracks' markers."""
        shown = {(name, index): marker for name, markers in tracks.items() for index, marker in enumerate(markers)}
        gone = {key: Marker(action=Marker.DELETE) for key in sorted(self._shown - shown.keys())}
        self._shown = set(shown)
        for key, marker in (gone | shown).items():
            marker.ns, marker.id = key
            marker.header, marker.lifetime = header, _LIFETIME
        return MarkerArray(markers=[*gone.values(), *shown.values()])
