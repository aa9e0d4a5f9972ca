"""Joints in a depth image. It shows skin and cloth; a joint lies some way below them."""

from __future__ import annotations

import numpy as np

from recap_ros.arrays import Array
from recap_ros.frame import Frame
from recap_ros.people.result import KEYPOINTS

_FLESH = {
    "nose": (0.015, 0.0),
    "eye": (0.02, 0.012),
    "ear": (0.03, 0.03),
    "shoulder": (0.03, 0.06),
    "elbow": (0.03, 0.04),
    "wrist": (0.03, 0.03),
    "hand": (0.035, 0.02),
    "hip": (0.03, 0.09),
    "knee": (0.035, 0.055),
    "ankle": (0.03, 0.04),
}
"""In metres: the radius of the disc that is sampled about a joint, and how far the joint lies below the surface."""

_KINDS = [name.split("_")[-1] for name in KEYPOINTS]
_REACH, _BELOW = np.array([_FLESH[kind] for kind in _KINDS]).T
_SAMPLES = 14
_SPIRAL = np.sqrt(np.linspace(0, 1, _SAMPLES)) * np.exp(2.39996j * np.arange(_SAMPLES))
_DISCS = _REACH[:, None, None] * np.stack([_SPIRAL.real, _SPIRAL.imag], 1)
_THICKNESS = 0.03
"""Samples further behind the nearest ones, as a share of their distance, are past the limb's edge."""
_LEAST = 3

_CLEARANCES = {
    ("elbow", "wrist"): 0.18,
    ("elbow", "hand"): 0.2,
    ("shoulder", "elbow"): 0.19,
    **{(kind, front): 0.15 for kind in ("shoulder", "hip", "nose", "eye", "ear") for front in ("wrist", "hand")},
    ("hip", "elbow"): 0.12,
    ("hip", "knee"): 0.25,
}
"""A joint that is measured within these metres of the other one has been measured on that one's limb."""
_CLOSEST = np.array([[_CLEARANCES.get((back, front), 0) for front in _KINDS] for back in _KINDS]) ** 2


def sample_joints(frame: Frame, pixels: Array, rays: Array, ranges: Array, size: float) -> Array:
    """(19, samples): the log distance along its unit ray that each sample gives its joint; NaN in holes.

    `ranges` (19,) are the distances that are expected, and `size` is relative to an average adult's.
    """
    discs = pixels[:, None] + _DISCS * (size * frame.camera.fx / ranges)[:, None, None]
    depths = frame.depth_at(discs.reshape(-1, 2)).reshape(-1, _SAMPLES)
    return np.log(depths / rays[:, 2:] + size * _BELOW[:, None])


def nearest_surface(samples: Array, allowed: Array) -> tuple[Array, Array]:
    """The mean (19,) of each joint's `allowed` samples that lie on the nearest surface, and where there are enough."""
    kept = np.where(allowed, samples, np.inf)
    kept.sort(1)
    inside = kept < kept[:, 1:2] + _THICKNESS
    counts = inside.sum(1)
    found = (counts >= _LEAST) & (kept[:, 1] < np.inf)
    return np.where(inside, kept, 0).sum(1) / np.maximum(counts, 1), found


def uncovered(points: Array, found: Array) -> Array:
    """Which of the measured `points` (19, 3) that are `found` are not those of a limb in front of their joint.

    The points are scaled to an average adult.
    """
    products = points @ points.T
    squares = products.diagonal()
    return found & ~((squares + squares[:, None] - 2 * products + 1e-9 < _CLOSEST) @ found)
