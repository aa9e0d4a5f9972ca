"""Staging and photographing generated objects."""

from __future__ import annotations

from dataclasses import dataclass, replace

import cv2
import numpy as np
from numpy.random import Generator

from recap_offline.synthetic import stage
from recap_offline.synthetic.props import block, reaching_arm
from recap_offline.synthetic.render import Rendering, Surface, placed, render
from recap_offline.synthetic.specimen import ShapeGenerator, Specimen, bounding_box
from recap_offline.synthetic.textures import PhotoPool
from recap_offline.training.photometric import degrade
from recap_ros.arrays import Array, Image
from recap_ros.geometry.camera import Camera
from recap_ros.geometry.kinematics import CENTRE, SIZE, UNIT_CORNERS
from recap_ros.geometry.transforms import apply, invert, rigid, rotation_matrix
from recap_ros.inference.tokens import CROP
from recap_ros.objects.estimate import MAP_CELLS
from recap_ros.objects.lens import MARGIN, Lens

HANDLE = 255
"""The label of a handle, which belongs to the first moving part."""

_DESK_RADIUS = 0.22
"""The size of object for which the stage's lamps are placed."""


@dataclass(frozen=True, eq=False)
class Subject:
    """Surfaces in the world, the points `extent` that a crop frames, and the radius of the floor that they take up."""

    surfaces: list[Surface]
    extent: Array
    clearance: float

    @classmethod
    def of(cls, surfaces: list[Surface]) -> Subject:
        """All of these surfaces."""
        vertices = np.concatenate([surface.mesh.vertices for surface in surfaces])
        return cls(surfaces, vertices, 0.9 * float(np.linalg.norm(vertices[:, :2], axis=1).max()))

    @classmethod
    def posed(
        cls, rng: Generator, generator: ShapeGenerator, specimen: Specimen, world_from_base: Array, clear: bool = False
    ) -> Subject:
        """An object labelled by part. Unless it is to be `clear`, there are now and then hands on it."""
        surfaces = specimen.surfaces(world_from_base, handle_label=HANDLE)
        size, centre = bounding_box(surfaces)
        clearance = 0.9 * float(np.linalg.norm((centre + UNIT_CORNERS * size)[:, :2], axis=1).max())
        extent = apply(world_from_base, generator.category.extent(specimen.articulation))
        return cls(surfaces + ([] if clear else _hands(rng, generator, specimen, world_from_base)), extent, clearance)

    @property
    def sphere(self) -> tuple[Array, float]:
        """The centre and radius of the extent."""
        centre = (self.extent.min(0) + self.extent.max(0)) / 2
        return centre, float(np.linalg.norm(self.extent - centre, axis=1).max())

    def beside(self, rng: Generator, other: list[Surface]) -> Subject:
        """With something else standing near."""
        distance = (self.clearance + Subject.of(other).clearance) * rng.uniform(0.9, 1.4)
        place = stage.direction(rng.choice([-1, 1]) * rng.uniform(1.1, np.pi), 0) * distance
        return replace(self, surfaces=self.surfaces + placed(other, stage.standing(rng, place), label=0))

    def backed(self, rng: Generator, photos: PhotoPool, specimen: Specimen) -> Subject:
        """With something low and flat right behind its base, over which a lid may hang."""
        base = specimen.articulation.layout[0, SIZE]
        size = np.r_[base[1] * rng.uniform((0.2, 0.5), (0.8, 1.8)), base[2] * rng.uniform(0.1, 0.95)]
        place = np.array([-(base[0] + size[0]) * rng.uniform(0.55, 0.9), rng.normal(0, 0.25) * base[1], 0])
        pose = rigid(rotation_matrix((0, 0, rng.normal(0, 0.2))), place)
        return replace(self, surfaces=self.surfaces + placed(block(rng, photos, size), pose, label=0))


@dataclass(frozen=True, eq=False)
class Crop:
    """An image through a lens, with maps of its labels and depth."""

    image: Image
    labels: Array
    depth: Array
    reach: float
    lens_from_world: Array


def draw(rng: Generator, photos: PhotoPool, subject: Subject, pose: Array, reach: float, side: int) -> Rendering:
    """A square view of a subject among props and before a photo, or now and then alone on a plain ground."""
    plain = rng.random() < 0.1
    backdrop = (
        np.full((1, 1, 3), rng.choice([255, int(rng.integers(256))]), np.uint8)
        if plain
        else photos.patch(rng, side, side)
    )
    props = [] if plain else stage.surroundings(rng, photos, subject.clearance)
    centre, radius = subject.sphere
    scale = radius / _DESK_RADIUS
    azimuth = np.arctan2(pose[1, 3], pose[0, 3])
    lamps = [replace(lamp, position=centre + scale * lamp.position) for lamp in stage.lamps(rng, azimuth)]
    camera = Camera.from_fov(side, side, 2 * np.arctan(reach))
    return _exposed(rng, render(subject.surfaces + props, lamps, camera, pose, backdrop, 0.5 * scale, centre), radius)


