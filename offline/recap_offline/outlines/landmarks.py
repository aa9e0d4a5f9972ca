"""Choosing a model's points on the reference shape, from where shape flow carries them to every sample."""

from __future__ import annotations

from collections.abc import Sequence

import numpy as np
import shapely

from recap_offline.shape_flow.shapes import Shape
from recap_ros.arrays import Array
from recap_ros.outlines.points import as_complex, as_pixels
from recap_ros.outlines.result import Span

SPACING = 0.09
"""Between landmarks, in sizes, unless their number is given."""
_JUMP = 4.0
"""A step this many times the usual one parts two curves of a channel."""
_SAME_POINT = 0.02
_LEAST = {False: 3, True: 6}
_WITHIN = 0.9


def choose_landmarks(
    curves: Array, names: Sequence[str], shapes: Sequence[Shape], count: int | None = None
) -> tuple[Array, tuple[Span, ...]]:
    """Points (L,) spread evenly over the reference's channels (C, M, 2), and the curves that they make.

    The samples' `shapes` say which channels are closed, and which are lone points. Every curve gets enough points
    to be one, so there may be more than `count`.
    """
    size, pieces = np.ptp(curves.reshape(-1, 2), axis=0).max(), []
    for channel, (name, points) in enumerate(zip(names, as_complex(curves), strict=True)):
        drawn = [curve for shape in shapes for curve in shape.curves if curve.channel == channel]
        steps = np.abs(np.diff(points))
        if np.mean([len(curve.points) == 1 for curve in drawn]) > 0.5:
            parts = [
                part.mean(keepdims=True) for part in np.split(points, 1 + np.flatnonzero(steps > _SAME_POINT * size))
            ]
        else:
            several = round(len(drawn) / sum(any(x.channel == channel for x in shape.curves) for shape in shapes)) > 1
            parts = np.split(points, 1 + np.flatnonzero(several & (steps > _JUMP * np.median(steps))))
        closed = bool(np.mean([curve.closed for curve in drawn]) > 0.5)
        for number, part in enumerate(parts, 1):
            ring = closed and len(part) > 2
            pieces.append((name if len(parts) == 1 else f"{name}_{number}", np.append(part, part[:ring]), ring))
    arcs = [np.append(0, np.abs(np.diff(path)).cumsum()) for _, path, _ in pieces]
    ends = np.append(0, np.cumsum([arc[-1] for arc in arcs]))
    shares = np.diff(np.round(ends * (count / max(ends[-1], 1e-9) if count else 1 / (SPACING * size)))).astype(int)
    landmarks: list[complex] = []
    spans = []
    for (name, path, ring), arc, share in zip(pieces, arcs, shares.tolist(), strict=True):
        number = min(max(share, _LEAST[ring]), len(path) - ring)
        spans.append(Span(name, len(landmarks), len(landmarks) + number, ring))
        landmarks += np.interp(np.linspace(0, arc[-1], number, endpoint=not ring), arc, path).tolist()
    return np.array(landmarks), tuple(spans)


def region(landmarks: Array, spans: Sequence[Span], margin: float) -> shapely.Geometry:
    """What an object covers, grown by a margin: its largest closed curve if that holds the rest, else their hull."""
    pixels = as_pixels(landmarks)
    rings = [shapely.make_valid(shapely.polygons(pixels[x.start : x.stop])).buffer(margin) for x in spans if x.closed]
    largest = max(rings, key=shapely.area, default=None)
    if largest is not None and shapely.intersects_xy(largest, *pixels.T).mean() >= _WITHIN:
        return largest
    return shapely.multipoints(pixels).convex_hull.buffer(margin)


def lattice(area: shapely.Geometry, step: float) -> Array:
    """The points (P,) of a square grid that lie in a region."""
    left, top, right, bottom = area.bounds
    points = (np.arange(left + step / 2, right, step) + 1j * np.arange(top + step / 2, bottom, step)[:, None]).ravel()
    return points[shapely.intersects_xy(area, points.real, points.imag)]
