import av
import cv2
import numpy as np
import pytest

from hand_built import picture, write_bag, write_video
from recap_ros.errors import RecapError
from recap_ros.geometry.camera import Camera
from recap_ros.io.images import write_image
from recap_ros.io.sources import open_source

RGB = picture()
CAMERA = Camera(64, 48, 50.0, 51.0, 31.0, 24.0)
COLOUR = [("bgr8", RGB[..., ::-1].copy())] * 3
DEPTH = [("16UC1", np.ones((48, 64), np.uint16))]


def read(path, topic=None):
    return list(open_source(str(path), topic).shots())


def test_a_folder_is_read_in_natural_order_without_its_clutter(tmp_path):
    names = ["f1.png", "F2.JPG", "f10.png"]
    for name in names:
        write_image(tmp_path / name, RGB)
    for name in ("._f1.png", "notes.txt", "metadata.yaml"):
        (tmp_path / name).write_text("")
    assert [shot.source for shot in read(tmp_path)] == [str(tmp_path / name) for name in names]


def test_an_unreadable_image_can_be_skipped(tmp_path):
    (tmp_path / "a.png").write_text("")
    write_image(tmp_path / "b.png", RGB)
    errors = []
    assert [shot.index for shot in open_source(str(tmp_path)).shots(errors.append)] == [1]
    assert "a.png" in str(errors[0])


def test_a_video_whose_tags_are_not_utf8_is_read(tmp_path):
    path = write_video(tmp_path / "old.mkv", [picture(160, 120)] * 3, fps=12)
    assert b"Lavf" in path.read_bytes()
    path.write_bytes(path.read_bytes().replace(b"Lavf", b"L\xe4vf"))
    assert len(read(path)) == 3


def test_a_video_keeps_its_pace_and_colours_and_is_h264(tmp_path):
    path = write_video(tmp_path / "vidéo: 1.mp4", [picture(161, 121)] * 5, fps=12)
    shots = read(path)
    np.testing.assert_allclose([shot.stamp for shot in shots], np.arange(5) / 12, atol=1e-3)
    assert np.abs(shots[0].image[:121, :161].astype(int) - picture(161, 121)).mean() < 3
    assert shots[0].frame().camera.assumed
    with av.open(str(path)) as container:
        stream = container.streams.video[0]
        assert (stream.codec_context.name, stream.codec_context.format.name) == ("h264", "yuv420p")


def test_a_phone_video_is_turned_upright(tmp_path):
    path = write_video(tmp_path / "a.mp4", [np.ascontiguousarray(np.rot90(RGB))] * 2)
    data = bytearray(path.read_bytes())
    matrix = data.index(b"tkhd") + 44
    data[matrix : matrix + 20] = np.array([0, 1 << 16, 0, -(1 << 16), 0], ">i4").tobytes()
    path.write_bytes(data)
    assert np.abs(read(path)[0].image.astype(int) - RGB).mean() < 4


def test_a_webcam_gives_rgb_until_it_stops(monkeypatch, tmp_path):
    path, capture = write_video(tmp_path / "a.mp4", [RGB]), cv2.VideoCapture
    monkeypatch.setattr(cv2, "VideoCapture", lambda device: capture(str(path if device == 0 else tmp_path / "none")))
    shots = open_source("0").shots()
    assert np.abs(next(shots).image.astype(int) - RGB).mean() < 4
    with pytest.raises(RecapError, match="webcam 0 stopped"):
        next(shots)
    with pytest.raises(RecapError, match="cannot open webcam 1"):
        read(1)


@pytest.mark.parametrize("name", ["one.bag", "two", "two/two.db3"])
def test_a_bag_gives_its_colour_images_with_their_stamps_and_calibration(tmp_path, name):
    write_bag(tmp_path / name.split("/")[0], {"/cam/depth": DEPTH, "/cam/image_raw": COLOUR}, CAMERA)
    frames = [shot.frame() for shot in read(tmp_path / name)]
    assert [frame.stamp for frame in frames] == pytest.approx([100, 100.05, 100.1])
    assert {frame.camera for frame in frames} == {CAMERA}
    np.testing.assert_array_equal(frames[0].image, RGB)


def test_a_bag_with_two_cameras_needs_a_choice(tmp_path):
    path = write_bag(tmp_path / "bag", {"/a/image": COLOUR, "/b/image": COLOUR[:1], "/depth": DEPTH}, CAMERA)
    with pytest.raises(RecapError, match=r"choose .* from /a/image, /b/image$"):
        read(path)
    with pytest.raises(RecapError, match="no image topic /c"):
        read(path, "/c")
    (shot,) = read(path, "b/image")
    assert shot.calibration is None


@pytest.mark.parametrize("name", ["a.mp4", "a.bag", "a.mcap", "a.db3", "a.txt", "a.png", "a"])
@pytest.mark.parametrize("content", ["", "not a picture\n" * 500], ids=["empty", "text"])
def test_an_unreadable_file_gets_one_line_and_no_noise(tmp_path, capfd, name, content):
    (tmp_path / name).write_text(content)
    with pytest.raises(RecapError, match=f"^cannot read .*{name}: .+$"):
        read(tmp_path / name)
    assert capfd.readouterr().err == ""


def test_a_missing_path_and_an_empty_folder(tmp_path):
    with pytest.raises(RecapError, match="no such file"):
        read(tmp_path / "absent")
    with pytest.raises(RecapError, match="holds no images"):
        read(tmp_path)
