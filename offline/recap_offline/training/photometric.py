"""Random changes that cameras and lighting make to an image."""

from __future__ import annotations

import cv2
import numpy as np

from recap_ros.arrays import Array, Image


def degrade(image: Image, rng: np.random.Generator) -> Image:
    """Change exposure, colour and sharpness, and add noise and compression, as a cheap camera might."""
    height, width = image.shape[:2]
    result: Array = image
    if rng.random() < 0.3:
        factor = rng.uniform(0.3, 0.9)
        small = cv2.resize(result, None, fx=factor, fy=factor, interpolation=cv2.INTER_AREA)
        result = cv2.resize(small, (width, height), interpolation=cv2.INTER_LINEAR)
    if rng.random() < 0.12:
        result = cv2.filter2D(result, -1, _streak(rng))
    elif rng.random() < 0.15:
        result = cv2.addWeighted(result, 1.7, cv2.GaussianBlur(result, (0, 0), 1.0), -0.7, 0)
    saturation = 0.0 if rng.random() < 0.04 else rng.uniform(0.6, 1.3)
    result = cv2.transform(result, saturation * np.eye(3) + (1 - saturation) / 3)
    levels = np.linspace(0, 1, 256)[:, None] ** np.exp(rng.normal(0, 0.2))
    levels = levels * np.exp(rng.normal(0, 0.17) + rng.normal(0, 0.05, 3)) + rng.normal(0, 0.025)
    result = cv2.LUT(result, (levels.clip(0, 1) * 255).astype(np.uint8)[:, None])
    if rng.random() < 0.6:
        noise = rng.standard_normal((height, width, 1), np.float32) * np.float32(rng.uniform(0.5, 6))
        result = (result + noise).clip(0, 255).astype(np.uint8)
    if rng.random() < 0.5:
        encoded = cv2.imencode(".jpg", result, [cv2.IMWRITE_JPEG_QUALITY, int(rng.integers(35, 95))])[1]
        result = np.asarray(cv2.imdecode(encoded, cv2.IMREAD_COLOR))
    return result


def _streak(rng: np.random.Generator) -> Array:
    kernel = np.zeros((9, 9), np.float32)
    dx, dy = rng.integers(-3, 4, 2).tolist()
    cv2.line(kernel, (4 - dx, 4 - dy), (4 + dx, 4 + dy), (1.0,))
    return kernel / kernel.sum()
