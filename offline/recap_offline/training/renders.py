"""Training samples made by the renderer."""

from __future__ import annotations

from dataclasses import dataclass

import cv2
import numpy as np
from numpy.random import Generator

from recap_offline.synthetic import stage
from recap_offline.synthetic.props import assembly, reaching_arm
from recap_offline.synthetic.render import Rendering, Surface, placed, render
from recap_offline.synthetic.specimen import ShapeGenerator, Specimen
from recap_offline.synthetic.textures import PhotoPool
from recap_offline.training.cache import Sample
from recap_offline.training.finder import VIEW, finder_targets
from recap_offline.training.photometric import degrade
from recap_ros.arrays import Array, Image
from recap_ros.geometry import boxes
from recap_ros.geometry.camera import Camera
from recap_ros.geometry.kinematics import SIZE
from recap_ros.geometry.transforms import apply, invert, rigid, rotation_matrix
from recap_ros.inference.tokens import CROP, CROP_CELLS, PATCH
from recap_ros.objects.category import Category
from recap_ros.objects.estimate import MAP_CELLS
from recap_ros.objects.lens import Lens

_FINE = 5
"""Rendered pixels along a map cell. It is odd, so that one of them lies at the cell's centre."""
_CLOSED = 0.05
_LEAST_CELLS = 120


@dataclass(frozen=True, eq=False)
class _Crop:
    image: Image
    labels: Array
    depth: Array
    reach: float
    lens_from_world: Array

    def sample(self) -> Sample:
        return {"pixels": self.image, "labels": self.labels, "depth": self.depth, "reach": np.array(self.reach, "f4")}


def shape_sample(photos: PhotoPool, rng: Generator) -> Sample:
    """A crop of a shape of no category: `pixels`, and the maps `labels` (1 on it) and `depth`, with the `reach`."""
    while True:
        shape = placed(assembly(rng, photos), np.eye(4), label=1)
        crop = _crop(rng, photos, shape, _vertices(shape))
        if np.count_nonzero(crop.labels) >= _LEAST_CELLS:
            return crop.sample()


def object_sample(category: Category, generator: ShapeGenerator, photos: PhotoPool, rng: Generator) -> Sample:
    """A crop of one object, like `shape_sample` but labelled by part, with its pose.

    Lengths are in base widths. `lens_from_base` (2, 4, 4) and `boxes_from_lens` (2, parts, 4, 4) hold the true pose
    and then the one that looks the same, if there is one.
    """
    while True:
        specimen = generator.specimen(rng, photos)
        world_from_base = _resting(specimen, np.eye(4))
        corners = apply(world_from_base, specimen.articulation.corners())
        scene = specimen.surfaces(world_from_base) + _hands(rng, specimen, world_from_base)
        if rng.random() < 0.2:
            beside = stage.direction(rng.uniform(-np.pi, np.pi), 0) * rng.uniform(0.42, 0.6)
            scene += placed(generator.lookalike(rng, photos), stage.standing(rng, beside))
        crop = _crop(rng, photos, scene, corners)
        if np.count_nonzero(crop.labels) >= _LEAST_CELLS:
            break
    metric = specimen.articulation
    width = metric.layout[0, SIZE, 1]
    slides = np.array([kind == "prismatic" for kind in metric.types])
    unit = category.articulate(metric.layout / width, np.where(slides, metric.states / width, metric.states))
    pose = crop.lens_from_world @ world_from_base
    pose = rigid(pose[:3, :3], pose[:3, 3] / width)
    poses = np.stack([pose, pose @ rigid(category.half_turn()) if unit.states.max() < _CLOSED else pose])
    return {
        **crop.sample(),
        "depth": (crop.depth / width).astype(np.float32),
        "lens_from_base": poses.astype(np.float32),
        "boxes_from_lens": np.linalg.inv(poses[:, None] @ unit.base_from_boxes).astype(np.float32),
        "layout": unit.layout.astype(np.float32),
        "states": unit.states.astype(np.float32),
    }


def close_up_sample(category: Category, generator: ShapeGenerator, photos: PhotoPool, rng: Generator) -> Sample:
    """A crop like the tracker's, of an object or of something else, with the finder's targets."""
    found = np.zeros((0, 4))
    if rng.random() < 0.5:
        sample = object_sample(category, generator, photos, rng)
        pixels, found = sample["pixels"], (_visible_box(sample["labels"] > 0)[None] + 0.5) * CROP / MAP_CELLS - 0.5
    else:
        other = (generator.lookalike if rng.random() < 0.75 else assembly)(rng, photos)
        pixels = _crop(rng, photos, other, _vertices(other)).image
    return {"pixels": pixels, **finder_targets(found, np.zeros((0, 4)), CROP_CELLS, CROP_CELLS)}


