"""Scenes as JSON records and as lines of text."""

from __future__ import annotations

import math
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from recap_ros.arrays import Array
from recap_ros.geometry.boxes import to_xywh
from recap_ros.geometry.transforms import quaternion
from recap_ros.objects.result import ArticulatedObject, Joint
from recap_ros.outlines.result import TrackedOutline
from recap_ros.people.result import Person
from recap_ros.people.skeleton import joint_states
from recap_ros.scene import Scene

_PIXEL_DIGITS = 1
_SCORE_DIGITS = 3
_METRIC_DIGITS = 5


def scene_record(scene: Scene, source: str, index: int) -> dict[str, Any]:
    """One line of `recap run --json`."""
    return {
        "source": source,
        "frame": index,
        "stamp": round(scene.stamp, 6),
        "camera": "assumed" if scene.camera.assumed else "calibrated",
        "objects": [_object_record(item) for item in scene.objects],
        "people": [_person_record(person) for person in scene.people],
        "outlines": [_outline_record(outline) for outline in scene.outlines],
    }


def _round(values: ArrayLike, digits: int = _METRIC_DIGITS) -> Any:
    return (np.round(np.asarray(values, np.float64), digits) + 0.0).tolist()


def _track_record(track: ArticulatedObject | Person | TrackedOutline) -> dict[str, Any]:
    return {"score": _round(track.score, _SCORE_DIGITS), "bbox": _round(to_xywh(track.box), _PIXEL_DIGITS)}


def _pose_record(transform: Array) -> dict[str, Any]:
    return {"position": _round(transform[:3, 3]), "orientation": _round(quaternion(transform))}


def _object_record(item: ArticulatedObject) -> dict[str, Any]:
    parts = [
        {
            "name": part.name,
            **_pose_record(part.camera_from_part),
            "size": _round(part.size),
            "centre": _round(part.centre),
        }
        for part in item.parts
    ]
    joints = [
        {
            "name": joint.name,
            "type": joint.type,
            "position": _round(joint.position),
            "velocity": _round(joint.velocity),
            "axis": _round(joint.axis),
            "origin": _round(joint.origin),
            "limits": _round(joint.limits),
        }
        for joint in item.joints
    ]
    identity = {"id": item.id, "category": item.category}
    record = {**identity, **_track_record(item), "scale": item.scale, "sigma": _round(item.sigma)}
    record |= {"parts": parts, "joints": joints}
    if grip := item.grip:
        record["grip"] = {"part": grip.parent, **_pose_record(grip.camera_from_grip), "handle": grip.handle}
    return record


def _person_record(person: Person) -> dict[str, Any]:
    keypoints = {
        name: [*_round(keypoint.pixel, _PIXEL_DIGITS), _round(keypoint.score, _SCORE_DIGITS)]
        for name, keypoint in person.keypoints.items()
    }
    outlines = {name: _round(outline.pixels, _PIXEL_DIGITS) for name, outline in person.outlines.items()}
    metric = {
        "scale": person.scale,
        "distance": _round(person.distance),
        "sigma": _round(person.sigma),
        "points": {name: _round([*keypoint.point, keypoint.sigma]) for name, keypoint in person.keypoints.items()},
        "outline_points": {name: _round(outline.points) for name, outline in person.outlines.items()},
        "joints": {name: _round(state) for name, state in joint_states(person).items()},
    }
    return {"id": person.id, **_track_record(person), "keypoints": keypoints, "outlines": outlines, **metric}


def _outline_record(outline: TrackedOutline) -> dict[str, Any]:
    def by_curve(values: Array, digits: int) -> dict[str, Any]:
        return {span.name: _round(values[span.start : span.stop], digits) for span in outline.curves}

    record = {"id": outline.id, "model": outline.model, **_track_record(outline), "scale": outline.scale}
    record["curves"] = by_curve(outline.pixels, _PIXEL_DIGITS)
    return record if outline.scale == "none" else {**record, "points": by_curve(outline.points, _METRIC_DIGITS)}


def joint_text(joint: Joint, degrees: str = "°") -> str:
    """A joint's name and opening as people read it, such as `hinge 112°`."""
    if joint.type == "revolute":
        return f"{joint.name} {round(math.degrees(joint.position))}{degrees}"
    return f"{joint.name} {joint.position * 100:.1f} cm"


def scene_text(scene: Scene) -> str:
    """What was seen, in one line."""
    objects = [f"{item.id} ({', '.join(map(joint_text, item.joints)) or 'no joint seen'})" for item in scene.objects]
    people = [f"person {person.id} ({', '.join(person.outlines) or 'no outline'})" for person in scene.people]
    return ", ".join([*objects, *people, *(outline.id for outline in scene.outlines)]) or "nothing found"
