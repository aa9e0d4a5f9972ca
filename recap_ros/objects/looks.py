"""Close looks that show an object upright, however the camera is rolled, and that keep its parts' names."""

from __future__ import annotations

import math
from dataclasses import replace

import numpy as np

from recap_ros.arrays import Array
from recap_ros.frame import Frame
from recap_ros.geometry import boxes
from recap_ros.geometry.kinematics import SIZE
from recap_ros.geometry.transforms import facing
from recap_ros.objects.faces import deepened
from recap_ros.objects.lens import Lens
from recap_ros.objects.model import ObjectModel, Sighting
from recap_ros.objects.pose import Pose
from recap_ros.objects.solver import Solver
from recap_ros.objects.straighten import straightened

_LEAST_SCORE = 0.05
_WELL_FRAMED = 0.15
_UPRIGHT = math.cos(math.radians(25))
_FROM_ABOVE = 0.4
"""An object whose z is shorter than this in the picture is seen from above, and has no upright."""
_FLIPPED = math.radians(60)
_AS_GOOD = 1.2
_LEAST_BODY_CELLS = 30


def look_at_box(model: ObjectModel, frame: Frame, box: Array) -> Sighting | None:
    """Read a new object in a box. The fixed frame's z, if there is one, is the first guess at what is up."""
    rays = frame.camera.rays(boxes.corners(box))
    downs = [np.array([0.0, 1.0, 0.0])]
    if frame.fixed_from_camera is not None:
        downs.insert(0, _down(frame.fixed_from_camera[2, :3], rays.mean(0), downs[0]))
    sighting = _settled(model, frame, model.lens_on(box, frame.camera, downs[0]), None)
    if (sighting is None or sighting.score < _LEAST_SCORE) and downs[0] is not downs[-1]:
        return _settled(model, frame, model.lens_on(box, frame.camera, downs[-1]), None)
    return sighting


def look_again(model: ObjectModel, frame: Frame, expected: Pose, last: Lens) -> Sighting | None:
    """Read an object that is expected at a pose, and was last seen through a lens."""
    sighting = _settled(model, frame, _lens_for(model, expected, last), expected)
    return sighting and reconciled(model.solver, sighting, expected)


def refined(frame: Frame, solver: Solver, sighting: Sighting) -> Sighting:
    """The sighting, brought onto the image's lines and then onto its depth."""
    return deepened(frame, solver, straightened(frame, solver, sighting))


def reconciled(solver: Solver, sighting: Sighting, expected: Pose) -> Sighting:
    """The sighting, with what no picture can tell taken from the expected pose."""
    return as_deep(solver, unflipped(solver, sighting, expected), expected)


def unflipped(solver: Solver, sighting: Sighting, expected: Pose) -> Sighting:
    """If a sighting is the expected pose turned over, and that explains the picture as well, the sighting as that.

    The network names the sides of a symmetric thing, and its like parts, by the view. A track keeps its own names.
    """
    pose, estimate = sighting.fit.belief.pose, sighting.estimate
    if np.trace(pose.rotation.T @ expected.rotation) > 1 + 2 * math.cos(_FLIPPED):
        return sighting
    seen, wanted = (x.rotation @ solver.articulation(x).base_from_boxes[:, :3] for x in (pose, expected))
    seen[..., 3] -= seen[..., 3].mean(0)
    wanted[..., 3] -= wanted[..., 3].mean(0)
    # Box coordinates pass to the box of the same place and shape, along those of its axes that are nearest.
    axes = [x[..., :3] / np.linalg.norm(x[..., :3], axis=1, keepdims=True) for x in (seen, wanted)]
    turns = np.einsum("qij,pik->pqjk", axes[1], axes[0]).round()
    shapes = np.abs(wanted[None, ..., :3] @ turns - seen[:, None, :, :3]).sum((2, 3))
    twins = (shapes + np.abs(wanted[None, ..., 3] - seen[:, None, :, 3]).sum(2)).argmin(1)
    turns = turns[np.arange(len(twins)), twins]
    if len(set(twins)) < len(twins) or not np.allclose(np.abs(turns).sum(1), 1):
        return sighting
    renamed = replace(
        estimate,
        rotation=expected.rotation,
        states=expected.states,
        shape=expected.shape,
        parts=twins[estimate.parts],
        coordinates=np.einsum("nij,nj->ni", turns[estimate.parts], estimate.coordinates),
        mirror_odds=math.inf if expected.mirrored else -math.inf,
        handle=None,
    )
    fit = solver.fit_dense(renamed)
    as_good = np.abs(fit.misses).mean() < _AS_GOOD * np.abs(sighting.fit.misses).mean()
    return replace(sighting, estimate=renamed, fit=fit) if as_good else sighting


