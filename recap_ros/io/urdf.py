"""Writing URDF. Names are attribute values, so any text is escaped."""

from __future__ import annotations

from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field
from xml.etree.ElementTree import Element, SubElement, indent, tostring

import numpy as np
from numpy.typing import ArrayLike
from transforms3d.euler import mat2euler

from recap_ros.arrays import Array
from recap_ros.io.canvas import WHITE, Colour

_UNKNOWN_LIMITS = {"effort": "100", "velocity": "10"}
"""URDF requires both, and a camera measures neither."""


@dataclass(frozen=True, eq=False)
class Shape:
    """A `box` with `size`, a `cylinder` along z with `radius` and `length`, or a `sphere` with `radius`."""

    kind: str
    dimensions: Mapping[str, ArrayLike]
    link_from_shape: Array = field(default_factory=lambda: np.eye(4))
    colour: Colour = WHITE


@dataclass(frozen=True, eq=False)
class Link:
    """A link, whose shapes are both its visual and its collision geometry."""

    name: str
    shapes: tuple[Shape, ...] = ()


@dataclass(frozen=True, eq=False)
class LinkJoint:
    """A `fixed`, `revolute` or `prismatic` joint. `parent_from_child` holds at zero; `axis` is in the child's frame."""

    name: str
    type: str
    parent: str
    child: str
    parent_from_child: Array = field(default_factory=lambda: np.eye(4))
    axis: ArrayLike = (1, 0, 0)
    limits: tuple[float, float] = (0, 0)


def urdf_text(name: str, links: Iterable[Link], joints: Iterable[LinkJoint]) -> str:
    """A robot description."""
    robot = Element("robot", name=name)
    for link in links:
        element = SubElement(robot, "link", name=link.name)
        for index, shape in enumerate(link.shapes):
            visual = _add_shape(element, "visual", shape)
            material = SubElement(visual, "material", name=f"{link.name}_{index}")
            SubElement(material, "color", rgba=_numbers(np.array([*shape.colour, 255]) / 255))
            _add_shape(element, "collision", shape)
    for joint in joints:
        element = SubElement(robot, "joint", name=joint.name, type=joint.type)
        SubElement(element, "parent", link=joint.parent)
        SubElement(element, "child", link=joint.child)
        _add_origin(element, joint.parent_from_child)
        if joint.type != "fixed":
            SubElement(element, "axis", xyz=_numbers(joint.axis))
            lower, upper = map(_numbers, joint.limits)
            SubElement(element, "limit", {"lower": lower, "upper": upper, **_UNKNOWN_LIMITS})
    indent(robot)
    return tostring(robot, encoding="unicode")


def _numbers(values: ArrayLike) -> str:
    return " ".join(f"{value:.7g}" for value in np.round(np.ravel(values).astype(float), 7) + 0.0)


def _add_origin(parent: Element, transform: Array) -> None:
    SubElement(parent, "origin", xyz=_numbers(transform[:3, 3]), rpy=_numbers(mat2euler(transform[:3, :3])))


def _add_shape(link: Element, role: str, shape: Shape) -> Element:
    element = SubElement(link, role)
    _add_origin(element, shape.link_from_shape)
    dimensions = {name: _numbers(value) for name, value in shape.dimensions.items()}
    SubElement(SubElement(element, "geometry"), shape.kind, dimensions)
    return element
