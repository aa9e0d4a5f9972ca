"""A track as a metric result."""

from __future__ import annotations

from dataclasses import replace
from itertools import compress

import numpy as np

from recap_ros.arrays import Array
from recap_ros.geometry.camera import Camera
from recap_ros.geometry.kinematics import CENTRE, SIZE, JointType
from recap_ros.geometry.transforms import cross, rigid
from recap_ros.objects.result import ArticulatedObject, Grip, Joint, Part
from recap_ros.objects.track import Track

_FACE_CENTRES = np.concatenate([np.eye(3), -np.eye(3)]) / 2
_UP = np.array([0.0, 0.0, 1.0])
_POSITION_FIRST = np.ix_(*[np.r_[3:6, 0:3]] * 2)
_FIT_ERROR = 1.2
"""True errors over those that a keyframe's fit expects, on renders."""
_ASSUMED_FOCAL_SPREAD = 0.2


def report(name: str, track: Track, camera: Camera) -> ArticulatedObject:
    """What is published of a track."""
    category, pose, width = track.solver.category, track.pose, track.scale.width
    units = np.array([width if joint.type == "prismatic" else 1.0 for joint in category.joints])
    states = np.clip(pose.states * units, *np.array([joint.limits for joint in category.joints]).T)
    velocities = track.velocity[pose.joints] * units
    articulation = track.solver.articulation(pose)
    metric = replace(articulation, layout=articulation.layout * width, states=states)
    frames = rigid(pose.rotation, pose.translation * width) @ metric.base_from_parts
    parts = [
        Part(part, frame, layout[SIZE], layout[CENTRE], surface)
        for part, frame, layout, surface in zip(category.parts, frames, metric.layout, track.key.surfaces, strict=True)
    ]
    joints = [
        Joint(spec.name, spec.type, parts[0].name, spec.child, state, velocity, axis, frame[:3, 3], spec.limits)
        for spec, state, velocity, axis, frame in zip(
            category.joints,
            states.tolist(),
            velocities.tolist(),
            metric.axes @ pose.rotation.T,
            frames[1:],
            strict=True,
        )
    ]
    grip = None
    if track.observed[0]:
        spot = free_edge(joints[0].type, metric.axes[0], metric.layout[1]) if track.handle is None else track.handle
        grip = Grip(parts[1].name, rigid(frames[1, :3, :3], parts[1].at(spot)), track.handle is not None)
    return ArticulatedObject(
        name,
        category.name,
        track.sighting.score,
        track.place.box,
        track.scale.source,
        (parts[0], *compress(parts[1:], track.observed)),
        tuple(compress(joints, track.observed)),
        grip,
        _covariance(track, camera),
        tuple(compress(zip(joints, parts[1:], strict=True), ~track.observed)),
    )


def free_edge(kind: JointType, axis: Array, layout: Array) -> Array:
    """The box coordinates of the side farthest from a hinge, or of the upper edge of a sliding part's front."""
    if kind == "prismatic":
        return np.clip((axis + _UP) / 2, -0.5, 0.5)
    levers = cross(layout[CENTRE] + _FACE_CENTRES * layout[SIZE], axis)
    return _FACE_CENTRES[np.linalg.norm(levers, axis=1).argmax()]


def _covariance(track: Track, camera: Camera) -> Array:
    """That of the last keyframe, since keyframes err alike and do not average out, and that of the scale."""
    pose, scale = track.pose, track.scale
    covariance = _FIT_ERROR**2 * track.error[_POSITION_FIRST]
    sight = pose.translation - track.vantage
    along, variance = np.outer(sight, sight), scale.spread**2
    if scale.source == "depth":
        # Depth fixes the distance of what is seen, but not how far behind that a hidden origin lies.
        across = np.eye(6)
        across[:3, :3] -= along / along.trace()
        covariance = across @ covariance @ across.T
        if scale.category.recessed:
            hidden = np.linalg.norm(track.solver.space.modes[0, SIZE, 0]) / 2 * pose.rotation[:, 0]
            covariance[:3, :3] += np.outer(hidden, hidden)
    elif camera.assumed:
        variance += _ASSUMED_FOCAL_SPREAD**2
    covariance[:3, :3] += variance * along
    units = np.repeat([scale.width, 1.0], 3)
    return covariance * np.outer(units, units)
