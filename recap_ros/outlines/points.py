"""Image points as complex numbers x + iy, so that a product turns and scales."""

from __future__ import annotations

import cv2
import numpy as np

from recap_ros.arrays import Array


def as_complex(pixels: Array) -> Array:
    """Points (...) from pixels (..., 2)."""
    return pixels[..., 0] + 1j * pixels[..., 1]


def as_pixels(points: Array) -> Array:
    """Pixels (..., 2) from points (...)."""
    return np.ascontiguousarray(points, complex)[..., None].view(float)


def sample(image: Array, points: Array) -> Array:
    """Bilinear samples (A, B, C) at complex points (A, B)."""
    pixels = points.astype(np.complex64, order="C", copy=False)[..., None].view(np.float32)
    return cv2.remap(image, pixels, None, cv2.INTER_LINEAR, borderMode=cv2.BORDER_REPLICATE)


def patch_grid(side: int, reach: float) -> Array:
    """The (side * side,) offsets of a square patch that extends `reach` each way."""
    steps = np.linspace(-reach, reach, side)
    return (steps + 1j * steps[:, None]).ravel()
