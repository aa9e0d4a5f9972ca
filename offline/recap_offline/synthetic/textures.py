"""Random colours, textures and materials."""

from __future__ import annotations

import colorsys
import string
from collections.abc import Sequence
from functools import lru_cache
from pathlib import Path

import cv2
import numpy as np
from numpy.random import Generator
from numpy.typing import ArrayLike

from recap_offline.synthetic.render import Material
from recap_ros.arrays import Array, Image
from recap_ros.io.images import read_image

_KEPT_PHOTOS = 600


class PhotoPool:
    """Photos for backdrops and printed surfaces."""

    def __init__(self, paths: Sequence[Path]) -> None:
        self._paths = paths
        self._read = lru_cache(_KEPT_PHOTOS)(read_image)

    def patch(self, rng: Generator, width: int, height: int, least: float = 0.4) -> Image:
        """A random part of a random photo, at least this share of its width."""
        photo = self._read(self._paths[int(rng.integers(len(self._paths)))])
        span = np.maximum(np.array(photo.shape[:2]) * rng.uniform(least, 1), 2).astype(int)
        top, left = rng.integers(photo.shape[:2] - span + 1)
        return np.asarray(cv2.resize(photo[top : top + span[0], left : left + span[1]], (width, height)))


def any_colour(rng: Generator) -> Array:
    """An RGB colour, more often muted than vivid."""
    return 255 * np.array(colorsys.hsv_to_rgb(rng.random(), rng.random() ** 1.7, rng.uniform(0.1, 1)))


def vivid(rng: Generator) -> Array:
    """An RGB colour of dyed plastic."""
    return 255 * np.array(colorsys.hsv_to_rgb(rng.random(), rng.uniform(0.5, 1), rng.uniform(0.4, 1)))


def grey(rng: Generator, low: float, high: float) -> Array:
    """A slightly tinted grey with a level in this range."""
    return (rng.uniform(low, high) * np.exp(rng.normal(0, 0.025, 3))).clip(0, 255)


def contrasting(rng: Generator, colour: Array) -> Array:
    """A grey that can be read on this colour."""
    return grey(rng, 130, 255) if colour.mean() < 110 else grey(rng, 10, 100)


def flat(colour: ArrayLike, width: int = 1, height: int = 1) -> Image:
    """A texture of one colour."""
    return np.tile(np.clip(np.asarray(colour), 0, 255).astype(np.uint8), (height, width, 1))


def mottled(rng: Generator, colour: Array, width: int, height: int, depth: float, cells: tuple[int, int]) -> Image:
    """A colour whose brightness varies by `depth` over a grid of this many rows and columns."""
    coarse = colour * (1 + depth * rng.standard_normal((*cells, 1), np.float32))
    return np.asarray(cv2.resize(coarse.clip(0, 255).astype(np.uint8), (width, height)))


def fill(image: Image, box: ArrayLike, colour: Array, line: int = -1) -> None:
    """Draw a rectangle, given as left, top, right, bottom in shares of the image."""
    left, top, right, bottom = (np.asarray(box) * np.tile(image.shape[1::-1], 2)).astype(int).tolist()
    cv2.rectangle(image, (left, top), (right, bottom), colour.tolist(), line)


def write(rng: Generator, image: Image, centre: tuple[float, float], width: float, colour: Array) -> None:
    """Draw a few random letters; `centre` and `width` are shares of the image."""
    text = "".join(rng.choice(list(string.ascii_letters), rng.integers(2, 9)))
    font = int(rng.choice([cv2.FONT_HERSHEY_SIMPLEX, cv2.FONT_HERSHEY_DUPLEX]))
    pixels = width * image.shape[1]
    scale = pixels / cv2.getTextSize(text, font, 1, 1)[0][0]
    origin = int(centre[0] * image.shape[1] - pixels / 2), int(centre[1] * image.shape[0] + 10 * scale)
    cv2.putText(image, text, origin, font, scale, colour.tolist(), 1, cv2.LINE_AA)


def stickers(rng: Generator, image: Image, count: int, size: float, top: float = 0.0) -> None:
    """Stick labels, up to `size` of the image wide, below the share `top` of its height."""
    for _ in range(count):
        centre, half = np.array([rng.uniform(0.05, 0.95), rng.uniform(top, 0.95)]), rng.uniform(0.3, 1, 2) * size / 2
        colour = any_colour(rng)
        if rng.random() < 0.7:
            fill(image, np.r_[centre - half, centre + half], colour)
        else:
            x, y = (centre * image.shape[1::-1]).astype(int).tolist()
            cv2.circle(image, (x, y), int(half[0] * image.shape[1]), colour.tolist(), -1, cv2.LINE_AA)
        write(rng, image, (centre[0], centre[1]), 1.6 * half[0], contrasting(rng, colour))


def wood(rng: Generator, side: int = 96) -> Image:
    """Light or dark, with the grain running either way."""
    colour = np.array([1.0, rng.uniform(0.5, 0.85), rng.uniform(0.25, 0.6)]) * rng.uniform(50, 235)
    cells = int(rng.integers(20, side)), 4
    return mottled(rng, colour, side, side, rng.uniform(0.02, 0.12), cells if rng.random() < 0.6 else cells[::-1])


def any_texture(rng: Generator, photos: PhotoPool, side: int = 96) -> Image:
    """Plain, printed, grained, speckled or checked."""
    kind = rng.integers(7)
    if kind == 0:
        return photos.patch(rng, side, side, least=0.1)
    if kind == 1:
        return wood(rng, side)
    colour = any_colour(rng) if rng.random() < 0.6 else grey(rng, 10, 250)
    if kind == 2:
        return mottled(rng, colour, side, side, rng.uniform(0.03, 0.3), (side // int(rng.integers(1, 4)),) * 2)
    if kind == 3:
        cells = rng.random(rng.integers(1, 14, 2)) < 0.5
        checks = np.where(cells[..., None], colour, contrasting(rng, colour)).astype(np.uint8)
        return np.asarray(cv2.resize(checks, (side, side), interpolation=cv2.INTER_NEAREST))
    texture = mottled(rng, colour, side, side, 0.04, (4, 4))
    stickers(rng, texture, int(rng.integers(5)) * (kind == 4), 0.4)
    return texture


def any_finish(rng: Generator, texture: Image) -> Material:
    """The texture on anything from matt plastic to polished metal."""
    return Material(texture, 0.6 * rng.random() ** 2, np.exp(rng.uniform(1, 4.5)), 0.12 * rng.random() ** 3)


def metal(rng: Generator) -> Material:
    """Steel, or now and then brass."""
    colour = grey(rng, 90, 225) * ((1, 0.82, 0.45) if rng.random() < 0.15 else 1)
    return Material(
        mottled(rng, colour, 8, 8, 0.12, (4, 3)), rng.uniform(0.2, 0.9), rng.uniform(5, 40), rng.uniform(0, 0.3)
    )
