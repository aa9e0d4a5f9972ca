"""A template of jointed boxes, and many guesses at where it stands in the views."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass, fields, replace

import numpy as np
from scipy.spatial.transform import Rotation

from recap_ros.arrays import Array
from recap_ros.geometry.kinematics import CENTRE, ORIGIN, SIZE, Articulation, JointType

_TURN, _SHIFT, _GROW = slice(0, 3), slice(3, 6), slice(6, 9)
_SCALE, FIRST_STATE = 6, 7


@dataclass(frozen=True, eq=False)
class BoxTemplate:
    """Joint `types`, `axes` (J, 3) and `ranges` (J, 2), and the `form` (J + 1, 3, 3) of the boxes.

    A form is a layout in which parts stay attached as sizes change: its sizes are logarithms, a centre is in its own
    box's coordinates, and an origin in the base box's.
    """

    types: tuple[JointType, ...]
    axes: Array
    ranges: Array
    form: Array

    @property
    def pose_entries(self) -> int:
        """The length of a step that leaves the form alone."""
        return FIRST_STATE + len(self.types)

    def articulate(self, form: Array, states: Array) -> Articulation:
        """One object in the template's unit of length."""
        return Articulation(self.types, self.axes, layouts(form), states)


def layouts(forms: Array) -> Array:
    """The layouts (..., parts, 3, 3) that forms stand for."""
    sizes = np.exp(forms[..., SIZE, :])
    return np.stack([sizes, forms[..., CENTRE, :] * sizes, forms[..., ORIGIN, :] * sizes[..., :1, :]], -2)


@dataclass(frozen=True, eq=False)
class Guesses:
    """B poses of a template, each in one of the `views`, with a scale and a form of its own.

    A step is a turn about the lens's axes, a shift, the scale's logarithm, the states, and optionally the form.
    """

    views: Array
    rotations: Array
    translations: Array
    scales: Array
    states: Array
    forms: Array

    def __len__(self) -> int:
        return len(self.views)

    def __getitem__(self, chosen: Array | slice) -> Guesses:
        return Guesses(*(getattr(self, field.name)[chosen] for field in fields(self)))

    @classmethod
    def joined(cls, groups: Sequence[Guesses]) -> Guesses:
        """The groups, one after the other."""
        return cls(*(np.concatenate([getattr(group, field.name) for group in groups]) for field in fields(cls)))

    def moved(self, template: BoxTemplate, steps: Array) -> Guesses:
        """The guesses after `steps`, with their states held to the template's ranges."""
        reshaping = steps[:, template.pose_entries :]
        return replace(
            self,
            rotations=Rotation.from_rotvec(steps[:, _TURN]).as_matrix() @ self.rotations,
            translations=self.translations + steps[:, _SHIFT],
            scales=self.scales * np.exp(steps[:, _SCALE]),
            states=(self.states + steps[:, FIRST_STATE : template.pose_entries]).clip(*template.ranges.T),
            forms=self.forms + reshaping.reshape(self.forms.shape) if reshaping.size else self.forms,
        )


class Placed:
    """The boxes of some guesses in the lens's frame: `rotations` (B, K, 3, 3), `centres` and `halves` (B, K, 3)."""

    def __init__(self, template: BoxTemplate, guesses: Guesses) -> None:
        self._template, self._guesses = template, guesses
        self._layouts = layouts(guesses.forms) * guesses.scales[:, None, None, None]
        self.rotations = np.repeat(guesses.rotations[:, None], len(template.form), 1)
        self._origins = self._layouts[:, :, ORIGIN].copy()
        for part, (kind, axis) in enumerate(zip(template.types, template.axes, strict=True), 1):
            motion = guesses.states[:, part - 1, None] * axis
            if kind == "revolute":
                self.rotations[:, part] = guesses.rotations @ Rotation.from_rotvec(motion).as_matrix()
            else:
                self._origins[:, part] += motion * guesses.scales[:, None]
        self._arms = self._origins @ guesses.rotations.transpose(0, 2, 1)
        self._arms += np.einsum("bkij,bkj->bki", self.rotations, self._layouts[:, :, CENTRE])
        self.centres = self._arms + guesses.translations[:, None]
        self.halves = self._layouts[:, :, SIZE] / 2

    def jacobian(self, reshape: bool) -> Array:
        """(B, K, 9, D): each box's own step, as `misfit` has it, by a step of its guess."""
        template, (count, parts) = self._template, self.centres.shape[:2]
        entries = template.pose_entries
        jacobian = np.zeros((count, parts, 9, entries + reshape * template.form.size))
        from_lens = self.rotations.transpose(0, 1, 3, 2)
        arms = np.einsum("bkij,bkj->bki", from_lens, self._arms)
        jacobian[:, :, _TURN, _TURN] = jacobian[:, :, _SHIFT, _SHIFT] = from_lens
        jacobian[:, :, _SHIFT, _TURN] = np.cross(from_lens, arms[..., None], axis=2)
        jacobian[:, :, _SHIFT, _SCALE], jacobian[:, :, _GROW, _SCALE] = arms, 1.0
        for part, (kind, axis) in enumerate(zip(template.types, template.axes, strict=True), 1):
            by_state = jacobian[:, part, :, FIRST_STATE + part - 1]
            if kind == "revolute":
                by_state[:, _TURN], by_state[:, _SHIFT] = axis, np.cross(axis, self._layouts[:, part, CENTRE])
            else:
                by_state[:, _SHIFT] = axis * self._guesses.scales[:, None]
        for part in range(parts * reshape):
            base, own = jacobian[:, part, :, entries:], jacobian[:, part, :, entries + 9 * part :]
            own[:, _GROW, :3] = np.eye(3)
            if part:
                layout, from_base = self._layouts[:, part, :, None], from_lens[:, part] @ self._guesses.rotations
                own[:, _SHIFT, :3], own[:, _SHIFT, 3:6] = np.eye(3) * layout[:, CENTRE], np.eye(3) * layout[:, SIZE]
                own[:, _SHIFT, 6:9] = from_base * self._layouts[:, None, 0, SIZE]
                base[:, _SHIFT, :3] = from_base * layout[:, ORIGIN]
        return jacobian
