"""Seeded views of a URDF's object, in its own colours, as a robot beside the table would have them."""

from __future__ import annotations

import zlib
from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path

import cv2
import numpy as np
import yaml
from numpy.random import Generator

from recap_offline.evaluation.examples import Example, Posed, box_mask, mask_box, patched
from recap_offline.synthetic.mesh import slab
from recap_offline.synthetic.props import reaching_arm
from recap_offline.synthetic.render import Light, Material, Rendering, Surface, look_at, placed, render
from recap_offline.synthetic.specimen import Specimen
from recap_offline.synthetic.stage import direction
from recap_offline.synthetic.textures import PhotoPool, mottled
from recap_offline.synthetic.urdf_object import UrdfObject
from recap_ros.arrays import Array
from recap_ros.errors import RecapError
from recap_ros.frame import Frame
from recap_ros.geometry import boxes
from recap_ros.geometry.camera import Camera
from recap_ros.geometry.kinematics import CENTRE, SIZE
from recap_ros.geometry.transforms import apply, invert, rigid, rotation_matrix

PROTOCOL_FILE = Path(__file__).with_name("assets.yaml")
PROTOCOL = yaml.safe_load(PROTOCOL_FILE.read_bytes())
CAMERA = Camera(**PROTOCOL["camera"])

_STRIDES = np.array([(5**0.5 - 1) / 2, 2**0.5 - 1, 3**0.5 - 1])
"""By these shares of their ranges the joints move from view to view, so that any first few views are spread evenly."""
_TRIES = 24
_AROUND_BOX = 0.125
_LEAST_PIXELS = 100
_TABLES = np.array([(196, 160, 116), (120, 86, 60), (214, 212, 206), (128, 132, 138), (92, 112, 100)], float)


@dataclass(frozen=True)
class Viewing:
    """In degrees: how far from the front the camera goes, between which heights, and how wide a hinge opens."""

    azimuth: float = 180.0
    elevation: Sequence[float] = (15.0, 60.0)
    widest: float = 360.0


