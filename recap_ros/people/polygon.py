"""From a limb's landmarks to a simple polygon round what is seen of it. Points are complex."""

from __future__ import annotations

import itertools

import numpy as np
import shapely

from recap_ros.arrays import Array
from recap_ros.outlines.points import as_complex, as_pixels

SHARPEST = np.radians(30)
"""An outward corner that is sharper than this is a spike."""

_LEAST_AREA = 1.0


def shortened(outline: Array, stations: Array, seen: Array) -> Array:
    """The outline (L,) with the landmarks outside the stations `seen` (2,) drawn back along their side."""
    if seen[0] <= stations.min() and seen[1] >= stations.max():
        return outline
    result, tip = outline.copy(), len(outline) // 2
    for side in (np.arange(tip + 1), np.arange(len(outline) - 1, tip, -1)):
        along = np.maximum.accumulate(stations[side])
        kept = along.clip(*seen)
        result[side] = np.where(kept == along, outline[side], np.interp(kept, along, outline[side]))
    return result


def tidy(outline: Array, size: float, width: int, height: int) -> Array | None:
    """As many landmarks on the silhouette of an outline within the image; None if next to nothing is left.

    Those that are on the silhouette stay, and those that are hidden or cut off are spread between them.
    """
    pixels = as_pixels(outline)
    within = pixels.min() >= 0 and (pixels.max(0) <= (width - 1, height - 1)).all()
    if within and is_simple(outline):
        return outline
    region = shapely.make_valid(shapely.polygons(pixels), method="structure", keep_collapsed=False)
    if not within:
        region = region.intersection(shapely.box(0, 0, width - 1, height - 1))
    piece = max(getattr(region, "geoms", [region]), key=shapely.area, default=None)
    if piece is None or piece.area < _LEAST_AREA * size**2:
        return None
    ring = as_complex(shapely.get_coordinates(shapely.remove_repeated_points(piece.exterior, size / 100)))[:-1]
    ring = _pruned(ring if _area(ring) * _area(outline) > 0 else ring[::-1], len(outline))
    return _relabelled(ring, outline) if shapely.polygons(as_pixels(ring)).is_valid else None


def dragged(polygon: Array, moves: Array, width: int, height: int) -> Array | None:
    """A tidy polygon whose landmarks have moved a little, with those on the image's edge kept there; None if untidy."""
    pixels, limits = as_pixels(polygon), np.array([width - 1, height - 1])
    free = (pixels > 0) & (pixels < limits)
    result = as_complex((pixels + free * as_pixels(moves)).clip(0, limits))
    return result if is_simple(result) else None


def is_simple(ring: Array) -> bool:
    """Whether a polygon neither touches itself nor has a spike."""
    return bool(corners(ring).min() > SHARPEST and shapely.is_simple(shapely.linearrings(as_pixels(ring))))


def corners(ring: Array) -> Array:
    """The interior angle at each vertex of a polygon; zero at a repeated one."""
    edges = _edges(ring)
    turns = edges[1:] * edges[:-1].conj()
    return (np.pi - np.angle(turns) * np.sign(_area(ring))) * (turns != 0)


def _edges(ring: Array) -> Array:
    """The (N + 1,) edges from the one into the first vertex to the one out of the last."""
    closed = np.concatenate([ring[-1:], ring, ring[:1]])
    return closed[1:] - closed[:-1]


def _area(ring: Array) -> float:
    return float(np.vdot(ring, _edges(ring)[1:]).imag / 2)


def _pruned(ring: Array, most: int) -> Array:
    """Without spikes, and with the least telling vertices dropped until `most` are left."""
    while len(ring) > 3:
        spikes = corners(ring) <= SHARPEST
        if len(ring) <= most and not spikes.any():
            break
        edges = _edges(ring)
        for index in np.argsort(np.abs((edges[1:] * edges[:-1].conj()).imag) * ~spikes):
            fewer = np.delete(ring, index)
            if shapely.polygons(as_pixels(fewer)).is_valid:
                break
        ring = fewer
    return ring


def _relabelled(ring: Array, outline: Array) -> Array:
    """The same polygon as `ring`, with one vertex for each landmark of `outline` and in their order."""
    count, gaps = len(outline), np.abs(ring[:, None] - outline) ** 2
    vertex, landmark = np.unravel_index(gaps.argmin(), gaps.shape)
    vertices, landmarks = (vertex + np.arange(len(ring) + 1)) % len(ring), (landmark + np.arange(count)) % count
    # From the closest pair on, each vertex takes a later landmark than the last: the cheapest way, row by row.
    spare = count - len(ring)
    costs = gaps[vertices[:-1, None], landmarks[np.arange(len(ring))[:, None] + np.arange(spare + 1)]]
    costs[0, 1:] = np.inf
    for before, row in itertools.pairwise(costs):
        row += np.minimum.accumulate(before)
    taken = [count]
    for index in reversed(range(len(ring))):
        spare = int(costs[index, : spare + 1].argmin())
        taken.append(index + spare)
    return np.interp((np.arange(count) - landmark) % count, taken[::-1], ring[vertices])
