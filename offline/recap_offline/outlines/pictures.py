"""The pictures by which a user judges a build: deformation grids, shape modes, and landmarks on the samples."""

from __future__ import annotations

from collections.abc import Sequence

import cv2
import numpy as np

from recap_offline.outlines.examples import spread
from recap_offline.outlines.registered import Registered
from recap_ros.arrays import Array, Image
from recap_ros.geometry.resample import warp
from recap_ros.io.canvas import INK, WHITE, Canvas
from recap_ros.outlines.features import affine
from recap_ros.outlines.points import as_complex, as_pixels
from recap_ros.outlines.result import Span

_TILE = 256
_FILL = 0.68
_COLUMNS = 6
_SAMPLES = 18
_LINES = 13
_LINE_POINTS = 49
_MODES = 5
_DEVIATIONS = (-2, -1, 0, 1, 2)
_GRID = (90, 220, 255)
_BOLD = 640 / _TILE
"""One pixel of a tile, in a canvas's units."""


def pictures(registered: Registered) -> dict[str, Image]:
    """The three sheets, by name. The samples' last row holds the oddest shapes, where wrong labels show up."""
    oddness = np.array([(example.placement.weights**2).sum() for example in registered.examples])
    odd = np.argsort(-oddness)[:_COLUMNS].tolist()
    shown = spread([index for index in range(len(oddness)) if index not in odd], _SAMPLES - len(odd)) + odd
    grid = _grid(registered.marks)
    carried = as_complex(registered.flow.carry(as_pixels(grid.ravel())))
    grids, marks = [], []
    for index in shown:
        example, outline = registered.examples[index], registered.outlines[index]
        zoom = abs(example.placement.factor) / (_FILL * _TILE)
        origin = _middle(outline) - zoom * _TILE * (0.5 + 0.5j)
        tile = warp(example.read(), affine(zoom + 0j, origin), _TILE, _TILE)
        marks.append(_outlined(Canvas(tile), (outline - origin) / zoom, registered.curves))
        canvas = Canvas(tile // 4 * 3)
        canvas.lines(as_pixels((carried[index].reshape(grid.shape) - origin) / zoom), _GRID)
        grids.append(canvas.image)
    return {"grids": _sheet(grids, _COLUMNS), "modes": _modes(registered), "landmarks": _sheet(marks, _COLUMNS)}


def _middle(points: Array) -> complex:
    return complex(*(as_pixels(points).min(0) + as_pixels(points).max(0)) / 2)


def _grid(marks: Array) -> Array:
    """The (2 * _LINES, _LINE_POINTS) rows and columns of a grid over the marks' box."""
    (left, top), (right, bottom) = as_pixels(marks).min(0), as_pixels(marks).max(0)
    rows = np.linspace(left, right, _LINE_POINTS) + 1j * np.linspace(top, bottom, _LINES)[:, None]
    return np.vstack([rows, np.linspace(left, right, _LINES)[:, None] + 1j * np.linspace(top, bottom, _LINE_POINTS)])


def _modes(registered: Registered) -> Image:
    shape, tiles = registered.shape, []
    for number, mode in enumerate(shape.modes[:_MODES], 1):
        for deviations in _DEVIATIONS:
            canvas = Canvas(np.full((_TILE, _TILE, 3), INK, np.uint8))
            points = (shape.mean + deviations * mode - _middle(shape.mean)) * _FILL * _TILE + _TILE * (0.5 + 0.5j)
            canvas.label(f"mode {number}: {deviations:+d} sd", np.array([0, 0]), WHITE)
            tiles.append(_outlined(canvas, points, registered.curves))
    return _sheet(tiles, len(_DEVIATIONS))


def _outlined(canvas: Canvas, points: Array, curves: Sequence[Span]) -> Image:
    """With the curves drawn, and each landmark in a colour of its own."""
    pixels = as_pixels(points)
    for span in curves:
        canvas.lines(pixels[None, span.start : span.stop], WHITE, closed=span.closed)
    colours = cv2.applyColorMap(np.linspace(0, 255, len(points)).astype(np.uint8)[None], cv2.COLORMAP_HSV)[0]
    for pixel, colour in zip(pixels, colours.tolist(), strict=True):
        canvas.dot(pixel, tuple(colour), 2.2 * _BOLD)
    return canvas.image


def _sheet(tiles: list[Image], columns: int) -> Image:
    tiles = tiles + [np.zeros_like(tiles[0])] * (-len(tiles) % columns)
    return np.vstack([np.hstack(tiles[start : start + columns]) for start in range(0, len(tiles), columns)])
