"""Carrying a body from one frame to the next by sparse optical flow, held to the limbs' skeletons."""

from __future__ import annotations

from dataclasses import replace

import cv2
import numpy as np

from recap_ros.arrays import Array, Image
from recap_ros.geometry import boxes
from recap_ros.geometry.resample import shrink
from recap_ros.outlines.points import as_complex, as_pixels, sample
from recap_ros.people.anatomy import HIPS, SHOULDERS, Limbs
from recap_ros.people.body import Body
from recap_ros.people.fitter import Fit
from recap_ros.people.initialiser import SEEN
from recap_ros.people.limb import Pose

Looks = dict[str, Array]
"""By limb the colours (PROBES, 3) under its probes, NaN where it is not seen; under `joints` those of the joints."""

_WORKING_SIZE = 6.0
"""The region is shrunk until an arm's radius is about this many pixels."""
_MARGIN = 4.0
_WINDOW = (7, 7)
_LEVELS = 2
_CRITERIA = (cv2.TERM_CRITERIA_COUNT | cv2.TERM_CRITERIA_EPS, 10, 0.03)
_MISMATCH = 10.0
"""The mean difference of grey levels at which a window counts half."""
_CHANGED = 40.0
"""The difference of levels at which a colour counts as half changed."""
_FEWEST = 3

PLACES = np.concatenate([np.linspace(0.1, 0.9, 5), np.linspace(1.05, 1.9, 7), np.linspace(2, 3.4, 6)])
"""Where the probes lie along a limb, in bones. They crowd towards the tip, which moves most."""
_BONES = np.diff(np.eye(4), axis=0)[PLACES.astype(int).clip(max=2)]
_SPINE = np.eye(4)[PLACES.astype(int).clip(max=2)] + (PLACES - PLACES.astype(int).clip(max=2))[:, None] * _BONES
_ZIGZAG = 0.35j * (-1.0) ** np.arange(len(PLACES))
_OUTER = PLACES > 1.4
_OUTLIER = 0.2
_STIFFNESS = 0.08 * np.diff(np.eye(4), axis=0).T @ np.diff(np.eye(4), axis=0) + np.diag([2.0, 0.01, 0.01, 0.01])
"""The quadratic form by which a root stays with the trunk, and a joint with no good probe with its neighbours."""
_REWEIGHTINGS = 2


