"""Joint accuracy on real frames of objects, with no box given."""

from __future__ import annotations

import json
from collections import defaultdict
from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path
from typing import Any

import cv2
import numpy as np

from recap_offline.evaluation.table import Row
from recap_ros.arrays import Array
from recap_ros.errors import RecapError
from recap_ros.frame import Frame
from recap_ros.geometry import boxes
from recap_ros.geometry.camera import Camera
from recap_ros.geometry.transforms import angle_between
from recap_ros.io.images import read_image
from recap_ros.objects.result import ArticulatedObject
from recap_ros.pipeline import Pipeline

CATEGORY_OF = {"box": "suitcase", "microwave": "cabinet"}
"""Our categories for the shared data's other names."""

_SAME_OBJECT = 0.4
_FOLDERS = ("objects/rgbd", "objects/video")
_ERRORS = ("joint", "axis", "joint regressed", "axis regressed", "joint constant", "axis constant")


def labelled_frames(data: Path, category: str) -> Iterator[tuple[dict[str, Any], Frame]]:
    """Those of the `recorded_frames` whose joint has a label."""
    return (pair for pair in recorded_frames(data, category) if pair[0]["joint_position"] is not None)


def recorded_frames(data: Path, category: str) -> Iterator[tuple[dict[str, Any], Frame]]:
    """Each frame of a category with its record from `frames.json`."""
    for folder in _FOLDERS:
        index = data / folder / "frames.json"
        try:
            records = json.loads(index.read_bytes())
        except (OSError, ValueError) as error:
            raise RecapError(f"cannot read {index}: {error}") from error
        for record in records:
            if CATEGORY_OF.get(record["category"], record["category"]) == category:
                image = read_image(index.parent / record["image"])
                depth = record["depth"] and cv2.imread(str(index.parent / record["depth"]), cv2.IMREAD_UNCHANGED)
                camera = Camera(image.shape[1], image.shape[0], *record["K"])
                yield record, Frame(image, camera, record.get("time", 0), depth)


def _labelled_object(pipeline: Pipeline, record: dict[str, Any], frame: Frame) -> ArticulatedObject | None:
    box = boxes.from_xywh(np.array(record["bbox"], float))
    found = max(pipeline.process(frame).objects, key=lambda item: float(boxes.iou(item.box, box)), default=None)
    return found if found and found.joints and boxes.iou(found.box, box) >= _SAME_OBJECT else None


def evaluate_real_scale(data: Path, pipeline: Pipeline, category: str) -> list[Row]:
    """For the stills that have depth, without it and with it: the median errors of the first joint's place."""
    errors: dict[tuple[str, str], list[tuple[float, float]]] = defaultdict(list)
    for record, frame in labelled_frames(data, category):
        for given in (replace(frame, depth=None), frame) if frame.depth is not None and record["joint_origin"] else ():
            pipeline.reset()
            if found := _labelled_object(pipeline, record, given):
                origin, true = found.joints[0].origin, np.array(record["joint_origin"])
                off_line = float(np.linalg.norm(np.cross(origin - true, record["joint_axis"])))
                too_far = float(np.linalg.norm(origin) / np.linalg.norm(true)) - 1
                errors[record["instance"], found.scale].append((100 * off_line, 100 * abs(too_far)))
    return [
        {
            "object": name,
            "scale": scale,
            "frames": len(values),
            **dict(zip(("off the hinge line, cm", "distance %"), np.median(values, 0).tolist(), strict=True)),
        }
        for (name, scale), values in errors.items()
    ]


def _medians(rows: list[list[float]]) -> Array:
    """Of each column's known values."""
    return np.ma.median(np.ma.masked_invalid(rows), 0).filled(np.nan)


def evaluate_real_frames(data: Path, pipeline: Pipeline, category: str, track: bool) -> list[Row]:
    """From colour alone, median errors in degrees per object, and their mean. With `track`, clips are followed.

    `regressed` is the pose head's own output, before the solver; only stills have it in every frame. `constant` is
    the best guess that ignores the image: the median of all labels.
    """
    frames = list(labelled_frames(data, category))
    usual_state = np.median([record["joint_position"] for record, _ in frames])
    usual_axis = np.median([record["joint_axis"] for record, _ in frames if record["joint_axis"]], 0)
    tracker = pipeline.object_trackers[category]
    counts: dict[str, int] = defaultdict(int)
    errors: dict[str, list[list[float]]] = defaultdict(list)
    sequence = None
    for record, frame in frames:
        if not (track and "time" in record and record["sequence"] == sequence):
            pipeline.reset()
        sequence = record["sequence"]
        counts[record["instance"]] += 1
        if (found := _labelled_object(pipeline, record, replace(frame, depth=None))) is None:
            continue
        joint, estimate = found.joints[0], tracker.tracks[found.id].sighting.estimate
        regressed = estimate.states[0], estimate.rotation @ tracker.model.category.joints[0].axis
        true_axis = np.array(record["joint_axis"] or [np.nan] * 3)
        angles = [
            error
            for state, axis in ((joint.position, joint.axis), regressed, (usual_state, usual_axis))
            for error in (abs(state - record["joint_position"]), angle_between(axis, true_axis))
        ]
        errors[record["instance"]].append(np.degrees(angles).tolist())

    medians = {name: _medians(errors[name] or [[np.nan] * len(_ERRORS)]) for name in counts}
    medians["mean"] = np.mean(list(medians.values()), 0)
    errors["mean"] = [row for name in counts for row in errors[name]]
    counts["mean"] = len(frames)
    hidden = [key for key in _ERRORS if track and key.endswith("regressed")]
    return [
        {
            "object": name,
            "frames": count,
            "found %": 100 * len(errors[name]) / count,
            **{key: value for key, value in zip(_ERRORS, medians[name].tolist(), strict=True) if key not in hidden},
            "worst joint": max((row[0] for row in errors[name]), default=np.nan),
        }
        for name, count in counts.items()
    ]