def scene_sample(generator: ShapeGenerator, photos: PhotoPool, rng: Generator) -> Sample:
    """A wide view of up to three objects among things that resemble them, with the finder's targets."""
    scene: list[Surface] = []
    spans: list[tuple[int, int]] = []
    places = [np.zeros(3), *(np.array([rng.normal(0, 0.2), side * rng.uniform(0.42, 0.8), 0]) for side in (-1, 1))]
    for place, chance in zip(places, (1.0, 0.45, 0.45), strict=True):
        pose = rigid(rotation_matrix((0, 0, rng.normal(0, 0.5))), place)
        if rng.random() > chance:
            continue
        if rng.random() < 0.5:
            scene += placed((generator.lookalike if rng.random() < 0.85 else assembly)(rng, photos), pose)
            continue
        specimen = generator.specimen(rng, photos)
        first = spans[-1][1] if spans else 1
        spans.append((first, first + len(specimen.parts)))
        pose = _resting(specimen, pose)
        scene += specimen.surfaces(pose, first) + _hands(rng, specimen, pose)
    world_from_camera = stage.viewpoint(rng, np.array([0, 0, 0.1]), 0.27)
    reach = 0.2 / np.linalg.norm(world_from_camera[:3, 3]) * np.exp(rng.uniform(0, 2.4))
    reach = min(reach, 0.8)
    world_from_camera = world_from_camera @ rigid(rotation_matrix(np.r_[rng.uniform(-0.6, 0.6, 2) * reach, 0]))
    rendering = _draw(rng, photos, scene, 0.22, world_from_camera, reach, VIEW * 5 // 4)
    masks = [(rendering.labels >= first) & (rendering.labels < last) for first, last in spans]
    found = np.array([_visible_box(mask) * 0.8 for mask in masks if mask.any()]).reshape(-1, 4)
    clear = boxes.area(found) > (1.5 * PATCH) ** 2
    pixels = degrade(np.asarray(cv2.resize(rendering.image, (VIEW, VIEW), interpolation=cv2.INTER_AREA)), rng)
    return {"pixels": pixels, **finder_targets(found[clear], found[~clear], VIEW // PATCH, VIEW // PATCH)}


def _vertices(surfaces: list[Surface]) -> Array:
    return np.concatenate([surface.mesh.vertices for surface in surfaces])


def _resting(specimen: Specimen, pose: Array) -> Array:
    return pose @ rigid(None, (0, 0, specimen.articulation.layout[0, SIZE, 2] / 2 + 0.002))


def _hands(rng: Generator, specimen: Specimen, world_from_base: Array) -> list[Surface]:
    """Now and then one or two arms that touch the object's top or its parts' free edges."""
    surfaces: list[Surface] = []
    for _ in range(rng.choice(3, p=(0.65, 0.27, 0.08))):
        part = rng.integers(len(specimen.parts), size=1)
        spot = np.array([[0.5 if part[0] else rng.uniform(-0.3, 0.4), rng.uniform(-0.5, 0.5), 0.5]])
        target = apply(world_from_base, specimen.articulation.points(part, spot)[0])
        away = stage.direction(rng.normal(0, 1.6 if part[0] else 0.6), rng.uniform(0.05, 0.8))
        surfaces += reaching_arm(rng, target, world_from_base[:3, :3] @ away)
    return surfaces


def _visible_box(mask: Array) -> Array:
    return boxes.from_xywh(np.array(cv2.boundingRect(mask.astype(np.uint8)), float)) - 0.5


def _draw(
    rng: Generator, photos: PhotoPool, scene: list[Surface], clearance: float, pose: Array, reach: float, side: int
) -> Rendering:
    plain = rng.random() < 0.08
    backdrop = (
        np.full((1, 1, 3), rng.choice([255, int(rng.integers(256))]), np.uint8)
        if plain
        else photos.patch(rng, side, side)
    )
    props = [] if plain else stage.surroundings(rng, photos, clearance)
    return render(scene + props, stage.lamps(rng), Camera.from_fov(side, side, 2 * np.arctan(reach)), pose, backdrop)


def _crop(rng: Generator, photos: PhotoPool, scene: list[Surface], extent: Array) -> _Crop:
    """Render through a lens that frames the points `extent` about as well as a tracker does."""
    centre = (extent.min(0) + extent.max(0)) / 2
    world_from_camera = stage.viewpoint(rng, centre, float(np.linalg.norm(extent - centre, axis=1).max()))
    lens = Lens.around(apply(invert(world_from_camera), extent), rng.triangular(0.95, 1.25, 1.75))
    slip = rotation_matrix(np.r_[rng.normal(0, 0.08, 2) * lens.reach, 0])
    pose = world_from_camera @ rigid(lens.camera_from_lens @ slip)
    clearance = float(np.linalg.norm(extent[:, :2], axis=1).max()) * 0.9
    rendering = _draw(rng, photos, scene, clearance, pose, lens.reach, MAP_CELLS * _FINE)
    image, labels = rendering.image, rendering.labels.astype(np.uint8)
    if rng.random() < 0.15:
        patch = _blob(rng, len(image))
        image[patch], labels[patch] = photos.patch(rng, len(image), len(image))[patch], 0
    image = degrade(np.asarray(cv2.resize(image, (CROP, CROP), interpolation=cv2.INTER_AREA)), rng)
    labels = labels[_FINE // 2 :: _FINE, _FINE // 2 :: _FINE]
    if rng.random() < 0.22:
        _cut_by_frame(rng, image, labels)
    return _Crop(image, labels, rendering.depth[_FINE // 2 :: _FINE, _FINE // 2 :: _FINE], lens.reach, invert(pose))


def _blob(rng: Generator, side: int) -> Array:
    mask = np.zeros((side, side), np.uint8)
    points = (rng.uniform(0.1, 0.9, 2) + rng.normal(0, 0.11, (8, 2))) * side
    return cv2.fillConvexPoly(mask, cv2.convexHull(points.astype(np.int32)), (1,)) > 0


def _cut_by_frame(rng: Generator, image: Image, labels: Array) -> None:
    """Black out what would lie beyond one or two of the camera image's borders."""
    for border in rng.choice(4, rng.integers(1, 3), replace=False):
        angle, limit = border * np.pi / 2 + rng.normal(0, 0.06), 0.5 - 0.42 * rng.random() ** 1.5
        for target in (image, labels):
            along = (np.arange(len(target)) + 0.5) / len(target) - 0.5
            target[along * np.cos(angle) + along[:, None] * np.sin(angle) > limit] = 0
