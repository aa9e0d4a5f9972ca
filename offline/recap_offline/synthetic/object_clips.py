"""Rendered clips of objects with known poses, kept on disk."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from pathlib import Path

import cv2
import numpy as np
from numpy.random import Generator
from tqdm import tqdm

from recap_offline.synthetic import fronts
from recap_offline.synthetic.catalogue import GENERATORS
from recap_offline.synthetic.mesh import between, cuboid
from recap_offline.synthetic.render import Light, Material, Surface, look_at, placed, render
from recap_offline.synthetic.sensor import CAMERA, FPS, play, record
from recap_offline.synthetic.specimen import Specimen
from recap_offline.synthetic.stage import direction
from recap_offline.synthetic.textures import PhotoPool, flat, grey, mottled, wood
from recap_ros.arrays import Array
from recap_ros.files import atomic_path
from recap_ros.frame import Frame
from recap_ros.geometry.transforms import apply, rigid, rotation_matrix

PULLED = 1
"""Which drawer of a chest is approached and pulled: the middle one."""

_UNSEEN_SEED = 2**31 + 1
_ORBIT_SECONDS, _PULL_SECONDS = 5.0, 3.0
_APPROACH_SECONDS, _GRASP_SECONDS = 2.5, 0.7
_FAR, _NEAR, _GRASP_TRAVEL = 1.0, 0.15, 0.08
_BLUR_PIXELS = 7
_POSE_NOISE = (5e-4, 3e-4)
"""Of the camera's pose in the fixed frame: radians and metres."""


@dataclass(frozen=True, eq=False)
class Take:
    """One frame's camera, objects with their `world_from_base`, and everything else."""

    world_from_camera: Array
    objects: Sequence[tuple[Specimen, Array]]
    scenery: list[Surface]
    blur: Array | None = None


@dataclass(frozen=True, eq=False)
class ObjectClip:
    """The truth by frame: `world_from_camera` (F, 4, 4); by object too, `world_from_base`, `states` and `layouts`."""

    folder: Path
    world_from_camera: Array
    world_from_base: Array
    states: Array
    layouts: Array

    def frames(
        self, order: Iterable[int] | None = None, *, depth: bool = False, fixed: bool = False
    ) -> Iterator[Frame]:
        """The frames, or those with these numbers; with `fixed`, they carry the camera's slightly noisy pose."""
        order, rng = list(range(len(self.states)) if order is None else order), np.random.default_rng(0)
        for index, frame in zip(order, play(self.folder, order), strict=True):
            turn, shift = rng.normal(0, _POSE_NOISE, (3, 2)).T
            pose = self.world_from_camera[index] @ rigid(rotation_matrix(turn), shift)
            yield replace(frame, depth=frame.depth if depth else None, fixed_from_camera=pose if fixed else None)


def orbit_clip(folder: Path, photos: PhotoPool, category: str, state: float, seed: int) -> ObjectClip:
    """The camera goes once round an object whose joints are at `state`."""

    def takes(rng: Generator) -> Iterator[Take]:
        specimen = GENERATORS[category].specimen(rng, photos)
        specimen, scenery = _opened(specimen, state), _room(rng, wall=None)
        centre, radius = _bounds(specimen, category)
        for azimuth in np.linspace(0.4, 0.4 + 2 * np.pi, round(_ORBIT_SECONDS * FPS)):
            pose = look_at(centre + 4 * radius * direction(azimuth, 0.65), centre)
            yield Take(pose, [(specimen, specimen.resting)], scenery)

    return _clip(folder / f"orbit_{category}_{seed}", takes)


