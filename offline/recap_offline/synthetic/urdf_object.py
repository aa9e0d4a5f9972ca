"""A URDF in the categories' conventions: zero is closed, z is up, x is out of the front, and each part has a box."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path

import numpy as np
from numpy.typing import ArrayLike

from recap_offline.synthetic.mesh_files import scaled
from recap_offline.synthetic.render import Surface, placed
from recap_offline.synthetic.specimen import Specimen
from recap_offline.synthetic.urdf import MovingPart, Urdf, read_urdf
from recap_ros.arrays import Array
from recap_ros.errors import RecapError
from recap_ros.geometry.kinematics import SIZE, Articulation
from recap_ros.geometry.transforms import apply, cross, rigid

_THINNEST = 5e-4
_FULL_TURN = 6.3
_PANEL_SHARE = 0.3
"""A front is where faces that look forward first cover this share of the part. What sticks out further is a handle."""


@dataclass(frozen=True)
class Framing:
    """How to read a URDF, where it does not follow the conventions.

    Attributes:
        front, up: Directions in the root link's frame.
        scale: Metres per unit of the URDF.
        joints: The joints that move, in the parts' order; by default all.
        closed: Values by joint. The default is 0, or the limit nearest to it.
        opened: Values by joint, when it is fully open. The default is the limit furthest from closed.
        handles: Whether the moving parts' boxes end at their fronts, without what sticks out.
        inset: Whether the base's box is only the opening that the moving part fills, as a drawer's is.
    """

    front: Sequence[float] = (1, 0, 0)
    up: Sequence[float] = (0, 0, 1)
    scale: float = 1.0
    joints: Sequence[str] | None = None
    closed: Mapping[str, float] = field(default_factory=dict)
    opened: Mapping[str, float] = field(default_factory=dict)
    handles: bool = False
    inset: bool = False


@dataclass(frozen=True, eq=False)
class UrdfObject:
    """The object, `closed`, with its joints' `limits` (J, 2) from there, and the `source` that names its parts."""

    source: Urdf
    closed: Specimen
    limits: Array
    inset: bool

    @property
    def width(self) -> float:
        """The base's extent along y."""
        return float(self.closed.articulation.layout[0, SIZE, 1])

    def specimen(self, states: ArrayLike) -> Specimen:
        """The object at these joint states."""
        return replace(self.closed, articulation=replace(self.closed.articulation, states=np.array(states, float)))


def read_object(path: Path, framing: Framing | None = None) -> UrdfObject:
    """Read a URDF and bring it into the conventions."""
    framing = framing or Framing()
    urdf = read_urdf(path, framing.joints)
    names = [part.joint for part in urdf.parts]
    if unknown := {*framing.closed, *framing.opened, *(framing.joints or ())} - set(names):
        raise RecapError(f"'{min(unknown)}' is not a moving joint of {path}; those are: {', '.join(names)}")
    urdf = replace(urdf, parts=[urdf.parts[names.index(name)] for name in dict.fromkeys(framing.joints or names)])
    turn = rigid(_upright(framing))
    base = scaled(placed(urdf.base, turn), framing.scale)
    moving = [_shut(part, framing, turn) for part in urdf.parts]
    bounds = [_bounds(part.surfaces, framing.handles) for part in moving]
    base_bounds = bounds[0] if framing.inset else _bounds(base)
    middle = base_bounds.mean(0)
    origins = [middle, *(_origin(part, box) for part, box in zip(moving, bounds, strict=True))]
    layout = [
        [np.maximum(box[1] - box[0], _THINNEST), box.mean(0) - origin, origin - middle]
        for box, origin in zip([base_bounds, *bounds], origins, strict=True)
    ]
    groups = [base, *(part.surfaces for part in moving)]
    parts = [placed(group, rigid(None, -origin)) for group, origin in zip(groups, origins, strict=True)]
    types, axes = tuple(part.type for part in moving), np.array([part.axis for part in moving])
    articulation = Articulation(types, axes, np.array(layout), np.zeros(len(moving)))
    limits = np.array([part.limits for part in moving])
    return UrdfObject(urdf, Specimen(articulation, parts), limits, framing.inset)


def _upright(framing: Framing) -> Array:
    """The rotation from the root link's frame to the base's."""
    left = cross(np.array(framing.up, float), np.array(framing.front, float))
    if not left.any():
        raise RecapError("the front and up must be different axes")
    axes = np.array([cross(left, np.array(framing.up, float)), left, framing.up])
    return axes / np.linalg.norm(axes, axis=1, keepdims=True)


def _shut(part: MovingPart, framing: Framing, turn: Array) -> MovingPart:
    """The part closed, turned and in metres, with a joint that opens from there in the positive direction."""
    lower, upper = part.limits
    closed = framing.closed.get(part.joint, float(np.clip(0, lower, upper)))
    opened = framing.opened.get(part.joint, upper if upper - closed >= closed - lower else lower)
    if part.type == "revolute" and max(upper - lower, abs(opened - closed)) > _FULL_TURN:
        raise RecapError(f"the joint '{part.joint}' turns more than once; its limits and values must be in radians")
    sign, unit = np.sign(opened - closed), framing.scale if part.type == "prismatic" else 1.0
    # A joint may swing both ways from its own zero, as a bin's flap does, but not past where it is said to be closed.
    least = 0.0 if part.joint in framing.closed else min(sign * (lower - closed), sign * (upper - closed))
    return replace(
        part,
        origin=apply(turn, part.origin) * framing.scale,
        axis=sign * turn[:3, :3] @ part.axis,
        limits=(least * unit + 0.0, abs(opened - closed) * unit),
        surfaces=scaled(placed(part.surfaces, turn @ part.motion(closed)), framing.scale),
    )


def _bounds(surfaces: list[Surface], without_handle: bool = False) -> Array:
    """The (2, 3) lowest and highest corner of the surfaces' box."""
    triangles = np.concatenate([surface.mesh.vertices[surface.mesh.faces] for surface in surfaces])
    bounds = np.array([triangles.min((0, 1)), triangles.max((0, 1))])
    if without_handle:
        areas = np.abs(cross(triangles[:, 1] - triangles[:, 0], triangles[:, 2] - triangles[:, 0])[:, 0]) / 2
        depths = triangles[..., 0].mean(1)
        order = np.argsort(-depths)
        covered = areas[order].cumsum() > _PANEL_SHARE * np.prod(bounds[1, 1:] - bounds[0, 1:])
        bounds[1, 0] = depths[order[covered.argmax()]]
    return bounds


def _origin(part: MovingPart, bounds: Array) -> Array:
    """The middle of a hinge, or the centre of a sliding part's front."""
    centre = bounds.mean(0)
    if part.type == "prismatic":
        return centre + part.axis * (np.abs(part.axis) @ (bounds[1] - centre))
    return part.origin + part.axis * ((centre - part.origin) @ part.axis)
