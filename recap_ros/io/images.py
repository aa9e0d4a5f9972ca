"""Image files, and their bytes in memory."""

from __future__ import annotations

import warnings
from collections.abc import Iterator
from contextlib import contextmanager
from io import BytesIO
from pathlib import Path

import numpy as np
import PIL.Image
import PIL.ImageOps

from recap_ros.arrays import Array, Image
from recap_ros.errors import RecapError
from recap_ros.frame import MAX_PIXELS, check_size

IMAGE_SUFFIXES = (".jpg", ".jpeg", ".png", ".bmp", ".tif", ".tiff", ".webp", ".avif", ".ppm", ".pgm")

_SENSOR_BITS = (10, 12, 16)
_JPEG_QUALITY = 92


def to_bytes(pixels: Array) -> Image:
    """16-bit samples as bytes. Cameras often fill only the low 10 or 12 bits."""
    used = int(pixels.max()).bit_length()
    bits = next((bits for bits in _SENSOR_BITS if bits >= used), used)
    return (pixels >> (bits - 8)).astype(np.uint8)


@contextmanager
def _opened(data: bytes) -> Iterator[PIL.Image.Image]:
    """The picture in these bytes, whose size is checked before it is decoded."""
    try:
        with warnings.catch_warnings():
            warnings.simplefilter("ignore")
            picture = PIL.Image.open(BytesIO(data))
            check_size(*picture.size)
            yield picture
    except PIL.Image.DecompressionBombError as error:
        raise RecapError(f"the image is over the limit of {MAX_PIXELS // 10**6} megapixels") from error
    except (OSError, SyntaxError, ValueError) as error:
        raise RecapError("not an image, or damaged") from error


def decode_image(data: bytes, upright: bool = False) -> Image:
    """The bytes of an image file as RGB; turned as its EXIF data says if `upright`."""
    with _opened(data) as picture:
        if upright:
            PIL.ImageOps.exif_transpose(picture, in_place=True)
        if picture.mode.startswith("I"):
            return np.dstack([to_bytes(np.asarray(picture))] * 3)
        return np.array(picture if picture.mode == "RGB" else picture.convert("RGB"))


def decode_millimetres(data: bytes) -> Array:
    """The bytes of a 16-bit grey image file as (height, width) uint16."""
    with _opened(data) as picture:
        if not picture.mode.startswith("I"):
            raise RecapError("depth must be 16-bit grey, in millimetres")
        return np.asarray(picture).astype(np.uint16)


@contextmanager
def reading(path: Path) -> Iterator[None]:
    """Name the file in any failure to read it."""
    try:
        yield
    except (OSError, RecapError) as error:
        raise RecapError(f"cannot read {path}: {getattr(error, 'strerror', error)}") from error


def read_image(path: Path) -> Image:
    """A photo as upright RGB bytes, whatever its depth, channels or EXIF rotation."""
    with reading(path):
        return decode_image(Path(path).read_bytes(), upright=True)


def write_image(path: Path, image: Image) -> None:
    """Save in the format that the suffix names."""
    PIL.Image.fromarray(image).save(path, quality=_JPEG_QUALITY, compress_level=1)
