import struct
from types import SimpleNamespace

import cv2
import numpy as np
import pytest

from hand_built import picture, write_bag
from recap_ros.errors import RecapError
from recap_ros.io.depth import RecentDepth, decode_depth
from recap_ros.io.images import write_image
from recap_ros.io.sources import open_source, with_depth_files

MILLIMETRES = np.array([[0, 500], [1250, 9000]], np.uint16)
COLOUR = [("rgb8", picture())] * 12


def header(stamp=0.0, frame="cam"):
    return SimpleNamespace(stamp=SimpleNamespace(sec=0, nanosec=round(stamp * 1e9)), frame_id=frame)


def raw(pixels, encoding="16UC1", stamp=0.0, frame="cam"):
    rows = np.pad(pixels.view("u1"), ((0, 0), (0, 8)))
    size = {"height": len(pixels), "width": pixels.shape[1], "step": rows.shape[1]}
    big = pixels.dtype.byteorder == ">"
    return SimpleNamespace(
        header=header(stamp, frame), encoding=encoding, is_bigendian=big, data=rows.tobytes(), **size
    )


def png(pixels):
    return cv2.imencode(".png", pixels)[1].tobytes()


def flat(millimetres, shape=(24, 32)):
    return "16UC1", np.full(shape, millimetres, np.uint16)


def centres(path, depth_topic=None):
    shots = open_source(str(path), None, depth_topic).shots()
    return [shot.frame().depth_at(np.array([[31.5, 23.5]]))[0] for shot in shots]


@pytest.mark.parametrize(
    ("encoding", "kind"), [("16UC1", "<u2"), ("mono16", ">u2"), ("32FC1", "<f4"), ("32FC1", ">f4")]
)
def test_raw_depth_in_padded_rows_of_either_byte_order(encoding, kind):
    np.testing.assert_array_equal(decode_depth(raw(MILLIMETRES.astype(kind), encoding)), MILLIMETRES)


def test_compressed_depth_as_image_transport_writes_it():
    def decoded(name, data):
        return decode_depth(SimpleNamespace(format=name, data=data))

    np.testing.assert_array_equal(decoded("16UC1; png compressed ", png(MILLIMETRES)), MILLIMETRES)
    np.testing.assert_array_equal(decoded("16UC1; compressedDepth png", bytes(12) + png(MILLIMETRES)), MILLIMETRES)
    gain, offset = 10100.0, -1009.0
    levels = np.array([[0, gain / 0.5 + offset, gain / 2 + offset]]).astype(np.uint16)
    metres = decoded("32FC1; compressedDepth", struct.pack("<iff", 0, gain, offset) + png(levels))
    np.testing.assert_allclose(metres, [[np.nan, 0.5, 2]])
    for name, cause in {
        "16UC1; compressedDepth rvl": "RVL",
        "32FC1; compressedDepth": "damaged",
        "jpeg": "not a",
    }.items():
        with pytest.raises(RecapError, match=cause):
            decoded(name, b"abc")


def test_depth_is_awaited_only_while_a_nearer_one_should_come():
    recent = RecentDepth(8)
    for stamp in (1.0, 1.1, 1.2):
        recent.add(raw(MILLIMETRES, stamp=stamp))
    due = [recent.is_due(SimpleNamespace(header=header(stamp))) for stamp in (1.1, 1.2, 1.25, 1.3, 2.0)]
    assert due == [False, False, False, True, False]
    assert not recent.is_due(SimpleNamespace(header=header(1.3, "other")))


@pytest.mark.parametrize("name", ["one.bag", "two"])
@pytest.mark.parametrize("delay", [-0.1, 0.0, 0.2])
def test_a_bag_pairs_early_late_and_lost_depth_by_stamp(tmp_path, name, delay):
    depths = [None if 4 <= index <= 6 else flat(1000 + index) for index in range(12)]
    path = write_bag(tmp_path / name, {"/cam/image": COLOUR, "/cam/depth": depths}, delays={"/cam/depth": delay})
    expected = 1 + np.array([0, 1, 2, 3, 3, np.nan, 7, 7, 8, 9, 10, 11]) / 1000
    np.testing.assert_allclose(centres(path), expected)


def test_of_a_bags_depth_topics_only_the_registered_one_is_used(tmp_path):
    topics = {"/image": COLOUR[:1], "/raw": [flat(1)], "/wide": [flat(2, (18, 32))], "/aligned": [flat(3)]}
    path = write_bag(tmp_path / "bag", topics, frames={"/raw": "depth_frame"})
    assert centres(path) == centres(path, "aligned") == [0.003]
    assert np.isnan(centres(path, "none")).all()
    for topic, cause in {"/raw": "depth_image_proc", "/wide": "cannot be registered", "/image": "not a depth"}.items():
        with pytest.raises(RecapError, match=f"the depth on {topic} .*{cause}"):
            centres(path, topic)


def test_depth_files_go_with_the_images_of_their_name(tmp_path):
    for folder in ("rgb", "depth"):
        (tmp_path / folder).mkdir()
    for name in ("a.jpg", "b.jpg"):
        write_image(tmp_path / "rgb" / name, picture(4, 4))
    (tmp_path / "depth/b.png").write_bytes(png(MILLIMETRES))

    def depths(images, depth):
        return [
            shot.depth for shot in with_depth_files(open_source(str(tmp_path / images)), str(tmp_path / depth)).shots()
        ]

    first, second = depths("rgb", "depth")
    assert first is None
    np.testing.assert_array_equal([second, *depths("rgb/a.jpg", "depth/b.png")], [MILLIMETRES] * 2)
    with pytest.raises(RecapError, match="is named like"):
        depths("rgb/a.jpg", "depth")
    with pytest.raises(RecapError, match="must be 16-bit"):
        depths("rgb", "rgb")
