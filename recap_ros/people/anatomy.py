"""The five parts of a body that are outlined, each a chain of bones. The torso is a short, thick limb."""

from __future__ import annotations

from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

import numpy as np

from recap_ros.arrays import Array
from recap_ros.people.aam import OutlineModel
from recap_ros.people.initialiser import SEEN
from recap_ros.people.result import COCO_JOINTS

SIDES = ("left", "right")

_TRUNK = 0.5
"""The metres from the shoulders to the hips."""
_MIDPOINT_SCORE = 0.6
_FACE = list(range(5))
SHOULDERS, HIPS, _KNEES = (
    [COCO_JOINTS.index(f"{side}_{name}") for side in SIDES] for name in ("shoulder", "hip", "knee")
)


@dataclass(frozen=True, eq=False)
class Limb:
    """A model as one part of the body. The torso has no `side`."""

    model: OutlineModel
    side: str = ""

    @cached_property
    def rows(self) -> list[int]:
        """Where its joints but the tip are among the COCO joints. The torso has none of its own."""
        return joint_rows(self.model.joints, self.side)


Limbs = dict[str, Limb]
"""By the name of their outline."""


def read_limbs(arm: str | Path = "arm", leg: str | Path = "leg", torso: str | Path = "torso") -> Limbs:
    """Load a body's three models, by path or by name from the search path."""
    paired = {"arm": OutlineModel.read(arm), "leg": OutlineModel.read(leg)}
    limbs = {f"{side}_{kind}": Limb(model, side) for kind, model in paired.items() for side in SIDES}
    return limbs | {"torso": Limb(OutlineModel.read(torso))}


def joint_rows(names: tuple[str, ...], side: str) -> list[int]:
    """The COCO indices of one side's joints, without the tip."""
    return [COCO_JOINTS.index(f"{side}_{name}") for name in names[:-1]] if side else []


def chain_of(rows: list[int], joints: Array, scores: Array, metre: float) -> tuple[Array, Array]:
    """A limb's complex joints (3,) and their scores, from a body's (17,). Without `rows` it is the torso's."""
    if rows:
        return joints[rows], scores[rows]
    face, top, bottom, knees = (_middle(joints[at], scores[at]) for at in (_FACE, SHOULDERS, HIPS, _KNEES))
    ends = np.array([scores[HIPS].mean(), scores[SHOULDERS].mean()]).clip(SEEN, _MIDPOINT_SCORE)
    if top is not None and bottom is None:
        down = _unit(1j if face is None else top - face)
        if scores[SHOULDERS].min() >= SEEN:
            across = 1j * (joints[SHOULDERS[0]] - joints[SHOULDERS[1]]) / metre
            down = _unit(0.1 * down + across * np.sign((across / down).real))
        bottom = top + _TRUNK * metre * down
    elif top is None and bottom is not None:
        top = bottom - _TRUNK * metre * _unit(1j if knees is None else knees - bottom)
    if top is None or bottom is None:
        return np.zeros(3, complex), np.zeros(3)
    return np.linspace(bottom, top, 3), np.array([ends[0], ends.min(), ends[1]])


def _middle(joints: Array, scores: Array) -> complex | None:
    seen = scores >= SEEN
    return complex(joints[seen].mean()) if seen.any() else None


def _unit(direction: complex) -> complex:
    return complex(np.exp(1j * np.angle(direction)))
