"""Resampling without aliasing, at a cost that depends on the output's size alone."""

from __future__ import annotations

import cv2
import numpy as np

from recap_ros.arrays import Array

_MAX_SAMPLES = 3


def oversampling(shrink: float) -> int:
    """Samples to take along each side of an output pixel that spans `shrink` input pixels."""
    return int(np.clip(np.ceil(shrink - 0.4), 1, _MAX_SAMPLES))


def scaling(factor_x: float, factor_y: float) -> Array:
    """The 3x3 map of pixel coordinates under a resize by these factors."""
    return np.array([[factor_x, 0, (factor_x - 1) / 2], [0, factor_y, (factor_y - 1) / 2], [0, 0, 1.0]])


def warp(image: Array, image_from_output: Array, width: int, height: int) -> Array:
    """Sample an image through a 2x3 or 3x3 affine map of output pixels. What lies outside it is black."""
    samples = oversampling(abs(np.linalg.det(image_from_output[:2, :2])) ** 0.5)
    matrix = image_from_output[:2] @ scaling(1 / samples, 1 / samples)
    flags = cv2.INTER_LINEAR | cv2.WARP_INVERSE_MAP
    fine = cv2.warpAffine(image, matrix, (width * samples, height * samples), flags=flags)
    return cv2.resize(fine, (width, height), interpolation=cv2.INTER_AREA)


def shrink(image: Array, width: int, height: int) -> Array:
    """Resize the whole image."""
    samples = oversampling(image.shape[1] / width)
    fine = cv2.resize(image, (width * samples, height * samples), interpolation=cv2.INTER_LINEAR)
    return cv2.resize(fine, (width, height), interpolation=cv2.INTER_AREA)