def carried(limbs: Limbs, body: Body, before: Array, after: Array, resting: set[str]) -> Body:
    """The body of the grey image `before`, in the grey image `after`. The `resting` limbs stay where they are."""
    seen = np.flatnonzero(body.scores >= SEEN)
    if not len(seen) or (body.fits and resting >= body.fits.keys()):
        return body
    names = [name for name in body.fits if limbs[name].side and name not in resting]
    probes, shown = _probes(limbs, body, names)
    points = np.append(probes[shown], body.joints[seen])
    moves, trust = _flow(before, after, points, body.size)

    own = slice(-len(seen), None)
    common = complex(*np.sort(as_pixels(moves[own]), 0)[len(seen) // 2])
    joints = body.joints + common
    joints[seen] += (moves[own] - common) * (trust[own] > 0.5)
    wanted, weights = np.zeros_like(probes), np.zeros(probes.shape)
    wanted[shown], weights[shown] = moves[: own.start] - common, trust[: own.start]
    steps = dict(zip(names, common + _joint_steps(wanted, weights, body.size), strict=True))
    steps |= {name: np.zeros(4) for name in resting & body.fits.keys()}
    # Hands pass in front of the torso and would drag it along, so it follows the limbs' roots.
    top, bottom = (
        np.mean([step[0] for name, step in steps.items() if set(limbs[name].rows[:1]) & set(roots)] or [common])
        for roots in (SHOULDERS, HIPS)
    )
    trunk = np.array([bottom, (bottom + top) / 2, top, top])
    fits = dict(body.fits)
    for name in fits.keys() - resting:
        item = fits[name]
        pose = Pose(item.pose.joints + steps.get(name, trunk), item.pose.size, item.pose.weights, item.pose.mirrored)
        fits[name] = Fit(limbs[name].model.shape.limited(pose), item.seen, item.score, item.offsets)

    # Each side of the box moves as the points' own bounds do.
    growth = boxes.bounds(as_pixels(points + moves * (trust > 0.5))) - boxes.bounds(as_pixels(points))
    return replace(body, box=boxes.clip(body.box + growth, *after.shape[::-1]), joints=joints).with_fits(limbs, fits)


def looks_of(limbs: Limbs, body: Body, image: Image) -> Looks:
    """The colours along a body's limbs and at its joints."""
    probes, shown = _probes(limbs, body, list(body.fits))
    colours = sample(image, np.append(probes, body.joints)[None])[0].astype(float)
    colours[~np.append(shown, body.scores >= SEEN)] = np.nan
    along = colours[: probes.size].reshape(*probes.shape, 3)
    return dict(zip(body.fits, along, strict=True)) | {"joints": colours[probes.size :]}


def drift(limbs: Limbs, then: Looks, now: Looks) -> float:
    """The share of the most changed group of colours that is no longer as it was: the flow has slipped off it."""
    worst = 0.0
    for name in then.keys() & now.keys():
        if name not in limbs or limbs[name].side:
            changes = np.abs(now[name] - then[name])[_OUTER if name in limbs else slice(None)].max(1) / _CHANGED
            changes = changes[changes >= 0] ** 2
            worst = max(worst, float((changes / (1 + changes)).sum()) / max(len(changes), _FEWEST))
    return worst


def _probes(limbs: Limbs, body: Body, names: list[str]) -> tuple[Array, Array]:
    """The (N, P) points that zigzag along these limbs, and which of them lie on the stretch that is seen."""
    fits = [body.fits[name] for name in names]
    joints = np.array([item.pose.joints for item in fits], complex).reshape(-1, 4)
    sizes, seen = np.array([item.pose.size for item in fits]), np.array([item.seen for item in fits]).reshape(-1, 2)
    stations = np.array([limbs[name].model.shape.rest for name in names]).reshape(-1, 4) @ _SPINE.T
    bones = joints @ _BONES.T
    points = joints @ _SPINE.T + sizes[:, None] * _ZIGZAG * bones / (np.abs(bones) + 1e-9)
    return points, (stations >= seen[:, :1]) & (stations <= seen[:, 1:])


def _joint_steps(moves: Array, trust: Array, size: float) -> Array:
    """The (N, 4) motion of N limbs' joints that explains their probes' (N, P), by reweighted least squares."""
    weights = trust
    for _ in range(_REWEIGHTINGS):
        weighted = _SPINE.T * weights[:, None]
        steps = np.linalg.solve(weighted @ _SPINE + _STIFFNESS, weighted @ moves[..., None])[..., 0]
        weights = trust / (1 + (np.abs(steps @ _SPINE.T - moves) / (_OUTLIER * size)) ** 2)
    return steps


def _flow(before: Array, after: Array, points: Array, size: float) -> tuple[Array, Array]:
    """The motion (N,) of complex points by pyramidal Lucas-Kanade in their region, and the trust (N,) in it."""
    pixels = as_pixels(points)
    region = boxes.bounds(pixels) + _MARGIN * size * np.array([-1, -1, 1, 1])
    left, top, right, bottom = boxes.clip(region, *after.shape[::-1]).astype(int)
    # Whole factors are much the fastest to shrink by.
    factor = min(max(round(size / _WORKING_SIZE), 1), right + 1 - left, bottom + 1 - top)
    width, height = (right + 1 - left) // factor, (bottom + 1 - top) // factor
    window = np.s_[top : top + height * factor, left : left + width * factor]
    first, second = shrink(before[window], width, height), shrink(after[window], width, height)
    starts = ((pixels - (left, top) + 0.5) / factor - 0.5).astype(np.float32)
    ends, status, errors = cv2.calcOpticalFlowPyrLK(
        first,
        second,
        starts,
        starts.copy(),
        winSize=_WINDOW,
        maxLevel=_LEVELS,
        criteria=_CRITERIA,
        minEigThreshold=1e-5,
    )
    found = status.ravel() > 0
    trust = found / (1 + (np.where(found, errors.ravel(), 0) / _MISMATCH) ** 2)
    return np.where(found, as_complex((ends - starts) * factor), 0), trust
