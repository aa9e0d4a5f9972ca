"""Learning the appearance of one region from displaced samples of it."""

from __future__ import annotations

import numpy as np
from sklearn.utils.extmath import randomized_svd

from recap_ros.arrays import Array

_LEAST_NOISE = 1e-4


def fit_subspace(features: Array, shifts: Array, modes: int) -> tuple[Array, Array, Array, float]:
    """The mean, slopes, modes and noise of `Subspaces` for one region's features (N, D) under shifts (N, Q).

    The steepest-descent images are regressed, as in Cootes' AAM: they then hold over the whole range of the shifts,
    and what they fail to explain there counts as variation of the appearance.
    """
    design = np.column_stack([np.ones(len(shifts)), shifts]).astype(features.dtype)
    linear = np.linalg.pinv(design) @ features
    residuals = features - design @ linear
    _, lengths, directions = randomized_svd(residuals, min(modes, features.shape[1] // 2), n_iter=2, random_state=0)
    variances = lengths**2 / len(features)
    left = float(np.vdot(residuals, residuals)) / len(features) - float(variances.sum())
    noise = max(left / (features.shape[1] - len(variances)), _LEAST_NOISE)
    return linear[0], linear[1:], directions * (variances - noise).clip(min=0)[:, None] ** 0.5, noise
