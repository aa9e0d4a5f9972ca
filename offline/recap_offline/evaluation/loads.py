"""The benchmark's inputs, made from the embedded clip: large, crowded, fast, empty and small."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from dataclasses import replace

import cv2
import numpy as np

from recap_offline.evaluation.table import Row
from recap_ros.frame import Frame
from recap_ros.pipeline import Pipeline

_FULL_HD = (1920, 1080)
_SPEED_UP = 3
_TABLE_TOP = np.s_[300:, 400:]
_NOISE = 3.0
_SHRINKS = 0.85 ** np.arange(1, 18)
_TRIALS, _LEAST_FOUND = 5, 4


def full_hd(frames: Sequence[Frame]) -> Iterator[Frame]:
    """The frames enlarged, and widened by their own borders."""
    width, height = _FULL_HD
    inner = frames[0].camera.resized(round(frames[0].camera.width * height / frames[0].camera.height), height)
    side = (width - inner.width) // 2
    camera = replace(inner, width=width, cx=inner.cx + side)
    for frame in frames:
        image = cv2.copyMakeBorder(
            cv2.resize(frame.image, (inner.width, height)), 0, 0, side, side, cv2.BORDER_REPLICATE
        )
        yield Frame(np.asarray(image), camera, frame.stamp)


def crowded(frames: Sequence[Frame]) -> Iterator[Frame]:
    """Four copies side by side, each at another point of the clip."""
    camera = frames[0].camera.resized(2 * frames[0].camera.width, 2 * frames[0].camera.height)
    for index, frame in enumerate(frames):
        tiles = [frames[(index + tile * len(frames) // 4) % len(frames)].image for tile in range(4)]
        yield Frame(np.vstack([np.hstack(tiles[:2]), np.hstack(tiles[2:])]), camera, frame.stamp)


def fast(frames: Sequence[Frame]) -> Iterator[Frame]:
    """The same motion, several times as fast."""
    return (replace(frame, stamp=frame.stamp / _SPEED_UP) for frame in frames[::_SPEED_UP])


def empty(frames: Sequence[Frame]) -> Iterator[Frame]:
    """A corner of the table, still but for sensor noise."""
    camera, rng = frames[0].camera, np.random.default_rng(0)
    image = cv2.resize(frames[0].image[_TABLE_TOP], (camera.width, camera.height))
    for frame in frames:
        noise = _NOISE * rng.standard_normal(image.shape, np.float32)
        yield replace(frame, image=(image + noise).clip(0, 255).astype(np.uint8))


def smallest_found(pipeline: Pipeline, frames: Sequence[Frame]) -> list[Row]:
    """Shrinks the clip's scene within the image, until its object and its person are each missed too often."""
    camera, rng = frames[0].camera, np.random.default_rng(0)
    size = np.array([camera.width, camera.height])
    smallest: dict[str, float] = {}
    missed: set[str] = set()
    for shrink in _SHRINKS:
        sides: dict[str, list[float]] = {"object": [], "person": []}
        for frame in frames[:: len(frames) // _TRIALS][:_TRIALS]:
            inner = (size * shrink).astype(int)
            left, top = before = rng.integers(size - inner)
            right, bottom = size - inner - before
            small = cv2.resize(frame.image, inner.tolist(), interpolation=cv2.INTER_AREA)
            image = cv2.copyMakeBorder(small, top, bottom, left, right, cv2.BORDER_CONSTANT, value=cv2.mean(small))
            pipeline.reset()
            scene = pipeline.process(Frame(np.asarray(image), camera))
            for kind, found in zip(sides, ([x.box for x in scene.objects], [x.box for x in scene.people]), strict=True):
                sides[kind] += [float((box[2:] - box[:2]).max()) for box in found[:1]]
        missed |= {kind for kind, found_sides in sides.items() if len(found_sides) < _LEAST_FOUND}
        smallest |= {kind: float(np.median(sides[kind])) for kind in sides.keys() - missed}
        if missed == sides.keys():
            break
    return [
        {"found": kind, "longer side, px": round(side), "% of the image's width": 100 * side / camera.width}
        for kind, side in sorted(smallest.items())
    ]
