"""Weighing labelled joints against fitted ones. Lengths are in arms.

A fit is off too, by a known amount that grows as its score falls. So a label is either clean, or off by noise of
one of a few sizes, and the file's own disagreement with the fits tells how common each case is. Clean labels stay.
"""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from scipy.special import softmax

from recap_offline.annotation.refit import Refit
from recap_ros.arrays import Array
from recap_ros.people.result import COCO_JOINTS, MIRRORED

_NOISES = np.array([0.0, 0.07, 0.11, 0.2])
"""Standard deviations along each axis."""
_PRIOR_JOINTS = np.array([5.0, 0.1, 0.1, 0.05])
"""Each file counts as having so many more joints with each noise."""
_ROUNDS = 60

_FIT_SPREADS, _FIT_SHARES = np.array([0.65, 1.5, 5.0]), np.array([0.62, 0.35, 0.03])
"""A fit's error as a mixture of Gaussians, in median errors."""
_HIP_ERROR = 1.3
_DOUBTFUL = 0.5
_OTHER_LIMB = 0.35
"""A fit whose joints are mostly this far from their labels is on another limb or person."""
_NOISY = 0.6
"""The probability of noise from which a label is moved."""

_LIMBS = np.array(
    [
        [[COCO_JOINTS.index(f"{side}_{name}") for name in names] for side in ("left", "right")]
        for names in (("shoulder", "elbow", "wrist"), ("hip", "knee", "ankle"))
    ]
)


@dataclass(frozen=True, eq=False)
class Correction:
    """The `moves` (N, 17, 2) in pixels, which are 0 for labels that stay, and which labels (N, 17) were `checked`."""

    moves: Array
    checked: Array


def correct(labels: Array, refits: Sequence[Refit]) -> Correction:
    """Correct the joints (N, 17, 2) of all of a file's people; NaN where there is no label."""
    pairs = [_compared(joints, refit) for joints, refit in zip(labels, refits, strict=True)]
    gaps, scores = np.reshape([x[0] for x in pairs], labels.shape), np.reshape([x[1] for x in pairs], labels.shape[:2])
    checked = scores >= _DOUBTFUL

    # (joints, noises, spreads)
    fit_variances = (_median_errors(scores)[checked, None, None] * _FIT_SPREADS) ** 2
    variances = _NOISES[:, None] ** 2 + fit_variances
    evidence = np.log(_FIT_SHARES / variances) - (gaps[checked] ** 2).sum(1)[:, None, None] / (2 * variances)
    likelihoods, shares = softmax(evidence, (1, 2)).sum(2), np.ones(len(_NOISES))
    for _ in range(_ROUNDS):
        shares = shares * (likelihoods / (likelihoods @ shares)[:, None]).sum(0) + _PRIOR_JOINTS
    beliefs = softmax(evidence + np.log(shares)[:, None], (1, 2))

    gains = np.zeros(checked.shape)
    gains[checked] = (beliefs * (1 - fit_variances / variances)).sum((1, 2)) * (beliefs[:, 1:].sum((1, 2)) > _NOISY)
    return Correction(np.nan_to_num(gaps) * (gains * np.array([x.arm for x in refits])[:, None])[..., None], checked)


def _median_errors(scores: Array) -> Array:
    """How far fits with scores (N, 17) lie from the labels of COCO's validation photos."""
    errors = 0.025 + 0.1 * np.sqrt(1 - scores) + 0.25 * (1 - scores) ** 2
    errors[:, _LIMBS[1, :, 0]] *= _HIP_ERROR
    return errors


def _compared(labels: Array, refit: Refit) -> tuple[Array, Array]:
    """The gaps (17, 2) from labels to fits, and their scores. The labels' left and right are taken to be right."""
    gaps, scores = np.zeros_like(labels), np.zeros(len(labels))
    for pair in _LIMBS:
        options = [
            ((refit.joints[rows] - labels[pair]) / refit.arm, refit.scores[rows])
            for rows in (pair, np.array(MIRRORED)[pair])
        ]
        gap, score = max(options, key=lambda x: np.nansum(x[1] * np.exp(-((x[0] / _OTHER_LIMB) ** 2).sum(-1))))
        distances = np.linalg.norm(gap, axis=-1)
        usable = np.isfinite(distances) & (score >= _DOUBTFUL)
        same = 2 * (usable & (distances < _OTHER_LIMB)).sum(1, keepdims=True) > usable.sum(1, keepdims=True)
        gaps[pair], scores[pair] = gap, score.clip(max=1) * usable * same
    return gaps, scores
