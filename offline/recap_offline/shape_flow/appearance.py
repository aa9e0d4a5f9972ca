"""The appearance model of an outline patch AAM, from landmarks that are in correspondence."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from recap_ros.arrays import Array
from recap_ros.people.aam import Appearance
from recap_ros.people.features import View, patch_grid, patches
from recap_ros.people.limb import LimbShape, Pose, as_complex

_DRAWS = 6
_MODES = 12


@dataclass(frozen=True)
class Scale:
    """A patch's features and its `side` in samples; its `reach` and the `error` that it is to correct, in sizes."""

    channels: tuple[str, ...]
    side: int
    reach: float
    error: float


def build_appearance(
    shape: LimbShape, views: Sequence[View], poses: Sequence[Pose], outlines: Array, scale: Scale
) -> Appearance:
    """Model the patches round the landmarks (N, L) of N samples.

    The steepest-descent images are regressed on displaced patches, as in Cootes' AAM: they then hold over the whole
    error of this scale, and what they fail to explain there counts as variation of the appearance.
    """
    random, grid = np.random.default_rng(0), patch_grid(scale.side, scale.reach)
    shifts = random.normal(0, scale.error, (len(views), _DRAWS, outlines.shape[1], 2))
    features, exposed = [], []
    for view, pose, outline, draws in zip(views, poses, outlines, as_complex(shifts), strict=True):
        frames = shape.skin.frames(pose)
        features += [
            patches(view, pose, outline + frames * pose.handed(d), frames, grid, scale.channels)[0] for d in draws
        ]
        exposed += [shape.exposed(pose, outline)] * _DRAWS
    by_landmark = (np.swapaxes(values, 0, 1) for values in (features, np.concatenate(shifts), exposed))
    models = [_patch_model(values[used], moves[used]) for values, moves, used in zip(*by_landmark, strict=True)]
    return Appearance(scale.channels, scale.reach, *(np.array(values) for values in zip(*models, strict=True)))


def _patch_model(features: Array, shifts: Array) -> tuple[Array, Array, Array, float]:
    """The mean, slopes, modes and noise of one landmark's features (N, D) under shifts (N, 2)."""
    design = np.column_stack([np.ones(len(shifts)), shifts])
    linear = np.linalg.lstsq(design, features, rcond=None)[0]
    variances, directions = np.linalg.eigh(np.cov((features - design @ linear).T))
    noise = max(float(variances[:-_MODES].mean()), 1e-4)
    modes = directions[:, -_MODES:] * (variances[-_MODES:] - noise).clip(min=0) ** 0.5
    return linear[0], linear[1:], modes.T, noise
