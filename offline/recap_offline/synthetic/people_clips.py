"""Rendered clips of people with known joints, kept on disk and played through a noisy RGB-D camera."""

from __future__ import annotations

from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np
from numpy.random import Generator
from tqdm import trange

from recap_offline.synthetic.figure import Figure, Look
from recap_offline.synthetic.gestures import Motion, gesturing, walking
from recap_offline.synthetic.mesh import slab
from recap_offline.synthetic.render import Light, Material, Surface, look_at, placed, render
from recap_offline.synthetic.sensor import CAMERA, FPS, play, record
from recap_offline.synthetic.stage import direction, standing
from recap_offline.synthetic.textures import any_colour, flat, grey, mottled
from recap_ros.arrays import Array
from recap_ros.files import atomic_path
from recap_ros.frame import Frame
from recap_ros.geometry.transforms import apply, invert, rigid, rotation_matrix
from recap_ros.people.result import KEYPOINTS

CROSSINGS = {"in front": (1.6, 1.2), "in front, slowly": (1.9, 0.7), "behind": (3.6, 1.3), "both walk": (2.4, 1.0)}
"""The passer-by's distance and speed. The first person is 2.8 m away."""

_ARM_SECONDS = 3.2
_SKINS = ((235, 190, 165), (95, 60, 45))


@dataclass(frozen=True, eq=False)
class Actor:
    """Someone who is at `world_from_start` at time zero, and walks straight ahead."""

    look: Look
    world_from_start: Array
    arms: Motion
    speed: float = 0.0


Script = tuple[Sequence[Actor], Array, float]
"""The actors, `world_from_camera` and the seconds."""


@dataclass(frozen=True, eq=False)
class Clip:
    """The true `points` (frames, people, 19, 3) of the `KEYPOINTS` in the camera's frame; NaN for nose and ears."""

    folder: Path
    points: Array

    def frames(self, order: Sequence[int] | None = None) -> Iterator[Frame]:
        """The frames, or those with these numbers, with sensor noise and half-size depth in millimetres."""
        return play(self.folder, range(len(self.points)) if order is None else order)


def arm_clip(folder: Path, seed: int) -> Clip:
    """Someone gestures 1.4 to 3.2 m away, turned by up to 60°, before a camera at 0.9 to 1.8 m."""

    def script(rng: Generator) -> Script:
        actor = Actor(any_look(rng), _spot(0, 0, rng.uniform(-1.05, 1.05)), gesturing(rng, _ARM_SECONDS))
        position, target = (rng.uniform(1.4, 3.2), 0, rng.uniform(0.9, 1.8)), (0, rng.normal(0, 0.15), 1.25)
        return [actor], look_at(np.array(position), np.array(target)), _ARM_SECONDS

    return _clip(folder / f"arms_{seed}", seed, script)


def crossing_clip(folder: Path, name: str, seed: int) -> Clip:
    """One person is in view from the start, and another walks in from the side and passes them."""
    distance, speed = CROSSINGS[name]

    def script(rng: Generator) -> Script:
        side, way = rng.choice((-1, 1)), 0.6 * distance + 0.5
        seconds = 2 * way / speed
        first = Actor(any_look(rng), _spot(0, 0, rng.uniform(-0.4, 0.4)), gesturing(rng, seconds))
        if name == "both walk":
            first = Actor(first.look, _spot(0, side * 0.3 * seconds, -side * np.pi / 2), walking(0.6)[0], 0.6)
        second = Actor(any_look(rng), _spot(2.8 - distance, -side * way, side * np.pi / 2), walking(speed)[0], speed)
        return [first, second], look_at(np.array([2.8, 0, 1.3]), np.array([0, 0, 1.15])), seconds

    return _clip(folder / f"crossing_{list(CROSSINGS).index(name)}_{seed}", seed, script)


