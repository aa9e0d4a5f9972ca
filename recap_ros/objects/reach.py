"""Measuring joints from depth alone, for a camera that is too near to see the object whole."""

from __future__ import annotations

import numpy as np

from recap_ros.arrays import Array
from recap_ros.frame import Frame
from recap_ros.objects.pose import Pose
from recap_ros.objects.solver import Solver

_GRID = np.stack(np.meshgrid(np.linspace(0.02, 0.98, 24), np.linspace(0.02, 0.98, 18)), -1).reshape(-1, 2)
_LEAST_POINTS = 15
_LEAST_LEVER = 0.2
"""A face that a joint moves less than this along its normal says nothing of the joint."""
_LONGEST_STEP = 0.12
_AGREEING = 0.03
_LEAST_SHARE = 0.25


def joint_steps(frame: Frame, solver: Solver, pose: Pose, width: float) -> Array | None:
    """The step (J,) that brings each moving part's faces onto the depth, or NaN; None if the camera sees through one.

    What is nearer than a part can have come, such as a gripper, is passed over.
    """
    pixels = _GRID * (frame.camera.width, frame.camera.height)
    depths = frame.depth_at(pixels) / width
    rays, depths = frame.camera.rays(pixels[np.isfinite(depths)]) @ pose.rotation, depths[np.isfinite(depths)]
    eye, articulation = -pose.translation @ pose.rotation, solver.articulation(pose)
    steps = np.full(len(pose.states), np.nan)
    for joint, base_from_box in enumerate(articulation.base_from_boxes[1:]):
        reached, faces = _hits(eye, rays, base_from_box)
        normals = articulation.base_from_parts[joint + 1, :3, :3].T[faces]
        points = eye + rays * np.nan_to_num(reached)[:, None]
        levers = articulation.state_gradient(np.full(len(rays), joint + 1), points, normals)[:, joint]
        telling = np.isfinite(reached) & (np.abs(levers) > _LEAST_LEVER)
        behind = (depths - reached)[telling]
        votes = behind * (normals * rays).sum(1)[telling] / levers[telling]
        near = np.abs(votes) < _LONGEST_STEP
        least = max(_LEAST_POINTS, _LEAST_SHARE * len(votes))
        if near.any() and (np.abs(votes - (step := np.median(votes[near]))) < _AGREEING).sum() >= least:
            steps[joint] = step
        elif ((behind > 0) & ~near).sum() >= max(_LEAST_POINTS, len(votes) / 2):
            return None
    return steps


def _hits(eye: Array, rays: Array, base_from_box: Array) -> tuple[Array, Array]:
    """How far along rays (N, 3) of the base's frame a box begins, or NaN, and the axis of the face that they meet."""
    box_from_base = np.linalg.inv(base_from_box)
    start, along = box_from_base[:3] @ np.r_[eye, 1], rays @ box_from_base[:3, :3].T
    sides = (np.array([-0.5, 0.5])[:, None, None] - start) / np.where(np.abs(along) < 1e-9, 1e-9, along)
    entries, leaves = sides.min(0), sides.max(0).min(1)
    return np.where((entries.max(1) > 0) & (entries.max(1) < leaves), entries.max(1), np.nan), entries.argmax(1)
