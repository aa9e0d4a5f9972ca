"""Everything that was seen in one frame."""

from __future__ import annotations

from dataclasses import dataclass

from recap_ros.geometry.camera import Camera
from recap_ros.objects.result import ArticulatedObject
from recap_ros.outlines.result import TrackedOutline
from recap_ros.people.result import Person


@dataclass(frozen=True, eq=False)
class Scene:
    """The objects, people and outlines of the frame with this stamp and camera."""

    stamp: float
    camera: Camera
    objects: tuple[ArticulatedObject, ...] = ()
    people: tuple[Person, ...] = ()
    outlines: tuple[TrackedOutline, ...] = ()
