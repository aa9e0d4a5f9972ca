"""Refining the poses of a recording together, since neither the camera nor a joint changes its pace at once."""

from __future__ import annotations

from dataclasses import replace

import numpy as np
from scipy import sparse
from scipy.sparse.linalg import spsolve
from scipy.spatial.transform import Rotation

from recap_offline.label_free.discovery import Solution
from recap_offline.label_free.template import FIRST_STATE

_ROUNDS = 20
_WEIGHT = 0.3
_TURN_SIGMA, _STATE_SIGMA = 0.06, 0.1
"""The usual changes of pace from one view to the next. Far larger ones, as between photos, hardly count."""
_DAMPING = 0.5


def as_one_recording(solution: Solution) -> Solution:
    """The solution with the template's own form in every view, under a Cauchy loss on the poses' second differences."""
    fitter, guesses = solution.fitter, solution.fitter.typical(solution.guesses)
    count, entries, joints = len(guesses), fitter.template.pose_entries, len(fitter.template.types)
    lenses = fitter.evidence.lenses[guesses.views]
    scaled = np.zeros((count, 3 + joints, entries))
    scaled[:, :3, :3], scaled[:, 3:, FIRST_STATE:] = lenses / _TURN_SIGMA, np.eye(joints) / _STATE_SIGMA
    differences = sparse.kron(sparse.diags([1.0, -2.0, 1.0], [0, 1, 2], (count - 2, count)), np.eye(3 + joints))
    jacobian = (differences @ sparse.block_diag(scaled)).tocsr()
    for _ in range(_ROUNDS):
        _, gradients, matrices = fitter.equations(guesses, False, 1.0)
        turns = Rotation.from_matrix(lenses @ guesses.rotations)
        paces = np.c_[
            (turns[1:] * turns[:-1].inv()).as_rotvec() / _TURN_SIGMA, np.diff(guesses.states, axis=0) / _STATE_SIGMA
        ]
        misses = np.diff(paces, axis=0)
        weighted = jacobian.T @ sparse.diags(np.repeat(2 * _WEIGHT / (1 + np.square(misses).sum(1)), 3 + joints))
        matrix = sparse.block_diag(matrices + _DAMPING * np.eye(entries)) + weighted @ jacobian
        steps = -spsolve(matrix.tocsc(), gradients.ravel() + weighted @ misses.ravel())
        guesses = guesses.moved(fitter.template, steps.reshape(count, entries))
    return replace(solution, guesses=guesses)
