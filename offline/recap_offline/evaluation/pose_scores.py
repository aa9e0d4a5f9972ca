"""Scoring a model on examples: with the box given, as the paper does, and with nothing given, as a robot must."""

from __future__ import annotations

import itertools
import math
from dataclasses import dataclass, replace

import numpy as np

from recap_offline.evaluation import pose_metrics as metrics
from recap_offline.evaluation.examples import Example, Posed
from recap_ros.arrays import Array
from recap_ros.frame import Frame
from recap_ros.geometry import boxes
from recap_ros.objects.category import Category
from recap_ros.objects.result import ArticulatedObject
from recap_ros.objects.tracker import ObjectTracker
from recap_ros.pipeline import Pipeline

_SAME_OBJECT = 0.4
_CLOUD_POINTS = 2048


@dataclass(frozen=True)
class Score:
    """One view's IoUs in percent, and its errors in degrees and centimetres: of the worst part, or the worst joint.

    The `state` of a sliding joint is in percent of its travel. What the example has no truth for is NaN, and an object
    that is missed has infinite errors. `iou_any_order` lets each view choose its own order of the parts.
    """

    name: str
    found: bool
    iou: float
    least_iou: float
    iou_any_order: float
    rotation: float
    translation: float
    axis: float
    pivot: float
    state: float
    chamfer: float


def read_boxed(tracker: ObjectTracker, example: Example) -> ArticulatedObject | None:
    """The model's result for the example's box and scale."""
    return tracker.read(_with_scale(tracker, example), example.box)


def find(pipeline: Pipeline, category: str, example: Example) -> ArticulatedObject | None:
    """The example's object among what the pipeline reports for its frame, if it is there with all its joints."""
    pipeline.reset()
    scene = pipeline.process(_with_scale(pipeline.object_trackers[category], example))
    candidates = [item for item in scene.objects if item.category == category and not item.unobserved]
    best = max(candidates, key=lambda item: float(boxes.iou(item.box, example.box)), default=None)
    return best if best and boxes.iou(best.box, example.box) >= _SAME_OBJECT else None


def _with_scale(tracker: ObjectTracker, example: Example) -> Frame:
    """Tell the tracker the true size, and give it colour alone. Only where the size is unknown does it get depth."""
    if example.size is None:
        tracker.width = None
        return example.frame
    tracker.width = float(example.size[tracker.model.category.width_axis])
    return replace(example.frame, depth=None)


def predicted_labels(item: ArticulatedObject, category: Category, example: Example, mask: Array) -> Array:
    """Each pixel of the object's given `mask` with the part of the nearest point of the predicted surface."""
    points, labels = _surface(item, category)
    return metrics.spread_labels(example.frame.camera.project(points), labels, mask)


def score(item: ArticulatedObject | None, category: Category, example: Example) -> Score:
    """Compare a result with the example's truth."""
    truth, labelled = example.truth, example.labels is not None
    if item is None:
        iou, chamfer = (0.0, math.inf) if labelled else (math.nan, math.nan)
        pose, state = (math.inf if np.isfinite(known).all() else math.nan for known in (truth.boxes, truth.states))
        joint = math.inf if np.isfinite(truth.pivots).all() else math.nan
        return Score(example.name, False, iou, iou, iou, pose, pose, joint, joint, state, chamfer)
    posed = Posed.of(item, category.parts)
    turns = np.array([joint.type == "revolute" for joint in category.joints])
    axes = metrics.axis_errors(posed.axes, truth.axes)
    state_units = np.where(turns, 180 / np.pi, np.nan if example.travel is None else 100 / example.travel)
    errors = [
        np.degrees(metrics.rotation_errors(posed.boxes, truth.boxes)),
        100 * metrics.translation_errors(posed.boxes, truth.boxes),
        np.degrees(axes if example.signed else np.minimum(axes, np.pi - axes)),
        # A sliding joint has a direction, but no line.
        100 * metrics.pivot_errors(posed.pivots, truth.pivots, truth.axes) * turns,
        np.abs(posed.states - truth.states) * state_units,
    ]
    *ious, chamfer = _surface_scores(item, category, example)
    return Score(example.name, True, *ious, *(float(error.max()) for error in errors), chamfer)  # type: ignore[call-arg]


def _surface(item: ArticulatedObject, category: Category) -> tuple[Array, Array]:
    parts = [*item.parts, *(part for _, part in item.unobserved)]
    labels = np.repeat([category.parts.index(part.name) + 1 for part in parts], [len(part.surface) for part in parts])
    return np.concatenate([part.points for part in parts]), labels


def _surface_scores(item: ArticulatedObject, category: Category, example: Example) -> tuple[float, ...]:
    if example.labels is None:
        return (math.nan,) * 4
    mask, count = example.labels > 0, len(category.parts)
    predicted, true = predicted_labels(item, category, example, mask)[mask], example.labels[mask]
    orders = itertools.permutations(range(1, count + 1))
    ious = 100 * np.array([metrics.part_iou(np.array([0, *order])[predicted], true, count) for order in orders])
    pixels = np.argwhere(mask)[:: max(len(true) // _CLOUD_POINTS, 1), ::-1]
    cloud = example.frame.camera.rays(pixels) * example.frame.depth_at(pixels)[:, None]
    cloud = cloud[np.isfinite(cloud[:, 2])]
    chamfer = 100 * metrics.chamfer(_surface(item, category)[0], cloud) if len(cloud) else math.nan
    return float(np.nanmean(ious[0])), float(np.nanmin(ious[0])), float(np.nanmean(ious, 1).max()), chamfer
