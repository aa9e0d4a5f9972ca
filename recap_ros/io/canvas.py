"""Smooth drawing on an RGB image, with strokes and text that grow with its size."""

from __future__ import annotations

from functools import lru_cache

import cv2
import numpy as np
from PIL import Image as Picture
from PIL import ImageDraw, ImageFont

from recap_ros.arrays import Array, Image
from recap_ros.geometry import boxes

Colour = tuple[int, int, int]

WHITE: Colour = (255, 255, 255)
INK: Colour = (18, 22, 30)

_SHIFT = 4
_FAR = 30_000
_REFERENCE_SIDE = 640
_TEXT_SIZE = 14
_MIN_TEXT_SIZE = 11
_LABEL_OPACITY = 0.82


def _fixed(pixels: Array) -> Array:
    """Pixels in OpenCV's fixed-point form."""
    return np.round(np.clip(pixels, -_FAR, _FAR) * 2**_SHIFT).astype(np.int32, order="C")


@lru_cache(maxsize=256)
def _tag(text: str, colour: Colour, size: int) -> Image:
    """White text on a dark plate with a coloured edge."""
    font = ImageFont.load_default(size)
    margin = size // 3
    plate = Picture.new("RGB", (round(font.getlength(text)) + 4 * margin, size + 2 * margin), INK)
    draw = ImageDraw.Draw(plate)
    draw.rectangle((0, 0, margin - 1, plate.height), colour)
    draw.text((2.5 * margin, plate.height / 2), text, WHITE, font, "lm")
    return np.array(plate)


class Canvas:
    """Draws on a copy of an image. Widths and radii are pixels of a 640-pixel image."""

    def __init__(self, image: Image) -> None:
        self.image = image.copy()
        self._unit = max(image.shape[:2]) / _REFERENCE_SIDE
        self._labels: list[Array] = []

    def _width(self, width: float) -> int:
        return max(round(width * self._unit), 1)

    def lines(self, paths: Array, colour: Colour, width: float = 1, closed: bool = False) -> None:
        """Stroke paths (N, M, 2)."""
        cv2.polylines(self.image, list(_fixed(paths)), closed, colour, self._width(width), cv2.LINE_AA, _SHIFT)

    def fill(self, polygon: Array, colour: Colour, opacity: float) -> None:
        """Tint the inside of a polygon (N, 2)."""
        left, top, right, bottom = np.clip(boxes.bounds(polygon) + np.array([-1, -1, 3, 3]), 0, _FAR).astype(int)
        region = self.image[top:bottom, left:right]
        if region.size:
            painted = region.copy()
            cv2.fillPoly(painted, [_fixed(polygon - (left, top))], colour, cv2.LINE_AA, _SHIFT)
            region[:] = cv2.addWeighted(painted, opacity, region, 1 - opacity, 0)

    def dot(self, pixel: Array, colour: Colour, radius: float) -> None:
        """A disc with a dark rim."""
        centre = _fixed(pixel).tolist()
        for shade, size in ((INK, radius + 1), (colour, radius)):
            cv2.circle(self.image, centre, round(size * self._unit * 2**_SHIFT), shade, -1, cv2.LINE_AA, _SHIFT)

    def label(self, text: str, above: Array, colour: Colour, widest: float = np.inf) -> None:
        """A tag centred over a pixel, moved inside the image and clear of earlier ones; none if over `widest`."""
        height, width = self.image.shape[:2]
        tag = _tag(text, colour, max(round(_TEXT_SIZE * self._unit), _MIN_TEXT_SIZE))[:height, :width]
        rows, columns = tag.shape[:2]
        if columns > widest:
            return
        left = int(np.clip(above[0] - columns / 2, 0, width - columns))
        top = int(np.clip(above[1] - rows - self._width(5), 0, height - rows))
        places = [np.array([left, y, left + columns, y + rows]) for y in range(top, height - rows + 1, rows + 2)]
        free = (place for place in places if not any(boxes.intersection(place, other) for other in self._labels))
        self._labels.append(next(free, places[0]))
        top = self._labels[-1][1]
        region = self.image[top : top + rows, left : left + columns]
        region[:] = cv2.addWeighted(tag, _LABEL_OPACITY, region, 1 - _LABEL_OPACITY, 0)