def as_deep(solver: Solver, sighting: Sighting, expected: Pose) -> Sighting:
    """The sighting of something built in, with the same front but the expected depth behind it, if that is hidden.

    The network guesses that depth anew each time, and the base's origin would wander with it.
    """
    pose, estimate = sighting.fit.belief.pose, sighting.estimate
    body_seen = (estimate.coordinates[estimate.parts == 0, 0] < 0).sum() > _LEAST_BODY_CELLS
    if not solver.category.recessed or (body_seen and solver.category.joints[0].type == "revolute"):
        return sighting
    shape = with_depth_of(solver, pose, expected).shape
    stretch = solver.space.layout(pose.shape)[:, SIZE, 0] / solver.space.layout(shape)[:, SIZE, 0]

    def stretched(coordinates: Array, parts: Array | int) -> Array:
        return coordinates + np.multiply.outer((coordinates[..., 0] - 0.5) * (stretch[parts] - 1), (1, 0, 0))

    handle = None if estimate.handle is None else stretched(estimate.handle, 1)
    estimate = replace(
        estimate, shape=shape, coordinates=stretched(estimate.coordinates, estimate.parts), handle=handle
    )
    return replace(sighting, estimate=estimate, fit=solver.fit_dense(estimate))


def with_depth_of(solver: Solver, pose: Pose, other: Pose) -> Pose:
    """The pose with the same front, but a base that is as deep as another's."""
    slope = solver.space.modes[0, SIZE, 0]
    deeper = slope @ (other.shape - pose.shape)
    shape = pose.shape + slope * deeper / max(slope @ slope, 1e-12)
    return replace(pose, translation=pose.translation - pose.rotation[:, 0] * deeper / 2, shape=shape)


def _settled(model: ObjectModel, frame: Frame, lens: Lens, expected: Pose | None) -> Sighting | None:
    """Look, and once more if the object turns out to be badly framed or aslant."""
    hints = () if expected is None else (expected.rotation, expected.mirrored)
    sighting = model.look(frame, lens, *hints)
    if sighting is None or sighting.score < _LEAST_SCORE:
        return sighting
    better = _lens_for(model, sighting.fit.belief.pose, lens)
    upright = lens.camera_from_lens[:, 1] @ better.camera_from_lens[:, 1] > _UPRIGHT
    return sighting if upright and lens.difference(better) < _WELL_FRAMED else model.look(frame, better, *hints)


def _lens_for(model: ObjectModel, pose: Pose, last: Lens) -> Lens:
    extent = model.solver.extent(pose)
    usual = _down(-last.camera_from_lens[:, 1], extent.mean(0), np.array([0.0, 1.0, 0.0]))
    return model.lens(pose, _down(pose.rotation[:, 2], extent.mean(0), usual))


def _down(up: Array, view: Array, usual: Array) -> Array:
    """The opposite of `up` if a view through `usual` would show that clearly aslant; else `usual` itself."""
    across = facing(view, usual)[:, :2].T @ -up
    length = np.linalg.norm(across)
    return usual if length < _FROM_ABOVE or across[1] > _UPRIGHT * length else -up
