"""The scales of the two models that `recap build` offers."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import replace

from recap_offline.outlines.appearance import Level

LEVELS = {
    "patch": (
        Level("sift", resolution=32, side=7, stride=2, shape_modes=3, appearance_modes=16, error=0.06),
        Level("sift", resolution=60, side=7, stride=2.5, shape_modes=10, appearance_modes=16, error=0.03),
        Level("sift", resolution=100, side=7, stride=2.5, shape_modes=99, appearance_modes=16, error=0.015),
    ),
    "dense": (
        Level("sift", resolution=28, side=1, stride=1, shape_modes=3, appearance_modes=80, error=0.06),
        Level("sift", resolution=56, side=1, stride=1.5, shape_modes=10, appearance_modes=80, error=0.025),
        Level("sift", resolution=100, side=1, stride=2, shape_modes=99, appearance_modes=80, error=0.012),
    ),
}

_TOKEN_RESOLUTION = 140
"""Pixels per size at which the encoder sees the object: ten tokens across."""
_TOKEN_PATCH = 3


def preset(kind: str, features: Sequence[str]) -> list[Level]:
    """The levels of one of `LEVELS`, with one feature for each, or one for all."""
    levels, features = [], list(features) * (len(LEVELS[kind]) // len(features))
    for level, feature in zip(LEVELS[kind], features, strict=True):
        if feature == "learned":
            level = replace(level, resolution=_TOKEN_RESOLUTION, side=min(level.side, _TOKEN_PATCH), stride=10)
        elif feature == "intensity" and level.side == 1:
            level = replace(level, stride=1)
        elif feature == "intensity":
            # Single pixels are not pooled as SIFT's cells are, so a patch of the same extent needs more of them.
            level = replace(level, side=2 * level.side - 1, stride=level.stride / 2)
        levels.append(replace(level, feature=feature))
    return levels
