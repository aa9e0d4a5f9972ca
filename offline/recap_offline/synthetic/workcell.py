"""What a camera over a bench sees: a person's arm or a robot's that reaches in, perhaps with a box in its grip."""

from __future__ import annotations

from dataclasses import dataclass, replace
from itertools import pairwise

import numpy as np
from numpy.random import Generator

from recap_offline.synthetic.mesh import Mesh, capsule, lathe
from recap_offline.synthetic.props import block, reaching_arm
from recap_offline.synthetic.render import Material, Rendering, Surface, look_at, placed, render
from recap_offline.synthetic.stage import direction, lamps, standing, surroundings
from recap_offline.synthetic.textures import PhotoPool, any_colour, any_finish, flat, grey, mottled, stickers
from recap_ros.arrays import Array
from recap_ros.geometry.camera import Camera
from recap_ros.geometry.transforms import apply, facing, invert, rigid, rotation_matrix

UPPER_ARM, LOWER_ARM, ROBOT = 1, 2, 3
"""The labels of a rendering."""

_PAINTS = ((240, 240, 238), (190, 194, 198), (240, 120, 20), (245, 205, 20), (30, 80, 170), (40, 42, 45), (200, 30, 30))
_GLOVES = ((70, 130, 230), (240, 240, 235), (30, 30, 32), (235, 200, 50), (150, 100, 200), (235, 110, 40))
_UP = np.array([0.0, 0.0, 1.0])


@dataclass(frozen=True, eq=False)
class Workcell:
    """A rendering, with the (3, 2) pixels of a right arm's shoulder, elbow and wrist; NaN if there is no arm."""

    rendering: Rendering
    joints: Array


def glove_colour(rng: Generator) -> Array:
    """The colour of a work glove."""
    return _near(rng, _GLOVES)


def workcell(
    rng: Generator, photos: PhotoPool, size: tuple[int, int], *, arm: bool, robot: bool, boxed: bool | None = None
) -> Workcell:
    """A bench from overhead or from the side. The camera is so near that the arm's shoulder is out of view."""
    surfaces, chain = surroundings(rng, photos, 0.25), np.full((3, 3), np.nan)
    target, azimuth = np.array([0, 0, rng.uniform(0.03, 0.15)]), rng.uniform(-np.pi, np.pi)
    away = direction(azimuth, rng.uniform(0, 0.6))
    if boxed or (boxed is None and rng.random() < 0.4):
        box = block(rng, photos, np.r_[rng.uniform(0.06, 0.25, 2), target[2]])
        surfaces += placed(box, standing(rng, -0.03 * direction(azimuth, 0)))
    if arm:
        limb, chain = _labelled_arm(rng, target, away)
        surfaces += limb
    if robot:
        surfaces += robot_arm(rng, target - 0.2 * arm * direction(azimuth, 0), direction(azimuth + np.pi * arm, 0))
    elevation = rng.uniform(1.1, 1.55) if rng.random() < 0.5 else rng.uniform(0.1, 1.1)
    # Seen along its length, an arm would show a shoulder with no body.
    around = azimuth + rng.choice([-1, 1]) * rng.uniform(0.3, 2.0)
    reach = rng.uniform(0.6, 1.25) if arm else rng.uniform(0.7, 2.0)
    aim = target + rng.normal(0, 0.04, 3) + (rng.uniform(-0.15, 0.1) * away if arm else 0.15 * (away + _UP))
    pose = look_at(aim + reach * direction(around, elevation), aim)
    pose = pose @ rigid(rotation_matrix((0, 0, rng.uniform(-np.pi, np.pi) if elevation > 1.1 else rng.normal(0, 0.1))))
    camera = Camera.from_fov(*size, np.radians(rng.uniform(48, 66)))
    rendering = render(surfaces, lamps(rng), camera, pose, photos.patch(rng, *size), shadow_reach=0.7)
    points = apply(invert(pose), chain)
    return Workcell(rendering, np.where(points[:, 2:] > 0, camera.project(points), np.nan))


