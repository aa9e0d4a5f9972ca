"""Mask images, and the outlines of masks."""

from __future__ import annotations

import re
from collections.abc import Iterator, Sequence
from functools import partial
from io import BytesIO
from pathlib import Path

import cv2
import numpy as np
import PIL.Image
import shapely
from scipy.ndimage import gaussian_filter1d, maximum_filter, minimum_filter

from recap_offline.curves.marks import Entry, Mark, Sheet
from recap_offline.curves.photos import PhotoFinder
from recap_ros.arrays import Array
from recap_ros.errors import RecapError
from recap_ros.frame import check_size

MAX_LABELS = 64

_SUFFIX = re.compile(r"[_.-]mask$", re.IGNORECASE)
_SPECK = 0.1
"""Pieces under this share of the largest one's area are noise."""
_TOLERANCE = 0.1
_VOID = 255
"""The palette index with which PASCAL-style masks border their objects."""
_NOISE = 32
"""How far lossy compression moves a flat grey."""


def outlines(mask: Array) -> list[Array]:
    """The outer edges (N, 2) of a mask's pieces, the largest first, without specks or the pixels' staircase."""
    contours, _ = cv2.findContours(np.ascontiguousarray(mask, np.uint8), cv2.RETR_EXTERNAL, cv2.CHAIN_APPROX_NONE)
    rings = []
    for contour in without_specks([contour[:, 0].astype(float) for contour in contours]):
        smooth = gaussian_filter1d(contour, 1.0, axis=0, mode="wrap")
        # A contour runs through the centres of the outermost pixels, and touches itself at narrow necks.
        edge = shapely.LineString([*smooth, smooth[0]]).buffer(0.5, quad_segs=2).exterior
        rings.append(np.array(shapely.Polygon(edge).simplify(_TOLERANCE).exterior.coords)[:-1])
    return rings


def filled(rings: Sequence[Array], shape: tuple[int, ...]) -> Array:
    """The mask (H, W) of the pixels whose centres lie in polygons (N, 2)."""
    mask = np.zeros(shape, bool)
    for ring in (ring for ring in rings if len(ring) > 2 and np.isfinite(ring).all()):
        low, high = (np.clip(x, 0, shape[::-1]).astype(int) for x in (ring.min(0), ring.max(0) + 1))
        y, x = np.ogrid[low[1] : high[1], low[0] : high[0]]
        mask[y, x] |= shapely.contains_xy(shapely.Polygon(ring), x, y)
    return mask


def without_specks(rings: Sequence[Array]) -> list[Array]:
    """Polygons (N, 2) from the largest down to a tenth of it."""
    areas = np.array([cv2.contourArea(ring.astype(np.float32)) if len(ring) else 0 for ring in rings])
    return [rings[index] for index in np.argsort(-areas, kind="stable") if areas[index] >= _SPECK * areas.max()]


def mask_marks(mask: Array, label: str, group: str | None, corner: Array | int = 0) -> list[Mark]:
    """A polygon for each piece of a mask whose first pixel is at `corner`; an empty polygon for an empty mask."""
    return [Mark(label, "polygon", ring + corner, group) for ring in outlines(mask) or [np.zeros((0, 2))]]


def decode_labels(file: Path | BytesIO) -> Array:
    """The (H, W) integers of a mask image: 0 for the background, else a grey level, palette index or 0xRRGGBB."""
    try:
        with PIL.Image.open(file) as picture:
            check_size(*picture.size)
            if picture.mode == "P":
                labels = np.asarray(picture)
                return labels * (labels != _VOID) if ((labels > 0) & (labels < _VOID)).any() else labels
            if picture.mode.startswith("I"):
                return np.asarray(picture)
            pixels = np.asarray(picture.convert("RGBA"))
    except (OSError, SyntaxError, ValueError, PIL.Image.DecompressionBombError) as error:
        raise RecapError("the mask is damaged, or not an image") from error
    if pixels[..., 3].min() < pixels[..., 3].max():
        return _hardened(pixels[..., 3])
    if (pixels[..., :1] == pixels[..., 1:3]).all():
        return _hardened(pixels[..., 0])
    return pixels[..., :3] @ np.array([1 << 16, 1 << 8, 1], np.int32)


def _hardened(grey: Array) -> Array:
    """A white-on-black mask without its soft edge. Greys that fill whole regions are labels, and stay."""
    top = int(grey.max())
    between = (grey > 0) & (grey < top)
    if len(np.unique(grey)) > _NOISE:
        between &= (grey > _NOISE) & (grey < top - _NOISE)
    flat = maximum_filter(grey, 3) == minimum_filter(grey, 3)
    return grey if top <= _NOISE or (between & flat).any() else (grey > top / 2) * np.uint8(255)


def mask_files(folder: Path) -> list[Path]:
    """The masks in a folder or its `masks`. Where some are named `*_mask.png`, the other PNGs are the photos."""
    folder = folder / "masks" if (folder / "masks").is_dir() else folder
    files = [path for path in sorted(folder.glob("[!.]*")) if path.suffix.lower() == ".png"]
    return [path for path in files if _SUFFIX.search(path.stem)] or files


def _photo_of(mask: Path, finder: PhotoFinder) -> Path:
    """The image that a mask file belongs to."""
    return finder.by_stem(mask, _SUFFIX.sub("", mask.stem))


def read_mask(path: Path, finder: PhotoFinder) -> Iterator[Entry]:
    """One object a file. Each value is a structure of it, named by its number, or as `#rrggbb`."""
    yield str(path), partial(_sheet, path, finder)


def _label_name(value: int) -> str:
    """What users call a mask's value."""
    return str(value) if value < 1 << 8 else f"#{value:06x}"


def _sheet(path: Path, finder: PhotoFinder) -> Sheet:
    labels = decode_labels(path)
    values = np.unique(labels[labels > 0])
    if not 0 < len(values) <= MAX_LABELS:
        raise RecapError(f"it has {len(values)} values, which is no mask" if len(values) else "the mask is empty")
    if labels[[0, 0, -1, -1], [0, -1, 0, -1]].all():
        raise RecapError("the mask's background must be black (0), but none of its corners is")
    marks = [mark for value in values for mark in mask_marks(labels == value, _label_name(value), "")]
    return Sheet(_photo_of(path, finder), (labels.shape[1], labels.shape[0]), marks)
