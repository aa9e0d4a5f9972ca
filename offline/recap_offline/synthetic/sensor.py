"""Rendered frames on disk, and the noisy RGB-D camera through which they are played."""

from __future__ import annotations

from collections.abc import Iterable, Iterator
from pathlib import Path

import cv2
import numpy as np
from numpy.random import Generator

from recap_offline.synthetic.render import Rendering
from recap_ros.arrays import Array
from recap_ros.frame import Frame
from recap_ros.geometry.camera import Camera
from recap_ros.io.images import read_image

FPS = 30
CAMERA = Camera.from_fov(640, 480, np.radians(62))

_COLOUR_NOISE = 3.0
_DEPTH_NOISE = 0.003
"""The depth's standard deviation at 1 m. It grows with the square of the distance, as a stereo camera's does."""
_HOLES = 0.1


def record(folder: Path, index: int, rendering: Rendering) -> None:
    """Keep a frame, with its depth at half size."""
    (folder / "depth").mkdir(parents=True, exist_ok=True)
    depth = cv2.resize(rendering.depth, None, fx=0.5, fy=0.5, interpolation=cv2.INTER_AREA)
    cv2.imwrite(str(folder / f"{index:03}.jpg"), cv2.GaussianBlur(rendering.image[..., ::-1], (0, 0), 0.6))
    cv2.imwrite(str(folder / "depth" / f"{index:03}.png"), (1000 * depth).round().astype(np.uint16))


def play(folder: Path, order: Iterable[int]) -> Iterator[Frame]:
    """The frames with these numbers, with sensor noise and depth in millimetres."""
    rng = np.random.default_rng(0)
    noise = rng.normal(0, _COLOUR_NOISE, (2 * CAMERA.height, 2 * CAMERA.width, 3)).round().astype(np.int16)
    for step, index in enumerate(order):
        top, left = rng.integers((CAMERA.height, CAMERA.width))
        image = read_image(folder / f"{index:03}.jpg") + noise[top:, left:][: CAMERA.height, : CAMERA.width]
        depth = np.asarray(cv2.imread(str(folder / "depth" / f"{index:03}.png"), cv2.IMREAD_UNCHANGED))
        yield Frame(image.clip(0, 255).astype(np.uint8), CAMERA, step / FPS, _sensed(rng, depth))


def _sensed(rng: Generator, millimetres: Array) -> Array:
    """With blotchy noise, random holes, and a shadow without depth beside every near edge."""
    blotches, holes = (cv2.resize(rng.standard_normal((60, 80), np.float32), millimetres.shape[::-1]) for _ in "12")
    depth = millimetres + blotches / blotches.std() * _DEPTH_NOISE * millimetres.astype(np.float32) ** 2 / 1000
    shadowed = np.roll(depth, -3, 1) < 0.9 * depth
    return np.where(shadowed | (holes < np.quantile(holes[::4, ::4], _HOLES)), 0, depth).astype(np.uint16)
