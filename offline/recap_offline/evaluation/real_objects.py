"""Joint accuracy on real frames of objects, from colour alone and with no box given."""

from __future__ import annotations

import json
from collections import defaultdict
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import numpy as np

from recap_offline.evaluation.table import Row
from recap_ros.errors import RecapError
from recap_ros.frame import Frame
from recap_ros.geometry import boxes
from recap_ros.geometry.camera import Camera
from recap_ros.geometry.transforms import angle_between
from recap_ros.io.images import read_image
from recap_ros.pipeline import Pipeline

_SAME_OBJECT = 0.4
_FOLDERS = ("objects/rgbd", "objects/video")
_ERRORS = ("joint", "axis", "joint regressed", "axis regressed", "joint constant", "axis constant", "distance %")


def labelled_frames(data: Path, category: str) -> Iterator[tuple[dict[str, Any], Frame]]:
    """Each labelled frame of a category with its record from `frames.json`."""
    for folder in _FOLDERS:
        index = data / folder / "frames.json"
        try:
            records = json.loads(index.read_bytes())
        except (OSError, ValueError) as error:
            raise RecapError(f"cannot read {index}: {error}") from error
        for record in records:
            if record["category"] == category and record["joint_position"] is not None:
                image = read_image(index.parent / record["image"])
                yield record, Frame(image, Camera(image.shape[1], image.shape[0], *record["K"]), record.get("time", 0))


def evaluate_real_frames(data: Path, pipeline: Pipeline, category: str, track: bool) -> list[Row]:
    """Median errors in degrees per object, and their mean. With `track`, clips are followed; else all are stills.

    `regressed` is the pose head's own output, before the solver; only stills have it in every frame. `constant` is
    the best guess that ignores the image: the median of all labels.
    """
    frames = list(labelled_frames(data, category))
    usual_state = np.median([record["joint_position"] for record, _ in frames])
    usual_axis = np.median([record["joint_axis"] for record, _ in frames], 0)
    tracker = pipeline.object_trackers[category]
    counts: dict[str, int] = defaultdict(int)
    errors: dict[str, list[list[float]]] = defaultdict(list)
    sequence = None
    for record, frame in frames:
        if not (track and "time" in record and record["sequence"] == sequence):
            pipeline.reset()
        sequence = record["sequence"]
        counts[record["instance"]] += 1
        box = boxes.from_xywh(np.array(record["bbox"], float))
        found = max(pipeline.process(frame).objects, key=lambda item: float(boxes.iou(item.box, box)), default=None)
        if found is None or boxes.iou(found.box, box) < _SAME_OBJECT:
            continue
        joint, estimate = found.joints[0], tracker.tracks[found.id].sighting.estimate
        regressed = estimate.states[0], estimate.rotation @ tracker.model.category.joints[0].axis
        angles = [
            error
            for state, axis in ((joint.position, joint.axis), regressed, (usual_state, usual_axis))
            for error in (abs(state - record["joint_position"]), angle_between(axis, np.array(record["joint_axis"])))
        ]
        ratio = np.linalg.norm(joint.origin) / np.linalg.norm(record["joint_origin"] or np.nan)
        errors[record["instance"]].append([*np.degrees(angles), 100 * abs(ratio - 1)])

    medians = {name: np.median(errors[name] or [[np.nan] * len(_ERRORS)], 0) for name in counts}
    table = np.array(list(medians.values()))
    medians["mean"] = np.r_[table[:, :-1].mean(0), np.nanmean(table[:, -1])]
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
