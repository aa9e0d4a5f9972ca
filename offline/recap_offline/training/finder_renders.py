"""Rendered samples for finders. Each has the targets of every generator's category, in their order."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import replace

import cv2
import numpy as np
from numpy.random import Generator

from recap_offline.evaluation.examples import mask_box
from recap_offline.synthetic.props import assembly
from recap_offline.synthetic.render import placed
from recap_offline.synthetic.specimen import ShapeGenerator, Specimen
from recap_offline.synthetic.textures import PhotoPool
from recap_offline.training.cache import Sample
from recap_offline.training.finder import VIEW, view_targets
from recap_offline.training.photometric import degrade
from recap_offline.training.renders import object_crop
from recap_offline.training.shots import Subject, crop, draw
from recap_ros.arrays import Array
from recap_ros.geometry import boxes
from recap_ros.geometry.camera import Camera
from recap_ros.geometry.transforms import apply, invert, rigid, rotation_matrix
from recap_ros.inference.tokens import CROP

_OVERSAMPLING = 1.25
_NONE = np.zeros((0, 4))

Boxes = list[tuple[str, Array]]


def close_up_sample(generators: Sequence[ShapeGenerator], photos: PhotoPool, rng: Generator) -> Sample:
    """A crop like the tracker's, of an object or of something else."""
    generator = generators[int(rng.integers(len(generators)))]
    # With several categories, each one's objects are negatives for the others.
    if rng.random() < 0.8 - 0.3 / len(generators):
        specimen, shot = object_crop(generator, photos, rng)
        found = _boxes(generator, specimen, shot.labels > 0, shot.lens_from_world @ specimen.resting, shot.reach, CROP)
    else:
        other = (generator.lookalike if rng.random() < 0.75 else assembly)(rng, photos)
        shot, found = crop(rng, photos, Subject.of(other), generator.views), []
    return {"pixels": shot.image, **_targets(generators, found, CROP)}


def scene_sample(generators: Sequence[ShapeGenerator], photos: PhotoPool, rng: Generator) -> Sample:
    """A wide view of up to three objects among things that resemble them."""
    first = generators[int(rng.integers(len(generators)))]
    objects: list[tuple[ShapeGenerator, Specimen, Array]] = []
    subjects: list[Subject] = []
    for side in (0, -1, 1):
        generator = first if not side or rng.random() < 0.5 else generators[int(rng.integers(len(generators)))]
        if side and (rng.random() > 0.45 or generator.category.recessed):
            continue
        gap = (subjects[0].clearance + 0.7 * generator.category.width) * rng.uniform(0.95, 1.7) if side else 0.0
        turn = (
            0.0 if generator.category.recessed else rng.normal(0, 0.5) if generator.views.front else rng.uniform(0, 7)
        )
        pose = rigid(rotation_matrix((0, 0, turn)), (rng.normal(0, 0.3) * gap, side * gap, 0))
        if rng.random() < 0.2 + 0.3 / len(generators):
            other = (generator.lookalike if rng.random() < 0.85 else assembly)(rng, photos)
            subjects.append(Subject.of(placed(other, pose)))
            continue
        specimen = generator.specimen(rng, photos)
        objects.append((generator, specimen, pose @ specimen.resting))
        subject = Subject.posed(rng, *objects[-1])
        subjects.append(
            replace(subject, surfaces=[replace(x, label=len(objects) * bool(x.label)) for x in subject.surfaces])
        )
    centre, radius = subjects[0].sphere
    world_from_camera = first.views.draw(rng, centre, 1.2 * radius)
    reach = min(0.9 * radius / np.linalg.norm(world_from_camera[:3, 3] - centre) * np.exp(rng.uniform(0, 2.1)), 0.8)
    world_from_camera = world_from_camera @ rigid(rotation_matrix(np.r_[rng.uniform(-0.6, 0.6, 2) * reach, 0]))
    scene = replace(subjects[0], surfaces=[surface for subject in subjects for surface in subject.surfaces])
    rendering = draw(rng, photos, scene, world_from_camera, reach, round(VIEW * _OVERSAMPLING))
    found = [
        box
        for label, (generator, specimen, pose) in enumerate(objects, 1)
        for box in _boxes(generator, specimen, rendering.labels == label, invert(world_from_camera) @ pose, reach, VIEW)
    ]
    pixels = degrade(np.asarray(cv2.resize(rendering.image, (VIEW, VIEW), interpolation=cv2.INTER_AREA)), rng)
    return {"pixels": pixels, **_targets(generators, found, VIEW)}


def _boxes(
    generator: ShapeGenerator, specimen: Specimen, mask: Array, camera_from_base: Array, reach: float, side: int
) -> Boxes:
    """The box of an object's mask, or those of all doors and drawers in its piece of furniture."""
    category = generator.category
    if not mask.any():
        return []
    if not category.recessed:
        return [(category.name, (mask_box(mask) + 0.5) * side / len(mask) - 0.5)]
    camera = Camera.from_fov(side, side, 2 * np.arctan(reach))
    fronts = [(category.name, category.extent(specimen.articulation)), *specimen.neighbours]
    seen = [(name, apply(camera_from_base, extent)) for name, extent in fronts]
    return [(name, boxes.bounds(camera.project(points))) for name, points in seen if points[:, 2].min() > 0]


def _targets(generators: Sequence[ShapeGenerator], found: Boxes, side: int) -> Sample:
    groups = [np.reshape([box for name, box in found if name == x.category.name], (-1, 4)) for x in generators]
    return view_targets(groups, [_NONE] * len(groups), side)
