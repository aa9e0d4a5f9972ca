"""Fitting an AAM: Bayesian project-out inverse-compositional Gauss-Newton, from coarse to fine."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np
from scipy.special import expit

from recap_ros.arrays import Array, Image
from recap_ros.inference.encoder import Encoder
from recap_ros.outlines.features import Maps
from recap_ros.outlines.model import Aam, Scale
from recap_ros.outlines.shape import SIMILARITY, Placement

ITERATIONS = 6
"""Steps at each scale."""
EVIDENCE = 4

_OUTLIER = 6.0
"""The squared distance, in standard deviations, between a patch's own best place and the shape's that halves it."""
_LONGEST_STEP = 0.1
_BRAKE = 0.5
_DAMPING = 1.0
_LEAST_SEEN = 0.5


@dataclass(frozen=True, eq=False)
class Fit:
    """Where the shape ended, the `evidence` (4,) there, and the probability that the fit is good."""

    placement: Placement
    evidence: Array
    score: float


def fit(aam: Aam, image: Image, start: Placement, encoder: Encoder | None = None, iterations: int = ITERATIONS) -> Fit:
    """Fit from a start. Only a model with learned features needs the encoder."""
    placement, corner = start, complex(image.shape[1], image.shape[0])
    for scale in aam.scales:
        maps = scale.sampler.lens(image, placement, encoder)
        rate, last = 1.0, np.zeros(scale.hessians.shape[1])
        for _ in range(iterations):
            step, gradient = _step(scale, maps, placement, corner)
            # The slopes are averages over a range of errors, so close to the goal full steps overshoot.
            rate *= _BRAKE if gradient @ last < 0 else 1
            placement, last = placement.undone(rate * step), step
    residuals, seen = _residuals(scale, maps, placement, corner)
    evidence = _evidence(scale, residuals, seen, placement) if seen.mean() >= _LEAST_SEEN else np.zeros(EVIDENCE)
    return Fit(placement, evidence, float(expit(np.append(evidence, 1) @ aam.judge)) if evidence.any() else 0.0)


def _residuals(scale: Scale, maps: Maps, placement: Placement, corner: complex) -> tuple[Array, Array]:
    """The (G, D) features less their mean, zero outside the image; and the share (G,) of each region inside it."""
    centres = scale.sampler.centres(placement)
    residuals = maps.under(centres, placement.factor * scale.sampler.grid)
    residuals -= scale.appearance.mean
    inside = (centres.real > -1) & (centres.imag > -1) & (centres.real < corner.real) & (centres.imag < corner.imag)
    if not inside.all():
        by_point = residuals.reshape(len(inside), len(maps.planes), inside.shape[1], -1)
        by_point *= inside[:, None, :, None]
    return residuals, inside.mean(1)


def _step(scale: Scale, maps: Maps, placement: Placement, corner: complex) -> tuple[Array, Array]:
    """The step of the template that best explains the image under the prior on the weights, and the gradient."""
    residuals, weights = _residuals(scale, maps, placement, corner)
    pulls = scale.appearance.descent @ residuals[..., None]
    if not scale.sampler.dense:
        # A patch that pulls much harder than the others is occluded, or has caught another edge.
        strains = (pulls * (scale.covariances @ pulls)).sum((1, 2))
        weights = weights / (1 + strains / (_OUTLIER * max(strains.mean() / 2, 1)))
    count = scale.hessians.shape[1]
    hessian = (weights @ scale.hessians.reshape(len(weights), -1)).reshape(count, count)
    gradient = (pulls[..., 0] * (1 if scale.sampler.dense else weights[:, None])).ravel()
    gradient = gradient @ scale.sampler.jacobian.reshape(-1, count)
    gradient[SIMILARITY:] += placement.weights[: count - SIMILARITY]
    step = np.linalg.solve(hessian + _DAMPING * np.eye(count), gradient)
    return step / max(np.abs(step[:SIMILARITY]).max() / _LONGEST_STEP, 1), gradient


def _evidence(scale: Scale, residuals: Array, seen: Array, placement: Placement) -> Array:
    """The matched filters' answer, the correlation with the mean, the log residual, and how odd the shape is."""
    mean = scale.appearance.mean
    answer = 1 + (scale.template * residuals).sum() / seen.sum()
    pattern = mean - mean.mean(1, keepdims=True)
    expected, shared = np.vdot(pattern, pattern) * seen.mean(), np.vdot(pattern, residuals)
    energy = np.vdot(residuals, residuals) + 1e-6
    correlation = (expected + shared) / np.sqrt(expected * max(expected + 2 * shared + energy, 1e-6) + 1e-12)
    oddness = np.log1p((placement.weights**2).sum())
    return np.array([answer, correlation, np.log(energy / (expected + 1e-6)), oddness], float)
