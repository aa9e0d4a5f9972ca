import struct
import zlib

import cv2
import numpy as np
import PIL.Image
import pytest

from hand_built import picture
from recap_ros.errors import RecapError
from recap_ros.io.images import decode_image, read_image, write_image

RGB = picture()
GREY = np.dstack([RGB[..., 0]] * 3)


@pytest.mark.parametrize(
    ("stored", "expected"),
    [
        (RGB[..., 0], GREY),
        (RGB[..., 0].astype(np.uint16) * 257, GREY),
        (RGB[..., ::-1].astype(np.uint16) * 257, RGB),
        (cv2.cvtColor(RGB, cv2.COLOR_RGB2BGRA), RGB),
    ],
)
def test_grey_alpha_and_16_bits_under_a_non_ascii_name(tmp_path, stored, expected):
    path = tmp_path / "桌 é.png"
    path.write_bytes(cv2.imencode(".png", stored)[1])
    np.testing.assert_array_equal(read_image(path), expected)


def test_exif_rotation_turns_a_file_but_not_a_camera_stream(tmp_path):
    exif = PIL.Image.Exif()
    exif[0x0112] = 6
    PIL.Image.fromarray(np.rot90(RGB)).save(tmp_path / "a.jpg", exif=exif, quality=98)
    assert np.abs(read_image(tmp_path / "a.jpg").astype(int) - RGB).mean() < 3
    assert decode_image((tmp_path / "a.jpg").read_bytes()).shape == (64, 48, 3)


@pytest.mark.parametrize("name", ["a.jpg", "a.png"])
def test_half_a_file_is_refused_without_library_noise(tmp_path, capfd, name):
    path = tmp_path / name
    write_image(path, np.random.default_rng(0).integers(0, 255, (99, 99, 3), np.uint8))
    path.write_bytes(path.read_bytes()[:4000])
    with pytest.raises(RecapError, match=f"{name}: not an image, or damaged"):
        read_image(path)
    assert capfd.readouterr().err == ""


@pytest.mark.parametrize("side", [9_000, 11_000, 60_000])
def test_the_size_limit_is_checked_before_decoding(side):
    png = cv2.imencode(".png", RGB)[1].tobytes()
    header = b"IHDR" + struct.pack(">II", side, side) + png[24:29]
    with pytest.raises(RecapError, match="over the limit"):
        decode_image(png[:12] + header + struct.pack(">I", zlib.crc32(header)) + png[33:])