def robot_arm(rng: Generator, target: Array, away: Array) -> list[Surface]:
    """An industrial or collaborative arm that stands in the direction `away` and has its gripper at `target`."""
    paint = flat(_near(rng, _PAINTS), 48, 48)
    stickers(rng, paint, int(rng.integers(2)), 0.3)
    shell, dark = any_finish(rng, paint), any_finish(rng, flat(grey(rng, 15, 110)))
    trim = (shell, dark, any_finish(rng, flat(any_colour(rng))))[rng.integers(3)]
    radius, side, smooth = rng.uniform(0.035, 0.07), np.cross(_UP, away), rng.random() < 0.4
    approach = _UP * rng.uniform(0.1, 1) + away * rng.uniform(0, 1) + rng.normal(0, 0.2, 3)
    approach /= np.linalg.norm(approach)
    base = away * rng.uniform(0.45, 0.8)
    flange, shoulder = target + 0.14 * approach, base + rng.uniform(0.15, 0.35) * _UP
    wrist = flange + rng.uniform(0.07, 0.14) * approach
    elbow = (shoulder + wrist) / 2 + rng.uniform(0.1, 0.35) * _UP + rng.uniform(0, 0.15) * away
    chain, radii = (base, shoulder, elbow, wrist, flange), radius * np.array([1.4, 1.2, 1, 0.8, 0.7])
    parts = [(_drum(base, base + 0.03 * _UP, 1.8 * radius), dark)]
    for index, (start, end) in enumerate(pairwise(chain)):
        shift = side * radius * (not smooth) * (index == 1) * 1.6
        link = capsule(start, end, radii[index], radii[index + 1] * rng.uniform(0.7, 1))
        parts.append((link if smooth else _drum(start + shift, end + shift, 0.8 * radii[index + 1]), shell))
        band = start + shift + rng.uniform(0.2, 0.8) * (end - start)
        parts.append((_drum(band, band + 0.06 * (end - start), radii[index]), dark if smooth else trim))
    for centre, width in zip(chain[1:4], radii[1:4], strict=True):
        half = side * width * rng.uniform(0.9, 1.6)
        parts.append((_drum(centre - half, centre + half, 1.1 * width), shell))
        parts.append((_drum(centre - 1.15 * half, centre + 1.15 * half, 0.9 * width), trim))
    if rng.random() < 0.5:
        cable = np.array(chain[1:]) + 1.5 * radius * _UP + rng.normal(0, 0.03, (4, 3))
        parts += [(capsule(start, end, 0.008, 0.008), dark) for start, end in pairwise(cable)]
    palm, opening = target + 0.08 * approach, side * rng.uniform(0.01, 0.05)
    parts += [(_drum(flange, palm, 0.035), dark), (_drum(palm - 1.5 * opening, palm + 1.5 * opening, 0.025), trim)]
    parts += [(_drum(palm + offset, target + 0.8 * offset, 0.01), dark) for offset in (opening, -opening)]
    return [Surface(mesh, material, ROBOT) for mesh, material in parts]


def _near(rng: Generator, colours: tuple[tuple[int, int, int], ...]) -> Array:
    return np.array(colours[rng.integers(len(colours))]) * np.exp(rng.normal(0, 0.08, 3))


def _drum(start: Array, end: Array, radius: float) -> Mesh:
    length = float(np.linalg.norm(end - start))
    mesh = lathe(radius * np.array([0, 0.9, 1, 1, 1, 1, 0.9, 0]), length * np.array([0, 0, 0.02, 0.1, 0.9, 0.98, 1, 1]))
    return mesh.moved(rigid(facing(end - start, (0.31, 0.57, 0.76)), start))


def _labelled_arm(rng: Generator, target: Array, away: Array) -> tuple[list[Surface], Array]:
    """A reaching arm, half of the time gloved, with its (3, 3) shoulder, elbow and wrist."""
    forearm, upper, *hand = reaching_arm(rng, target, away)
    if rng.random() < 0.5:
        glove = Material(mottled(rng, glove_colour(rng), 16, 16, 0.08, (8, 8)), 0.15, 6.0)
        hand = [replace(surface, material=glove) for surface in hand]
    # A capsule's ends are the centres of its two widest rings.
    (wrist, elbow), (_, shoulder) = (x.mesh.vertices.reshape(8, -1, 3)[3:5, :-1].mean(1) for x in (forearm, upper))
    surfaces = [replace(upper, label=UPPER_ARM), *(replace(x, label=LOWER_ARM) for x in (forearm, *hand))]
    return surfaces, np.array([shoulder, elbow, wrist])
