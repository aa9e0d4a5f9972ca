"""Pictures of a fish whose outline is known exactly."""

import cv2
import numpy as np

from recap_ros.outlines.points import as_pixels

ANGLES = 2 * np.pi * np.arange(32) / 32


def outline(fatness=0.0, bend=0.0):
    x = np.cos(ANGLES) / 2
    y = np.sin(ANGLES) * (0.2 + 0.03 * fatness + 0.08 * x) * (1 + 0.45 * np.sin(3 * ANGLES) ** 2 * (x < 0))
    return x + 1j * (y + 0.15 * bend * x**2)


def water(rng, width=160, height=160):
    return cv2.resize(rng.integers(60, 140, (7, 7, 3), np.uint8), (width, height), interpolation=cv2.INTER_CUBIC)


def draw(image, points, factor):
    """An orange fish with an eye and a stripe."""
    fixed = np.round(as_pixels(points) * 16).astype(np.int32)
    cv2.fillPoly(image, [fixed], (250, 170, 40), cv2.LINE_AA, 4)
    eye = np.round(as_pixels(0.7 * points[:1] + 0.3 * points.mean())[0] * 16).astype(int).tolist()
    cv2.circle(image, eye, round(16 * 0.04 * abs(factor)), (10, 10, 10), -1, cv2.LINE_AA, 4)
    cv2.polylines(image, [fixed[[9, 23]]], False, (255, 255, 255), max(round(0.06 * abs(factor)), 1), cv2.LINE_AA, 4)
    return image


def random_fish(rng):
    """A picture and the outline (32,) in it."""
    factor = rng.uniform(75, 100) * np.exp(1j * rng.normal(0, 0.2))
    points = factor * outline(*rng.uniform(-1.5, 1.5, 2)) + complex(*rng.uniform(70, 90, 2))
    return draw(water(rng), points, factor), points
