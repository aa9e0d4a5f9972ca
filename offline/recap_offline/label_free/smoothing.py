"""Refining the poses of a recording together, since neither the camera nor a joint changes its pace at once."""

from __future__ import annotations

from dataclasses import replace

import numpy as np
from scipy import sparse
from scipy.sparse.linalg import spsolve
from scipy.spatial.transform import Rotation

from recap_offline.label_free.discovery import Solution, unlikeliness
from recap_offline.label_free.template import FIRST_STATE, Guesses
from recap_ros.arrays import Array

_ROUNDS = 20
_WEIGHT = 0.3
_TURN_SIGMA, _STATE_SIGMA = 0.06, 0.1
"""The usual changes of pace from one view to the next. Far larger ones, as between photos, hardly count."""
_DAMPING = 0.5
_JUMP, _JUMP_COST = 0.6, 1.0
"""A turn of this many radians from one view to the next, or any larger one, costs this much."""


def as_one_recording(solution: Solution) -> Solution:
    """The solution with the template's own form in every view, under a Cauchy loss on the poses' second differences."""
    solution = _unflipped(solution)
    fitter, guesses = solution.fitter, solution.guesses
    count, entries, joints = len(guesses), fitter.template.pose_entries, len(fitter.template.types)
    lenses = fitter.evidence.lenses[guesses.views]
    scaled = np.zeros((count, 3 + joints, entries))
    scaled[:, :3, :3], scaled[:, 3:, FIRST_STATE:] = lenses / _TURN_SIGMA, np.eye(joints) / _STATE_SIGMA
    differences = sparse.kron(sparse.diags([1.0, -2.0, 1.0], [0, 1, 2], (count - 2, count)), np.eye(3 + joints))
    jacobian = (differences @ _blocks(scaled)).tocsr()
    for _ in range(_ROUNDS):
        _, gradients, matrices = fitter.equations(guesses, False, 1.0)
        turns = Rotation.from_matrix(lenses @ guesses.rotations)
        paces = np.c_[
            (turns[1:] * turns[:-1].inv()).as_rotvec() / _TURN_SIGMA, np.diff(guesses.states, axis=0) / _STATE_SIGMA
        ]
        misses = np.diff(paces, axis=0)
        weighted = jacobian.T @ sparse.diags(np.repeat(2 * _WEIGHT / (1 + np.square(misses).sum(1)), 3 + joints))
        matrix = _blocks(matrices + _DAMPING * np.eye(entries)) + weighted @ jacobian
        steps = -spsolve(matrix.tocsc(), gradients.ravel() + weighted @ misses.ravel())
        guesses = guesses.moved(fitter.template, steps.reshape(count, entries))
    return replace(solution, guesses=guesses)


def _unflipped(solution: Solution) -> Solution:
    """A closed box fits as well turned round. Viterbi's algorithm chooses the quarter turns that jump least."""
    fitter, count = solution.fitter, len(solution.guesses)
    own = fitter.typical(solution.guesses)
    turns = Rotation.create_group("C4").as_matrix()[1:]
    options = Guesses.joined([own, *(fitter.started(own.views, own.rotations @ turn, own.states) for turn in turns)])
    options, costs = fitter.refined(options, 12)
    costs = (costs + unlikeliness(fitter, solution.trusted, options)).reshape(-1, count).T
    rotations = (fitter.evidence.lenses[options.views] @ options.rotations).reshape(-1, count, 9).swapaxes(0, 1)
    angles = np.arccos(((rotations[1:] @ rotations[:-1].swapaxes(1, 2) - 1) / 2).clip(-1, 1))
    totals = [costs[0]]
    jumps = _JUMP_COST * np.square(angles / _JUMP).clip(max=1)
    for jump, cost in zip(jumps, costs[1:], strict=True):
        totals.append(cost + (jump + totals[-1]).min(1))
    path = [totals[-1].argmin()]
    for jump, total in zip(jumps[::-1], totals[-2::-1], strict=True):
        path.append((jump[path[-1]] + total).argmin())
    chosen, views = np.array(path[::-1]), np.arange(count)
    return Solution(fitter, options[chosen * count + views], costs[views, chosen])


def _blocks(matrices: Array) -> sparse.bsr_array:
    """The block diagonal matrix of (N, rows, columns) matrices."""
    return sparse.bsr_array((matrices, np.arange(len(matrices)), np.arange(len(matrices) + 1)))