def views(name: str, item: UrdfObject, viewing: Viewing, photos: PhotoPool, index: int) -> tuple[Example, Example]:
    """The object's view number `index`, clear and occluded."""
    seeds = [PROTOCOL["seed"], zlib.crc32(name.encode())]
    turns = np.array(item.closed.articulation.types) == "revolute"
    low, high = item.limits[:, 0], np.minimum(item.limits[:, 1], np.where(turns, np.radians(viewing.widest), np.inf))
    shares = (np.random.default_rng(seeds).random(len(low)) + index * np.resize(_STRIDES, len(low))) % 1
    rng = np.random.default_rng([*seeds, index + 1])
    for attempt in range(_TRIES):
        # A part that shows from nowhere at this opening, such as a drawer flush in its case, is opened further.
        shares = shares if attempt < _TRIES // 2 else (shares + 1) / 2
        shot = _Shot(item.specimen(low + shares * (high - low)), item.inset, viewing, photos, rng)
        clear = replace(shot.example(name), travel=item.limits[:, 1] - low)
        counts = pixel_counts(clear, len(low) + 1)
        if counts.min() >= max(PROTOCOL["least_part"] * counts.sum() * 0.5 ** (attempt // 6), _LEAST_PIXELS):
            return clear, _occluded(shot, clear, photos, rng)
    raise RecapError(f"a part of '{name}' is hidden, or too small to see, from all {_TRIES} places that were tried")


class _Shot:
    """A specimen on a table, with its lamps, backdrop and camera."""

    def __init__(self, specimen: Specimen, inset: bool, viewing: Viewing, photos: PhotoPool, rng: Generator) -> None:
        self.specimen, self._inset = specimen, inset
        vertices = np.concatenate([surface.mesh.vertices for surface in specimen.surfaces(np.eye(4))])
        self.world_from_base = rigid(None, -np.r_[(vertices.min(0) + vertices.max(0))[:2] / 2, vertices[:, 2].min()])
        self._reach = float(np.linalg.norm(apply(self.world_from_base, vertices), axis=1).max())
        if inset:
            vertices = specimen.articulation.corners()
            vertices[:, 0] = vertices[:, 0].clip(specimen.articulation.layout[0, SIZE, 0] / 2)
        self._extent = apply(self.world_from_base, vertices)
        centre = (self._extent.min(0) + self._extent.max(0)) / 2
        radius = np.linalg.norm(self._extent - centre, axis=1).max()
        distance = max(radius * rng.uniform(*PROTOCOL["distance"]), min(PROTOCOL["nearest"], 6 * radius))
        lowest, highest = viewing.elevation
        azimuth, elevation = np.radians([rng.uniform(-1, 1) * viewing.azimuth, rng.uniform(lowest, highest)])
        slip = np.r_[rng.uniform(-1, 1, 2) * (0.4 - radius / distance), rng.normal(0, 0.04)]
        self.world_from_camera = look_at(centre + distance * direction(azimuth, elevation), centre)
        self.world_from_camera = self.world_from_camera @ rigid(rotation_matrix(slip))
        wood = Material(mottled(rng, _TABLES[rng.integers(len(_TABLES))], 128, 128, 0.05, (64, 4)), 0.05)
        side = 3 * self._reach + 0.2
        self._table = placed([Surface(slab((side, side, 0.002))[0], wood)], rigid(None, (0, 0, -0.002)))
        self._lamps = [
            Light(
                direction(azimuth + rng.uniform(-1.3, 1.3), height) * (4 * self._reach + 1),
                np.full(3, rng.uniform(0.45, 0.7)),
                ambient=0.35,
                softness=2.0,
            )
            for height in (rng.uniform(1.0, 1.4), rng.uniform(0.3, 0.8))
        ]
        self._backdrop = photos.patch(rng, CAMERA.width, CAMERA.height)

    def draw(self, props: Sequence[Surface] = ()) -> Rendering:
        scene = [*self.specimen.surfaces(self.world_from_base), *self._table, *props]
        drawn = render(scene, self._lamps, CAMERA, self.world_from_camera, self._backdrop, 1.5 * self._reach)
        return replace(drawn, image=cv2.GaussianBlur(drawn.image, (3, 3), 0.6))

    def example(self, name: str) -> Example:
        drawn, articulation = self.draw(), self.specimen.articulation
        camera_from_world = invert(self.world_from_camera)
        if self._inset:
            box = boxes.bounds(CAMERA.project(apply(camera_from_world, self._extent)))
        else:
            box = mask_box(drawn.labels > 0)
        # Furniture goes on beyond its drawer. Only what lies around the box counts as the base.
        margin = np.tile(box[2:] - box[:2], 2) * np.repeat([-1, 1], 2) * _AROUND_BOX
        labels = drawn.labels * box_mask(box + margin, CAMERA)
        frames = camera_from_world @ self.world_from_base @ articulation.base_from_parts
        centres = np.array([rigid(None, centre) for centre in articulation.layout[:, CENTRE]])
        truth = Posed(frames @ centres, frames[1:, :3, 3], articulation.axes @ frames[0, :3, :3].T, articulation.states)
        frame = Frame(drawn.image, CAMERA, depth=drawn.depth)
        return Example(name, frame, box, truth, labels.astype(np.uint8), articulation.layout[0, SIZE])


def pixel_counts(example: Example, parts: int) -> Array:
    """How many pixels each part has."""
    return np.bincount(np.ravel(example.labels), minlength=parts + 1)[1:]  # type: ignore[arg-type]


def _occluded(shot: _Shot, clear: Example, photos: PhotoPool, rng: Generator) -> Example:
    """An arm on the last part, unless it hides too much, and a patch for the rest. A third of each part stays."""
    assert clear.labels is not None
    parts, share = len(shot.specimen.parts), rng.uniform(*PROTOCOL["hidden"])
    before, moving = pixel_counts(clear, parts), clear.labels == parts
    row, column = np.argwhere(moving)[rng.integers(moving.sum())]
    touched = CAMERA.rays(np.array([column, row])) * clear.frame.depth_at(np.array([[column, row]]))
    away = shot.world_from_camera[:3, :3] @ (rng.choice([-1, 1]), -0.4, -0.7)
    drawn = shot.draw(reaching_arm(rng, apply(shot.world_from_camera, touched), away))
    labels = clear.labels * (drawn.labels > 0)
    reached = replace(clear, frame=replace(clear.frame, image=drawn.image, depth=drawn.depth), labels=labels)
    left = pixel_counts(reached, parts)
    if left.sum() < (1 - share) * before.sum() or (left < before / 2).any():
        reached, labels, left = clear, clear.labels, before
    picture = photos.patch(rng, CAMERA.width, CAMERA.height)
    for _ in range(_TRIES):
        hidden = patched(reached, labels > 0, 1 - (1 - share) * before.sum() / left.sum(), picture, rng)
        if (pixel_counts(hidden, parts) >= before / 3).all():
            break
    return hidden
