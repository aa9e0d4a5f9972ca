"""The samples from which a model learns what its object looks like."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import TypeVar

import numpy as np

from recap_ros.arrays import Image
from recap_ros.outlines.shape import Placement

_Item = TypeVar("_Item")

SIMILARITY_SIGMAS = np.array([1.4, 1.4, 1, 1])
"""The growth, turn and shifts that go with an error of one size."""


@dataclass(frozen=True, eq=False)
class Example:
    """One object in an image that is `read` when it is needed, and `everyone` of its kind in that image."""

    read: Callable[[], Image]
    placement: Placement
    everyone: Sequence[Placement] = ()


def spread(items: Sequence[_Item], most: int) -> list[_Item]:
    """At most this many items, evenly spaced."""
    return [items[index] for index in np.linspace(0, len(items) - 1, min(most, len(items))).round().astype(int)]


def jolted(placement: Placement, error: float, rng: np.random.Generator) -> Placement:
    """Moved, turned and grown at random by about `error` sizes each."""
    return placement.composed(rng.normal(0, error * SIMILARITY_SIGMAS))
