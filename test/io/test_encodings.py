from types import SimpleNamespace

import cv2
import numpy as np
import pytest

from hand_built import mosaic, packed_yuv, picture
from recap_ros.errors import RecapError
from recap_ros.io.encodings import decode_message

RGB = picture()
ALPHA = np.full((*RGB.shape[:2], 1), 7, np.uint8)


def raw(encoding, pixels, padding=0, big=False, **changes):
    rows = pixels.astype(pixels.dtype.newbyteorder(">" if big else "<"), order="C").reshape(len(pixels), -1)
    rows = np.pad(rows.view(np.uint8), ((0, 0), (0, padding)), constant_values=255)
    fields = {"height": 48, "width": 64, "step": rows.shape[1], "is_bigendian": big, "data": rows.tobytes()}
    return SimpleNamespace(encoding=encoding, **fields | changes)


COLOUR = {
    "rgb8": (RGB, 0),
    "bgr8": (RGB[..., ::-1], 0),
    "8UC3": (RGB[..., ::-1], 0),
    "rgba8": (np.dstack([RGB, ALPHA]), 0),
    "bgra8": (np.dstack([RGB[..., ::-1], ALPHA]), 0),
    "rgb16": (RGB.astype(np.uint16) * 256 + 3, 0),
    **dict.fromkeys(("yuv422", "uyvy"), (packed_yuv(RGB, "uyvY"), 5)),
    **dict.fromkeys(("yuv422_yuy2", "yuyv"), (packed_yuv(RGB, "yuYv"), 5)),
    **{f"bayer_{pattern}8": (mosaic(RGB, pattern), 5) for pattern in ("rggb", "bggr", "gbrg", "grbg")},
    "bayer_grbg16": (mosaic(RGB, "grbg").astype(np.uint16) * 256, 5),
}


@pytest.mark.parametrize("big", [False, True])
@pytest.mark.parametrize("padding", [0, 5])
@pytest.mark.parametrize("encoding", COLOUR)
def test_every_colour_encoding_gives_the_same_picture(encoding, padding, big):
    pixels, loss = COLOUR[encoding]
    image = decode_message(raw(encoding, pixels, padding, big))
    assert image.flags.c_contiguous
    assert image.dtype == np.uint8
    assert np.abs(image.astype(int) - RGB).max() <= loss


@pytest.mark.parametrize("bits", [8, 10, 12, 16])
def test_grey_fills_the_range_whatever_the_sensor_depth(bits):
    grey = RGB[..., 0]
    message = raw("mono8", grey) if bits == 8 else raw("mono16", grey.astype(np.uint16) << (bits - 8), big=True)
    np.testing.assert_array_equal(decode_message(message), np.dstack([grey] * 3))


def test_plain_rgb_is_not_copied():
    message = raw("rgb8", RGB)
    assert np.shares_memory(decode_message(message), np.frombuffer(message.data, np.uint8))


@pytest.mark.parametrize(
    ("label", "suffix", "pixels", "loss"),
    [
        ("rgb8; jpeg compressed bgr8", ".jpg", RGB[..., ::-1], 8),
        ("png", ".png", RGB[..., ::-1], 0),
        ("bayer_rggb8; png compressed ", ".png", mosaic(RGB, "rggb"), 5),
    ],
)
def test_compressed_images(label, suffix, pixels, loss):
    image = decode_message(SimpleNamespace(format=label, data=cv2.imencode(suffix, pixels)[1]))
    assert np.abs(image.astype(int) - RGB).max() <= loss


@pytest.mark.parametrize(
    ("message", "cause"),
    [
        (raw("rgb8", RGB, data=bytes(100)), "data has 100 bytes"),
        (raw("rgb8", RGB, step=64), "step is 64"),
        (raw("rgb8", RGB, width=0), "empty"),
        (raw("rgb8", RGB, width=100_000, height=100_000), "over the limit"),
        (raw("h264", RGB), "unsupported encoding 'h264'"),
        (raw("16UC1", RGB), "depth"),
        (raw("yuyv", RGB, width=63), "cannot be 63x48"),
        (SimpleNamespace(format="jpeg", data=b""), "damaged"),
        (SimpleNamespace(format="32FC1; compressedDepth png", data=b""), "depth"),
    ],
)
def test_a_bad_message_is_refused_with_its_cause(message, cause):
    with pytest.raises(RecapError, match=cause):
        decode_message(message)
