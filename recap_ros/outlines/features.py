"""What an AAM sees: feature maps of a crop in which the object lies upright and at a fixed resolution."""

from __future__ import annotations

from dataclasses import dataclass
from functools import cached_property

import cv2
import numpy as np

from recap_ros.arrays import Array, Image
from recap_ros.geometry.resample import warp
from recap_ros.inference.encoder import Encoder
from recap_ros.inference.tokens import PATCH
from recap_ros.outlines.points import sample
from recap_ros.outlines.shape import Placement, ShapeModel

FEATURES = ("intensity", "sift", "learned")

_MARGIN = 0.25
"""Round the mean shape, in sizes: room for the patches, and for the fit to move."""
_PLANE = 4
"""OpenCV samples images of up to this many channels much faster."""

_LIGHTING = 2.5
_FLAT = 4.0
"""The grey levels of contrast below which a region counts as flat."""
_BINS = 8
_CELL = 1.3
_CLIP = 0.6
_ANGLES = 2 * np.pi * np.arange(_BINS) / _BINS
_INTO_BINS = np.array([np.cos(_ANGLES), np.sin(_ANGLES), np.full(_BINS, -np.cos(_ANGLES[1]))], np.float32)


def intensity(grey: Array) -> list[Array]:
    """Grey levels, with the lighting's local mean and contrast taken out."""
    detail = grey - cv2.GaussianBlur(grey, (0, 0), _LIGHTING)
    return [detail / (np.sqrt(cv2.GaussianBlur(detail * detail, (0, 0), _LIGHTING)) + _FLAT)]


def dense_sift(grey: Array) -> list[Array]:
    """Each pixel's SIFT cell: a histogram of the gradient's direction round it, normalised and clipped."""
    right, down = (cv2.Sobel(grey, -1, *order, scale=0.5) for order in ((1, 0), (0, 1)))
    gradients = cv2.merge([right, down, cv2.magnitude(right, down)]).reshape(-1, 3)
    votes = [np.maximum(gradients @ half, 0).reshape(*grey.shape, -1) for half in np.split(_INTO_BINS, 2, axis=1)]
    cells = [cv2.GaussianBlur(plane, (7, 7), _CELL) for plane in votes]
    squares = sum(plane * plane for plane in cells) @ np.ones(_PLANE, np.float32)
    gain = cv2.merge([1 / (np.sqrt(squares) + np.float32(_FLAT))] * _PLANE)
    return [np.minimum(plane * gain, _CLIP) for plane in cells]


@dataclass(frozen=True, eq=False)
class Maps:
    """Feature planes, on which the image's point z lies at `factor * z + shift`."""

    planes: list[Array]
    factor: complex
    shift: complex

    def under(self, centres: Array, offsets: Array) -> Array:
        """The (G, D) features at image points `centres` (G, S) plus `offsets` (S,). Either may have 1 for S."""
        points = (self.factor * centres + self.shift).astype(np.complex64)
        points = points + (self.factor * offsets).astype(np.complex64)
        return np.concatenate([sample(plane, points).reshape(len(points), -1) for plane in self.planes], 1)


@dataclass(frozen=True, eq=False)
class Lens:
    """Crops round a `shape` at `resolution` pixels per size, and computes one of `FEATURES` there.

    `projection` (TOKEN_WIDTH, C) takes the encoder's tokens to the `learned` channels; the other features have none.
    """

    feature: str
    resolution: float
    shape: ShapeModel
    projection: Array | None = None

    @cached_property
    def _window(self) -> tuple[complex, int, int]:
        """The crop's first pixel in the shape's frame, and its width and height, which are whole tokens."""
        pixels = np.array([self.shape.mean.real, self.shape.mean.imag])
        sides = np.ceil((np.ptp(pixels, axis=1) + 2 * _MARGIN) * self.resolution / PATCH).astype(int) * PATCH
        origin = (pixels.min(1) + pixels.max(1)) / 2 - sides / self.resolution / 2
        return complex(*origin), int(sides[0]), int(sides[1])

    def crop(self, image: Image, placement: Placement) -> tuple[Image, complex, complex]:
        """The crop, and the factor and shift that take its pixels to the image."""
        origin, width, height = self._window
        factor, shift = placement.factor / self.resolution, placement.factor * origin + placement.shift
        return warp(image, affine(factor, shift), width, height), factor, shift

    def __call__(self, image: Image, placement: Placement, encoder: Encoder | None) -> Maps:
        """The features round a placed shape. Only the `learned` ones need the encoder."""
        crop, factor, shift = self.crop(image, placement)
        if self.projection is None:
            grey = cv2.cvtColor(crop, cv2.COLOR_RGB2GRAY).astype(np.float32)
            return Maps((dense_sift if self.feature == "sift" else intensity)(grey), 1 / factor, -shift / factor)
        if encoder is None:
            raise ValueError("learned features need the encoder")
        tokens = encoder(crop)[0]
        planes = [tokens @ part for part in np.hsplit(self.projection, self.projection.shape[1] // _PLANE)]
        factor, shift = factor * PATCH, shift + factor * (PATCH - 1) * (0.5 + 0.5j)
        return Maps(planes, 1 / factor, -shift / factor)


def affine(factor: complex, shift: complex) -> Array:
    """The 2x3 matrix of z -> factor z + shift."""
    return np.array([[factor.real, -factor.imag, shift.real], [factor.imag, factor.real, shift.imag]])
