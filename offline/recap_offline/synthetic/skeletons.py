"""Random skeletons of an average adult's size, as a camera and a joint detector would see them.

Angles are drawn from the joints' ranges, more often from their middles. A body's frame has x forward and z up.
"""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np
from numpy.random import Generator
from scipy.spatial.transform import Rotation

from recap_ros.arrays import Array
from recap_ros.people.result import KEYPOINTS, Build

_SIDES = {"left": 1, "right": -1}
_PROPORTIONS = Build(0.07, 0.14, 0.05, 0.05, 0.045, 0.05, 0.05)
"""How much each bone varies among people of one height, and with where a detector puts their joints."""
_FACE = {"nose": (0.105, 0, 0.075), "eye": (0.08, 0.032, 0.11), "ear": (-0.005, 0.076, 0.09)}
_NOISE = {"nose": 0.4, "eye": 0.4, "ear": 0.5, "hip": 1.6, "knee": 1.2, "ankle": 1.2}
_DOWN, _FORWARD, _UP = np.array([[0, 0, -1.0], [1, 0, 0], [0, 0, 1]])
_OPTICAL = Rotation.from_matrix([[0, 1, 0], [0, 0, -1], [-1, 0, 0]])
_KINDS = np.array([name.split("_")[-1] for name in KEYPOINTS])
_ARMS = np.isin(_KINDS, ("shoulder", "elbow", "wrist", "hand"))
_LEFT = np.array([name.startswith("left") for name in KEYPOINTS])


@dataclass(frozen=True, eq=False)
class Skeletons:
    """True `points` (N, 19, 3) and `up` (N, 3) in the camera's frame; noisy unit `rays`, and which are `seen`."""

    points: Array
    up: Array
    rays: Array
    seen: Array


def skeletons(rng: Generator, count: int) -> Skeletons:
    """Somewhat fewer than `count`, since impossible poses and empty views are dropped."""
    points, head, possible = _poses(rng, count)
    azimuth = _either(rng, 0.6, rng.normal(0, 0.7, count), rng.uniform(-np.pi, np.pi, count))
    roll = _either(rng, 0.96, rng.normal(0, 0.12, count), rng.uniform(-np.pi, np.pi, count))
    elevation = rng.normal(0.1, _either(rng, 0.8, np.full(count, 0.2), 0.5))
    view = (_OPTICAL * _turn("zyx", azimuth, -elevation, roll).inv()).as_matrix()
    points = points @ view.swapaxes(1, 2)
    seen = _seen(rng, points, np.einsum("nij,njk->nik", view, head.as_matrix()))
    points -= (seen[:, None] @ points) / np.maximum(seen.sum(1), 1)[:, None, None]
    points[..., 2] += np.exp(rng.triangular(np.log(0.5), np.log(2), np.log(8), (count, 1)))

    kept = possible & (seen.sum(1) >= 2) & (points[..., 2] > 0.2 * seen - 10 * ~seen).all(1)
    return Skeletons(
        points[kept], view[kept, :, 2], _units(points + _detector_errors(rng, points, view))[kept], seen[kept]
    )


def _detector_errors(rng: Generator, points: Array, view: Array) -> Array:
    """The metres (N, 19, 3) by which a detector misses the points of bodies that are turned by `view` (N, 3, 3)."""
    count = len(points)
    errors = rng.standard_t(4, points.shape) * np.exp(rng.uniform(np.log(0.006), np.log(0.028), (count, 1, 1)))
    errors *= np.array([_NOISE.get(kind, 1.0) for kind in _KINDS])[:, None]
    errors[:, _KINDS == "hand"] += errors[:, _KINDS == "wrist"]
    # Labellers differ. Many put a shoulder above the joint and nearer the neck, and an elbow inside its bend.
    shifts = rng.uniform(-0.2, 1.2, (count, 1, 1)) * np.array([(0, -0.04, 0.03), (0, 0.04, 0.03)])
    errors[:, _KINDS == "shoulder"] += shifts @ view.swapaxes(1, 2)
    shoulders, elbows, wrists = (points[:, kind == _KINDS] for kind in ("shoulder", "elbow", "wrist"))
    errors[:, _KINDS == "elbow"] += rng.uniform(0, 0.04, (count, 1, 1)) * _units(shoulders + wrists - 2 * elbows)
    return errors


def _either(rng: Generator, share: float, first: Array, second: Array | float) -> Array:
    return np.where(rng.random(len(first)) < share, first, second)


def _turn(axes: str, *angles: Array) -> Rotation:
    """Turns about a body's own axes, one after the other."""
    return Rotation.from_euler(axes.upper(), np.stack(angles, 1))


def _units(vectors: Array) -> Array:
    return vectors / np.linalg.norm(vectors, axis=-1, keepdims=True)