def stills_clip(folder: Path, photos: PhotoPool, category: str, count: int, seed: int) -> ObjectClip:
    """Unrelated views of different objects, of all the sizes that the category's generator makes."""

    def takes(rng: Generator) -> Iterator[Take]:
        for _ in range(count):
            specimen = GENERATORS[category].specimen(rng, photos)
            centre, radius = _bounds(specimen, category)
            position = centre + rng.uniform(3, 6) * radius * direction(rng.uniform(-0.8, 0.8), rng.uniform(0.2, 0.8))
            pose = look_at(position, centre + rng.normal(0, 0.2 * radius, 3))
            yield Take(pose, [(specimen, specimen.resting)], _room(rng, wall=None))

    return _clip(folder / f"stills_{category}_{count}_{seed}", takes)


def pull_clip(folder: Path, photos: PhotoPool, seed: int) -> ObjectClip:
    """Before a still camera, one of three identical drawers comes out by 25 cm and goes back."""

    def takes(rng: Generator) -> Iterator[Take]:
        drawer, poses, scenery = _chest(rng, photos)
        front = _front(drawer, poses[PULLED])
        pose = look_at(
            front + 1.35 * direction(rng.choice((-1, 1)) * rng.uniform(0.2, 0.6), rng.uniform(0.3, 0.6)), front
        )
        for time in np.arange(0, _PULL_SECONDS, 1 / FPS):
            travel = 0.25 * (_eased(time - 0.5) - _eased(time - 2))
            yield Take(pose, _drawers(drawer, poses, travel), scenery)

    return _clip(folder / f"pull_{seed}", takes)


def approach_clip(folder: Path, photos: PhotoPool, roll: int, seed: int) -> ObjectClip:
    """A wrist camera, rolled by these degrees and with its gripper in view, nears a drawer and then pulls it."""

    def takes(rng: Generator) -> Iterator[Take]:
        drawer, poses, scenery = _chest(rng, photos)
        front, start = _front(drawer, poses[PULLED]), np.array([rng.uniform(-0.45, 0.45), rng.uniform(0.25, 0.5)])
        steel = Material(flat(grey(rng, 30, 90)), 0.3, 20.0)
        gripper = [Surface(cuboid((0.014, 0.02, 0.11), (x, 0.04, 0.075)), steel) for x in (-0.035, 0.035)]
        for time in np.arange(0, _APPROACH_SECONDS + _GRASP_SECONDS, 1 / FPS):
            done = _eased(time / _APPROACH_SECONDS)
            travel = _GRASP_TRAVEL * _eased((time - _APPROACH_SECONDS) / _GRASP_SECONDS)
            target = front + (travel, 0, 0)
            pose = look_at(target + (_FAR + done * (_NEAR - _FAR)) * direction(*start * (1 - 0.8 * done)), target)
            shake = 0.012 * np.sin(time * np.array([11, 7]))
            pose = pose @ rigid(rotation_matrix((*shake, 0)) @ rotation_matrix((0, 0, np.radians(roll))))
            blur = np.cos(time * np.array([7, 11])) * _BLUR_PIXELS * np.sin(np.pi * done)
            yield Take(pose, _drawers(drawer, poses, travel), scenery + placed(gripper, pose), blur)

    return _clip(folder / f"approach_{roll}_{seed}", takes)


def _eased(share: float) -> float:
    return float(1 - np.cos(np.pi * np.clip(share, 0, 1))) / 2


def _opened(specimen: Specimen, state: float) -> Specimen:
    states = np.full_like(specimen.articulation.states, state)
    return replace(specimen, articulation=replace(specimen.articulation, states=states))


def _bounds(specimen: Specimen, category: str) -> tuple[Array, float]:
    extent = apply(specimen.resting, GENERATORS[category].category.extent(specimen.articulation))
    return extent.mean(0), float(np.linalg.norm(np.ptp(extent, axis=0))) / 2


def _front(drawer: Specimen, world_from_base: Array) -> Array:
    return apply(world_from_base, drawer.articulation.layout[1, 2])


def _drawers(drawer: Specimen, poses: Sequence[Array], travel: float) -> list[tuple[Specimen, Array]]:
    return [(_opened(drawer, travel * (row == PULLED)), pose) for row, pose in enumerate(poses)]


