"""Giving a fitted template its meaning: the base's frame, the parts' order, and each joint's zero and sign."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np
from scipy.spatial.transform import Rotation

from recap_offline.label_free.template import BoxTemplate, Guesses
from recap_offline.synthetic.render import look_at
from recap_offline.synthetic.stage import direction
from recap_ros.arrays import Array
from recap_ros.geometry.kinematics import CENTRE, ORIGIN, SIZE, UNIT_CORNERS, Articulation
from recap_ros.geometry.transforms import rigid, rotation_matrix

_ZERO_NOISE = 0.12
_FRONT_VIEW = look_at(direction(0.0, 0.5), np.zeros(3))[:3, :3].T


@dataclass(frozen=True, eq=False)
class Calibration:
    """The quarter turns `template_from_base` (3, 3), and for each named joint the template's joint that it is, with
    that one's state when closed and the sign of its opening."""

    template_from_base: Array
    joints: Array
    zeros: Array
    signs: Array

    @classmethod
    def from_references(cls, template: BoxTemplate, closed: Guesses, opened: Guesses) -> Calibration:
        """From one view of the closed object, upright and from its front, and one for each joint, open."""
        turns = Rotation.create_group("O").as_matrix().round()
        turn = turns[(closed.rotations[0] @ turns * _FRONT_VIEW).sum((1, 2)).argmax()]
        joints: list[int] = []
        for kind, states in zip(template.types, opened.states, strict=True):
            free = [index for index, other in enumerate(template.types) if other == kind and index not in joints]
            joints.append(free[np.abs(states - closed.states[0])[free].argmax()])
        zeros = closed.states[0, joints]
        # Most parts close parallel to their base, so a few degrees are more likely the error of this one view.
        zeros = zeros * (1 - np.exp(-np.square(zeros / _ZERO_NOISE)) * (np.array(template.types) == "revolute"))
        return cls(turn, np.array(joints), zeros, np.where(opened.states[range(len(joints)), joints] < zeros, -1, 1))

    @classmethod
    def plain(cls, joints: int) -> Calibration:
        """One that leaves a template of so many joints as it is."""
        return cls(np.eye(3), np.arange(joints), np.zeros(joints), np.ones(joints))

    @property
    def labels(self) -> Array:
        """The label of each of the template's parts, counted from 1."""
        return np.argsort(np.r_[0, self.joints + 1]) + 1

    def posed(self, template: BoxTemplate, guesses: Guesses, index: int) -> tuple[Array, Articulation]:
        """A guess as `lens_from_base` and an object in the categories' conventions, in its view's unit of length."""
        fitted = template.articulate(guesses.forms[index], guesses.states[index])
        turn, types = self.template_from_base, tuple(template.types[joint] for joint in self.joints)
        axes = self.signs[:, None] * template.axes[self.joints] @ turn
        layout = [[np.abs(fitted.layout[0, SIZE] @ turn), np.zeros(3), np.zeros(3)]]
        for joint, kind, zero, axis in zip(self.joints, types, self.zeros, axes, strict=True):
            box, motion = fitted.layout[joint + 1], zero * template.axes[joint]
            corners = box[CENTRE] + UNIT_CORNERS * box[SIZE]
            corners = (corners @ rotation_matrix(motion).T if kind == "revolute" else corners + motion) + box[ORIGIN]
            size, centre = np.ptp(corners @ turn, axis=0), corners.mean(0) @ turn
            if kind == "revolute":
                origin = box[ORIGIN] @ turn + axis * ((centre - box[ORIGIN] @ turn) @ axis)
            else:
                origin = centre + axis * size / 2
            layout.append([size, centre - origin, origin])
        posed = Articulation(types, axes, np.array(layout), self.signs * (fitted.states[self.joints] - self.zeros))
        return rigid(guesses.rotations[index] @ turn, guesses.translations[index]), posed.scaled(guesses.scales[index])
