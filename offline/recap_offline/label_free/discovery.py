"""Finding a template and its pose in every view, by expectation and maximisation from several starts."""

from __future__ import annotations

import itertools
import math
from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np
from numpy.random import Generator
from scipy.spatial.transform import Rotation

from recap_offline.label_free.appearance import Appearance, surface_hits
from recap_offline.label_free.evidence import Evidence
from recap_offline.label_free.fitting import Fitter
from recap_offline.label_free.template import BoxTemplate, Guesses
from recap_offline.synthetic.render import look_at
from recap_offline.synthetic.stage import direction
from recap_ros.arrays import Array

_TRIALS = ((16, 1 / 2), (32, 1 / 3), (64, 0.0))
"""The views on which the templates compete in each heat, and the share of them that goes on."""
_ROUGH, _LOOSE, _TIGHT = 0.2, 0.15, 0.045
"""The outline's tolerance while searching, while templates compete, and at last for objects that are all alike."""
_PASSES = 2
_STARTS, _KEPT = 64, 6
_NEIGHBOURS = 6
_LEAST_PART = 0.1
_TRUSTED = 0.75
_APPEARANCE_WEIGHT = 1.5
_TILT_WEIGHT, _USUAL_TILT = 0.3, 0.25
_AZIMUTHS, _ELEVATIONS = 12, (0.3, 0.9)


@dataclass(frozen=True, eq=False)
class Solution:
    """A fitted template with the best guess for each of some views, and those guesses' costs."""

    fitter: Fitter
    guesses: Guesses
    costs: Array

    @property
    def trusted(self) -> Guesses:
        """The guesses that fit best."""
        return self.guesses[np.sort(np.argsort(self.costs)[: math.ceil(_TRUSTED * len(self.costs))])]

    @property
    def cost(self) -> float:
        """The mean cost of the trusted guesses."""
        return float(np.sort(self.costs)[: len(self.trusted)].mean())


def discover(evidence: Evidence, starts: Sequence[BoxTemplate], variety: float, rng: Generator) -> Solution:
    """The template, of those that grow from `starts`, that explains the views best, with its pose in each."""
    order = rng.permutation(len(evidence))
    rivals: list[tuple[Fitter, Solution | None, Array]] = [
        (Fitter(x, evidence, variety, _LOOSE), None, x.form) for x in starts
    ]
    for count, share in _TRIALS:
        heat = [(_improved(fitter, last, order[:count], start, rng), start) for fitter, last, start in rivals]
        heat.sort(key=lambda rival: _misfit(rival[0]))
        rivals = [(x.fitter, x, start) for x, start in heat[: max(math.ceil(share * len(heat)), 1)]]
    solution, start = heat[0]
    for _ in range(_PASSES):
        solution = _improved(
            replace(solution.fitter, tolerance=_TIGHT + variety / 4), solution, np.arange(len(evidence)), start, rng
        )
    return solution


def _improved(fitter: Fitter, last: Solution | None, views: Array, start: Array, rng: Generator) -> Solution:
    """Search each view's pose afresh, choose by shape and by the `last` solution's appearance, then fit the form."""
    guesses = _searched(fitter, views, rng)
    if last is not None:
        guesses = Guesses.joined([guesses, last.guesses, _borrowed(fitter, last.trusted, views)])
    guesses, costs = fitter.refined(guesses, 6)
    solution = last or _chosen(fitter, guesses, costs + _tilt_costs(guesses))
    for _ in range(3):
        solution = _chosen(fitter, guesses, costs + unlikeliness(fitter, solution.trusted, guesses))
    trusted = solution.trusted
    for _ in range(4):
        fitter, trusted = fitter.reformed(trusted, start)
        trusted = fitter.refined(trusted, 2, reshape=True)[0]
    guesses, costs = fitter.refined(fitter.typical(solution.guesses), 8, reshape=True)
    return Solution(fitter, guesses, costs + unlikeliness(fitter, trusted, guesses))


