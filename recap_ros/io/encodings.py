"""The pixel encodings of sensor_msgs/Image and CompressedImage, for messages from rclpy and from bags alike."""

from __future__ import annotations

from typing import Any

import cv2
import numpy as np

from recap_ros.arrays import Array, Image
from recap_ros.errors import RecapError
from recap_ros.frame import check_size
from recap_ros.io.images import decode_image, to_bytes

# Channels, and the conversion to RGB.
_LAYOUTS: dict[str, tuple[int, int | None]] = {
    "rgb": (3, None),
    "bgr": (3, cv2.COLOR_BGR2RGB),
    "rgba": (4, cv2.COLOR_RGBA2RGB),
    "bgra": (4, cv2.COLOR_BGRA2RGB),
    "mono": (1, cv2.COLOR_GRAY2RGB),
    "bayer_rggb": (1, cv2.COLOR_BayerRGGB2RGB),
    "bayer_bggr": (1, cv2.COLOR_BayerBGGR2RGB),
    "bayer_gbrg": (1, cv2.COLOR_BayerGBRG2RGB),
    "bayer_grbg": (1, cv2.COLOR_BayerGRBG2RGB),
}
# Bytes a channel, channels, and the conversion to RGB.
_ENCODINGS: dict[str, tuple[int, int, int | None]] = {
    **{f"{name}{8 * size}": (size, *layout) for name, layout in _LAYOUTS.items() for size in (1, 2)},
    **dict.fromkeys(("yuv422", "uyvy"), (1, 2, cv2.COLOR_YUV2RGB_UYVY)),
    **dict.fromkeys(("yuv422_yuy2", "yuyv"), (1, 2, cv2.COLOR_YUV2RGB_YUY2)),
    # cv_bridge gives these names to an OpenCV image whose encoding was not stated.
    "8uc1": (1, *_LAYOUTS["mono"]),
    "8uc3": (1, *_LAYOUTS["bgr"]),
    "8uc4": (1, *_LAYOUTS["bgra"]),
}
_DEPTH_ENCODINGS = ("16uc1", "32fc1")


def seconds(stamp: Any) -> float:
    """A message's stamp as a number."""
    return float(stamp.sec + stamp.nanosec / 1e9)


def is_compressed(message: Any) -> bool:
    """Whether it is a CompressedImage."""
    return hasattr(message, "format")


def encoding_of(message: Any) -> str:
    """A compressed image's format starts with its original encoding, as in `rgb8; jpeg compressed bgr8`."""
    return str(message.format.split(";")[0] if is_compressed(message) else message.encoding).strip().lower()


def is_depth(message: Any) -> bool:
    """Whether an Image or CompressedImage holds depth."""
    return encoding_of(message) in _DEPTH_ENCODINGS


def decode_message(message: Any) -> Image:
    """An Image or CompressedImage as RGB bytes. Unpadded rgb8 is not copied."""
    encoding = encoding_of(message)
    if is_depth(message):
        raise RecapError(f"'{encoding.upper()}' is a depth encoding; name the colour topic")
    if not is_compressed(message):
        return _decode_raw(message, encoding)
    image = decode_image(bytes(message.data))
    if encoding.startswith("bayer_") and encoding in _ENCODINGS:
        return _convert(image[..., 0], encoding)
    return image


def _decode_raw(message: Any, encoding: str) -> Image:
    if encoding not in _ENCODINGS:
        raise RecapError(f"unsupported encoding '{message.encoding}'; use RGB, BGR, mono, Bayer, YUYV or UYVY")
    size, channels, _ = _ENCODINGS[encoding]
    pixels = pixel_view(message, f"u{size}", channels)
    return _convert(to_bytes(pixels) if size > 1 else pixels, encoding)


def pixel_view(message: Any, kind: str, channels: int) -> Array:
    """An Image's data as (height, width, channels) of a NumPy type such as `u2`, after checking its layout."""
    width, height, step = int(message.width), int(message.height), int(message.step)
    check_size(width, height)
    dtype = np.dtype(f"{'>' if message.is_bigendian else '<'}{kind}")
    row = width * channels * dtype.itemsize
    if step < row:
        raise RecapError(f"step is {step}, but a row of {width} {encoding_of(message)} pixels takes {row} bytes")
    if len(message.data) != step * height:
        raise RecapError(f"data has {len(message.data)} bytes, but step x height is {step * height}")
    return np.ndarray((height, width, channels), dtype, message.data, strides=(step, row // width, dtype.itemsize))


def _convert(pixels: Image, encoding: str) -> Image:
    conversion = _ENCODINGS[encoding][2]
    try:
        return np.ascontiguousarray(pixels if conversion is None else cv2.cvtColor(pixels, conversion))
    except cv2.error as error:
        raise RecapError(f"a {encoding} image cannot be {pixels.shape[1]}x{pixels.shape[0]}") from error
