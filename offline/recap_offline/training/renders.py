"""Rendered crops with their labels, for the backbone and for ReCAP."""

from __future__ import annotations

import numpy as np
from numpy.random import Generator

from recap_offline.synthetic.props import assembly
from recap_offline.synthetic.render import placed
from recap_offline.synthetic.specimen import ShapeGenerator, Specimen
from recap_offline.synthetic.stage import Views
from recap_offline.synthetic.textures import PhotoPool
from recap_offline.training.cache import Sample
from recap_offline.training.shots import HANDLE, Crop, Subject, crop
from recap_ros.arrays import Array
from recap_ros.geometry.kinematics import Articulation
from recap_ros.geometry.transforms import rigid
from recap_ros.inference.tokens import CROP
from recap_ros.objects.category import Category

_CLOSED = 0.02
_LEAST_CELLS = 90
_LEAST_MOVING_CELLS = 25


def shape_sample(photos: PhotoPool, rng: Generator) -> Sample:
    """A crop of a shape of no category: `pixels`, and the maps `labels` (1 on it) and `depth`, with the `reach`."""
    while True:
        shot = crop(rng, photos, Subject.of(placed(assembly(rng, photos), np.eye(4), label=1)), Views())
        if np.count_nonzero(shot.labels) >= _LEAST_CELLS:
            return _sample(shot)


def object_crop(
    generator: ShapeGenerator, photos: PhotoPool, rng: Generator, clear: bool = False, side: int = CROP
) -> tuple[Specimen, Crop]:
    """A new object, and a crop in which enough of it is seen."""
    while True:
        specimen = generator.specimen(rng, photos)
        subject = Subject.posed(rng, generator, specimen, specimen.resting, clear)
        if not clear and rng.random() < 0.2:
            subject = subject.beside(rng, generator.lookalike(rng, photos))
        if specimen.rest is None and rng.random() < 0.3:
            subject = subject.backed(rng, photos, specimen)
        shot = crop(rng, photos, subject, generator.views, generator.category.margin, clear, side)
        if np.count_nonzero(shot.labels) >= _LEAST_CELLS and (shot.labels > 1).sum() >= _LEAST_MOVING_CELLS:
            return specimen, shot


def object_sample(
    generator: ShapeGenerator, photos: PhotoPool, rng: Generator, clear: bool = False, side: int = CROP
) -> Sample:
    """A crop of one object, like `shape_sample` but labelled by part, with its `pose_fields` and a map of its `handle`.

    Lengths are in base widths.
    """
    category, (specimen, shot) = generator.category, object_crop(generator, photos, rng, clear, side)
    return {
        **_sample(shot),
        **pose_fields(category, shot.lens_from_world @ specimen.resting, specimen.articulation, specimen.mirrored),
        "handle": shot.labels == HANDLE,
        "depth": (shot.depth / category.width_of(specimen.articulation.layout)).astype(np.float32),
    }


def pose_fields(category: Category, lens_from_base: Array, posed: Articulation, mirrored: bool = False) -> Sample:
    """What a sample says of an object's pose, in base widths whatever the units given.

    `lens_from_base` (2, 4, 4) and `boxes_from_lens` (2, parts, 4, 4) hold the true pose and then the one that looks
    the same, if there is one. The `layout` is that of the object's mirror image if it is `mirrored`.
    """
    width = category.width_of(posed.layout)
    unit, pose = posed.scaled(1 / width), rigid(lens_from_base[:3, :3], lens_from_base[:3, 3] / width)
    poses = np.stack([pose, pose @ rigid(category.half_turn()) if unit.states.max() < _CLOSED else pose])
    return {
        "lens_from_base": poses.astype(np.float32),
        "boxes_from_lens": np.linalg.inv(poses[:, None] @ unit.base_from_boxes).astype(np.float32),
        "layout": (unit.mirrored() if mirrored else unit).layout.astype(np.float32),
        "states": unit.states.astype(np.float32),
        "mirrored": np.array(mirrored),
    }


def _sample(shot: Crop) -> Sample:
    labels = np.where(shot.labels == HANDLE, 2, shot.labels).astype(np.uint8)
    return {"pixels": shot.image, "labels": labels, "depth": shot.depth, "reach": np.array(shot.reach, "f4")}