def _exposed(rng: Generator, rendering: Rendering, radius: float) -> Rendering:
    """Darken creases and hollows, which little ambient light reaches, and brighten a dark view as a camera does."""
    depth = rendering.depth
    nearness = cv2.divide(1.0, depth + np.float32(1e9) * (depth == 0))
    sunk = (cv2.blur(nearness, (2 * int(rng.integers(3, 16)) + 1,) * 2) - nearness) * depth * depth
    shade = 1 - np.float32(rng.uniform(0, 0.5)) * (sunk / np.float32(0.12 * radius)).clip(0, 1)
    gain = np.clip(rng.uniform(60, 130) / (np.mean(cv2.mean(rendering.image)[:3]) + 1), 1, 3)
    image = cv2.multiply(rendering.image, cv2.merge([shade] * 3), scale=gain, dtype=cv2.CV_8U)
    return replace(rendering, image=np.asarray(image))


def crop(
    rng: Generator,
    photos: PhotoPool,
    subject: Subject,
    views: stage.Views,
    margin: float = MARGIN,
    clear: bool = False,
    side: int = CROP,
) -> Crop:
    """Render through a lens that frames the subject about as well as a tracker does. Nothing hides a `clear` one."""
    world_from_camera = views.draw(rng, *subject.sphere)
    points = apply(invert(world_from_camera), subject.extent)
    lens = Lens.around(points, margin * rng.triangular(0.76, 1, 1.4))
    # A flat thing, such as one drawer of several, is missed by less across than along.
    seen = points @ lens.camera_from_lens
    slip = rotation_matrix(np.r_[rng.normal(0, 0.055, 2) * np.ptp(seen[:, 1::-1] / seen[:, 2:], axis=0), 0])
    pose = world_from_camera @ rigid(lens.camera_from_lens @ slip)
    # Rendered pixels along a map cell: an odd number, so that one of them lies at the cell's centre.
    fine = -(-side // MAP_CELLS) | 1
    rendering = draw(rng, photos, subject, pose, lens.reach, MAP_CELLS * fine)
    image, labels = rendering.image, rendering.labels.astype(np.uint8)
    image = degrade(np.asarray(cv2.resize(image, (side, side), interpolation=cv2.INTER_AREA)), rng)
    labels = labels[fine // 2 :: fine, fine // 2 :: fine]
    if not clear:
        obstruct(rng, photos, image, labels)
    return Crop(image, labels, rendering.depth[fine // 2 :: fine, fine // 2 :: fine], lens.reach, invert(pose))


def _hands(rng: Generator, generator: ShapeGenerator, specimen: Specimen, world_from_base: Array) -> list[Surface]:
    """No, one or two arms that touch the object's handle, its top or its parts' free edges."""
    surfaces: list[Surface] = []
    articulation = specimen.articulation
    for _ in range(rng.choice(3, p=(0.7, 0.25, 0.05))):
        part = 1 if generator.category.recessed else int(rng.integers(len(specimen.parts)))
        size, centre = articulation.layout[part, [SIZE, CENTRE]]
        corners = centre + UNIT_CORNERS * size
        far = corners[np.linalg.norm(corners, axis=1).argmax()] if part else centre + size / 2
        spot = np.where(np.arange(3) == np.abs(far).argmax(), far, centre + rng.uniform(-0.5, 0.5, 3) * size)
        if generator.category.recessed:
            spot = bounding_box(specimen.handle[:1])[1] if specimen.handle else spot * (0, 1, 1)
        target = apply(world_from_base @ articulation.base_from_parts[part], spot)
        away = stage.direction(rng.normal(0, 0.6 if generator.category.recessed else 1.4), rng.uniform(0.05, 0.8))
        surfaces += reaching_arm(rng, target, away)
    return surfaces


def obstruct(rng: Generator, photos: PhotoPool, image: Image, labels: Array) -> None:
    """Now and then hide some of a crop, and of its map, behind a piece of a photo or beyond the camera's frame."""
    if rng.random() < 0.18:
        outline = cv2.convexHull((rng.uniform(0.1, 0.9, 2) + rng.normal(0, 0.11, (8, 2))).astype(np.float32))
        in_image, in_map = (
            cv2.fillConvexPoly(np.zeros((side, side), np.uint8), (outline * side).astype(np.int32), (1,)) > 0
            for side in (len(image), len(labels))
        )
        image[in_image], labels[in_map] = photos.patch(rng, len(image), len(image))[in_image], 0
    if rng.random() < 0.22:
        _cut_by_frame(rng, image, labels)


def _cut_by_frame(rng: Generator, image: Image, labels: Array) -> None:
    """Black out what would lie beyond one or two of the camera image's borders."""
    for border in rng.choice(4, rng.integers(1, 3), replace=False):
        angle, limit = border * np.pi / 2 + rng.normal(0, 0.06), 0.5 - 0.42 * rng.random() ** 1.5
        for target in (image, labels):
            along = (np.arange(len(target)) + 0.5) / len(target) - 0.5
            target[along * np.cos(angle) + along[:, None] * np.sin(angle) > limit] = 0
