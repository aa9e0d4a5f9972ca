"""What every label format is read into. Pixels have (0, 0) at the centre of the first one."""

from __future__ import annotations

import sys
import unicodedata
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Literal

import numpy as np
from tqdm import tqdm

from recap_ros.arrays import Array
from recap_ros.errors import RecapError

Kind = Literal["polygon", "line", "points", "box"]

_ELLIPSE_POINTS = 64


@dataclass(frozen=True, eq=False)
class Mark:
    """One thing that was drawn, with `points` (N, 2); a box has two corners. Marks of one object share a `group`."""

    label: str
    kind: Kind
    points: Array
    group: str | None = None

    @property
    def is_curve(self) -> bool:
        """Whether the points are joined."""
        return self.kind in ("polygon", "line")


@dataclass(frozen=True, eq=False)
class Sheet:
    """An image's marks. `size` is the width and height at which it was labelled, if the file says."""

    image: Path
    size: tuple[int, int] | None
    marks: list[Mark]


Entry = tuple[str, Callable[[], Sheet]]
"""A sheet's name in messages, and a function that reads it, so that a bad one does not stop the rest."""


class Skips:
    """Names what is left out, on standard error, and counts it."""

    def __init__(self) -> None:
        self.reasons: list[str] = []

    def add(self, name: str, reason: str) -> None:
        """Leave one thing out."""
        self.reasons.append(f"{name}: {reason}")
        tqdm.write(f"skipped {self.reasons[-1]}", sys.stderr)

    @contextmanager
    def guard(self, name: str) -> Iterator[None]:
        """Leave `name` out if the block finds a fault in it."""
        try:
            yield
        except RecapError as error:
            self.add(name, str(error))


@contextmanager
def parsing(what: str) -> Iterator[None]:
    """Turn what a missing or mistyped field raises into a message."""
    try:
        yield
    except KeyError as error:
        raise RecapError(f"{what} lacks {error}") from error
    except (AttributeError, IndexError, OverflowError, TypeError, ValueError) as error:
        raise RecapError(f"{what} is malformed ({error})") from error


def label_of(name: object) -> str:
    """A label with plain spaces and composed accents, so that labels that look the same are."""
    return " ".join(unicodedata.normalize("NFC", str(name)).split())


def from_corner(numbers: Any) -> Array:
    """The (N, 2) pixels of x, y numbers that count from the first pixel's corner, as drawing tools do."""
    return np.array(numbers, float).reshape(-1, 2) - 0.5


def ellipse(centre: Array, radii: tuple[float, float], angle: float = 0.0) -> Array:
    """A polygon for an ellipse that is turned clockwise by `angle` radians."""
    turns = np.linspace(0, 2 * np.pi, _ELLIPSE_POINTS, endpoint=False)
    ring = (radii[0] * np.cos(turns) + 1j * radii[1] * np.sin(turns)) * np.exp(1j * angle)
    return centre + np.c_[ring.real, ring.imag]
