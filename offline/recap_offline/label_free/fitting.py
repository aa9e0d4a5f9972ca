"""Fitting a box template to views by Levenberg-Marquardt, many guesses at a time."""

from __future__ import annotations

from dataclasses import dataclass, replace

import numpy as np

from recap_offline.label_free.evidence import Evidence
from recap_offline.label_free.misfit import normal_equations
from recap_offline.label_free.template import BoxTemplate, Guesses, Placed
from recap_ros.arrays import Array
from recap_ros.geometry.kinematics import UNIT_CORNERS
from recap_ros.geometry.transforms import cross

_INDEPENDENT = 8.0
"""How many independent measurements a view's cost is worth against a prior."""
_FORM_SIGMAS = np.array([1.0, 0.35, 0.35])
"""How a form's sizes, centres and origins vary, in proportion to each other."""
_ROLL_WEIGHT, _ROLL_SIGMA = 0.1, 0.15
_START_SIGMA = 0.6
_FIRST_DAMPING = 0.3
_LONGEST_STEP = 0.5
_CHUNK = 512


@dataclass(frozen=True, eq=False)
class Fitter:
    """A template and its views. `variety` is the share by which one view's object may differ from it in size,
    and `tolerance` is by how many of its radii its outline may differ from the boxes'."""

    template: BoxTemplate
    evidence: Evidence
    variety: float
    tolerance: float

    def started(self, views: Array, rotations: Array, states: Array) -> Guesses:
        """Guesses with these rotations and states, moved and scaled so that each spans its mask."""
        forms = np.repeat(self.template.form[None], len(views), 0)
        guesses = Guesses(views, rotations, np.zeros((len(views), 3)), np.ones(len(views)), states, forms)
        boxes = Placed(self.template, guesses)
        corners = (2 * UNIT_CORNERS * boxes.halves[:, :, None]) @ boxes.rotations.transpose(0, 1, 3, 2)
        corners = (corners + boxes.centres[:, :, None]).reshape(len(views), -1, 3)
        depths = self.evidence.surfaces[..., 2].mean(1)[views]
        outlines = self.evidence.outlines[views] * depths[:, None, None]
        low, high = corners.min(1), corners.max(1)
        scales = np.linalg.norm(np.ptp(outlines, axis=1), axis=1) / np.linalg.norm((high - low)[:, :2], axis=1)
        middles = np.c_[(outlines.min(1) + outlines.max(1)) / 2, depths + scales * boxes.halves.min(2).max(1)]
        return replace(guesses, scales=scales, translations=middles - scales[:, None] * (low + high) / 2)

    def typical(self, guesses: Guesses) -> Guesses:
        """The guesses with the template's own form."""
        return replace(guesses, forms=np.repeat(self.template.form[None], len(guesses), 0))

    def refined(self, guesses: Guesses, rounds: int, reshape: bool = False, blur: float = 1.0) -> tuple[Guesses, Array]:
        """The guesses after some rounds, with their costs. `blur` widens the tolerance."""
        chunks = [
            self._refined(guesses[at : at + _CHUNK], rounds, reshape, blur) for at in range(0, len(guesses), _CHUNK)
        ]
        return Guesses.joined([chunk[0] for chunk in chunks]), np.concatenate([chunk[1] for chunk in chunks])

    def reformed(self, guesses: Guesses, start: Array) -> tuple[Fitter, Guesses]:
        """One step of the template's form together with one guess per view, weakly held to the form `start`."""
        _, gradients, matrices = self.equations(guesses, True, 1.0)
        form, stiffness = slice(self.template.pose_entries, None), self._stiffness(self.variety)
        inverses = np.linalg.inv(matrices + _FIRST_DAMPING * np.eye(gradients.shape[1]))
        alone = -np.einsum("bij,bj->bi", inverses, gradients)
        following = inverses[:, :, form] * stiffness
        anchoring = self._stiffness(_START_SIGMA) * np.sqrt(len(guesses))
        matrix = np.diag(len(guesses) * stiffness + anchoring) - stiffness[:, None] * following[:, form].sum(0)
        offsets = (guesses.forms - self.template.form).reshape(len(guesses), -1) + alone[:, form]
        step = np.linalg.solve(matrix, stiffness * offsets.sum(0) + anchoring * (start - self.template.form).ravel())
        template = replace(self.template, form=self.template.form + step.reshape(start.shape))
        return replace(self, template=template), guesses.moved(template, alone + following @ step)

    def _refined(self, guesses: Guesses, rounds: int, reshape: bool, blur: float) -> tuple[Guesses, Array]:
        costs, gradients, matrices = self.equations(guesses, reshape, blur)
        damping, every = np.full(len(guesses), _FIRST_DAMPING), np.arange(len(guesses))
        for _ in range(rounds):
            damped = matrices + damping[:, None, None] * np.eye(gradients.shape[1])
            steps = -np.linalg.solve(damped, gradients[..., None])[..., 0]
            # Reweighting overrates a robust loss's curvature, so its steps are too short.
            steps *= np.minimum(1.6, _LONGEST_STEP / (np.abs(steps).max(1, keepdims=True) + 1e-12))
            trials = guesses.moved(self.template, steps)
            tried = self.equations(trials, reshape, blur)
            better = tried[0] < costs
            guesses = Guesses.joined([guesses, trials])[every + better * len(every)]
            costs[better], gradients[better], matrices[better] = (values[better] for values in tried)
            damping = np.where(better, damping / 2, damping * 8 + 2)
        return guesses, costs

    def equations(self, guesses: Guesses, reshape: bool, blur: float) -> tuple[Array, Array, Array]:
        """Each guess's cost, with its gradient and Gauss-Newton matrix by a step."""
        boxes, seen = Placed(self.template, guesses), self.evidence
        sigmas = blur * self.tolerance, max(seen.depth_sigma, blur * self.tolerance)
        costs, gradients, matrices = normal_equations(
            guesses.views,
            *(boxes.rotations, boxes.centres, boxes.halves),
            *(seen.outlines, seen.surfaces, seen.outside, seen.reaches),
            *sigmas,
        )
        jacobian = boxes.jacobian(reshape)
        transposed = jacobian.reshape(len(guesses), -1, jacobian.shape[-1]).transpose(0, 2, 1)
        gradients = (transposed @ gradients.reshape(len(guesses), -1, 1))[..., 0]
        matrices = transposed @ (matrices @ jacobian).reshape(len(guesses), -1, jacobian.shape[-1])
        # Most objects stand upright, and most cameras are level.
        up, right = guesses.rotations[:, :, 2], seen.lenses[guesses.views, 0]
        roll, slope = (up * right).sum(1), cross(up, right)
        weights = 2 * _ROLL_WEIGHT / (_ROLL_SIGMA**2 + roll**2)
        costs += _ROLL_WEIGHT * np.log1p((roll / _ROLL_SIGMA) ** 2)
        gradients[:, :3] += (weights * roll)[:, None] * slope
        matrices[:, :3, :3] += weights[:, None, None] * slope[:, :, None] * slope[:, None]
        if reshape:
            form, stiffness = slice(self.template.pose_entries, None), self._stiffness(self.variety)
            offsets = (guesses.forms - self.template.form).reshape(len(guesses), -1)
            costs += np.square(offsets) @ stiffness / 2
            gradients[:, form] += stiffness * offsets
            matrices[:, form, form] += np.diag(stiffness)
        return costs, gradients, matrices

    def _stiffness(self, sigma: float) -> Array:
        """The curvature of a prior of this width on each entry of a form."""
        return np.tile(np.repeat((sigma * _FORM_SIGMAS) ** -2, 3), len(self.template.form)) / _INDEPENDENT
