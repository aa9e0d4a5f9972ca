"""Each object as a URDF, and as the transforms that follow from it and the joint states."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np

from recap_ros.arrays import Array
from recap_ros.geometry.transforms import invert, rigid, rotation_matrix
from recap_ros.io.overlay import part_colour
from recap_ros.io.urdf import Link, LinkJoint, Shape, urdf_text
from recap_ros.objects.result import ArticulatedObject

GRIP = "grip"

_TOLERANCE = 0.003
"""The metres by which a measurement may leave the description before that is replaced, which makes RViz reload it."""

_SHARE_OF_SIGMA = 0.1
"""A change that is this small beside the error of the object's position is tolerated too."""

_THINNEST = 0.001


def _motion(kind: str, axis: Array, position: float) -> Array:
    return rigid(rotation_matrix(axis * position)) if kind == "revolute" else rigid(None, axis * position)


@dataclass(frozen=True, eq=False)
class Description:
    """An object's links, the base first, and its joints by name, which is theirs in the joint states."""

    name: str
    links: tuple[Link, ...]
    joints: dict[str, LinkJoint]

    @classmethod
    def of(cls, item: ArticulatedObject, prefix: str) -> Description:
        """The object as it is measured now, with the parts that cannot be observed as they were last seen."""
        parts = {part.name: part for part in (*item.parts, *(part for _, part in item.unobserved))}
        start = f"{prefix}{item.id}/"
        links, joints = [], []
        for index, part in enumerate(parts.values()):
            box = Shape("box", {"size": np.maximum(part.size, _THINNEST)}, rigid(None, part.centre), part_colour(index))
            links.append(Link(start + part.name, (box,)))
        for joint in (*item.joints, *(joint for joint, _ in item.unobserved)):
            parent, child = parts[joint.parent].camera_from_part, parts[joint.child].camera_from_part
            axis = joint.axis @ child[:3, :3]
            closed = invert(parent) @ child @ _motion(joint.type, axis, -float(joint.position))
            ends = start + joint.parent, start + joint.child
            joints.append(LinkJoint(f"{item.id}/{joint.name}", joint.type, *ends, closed, axis, joint.limits))
        if grip := item.grip:
            place = invert(parts[grip.parent].camera_from_part) @ grip.camera_from_grip
            links.append(Link(start + GRIP))
            joints.append(LinkJoint(f"{item.id}/{GRIP}_mount", "fixed", start + grip.parent, start + GRIP, place))
        return cls(item.id, tuple(links), {joint.name: joint for joint in joints})

    @property
    def text(self) -> str:
        """The URDF."""
        return urdf_text(self.name, self.links, self.joints.values())

    def covers(self, other: Description, sigma: float = 0.0) -> bool:
        """Whether this one has all of the other's links and joints, with nearly the same measurements."""
        ours, tolerance = self._measurements(), max(_TOLERANCE, _SHARE_OF_SIGMA * sigma)
        return all(
            key in ours and np.abs(ours[key] - values).max() <= tolerance
            for key, values in other._measurements().items()
        )

    def _measurements(self) -> dict[str, Array]:
        boxes = {
            link.name: np.concatenate([box.link_from_shape[:3, 3], box.dimensions["size"]])
            for link in self.links
            for box in link.shapes
        }
        joints = {
            f"{joint.parent} {joint.child}": np.concatenate([joint.parent_from_child.ravel(), joint.axis, joint.limits])
            for joint in self.joints.values()
        }
        return {**boxes, **joints}

    def edges(self, item: ArticulatedObject, camera_frame: str) -> list[tuple[str, str, Array]]:
        """Parent, child and 4x4 pose of the base, the observed parts and the grip, as the URDF gives them."""
        edges = [(camera_frame, self.links[0].name, item.parts[0].camera_from_part)]
        for measured in item.joints:
            joint = self.joints[f"{item.id}/{measured.name}"]
            motion = _motion(joint.type, np.asarray(joint.axis), float(measured.position))
            edges.append((joint.parent, joint.child, joint.parent_from_child @ motion))
        if item.grip:
            joint = self.joints[f"{item.id}/{GRIP}_mount"]
            edges.append((joint.parent, joint.child, joint.parent_from_child))
        return edges