def _chest(rng: Generator, photos: PhotoPool) -> tuple[Specimen, list[Array], list[Surface]]:
    """A drawer, its three poses from the bottom up, and the rest of the chest and the room."""
    style, gap, rim, plinth = fronts.Style.any(rng, photos), 0.004, 0.026, 0.08
    depth, width, height = size = rng.uniform((0.36, 0.38, 0.13), (0.5, 0.6, 0.22))
    poses = [rigid(None, (-depth / 2, 0, plinth + (row + 0.5) * (height + rim))) for row in range(3)]
    boards = [
        fronts.border(width + 2 * (rim - gap), height + 2 * (rim - gap), rim - 2 * gap, -depth / 2, depth / 2).moved(x)
        for x in poses
    ]
    side, top = width / 2 + rim - gap, plinth + 3 * (height + rim)
    boards += [
        between((-depth, -side, 0), (-0.02, side, plinth + gap)),
        between((-depth, -side, top - gap), (0.01, side, top + rim)),
    ]
    boards.append(between((-depth - 0.01, -side, 0), (-depth, side, top)))
    scenery = [Surface(board, style.body) for board in boards] + _room(rng, wall=-depth - 0.03)
    lining = fronts.border(width + 3 * gap, height + 3 * gap, gap * 1.5, -depth / 2, depth / 2 - gap)
    scenery += [Surface(lining.moved(pose), Material(flat(grey(rng, 15, 50)))) for pose in poses]
    return fronts.drawer(rng, photos, style, size, closed=0.0), poses, scenery


def _room(rng: Generator, wall: float | None) -> list[Surface]:
    floor = wood(rng) if rng.random() < 0.5 else mottled(rng, grey(rng, 70, 200), 256, 256, 0.06, (64, 64))
    surfaces = [Surface(between((-4, -4, -0.02), (4, 4, 0)), Material(floor))]
    if wall is not None:
        paint = mottled(rng, grey(rng, 150, 235), 64, 64, 0.02, (8, 8))
        surfaces.append(Surface(between((wall - 0.02, -4, 0), (wall, 4, 3)), Material(paint)))
    return surfaces


def _clip(folder: Path, takes: Callable[[Generator], Iterator[Take]]) -> ObjectClip:
    """The clip in a folder, which is rendered if it is not there."""
    path = folder / "truth.npz"
    if not path.exists():
        rng = np.random.default_rng([_UNSEEN_SEED, *folder.name.encode()])
        lights = [
            Light(4 * direction(rng.uniform(-1.2, 1.2), rng.uniform(0.5, 1.2)), np.full(3, power), 0.4, 3.0)
            for power in (0.8, 0.45)
        ]
        truths = [
            _film(folder, index, take, lights)
            for index, take in enumerate(tqdm(takes(rng), folder.name, unit="frame", leave=False, disable=None))
        ]
        with atomic_path(path) as partial:
            np.savez(partial, *zip(*truths, strict=True))
    with np.load(path) as truth:
        return ObjectClip(folder, *truth.values())


def _film(folder: Path, index: int, take: Take, lights: Sequence[Light]) -> tuple[Array, ...]:
    surfaces = take.scenery + [surface for specimen, pose in take.objects for surface in specimen.surfaces(pose)]
    rendering = render(surfaces, lights, CAMERA, take.world_from_camera, flat((200, 200, 195)), shadow_reach=1.2)
    if take.blur is not None:
        streak, middle = np.zeros((2 * _BLUR_PIXELS + 1,) * 2, np.float32), np.full(2, _BLUR_PIXELS)
        half = np.round(take.blur / 2).astype(int)
        cv2.line(streak, (middle - half).tolist(), (middle + half).tolist(), (1.0,))
        rendering = replace(rendering, image=np.asarray(cv2.filter2D(rendering.image, -1, streak / streak.sum())))
    record(folder, index, rendering)
    rows = [(pose, specimen.articulation.states, specimen.articulation.layout) for specimen, pose in take.objects]
    return take.world_from_camera, *map(np.array, zip(*rows, strict=True))
