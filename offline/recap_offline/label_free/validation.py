"""Judging a model that was learned from pictures, on blocks of time that it was not taught."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from recap_offline.evaluation.examples import Posed
from recap_offline.evaluation.stills import still_scene
from recap_offline.label_free.lessons import Lesson
from recap_offline.label_free.views import View
from recap_offline.training.report import Check, Report
from recap_ros.arrays import Array, Image
from recap_ros.geometry import boxes
from recap_ros.geometry.transforms import invert
from recap_ros.io.overlay import draw_scene
from recap_ros.objects.category import Category
from recap_ros.pipeline import Pipeline

_BLOCKS, _HELD_OUT = 20, (3, 9, 16)
_PICTURES = 8
_SAME_BOX = 0.4
_MORE = "record it from more sides and at more openings, or raise --effort"
_MASKS = "see masks.jpg in the work folder: the masks must hold every part, and each part must be about a box"
_PARTS = "the fit has collapsed into fewer parts; check the joint types, and open each joint wider"
_STILL = "the model has collapsed onto one opening, or the joint stands still in the held-out blocks of time"
_FALSE = "add photos without the object, with --backdrops"


def held_out(count: int) -> Array:
    """Which of so many views, in the order of their recording, lie in the blocks that are kept for validation."""
    return np.isin(np.arange(count) * _BLOCKS // count, _HELD_OUT)


def metric_states(category: Category, lessons: Sequence[Lesson]) -> Array:
    """The lessons' states (N, J) in radians and metres."""
    return np.array([x.posed.scaled(category.width / category.width_of(x.posed.layout)).states for x in lessons])


def fit_report(category: Category, fitted: Sequence[tuple[View, Lesson]], masks: Sequence[Array]) -> Report:
    """What the fitted views cover, and whether the boxes explain their masks (N, cells, cells)."""
    overlaps, moving = [], []
    for (view, lesson), mask in zip(fitted, masks, strict=True):
        labels, _, covered = lesson.maps(view.lens.reach, np.eye(3))
        overlaps.append((covered & mask).sum() / (covered | mask).sum())
        moving.append([np.mean(labels[mask] == part + 1) for part in range(len(category.parts))])
    lessons = [lesson for _, lesson in fitted]
    cameras = np.array([invert(lesson.lens_from_base)[:3, 3] for lesson in lessons])
    checks = [
        Check("masks covered by the fitted boxes", 100 * np.median(overlaps), 72, " %", False, _MASKS),
        Check("smallest part, where it shows well", 100 * np.quantile(moving, 0.8, 0).min(), 4, " %", False, _PARTS),
    ]
    return Report(
        category, checks, metric_states(category, lessons), cameras / np.linalg.norm(cameras, axis=1)[:, None]
    )


def validated(
    report: Report, pipeline: Pipeline, unseen: Sequence[tuple[View, Lesson]], empty: Sequence[Image]
) -> Report:
    """The report with checks of the pipeline's model on stills without depth: these views, and `empty` ones."""
    category = report.category
    expected = metric_states(category, [lesson for _, lesson in unseen])
    estimated, pictures = np.full_like(expected, np.nan), []
    for index, (view, _) in enumerate(unseen):
        pipeline.reset()
        scene = pipeline.process(replace(view.frame, depth=None))
        for item in [x for x in scene.objects if boxes.iou(x.box, view.box) > _SAME_BOX][:1]:
            estimated[index] = Posed.of(item, category.parts).states
        if index * _PICTURES % len(unseen) < _PICTURES:
            pictures.append(_around(draw_scene(view.frame.image, scene), view.box))
    false = 100 * np.mean([bool(still_scene(pipeline, image).objects) for image in empty])
    checks = [*report.checks, *state_checks(category, expected, estimated)]
    checks.append(Check("found where it is not", false, 5, " %", advice=_FALSE))
    return replace(report, checks=checks, pictures=pictures, held_out=(expected, estimated))


def state_checks(category: Category, expected: Array, estimated: Array) -> list[Check]:
    """Whether states (M, J), NaN where the object was not found, agree with the fitted ones and follow their motion."""
    found = np.isfinite(estimated).all(1)
    checks = [Check("found in held-out pictures", 100 * found.sum() / max(len(estimated), 1), 70, " %", False, _MORE)]
    if not found.any():
        return checks
    for joint, wanted, got in zip(category.joints, expected[found].T, estimated[found].T, strict=True):
        error, name = float(np.median(np.abs(got - wanted))), f"median difference of {joint.name} from the fit"
        if joint.type == "revolute":
            checks.append(Check(name, np.degrees(error), 8, "°", advice=_MORE))
        else:
            checks.append(Check(name, 100 * error / np.ptp(joint.limits), 10, " % of its travel", advice=_MORE))
        followed = 100 * (1 - np.abs(got - wanted).mean() / max(np.abs(wanted - np.median(wanted)).mean(), 1e-9))
        checks.append(Check(f"motion of {joint.name} that is followed", followed, 40, " %", False, _STILL))
    return checks


def _around(image: Image, box: Array) -> Image:
    centre, half = (box[:2] + box[2:]) / 2, 0.8 * (box[2:] - box[:2]).max()
    left, top, right, bottom = np.r_[centre - half, centre + half].clip(0).astype(int)
    return image[top:bottom, left:right]
