"""The appearance model of an outline patch AAM, from landmarks that are in correspondence."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from recap_offline.outlines.subspaces import fit_subspace
from recap_ros.arrays import Array
from recap_ros.outlines.points import as_complex, patch_grid
from recap_ros.people.aam import Appearance
from recap_ros.people.features import View, patches
from recap_ros.people.limb import LimbShape, Pose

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
    """Model the patches round the landmarks (N, L) of N samples, from displaced copies of them."""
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
    models = [fit_subspace(values[at], moves[at], _MODES) for values, moves, at in zip(*by_landmark, strict=True)]
    mean, slopes, modes, noise = (np.array(values) for values in zip(*models, strict=True))
    return Appearance(mean, slopes, modes, noise, scale.channels, scale.reach)
