"""A patch AAM on an arm's outline against one on its joints (section 4.2 of the shape flow paper)."""

from __future__ import annotations

from collections.abc import Sequence
from functools import partial

import numpy as np

from recap_offline.datasets.coco import Photo
from recap_offline.datasets.limbs import LimbSample
from recap_offline.datasets.people import ELBOWS, SHOULDERS, WRISTS, people_of, read_joints
from recap_offline.outlines.aam import build_aam
from recap_offline.outlines.examples import Example
from recap_offline.outlines.presets import preset
from recap_offline.outlines.registered import SHAPE_MODES
from recap_offline.outlines.shapes import build_shape, follower
from recap_offline.shape_flow import limbs
from recap_ros.arrays import Array, Image
from recap_ros.io.images import read_image
from recap_ros.outlines.fitter import fit
from recap_ros.outlines.model import Aam
from recap_ros.outlines.points import as_complex
from recap_ros.outlines.shape import ShapeModel

NOISE = 0.1
"""The standard deviation of a starting joint's x and y, in shoulder widths."""
_LANDMARKS = 29
_START_ERROR = 0.02

Models = dict[str, tuple[Aam, ShapeModel]]
"""By name, an AAM of a left arm and the model of its shoulder, elbow and wrist."""


def build_models(samples: Sequence[LimbSample], device: str = "cpu") -> Models:
    """Both AAMs, from the same arms and with the same settings."""
    _, poses, outlines = limbs.build_shape(samples, _LANDMARKS, SHAPE_MODES, device)
    views = [(sample.view.image, sample.pose.mirrored) for sample in samples]
    joints = np.array([_as_left(pose.joints[:3], *view) for pose, view in zip(poses, views, strict=True)])
    outlines = np.array([_as_left(outline, *view) for outline, view in zip(outlines, views, strict=True)])
    models = {}
    for name, points in {"outline": outlines, "skeleton": joints}.items():
        shape, placements = build_shape(points, SHAPE_MODES)
        examples = [Example(partial(_left_view, *view), own) for view, own in zip(views, placements, strict=True)]
        aam = build_aam(shape, examples, [(level, shape) for level in preset("patch", ["sift"])], judged=False)[0]
        models[f"{name} patch AAM"] = aam, follower(placements, joints)
    return models


def joint_errors(models: Models, photos: Sequence[Photo]) -> dict[str, Array]:
    """For the starts and each model, the (N, 3) errors of shoulder, elbow and wrist in shoulder widths."""
    rng = np.random.default_rng(0)
    errors: dict[str, list[Array]] = {name: [] for name in ("start", *models)}
    for photo in photos:
        image, joints = read_image(photo.path), as_complex(read_joints(people_of(photo)[0]))
        width = abs(np.diff(joints[SHOULDERS])[0])
        for right, rows in enumerate(zip(SHOULDERS, ELBOWS, WRISTS, strict=True)):
            truth, view = _as_left(joints[list(rows)], image, bool(right)), _left_view(image, bool(right))
            start = truth + as_complex(rng.normal(0, NOISE * width, (3, 2)))
            if np.isfinite(start).all():
                errors["start"].append(np.abs(start - truth) / width)
                for name, (aam, marks) in models.items():
                    found = marks.points(fit(aam, view, marks.nearest(start, _START_ERROR)).placement)
                    errors[name].append(np.abs(found - truth) / width)
    return {name: np.array(values) for name, values in errors.items()}


def _as_left(points: Array, image: Image, right: bool) -> Array:
    return image.shape[1] - 1 - points.conj() if right else points


def _left_view(image: Image, right: bool) -> Image:
    return np.ascontiguousarray(image[:, ::-1]) if right else image