def unlikeliness(fitter: Fitter, trusted: Guesses, guesses: Guesses) -> Array:
    """What guesses cost beyond their shape: for their tilt, and for looking unlike the `trusted` ones."""
    appearance = Appearance(fitter.template, fitter.evidence, trusted)
    return _tilt_costs(guesses) + _APPEARANCE_WEIGHT * appearance.costs(guesses)


def _searched(fitter: Fitter, views: Array, rng: Generator) -> Guesses:
    """The few best of many rough fits in each view: from upright cameras all round, and from any rotation."""
    around = itertools.product(np.arange(_AZIMUTHS) * math.tau / _AZIMUTHS, _ELEVATIONS)
    upright = np.array([look_at(direction(*angles), np.zeros(3))[:3, :3].T for angles in around])
    anchors = Rotation.create_group("I").as_matrix()
    count = _STARTS * len(fitter.template.types)
    found = []
    for some in np.array_split(views, math.ceil(len(views) / 16)):
        level = upright[np.arange(len(some) * count * 3 // 4) % len(upright)].reshape(len(some), -1, 3, 3)
        tilted = anchors[rng.integers(len(anchors), size=(len(some), count - level.shape[1]))]
        rotations = np.concatenate([level, tilted], 1).reshape(-1, 3, 3)
        low, high = fitter.template.ranges.T
        states = rng.uniform(low, low + 0.8 * (high - low), (len(rotations), len(low)))
        guesses, costs = fitter.refined(
            fitter.started(some.repeat(count), rotations, states), 4, blur=_ROUGH / fitter.tolerance
        )
        best = np.argsort((costs + _tilt_costs(guesses) / 2).reshape(len(some), count), 1)[:, :_KEPT]
        found.append(guesses[(best + count * np.arange(len(some))[:, None]).ravel()])
    return Guesses.joined(found)


def _borrowed(fitter: Fitter, known: Guesses, views: Array) -> Guesses:
    """For each view, the poses of the other views that look most like it."""
    seen = fitter.evidence
    places = seen.surfaces[..., :2] - seen.surfaces[..., :2].mean(1, keepdims=True)
    places = places / np.sqrt(np.square(places).mean((1, 2), keepdims=True))
    moments = np.concatenate([np.ones_like(places[..., :1]), places], -1).transpose(0, 2, 1) @ seen.features
    looks = (moments - moments.mean(0)).reshape(len(seen), -1)
    looks /= np.linalg.norm(looks, axis=1, keepdims=True) + 1e-9
    likeness = np.where(views[:, None] == known.views, -2.0, looks[views] @ looks[known.views].T)
    nearest = np.argsort(-likeness, 1)[:, :_NEIGHBOURS]
    lenders = known[nearest.ravel()]
    return fitter.refined(
        fitter.started(views.repeat(nearest.shape[1]), lenders.rotations, lenders.states),
        3,
        blur=_ROUGH / fitter.tolerance,
    )[0]


def _misfit(solution: Solution) -> float:
    """What templates compete by: their shape's cost, and a hinge cost of a part that is hardly seen.

    Appearance is left out. It would favour parts that differ in looks over parts that move.
    """
    fitter, guesses = solution.fitter, solution.trusted
    parts = surface_hits(fitter.template, fitter.evidence, guesses)[0]
    least = np.bincount(parts.ravel(), minlength=len(fitter.template.form)).min() / parts.size
    costs = fitter.equations(guesses, True, 1.0)[0] + _tilt_costs(guesses)
    return float(costs.mean()) + max(1 - least / _LEAST_PART, 0.0)


def _tilt_costs(guesses: Guesses) -> Array:
    """Few pictures are upside down, or look from below."""
    tilt = np.square(guesses.rotations[:, 1:, 2].clip(0)).sum(1)
    return _TILT_WEIGHT * np.log1p(tilt / _USUAL_TILT**2)


def _chosen(fitter: Fitter, guesses: Guesses, costs: Array) -> Solution:
    order = np.lexsort((costs, guesses.views))
    best = order[np.unique(guesses.views[order], return_index=True)[1]]
    return Solution(fitter, guesses[best], costs[best])
