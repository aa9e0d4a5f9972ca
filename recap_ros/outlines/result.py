"""What an outline tracker reports."""

from __future__ import annotations

from dataclasses import dataclass
from typing import Literal

from recap_ros.arrays import Array


@dataclass(frozen=True)
class Span:
    """One curve of a model: the landmarks from `start` up to but without `stop`."""

    name: str
    start: int
    stop: int
    closed: bool


@dataclass(frozen=True, eq=False)
class TrackedOutline:
    """One instance of a built model in one frame, with the same L landmarks in every frame.

    Attributes:
        id: The model's name and the lowest free number, as in `ear_1`.
        model: The model's name.
        score: The probability that the fit is good.
        box: Left, top, right, bottom in pixels.
        pixels: (L, 2).
        points: (L, 3) metres in the camera's optical frame, all at one depth; NaN if `scale` is `none`.
        scale: Where the metres come from.
        curves: Which landmarks make up each curve.
    """

    id: str
    model: str
    score: float
    box: Array
    pixels: Array
    points: Array
    scale: Literal["depth", "configured", "prior", "none"]
    curves: tuple[Span, ...]