def _poses(rng: Generator, count: int) -> tuple[Array, Rotation, Array]:
    """Points (N, 19, 3) from the middle of the shoulders, the head's turn, and whether the arms clear the body."""
    usual, spreads = np.reshape([Build(), _PROPORTIONS], (2, -1, 1, 1))
    build = Build(*(usual * np.exp(rng.normal(0, spreads, (len(usual), count, 1)))))
    head = _turn("zyx", *rng.normal(0, (0.45, 0.25, 0.1), (count, 3)).T)
    neck, face = rng.normal((0.02, 0, 0.12), (0.025, 0.01, 0.02), (count, 3)), rng.normal(1, 0.06, (count, 1))
    pelvis, posture = _turn("zx", *rng.normal(0, (0.15, 0.06), (count, 2)).T), rng.random(count)
    waist = build.trunk * _DOWN + rng.normal(0, (0, 0.02, 0), (count, 3))
    joints, possible = {"nose": neck + face * head.apply(_FACE["nose"])}, np.ones(count, bool)
    for side, sign in _SIDES.items():
        mirror, outwards = np.array([1, sign, 1]), np.array([0, sign / 2, 0])
        upper, forearm, hand = (mirror * bone for bone in _arm(rng, count))
        # The shoulder goes some way with the arm.
        shoulder = build.shoulders * outwards + (upper - _DOWN) * rng.uniform(0, (0.03, 0, 0.03), (count, 3))
        elbow = shoulder + build.upper_arm * upper
        wrist = elbow + build.forearm * forearm
        thigh, shin = (pelvis.apply(mirror * bone) for bone in _leg(rng, posture))
        hip = waist + pelvis.apply(build.hips * outwards)
        own = {"shoulder": shoulder, "elbow": elbow, "wrist": wrist, "hand": wrist + hand, "hip": hip}
        own |= {"knee": hip + build.thigh * thigh, "ankle": hip + build.thigh * thigh + build.shin * shin}
        own |= {name: neck + face * head.apply(mirror * _FACE[name]) for name in ("eye", "ear")}
        joints |= {f"{side}_{name}": point for name, point in own.items()}
        for point in (elbow, (elbow + wrist) / 2, wrist, wrist + hand):
            radii = np.where(point[:, 2:] < 0.03, (0.14, 0.17), (0.12, 0.1))
            possible &= (np.linalg.norm(point[:, :2] / radii, axis=1) > 1) | (point[:, 2] > 0.33)
    return np.stack([joints[name] for name in KEYPOINTS], 1), head, possible


def _arm(rng: Generator, count: int) -> tuple[Array, Array, Array]:
    """A left arm: the directions of the upper arm and the forearm, and the step from the wrist to the palm."""
    raised = _either(rng, 0.8, rng.triangular(0, 0.3, 2, count), rng.uniform(0.8, 2.9, count))
    # The bearing is zero to the side and grows forwards. Only a low arm can go far back.
    bearing = _either(rng, 0.85, rng.normal(0.85, 0.6, count), rng.uniform(-1.4, 2.1, count))
    bearing = bearing.clip(np.interp(raised, (0.6, 1.4), (-1.4, -0.25)), 2.2)
    swing = Rotation.from_rotvec(raised[:, None] * np.c_[np.cos(bearing), -np.sin(bearing), np.zeros(count)])
    twist = rng.normal(0.55 * raised * np.cos(bearing) - 0.35, 0.65).clip(-1.8, 1.9)
    bend = _either(rng, 0.25, np.abs(rng.normal(0.3, 0.18, count)), rng.triangular(0, 1.3, 2.7, count))
    forearm = (swing * _turn("zy", twist, -bend)).apply(_DOWN)
    hand = _units(forearm + rng.normal(0, 0.28, (count, 3))) * rng.uniform(0.05, 0.11, (count, 1))
    return swing.apply(_DOWN), forearm, hand


def _leg(rng: Generator, posture: Array) -> tuple[Array, Array]:
    """The directions of a left thigh and shin of someone who stands, walks, sits or does anything."""
    count, kinds = len(posture), np.searchsorted((0.45, 0.7, 0.88), posture)
    means = np.array([(0.05, 0.1), (0.15, 0.4), (1.45, 1.5), (0.7, 1.0)])[kinds]
    lift, bend = rng.normal(means, np.array([(0.12, 0.1), (0.3, 0.3), (0.25, 0.35), (0.55, 0.7)])[kinds]).T
    hip = _turn("zxy", rng.normal(0.1, 0.2, count), rng.normal(0.04, 0.07 + 0.15 * (kinds == 3)), -lift.clip(-0.5, 2.2))
    return hip.apply(_DOWN), (hip * _turn("y", np.abs(bend).clip(max=2.5))).apply(_DOWN)


def _seen(rng: Generator, points: Array, head: Array) -> Array:
    """Which points (N, 19) are left by the image's edges, a table, the head's turn (N, 3, 3) and chance."""
    count = len(points)
    x, y = points[..., 0], points[..., 1]
    seen = y < _either(rng, 0.6, rng.uniform(0.1, 1.3, count), np.inf)[:, None]
    seen &= y > _either(rng, 0.1, rng.uniform(-0.4, 0.4, count), -np.inf)[:, None]
    seen &= x * rng.choice((-1, 1), (count, 1)) < _either(rng, 0.2, rng.uniform(-0.2, 0.5, count), np.inf)[:, None]
    seen &= rng.random(seen.shape) > rng.choice((0, 0, 0.04, 0.2), (count, 1))
    away, turned = head[:, 2, :1], head[:, 2, 1:2] * np.where(_LEFT, 1, -1)
    hidden = np.select([_KINDS == "nose", _KINDS == "eye", _KINDS == "ear"], [away, away + turned / 2, turned], -9)
    seen &= hidden < rng.uniform(0.2, 1.1, (count, 1))
    lone_arm = (
        _ARMS & ((rng.random((count, 1)) < 0.5) == _LEFT) & ((_KINDS != "shoulder") | (rng.random((count, 1)) < 0.5))
    )
    return np.where(rng.random((count, 1)) < 0.05, lone_arm, seen)
