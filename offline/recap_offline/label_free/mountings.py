"""The ways in which a part can hang on a base, as rough templates from which fitting starts."""

from __future__ import annotations

import itertools
from typing import NamedTuple

import numpy as np

from recap_offline.label_free.template import BoxTemplate
from recap_ros.geometry.kinematics import JointType
from recap_ros.objects.category import Category, Vector


class _Mounting(NamedTuple):
    """`origin` is in the base's box coordinates and `centre` in the part's. Like parts share the axis `stacked`."""

    type: JointType
    axis: Vector
    origin: Vector
    centre: Vector
    stacked: int
    range: tuple[float, float]


_LID = _Mounting("revolute", (0, -1, 0), (-0.5, 0, 0.5), (0.5, 0, 0.5), 1, (-0.15, 3.0))
_RIGHT_DOOR = _Mounting("revolute", (0, 0, -1), (0.5, -0.5, 0), (0.5, 0.5, 0), 2, (-0.15, 2.6))
_LEFT_DOOR = _Mounting("revolute", (0, 0, 1), (0.5, 0.5, 0), (0.5, -0.5, 0), 2, (-0.15, 2.6))
_FLAP = _Mounting("revolute", (0, 1, 0), (0.5, 0, -0.5), (0.5, 0, 0.5), 1, (-0.15, 2.0))
_SWIVEL = _Mounting("revolute", (0, 0, 1), (0, 0, 0.5), (0, 0, 0.5), 2, (-0.1, 1.6))
_ROCKER = _Mounting("revolute", (0, 1, 0), (0, 0, 0.5), (0, 0, 0.5), 1, (-0.15, 1.5))
_DRAWER = _Mounting("prismatic", (1, 0, 0), (0.5, 0, 0), (-0.48, 0, 0), 2, (-0.05, 1.0))
_PLUNGER = _Mounting("prismatic", (0, 0, 1), (0, 0, 0.5), (0, 0, -0.48), 1, (-0.05, 1.0))
_SLIDER = _Mounting("prismatic", (1, 0, 0), (0, 0, 0.5), (0, 0, 0.5), 1, (-0.05, 1.0))

_PANEL = (0.06, 1, 0.33)
_TOP, _FRONT = (1, 1, 0.1), (0.1, 1, 1)
_BODIES: dict[Vector, dict[_Mounting, Vector]] = {
    (0.75, 1, 0.06): {_LID: (1, 1, 0.7), _SLIDER: (1, 1, 1), _DRAWER: (0.9, 0.8, 0.8)},
    (0.75, 1, 0.6): {
        _LID: _TOP,
        _RIGHT_DOOR: _FRONT,
        _LEFT_DOOR: _FRONT,
        _FLAP: _FRONT,
        _DRAWER: (0.9, 0.85, 0.6),
        _SLIDER: _TOP,
    },
    (0.6, 0.6, 1): {_LID: _TOP, _ROCKER: (0.9, 0.9, 0.08), _PLUNGER: (0.6, 0.6, 0.6), _DRAWER: (0.9, 0.85, 0.25)},
    (1, 0.25, 0.12): {_LID: (1, 0.9, 1), _DRAWER: (0.9, 0.8, 0.8)},
    (1, 0.13, 0.03): {_SWIVEL: (1, 1, 1)},
    _PANEL: {_RIGHT_DOOR: (0.6, 0.95, 0.3), _LEFT_DOOR: (0.6, 0.95, 0.3), _DRAWER: (8, 0.75, 0.75)},
}
"""The sizes of a slab, a chest, a bin, a bar, a blade and a panel, and those of their parts in shares of them."""


def starting_templates(category: Category) -> list[BoxTemplate]:
    """Every way to mount a category's types of joint on a body. Of a recessed object's body, only a panel shows."""
    types, templates = [joint.type for joint in category.joints], []
    for body, parts in ({_PANEL: _BODIES[_PANEL]} if category.recessed else _BODIES).items():
        options = ([mounting for mounting in parts if mounting.type == kind] for kind in types)
        for chosen in {frozenset((m, c.count(m)) for m in c): c for c in itertools.product(*options)}.values():
            form = [[np.log(body), np.zeros(3), np.zeros(3)]]
            for index, mounting in enumerate(chosen):
                size, origin = np.multiply(body, parts[mounting]), np.array(mounting.origin, float)
                alike, place = chosen.count(mounting), chosen[:index].count(mounting)
                size[mounting.stacked] = min(size[mounting.stacked], body[mounting.stacked] / alike)
                origin[mounting.stacked] += (place + 0.5) / alike - 0.5
                form.append([np.log(size), np.array(mounting.centre), origin])
            axes, ranges = np.array([x.axis for x in chosen], float), np.array([x.range for x in chosen])
            templates.append(BoxTemplate(tuple(types), axes, ranges, np.array(form)))
    return templates
