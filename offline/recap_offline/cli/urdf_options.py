"""The options that say how to read a URDF, which `recap train` and `recap evaluate` share."""

from __future__ import annotations

import argparse
import math
from typing import TYPE_CHECKING

from recap_offline.cli.inputs import positive

if TYPE_CHECKING:
    from recap_offline.synthetic.urdf_object import Framing

_AXES = {"x": (1, 0, 0), "y": (0, 1, 0), "z": (0, 0, 1), "-x": (-1, 0, 0), "-y": (0, -1, 0), "-z": (0, 0, -1)}


def joint_value(text: str) -> tuple[str, float]:
    """An option's value of the form JOINT=NUMBER."""
    name, _, value = text.rpartition("=")
    if not name or not math.isfinite(float(value)):
        raise ValueError(text)
    return name.strip(), float(value)


def add_framing_arguments(group: argparse._ActionsContainer) -> None:
    """Add `--front`, `--up`, `--unit`, `--moving` and `--closed-at`."""
    add = group.add_argument
    add("--front", choices=_AXES, default="x", help="the root link's axis out of the front, as in --front=-y (x)")
    add("--up", choices=_AXES, default="z", help="the root link's axis that points up as the object stands (z)")
    add("--unit", type=positive, default=1.0, metavar="METRES", help="the length of the URDF's unit (1)")
    add("--moving", metavar="JOINT,...", help="the joints to estimate (every revolute and prismatic one)")
    text = "a joint's value when closed; may be repeated (0, or the limit nearest to it)"
    add("--closed-at", type=joint_value, action="append", default=[], metavar="JOINT=VALUE", help=text)


def framing(args: argparse.Namespace) -> Framing:
    """What those options say."""
    from recap_offline.synthetic.urdf_object import Framing

    joints = args.moving and [name.strip() for name in args.moving.split(",") if name.strip()]
    return Framing(_AXES[args.front], _AXES[args.up], args.unit, joints or None, dict(args.closed_at))