def keypoints(sides: Mapping[str, Mapping[str, Array]]) -> Array:
    """The (19, 3) `KEYPOINTS` among a figure's joints; NaN for nose and ears."""
    named = {f"{side}_{name}": point for side, joints in sides.items() for name, point in joints.items()}
    named |= {f"{side}_hand": 0.3 * joints["wrist"] + 0.7 * joints["knuckle"] for side, joints in sides.items()}
    return np.array([named.get(name, np.full(3, np.nan)) for name in KEYPOINTS])


def _spot(x: float, y: float, heading: float) -> Array:
    return rigid(rotation_matrix((0, 0, heading)), (x, y, 0))


def any_look(rng: Generator) -> Look:
    """An adult of about 1.55 to 1.9 m."""
    build = {"gender": rng.random(), "age": rng.uniform(0.65, 0.9), "height": rng.uniform(0.25, 0.45)}
    build |= {"weight": rng.uniform(0.3, 0.9), "muscle": rng.uniform(0.3, 0.7)}
    tone = rng.random() ** 1.5
    skin = np.array([1 - tone, tone]) @ _SKINS
    return Look(build, skin, any_colour(rng), 0.5 * any_colour(rng), rng.choice((0.15, 0.2, 0.48)), 0.06)


def _room(rng: Generator) -> list[Surface]:
    """A floor and a wall, with boxes along it."""

    def box(size: Array, pose: Array, colour: Array, cells: int) -> list[Surface]:
        material = Material(mottled(rng, colour, 256, 256, 0.04, (cells, cells)))
        return placed((Surface(mesh, material) for mesh in slab(size)), pose)

    surfaces = box(np.array([12, 14, 0.02]), rigid(None, (0, 0, -0.01)), grey(rng, 70, 170), 128)
    surfaces += box(np.array([0.05, 14, 8]), rigid(None, (-2.2, 0, 2)), grey(rng, 150, 235), 16)
    for _ in range(14):
        size = rng.uniform(0.15, (0.5, 0.7, 0.9))
        place = np.array([-1.9, rng.uniform(-3, 3), size[2] / 2 + rng.choice((0, 0, 1, 1.5))])
        surfaces += box(size, standing(rng, place), any_colour(rng), 8)
    return surfaces


def _clip(folder: Path, seed: int, script: Callable[[Generator], Script]) -> Clip:
    """The clip in a folder, which is rendered if it is not there."""
    truth = folder / "points.npy"
    if not truth.exists():
        rng = np.random.default_rng([seed, *folder.name.encode()])
        points = _film(folder, rng, *script(rng))
        with atomic_path(truth) as partial:
            np.save(partial, points)
    return Clip(folder, np.load(truth))


def _film(folder: Path, rng: Generator, actors: Sequence[Actor], world_from_camera: Array, seconds: float) -> Array:
    room, figures = _room(rng), [Figure(actor.look) for actor in actors]
    lights = [
        Light(7 * direction(rng.uniform(-1.2, 1.2), rng.uniform(0.5, 1.1)), np.full(3, power), 0.4, 3.0)
        for power in (0.8, 0.4)
    ]
    points = np.full((round(seconds * FPS), len(actors), len(KEYPOINTS), 3), np.nan)
    for index in trange(len(points), desc=folder.name, unit="frame", leave=False, disable=None):
        time, surfaces = index / FPS, list(room)
        for actor, figure, truth in zip(actors, figures, points[index], strict=True):
            body, sides = figure.pose(actor.arms(time), {"left": 1, "right": 2}, walking(actor.speed)[1](time))
            world_from_figure = actor.world_from_start @ rigid(None, (actor.speed * time, 0, 0))
            surfaces += placed(body, world_from_figure)
            truth[:] = apply(invert(world_from_camera) @ world_from_figure, keypoints(sides))
        record(folder, index, render(surfaces, lights, CAMERA, world_from_camera, flat((0, 0, 0)), shadow_reach=3.5))
    return points
