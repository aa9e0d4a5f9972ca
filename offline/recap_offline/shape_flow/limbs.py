"""A limb's shape model from masks: straighten them along their bones, run shape flow, and bend the landmarks back."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import replace

import cv2
import numpy as np
from scipy.ndimage import map_coordinates

from recap_offline.datasets.limbs import LimbSample
from recap_offline.shape_flow.correspond import correspond
from recap_offline.shape_flow.shapes import Curve, Shape
from recap_ros.arrays import Array
from recap_ros.outlines.points import as_complex, as_pixels
from recap_ros.people.limb import LimbShape, Pose, Skin

_RESOLUTION = 8
"""Pixels per size in a straightened mask."""
_HALF_WIDTH = 2.5
_OVERHANG = (2.5, 4.0)
_TIP = 0.5
"""The spine ends this share of the last bone past the last joint."""

_ANCHOR_OFFSET = 0.5

_CROWDING = 1.0
"""Landmarks are this much denser round the middle joint and the tip, where the outline turns."""
_CROWDING_REACH = 1.3


def build_shape(
    samples: Sequence[LimbSample], landmarks: int, modes: int, device: str = "cpu"
) -> tuple[LimbShape, list[Pose], Array]:
    """The shape model, with each sample's pose and its (N, L) landmarks in its image.

    The joints are marked on the reference like the landmarks, and the flow carries both to every sample.
    """
    lengths = np.median([np.abs(np.diff(sample.pose.joints)) / sample.pose.size for sample in samples], 0)
    rest = np.append(0, lengths.cumsum())
    masks = [straightened(sample, rest) for sample in samples]
    # Anchors on one line would leave the flow free to slide one side of the limb against the other.
    anchors = np.append(rest - 1j * _ANCHOR_OFFSET, rest + 1j * _ANCHOR_OFFSET)
    joints = as_pixels(anchors)
    reference = _curve(np.mean(masks, 0))
    shapes = [Shape([Curve(_curve(mask), closed=True)], joints) for mask in masks]
    flow = correspond(shapes, Shape([Curve(reference, closed=True)], joints), device=device)

    marks = _landmarks(as_complex(reference), rest, landmarks)
    # The reference reaches the flow's frame by a scaling and a shift, which its joints give away.
    to_frame = np.polyfit(anchors, as_complex(flow.anchors), 1)
    carried = as_complex(flow.carry(as_pixels(np.polyval(to_frame, np.append(marks, rest)))))
    placed = np.array([bent(points, sample.pose, rest) for points, sample in zip(carried, samples, strict=True)])
    outlines = placed[:, :landmarks]
    poses = [replace(sample.pose, joints=row) for sample, row in zip(samples, placed[:, landmarks:], strict=True)]

    stations = _stations(marks, rest)
    skin = Skin.at(stations, rest)
    pairs = zip(poses, outlines, strict=True)
    offsets = np.array(
        [pose.handed((outline - skin.spine @ pose.joints) / skin.frames(pose)) for pose, outline in pairs]
    )
    mean = offsets.mean(0)
    _, deviations, directions = np.linalg.svd((offsets - mean).view(float) / len(offsets) ** 0.5, full_matrices=False)
    radius = float(np.median([sample.pose.size / sample.scale for sample in samples]))
    basis = np.ascontiguousarray(deviations[:modes, None] * directions[:modes]).view(complex)
    return LimbShape(rest, stations, mean, basis, radius), poses, outlines


def bent(points: Array, pose: Pose, rest: Array) -> Array:
    """Where points (N,) of the straight limb lie in the image of a posed one."""
    stations = _stations(points, rest)
    return Skin.at(stations, rest).place(pose, points - stations)


def straightened(sample: LimbSample, rest: Array) -> Array:
    """A sample's mask, as a left limb that lies straight with its joints at `rest`."""
    along = np.arange(-_OVERHANG[0], rest[-1] + _OVERHANG[1], 1 / _RESOLUTION)
    grid = along + 1j * np.arange(-_HALF_WIDTH, _HALF_WIDTH + 1e-6, 1 / _RESOLUTION)[:, None]
    points = bent(grid.ravel(), sample.pose, rest).reshape(grid.shape)
    upper, lower = (
        map_coordinates(1.0 * (sample.mask == part), [points.imag, points.real], order=1) for part in (1, 2)
    )
    own, other = np.where(along < rest[1], [upper, lower], [lower, upper])
    # Where a folded limb lies on itself, each part is taken to go on beneath the other at the usual width.
    beneath = (np.abs(grid.imag) <= 1) & (along > 0) & (along < rest[-2])
    # Outside the bend the labels may change over a little before or after the joint.
    first, second = np.diff(sample.pose.joints[:3])
    outside = grid.imag * sample.pose.handed(second / first).imag < 0
    return own + other * (beneath | outside & (np.abs(along - rest[1]) < 1.5))


def _stations(points: Array, rest: Array) -> Array:
    return points.real.clip(0, rest[-1] + _TIP * (rest[-1] - rest[-2]))


def _curve(mask: Array) -> Array:
    """The (M, 2) outline of a straightened mask's largest piece, in sizes."""
    fine = 4
    smooth = cv2.resize(cv2.GaussianBlur(mask, (0, 0), 1), None, fx=fine, fy=fine, interpolation=cv2.INTER_LINEAR)
    contours, _ = cv2.findContours((smooth > 0.5).astype(np.uint8), cv2.RETR_EXTERNAL, cv2.CHAIN_APPROX_NONE)
    pixels = (max(contours, key=cv2.contourArea)[::fine, 0] + 0.5) / fine - 0.5
    return pixels / _RESOLUTION - (_OVERHANG[0], _HALF_WIDTH)


def _landmarks(ring: Array, rest: Array, count: int) -> Array:
    """Points on the reference's outline, from the trunk's end round the tip, which is the middle one, and back."""
    ring = np.roll(ring, -np.abs(ring + _OVERHANG[0]).argmin())
    ring = np.append(ring, ring[0])
    ring = ring if ring[len(ring) // 4].imag < 0 else ring[::-1]
    nearness = np.abs(ring.real[1:, None] - (rest[1], ring.real.max())).min(1) / _CROWDING_REACH
    effort = np.append(0, (np.abs(np.diff(ring)) * (1 + _CROWDING * np.exp(-(nearness**2)))).cumsum())
    tip = effort[np.abs(ring - rest[-1] - _OVERHANG[1]).argmin()]
    return np.interp(np.interp(np.arange(count) + 0.5, (0, count / 2, count), (0, tip, effort[-1])), effort, ring)
