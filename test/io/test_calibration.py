from dataclasses import replace

import cv2
import numpy as np
import pytest

from recap_ros.errors import RecapError
from recap_ros.geometry.camera import Camera
from recap_ros.io.calibration import Calibration, info_topic, is_rectified
from recap_ros.io.calibration_file import read_calibration

K = (520.0, 0.0, 321.5, 0.0, 522.0, 238.5, 0.0, 0.0, 1.0)
D = (-0.2, 0.05, 1e-05, 0.002, 0.0)
P = (480.0, 0.0, 318.0, 0.0, 0.0, 490.0, 241.0, 0.0, 0.0, 0.0, 1.0, 0.0)
CALIBRATION = Calibration(640, 480, K, D, "plumb_bob", P)
CAMERA = Camera(640, 480, 520.0, 522.0, 321.5, 238.5, D)
ROS_FILE = f"""image_width: 640
image_height: 480
camera_name: desk
camera_matrix:
  rows: 3
  cols: 3
  data: {list(K)}
distortion_model: plumb_bob
distortion_coefficients:
  rows: 1
  cols: 5
  data: {list(D)}
projection_matrix:
  rows: 3
  cols: 4
  data: {list(P)}
"""
ECHOED = f"height: 480\nwidth: 640\ndistortion_model: plumb_bob\nd: {list(D)}\nk: {list(K)}\np: {list(P)}\n---\n"


def test_raw_images_go_with_k_and_d_and_rectified_ones_with_p():
    assert CALIBRATION.camera(640, 480) == CAMERA
    assert CALIBRATION.camera(640, 480, rectified=True) == Camera(640, 480, 480.0, 490.0, 318.0, 241.0)


def test_a_binned_region_sees_a_point_where_the_full_image_does():
    camera = replace(CALIBRATION, binning=(2, 4), roi=(100, 40, 400, 320)).camera(200, 80)
    # Binned pixel (10, 5) merges columns 120 and 121 and rows 60 to 63.
    np.testing.assert_allclose(camera.project(CAMERA.rays(np.array([120.5, 61.5]))), (10, 5), atol=1e-3)


@pytest.mark.parametrize(
    ("model", "given", "expected"),
    [
        ("", (), ((), "plumb_bob")),
        ("anything", (0.0,) * 5, ((), "plumb_bob")),
        ("plumb_bob", (*D, 0, 0, 0), (D, "plumb_bob")),
        ("rational_polynomial", (*D, 0.1, 0, 0), ((*D, 0.1, 0, 0), "rational_polynomial")),
        ("equidistant", (0.1, 0, 0, 0, 0), ((0.1, 0, 0, 0), "equidistant")),
        ("equidistant", (), ((0, 0, 0, 0), "equidistant")),
    ],
)
def test_padded_and_short_coefficients(model, given, expected):
    camera = replace(CALIBRATION, model=model, d=given).camera(640, 480)
    assert (camera.distortion, camera.model) == expected


@pytest.mark.parametrize(
    ("change", "cause"),
    [({"width": 1280}, "is for 1280x480"), ({"k": (np.nan,) * 9}, "finite"), ({"model": "omni"}, "omni")],
)
def test_an_unusable_calibration_names_its_cause(change, cause):
    with pytest.raises(RecapError, match=cause):
        replace(CALIBRATION, **change).camera(640, 480)


def test_topic_names():
    assert info_topic("/cam/color/image_raw") == info_topic("/cam/color/image/compressed") == "/cam/color/camera_info"
    assert info_topic("/image") == "/camera_info"
    assert all(map(is_rectified, ["/cam/image_rect", "/cam/image_rect_color/compressed", "/zed/rgb/rect/image"]))
    assert not any(map(is_rectified, ["/direct/image_raw", "/cam/image_corrected"]))


@pytest.mark.parametrize(
    "text",
    [ROS_FILE, ECHOED, ECHOED * 2, "\ufeff" + ROS_FILE.replace("\n", "\r\n"), ROS_FILE.replace("\n  ", "\n\t")],
    ids=["ros", "echo", "two messages", "windows", "tabs"],
)
def test_ros_files(tmp_path, text):
    (tmp_path / "a.yaml").write_text(text, "utf-8")
    calibration = read_calibration(tmp_path / "a.yaml")
    assert calibration.camera(640, 480) == CAMERA
    assert calibration.p == P


@pytest.mark.parametrize("name", ["a.yml", "a.xml", "a.json"])
@pytest.mark.parametrize("fisheye", [0, 1])
def test_files_as_opencv_writes_them(tmp_path, name, fisheye):
    file = cv2.FileStorage(str(tmp_path / name), cv2.FILE_STORAGE_WRITE)
    file.write("calibration_time", "Mon 10:00:00")
    file.write("fisheye_model", fisheye)
    file.write("camera_matrix", np.reshape(K, (3, 3)))
    file.write("distortion_coefficients", np.reshape(D[:4], (4, 1)))
    file.release()
    expected = replace(CAMERA, distortion=D[:4], model="equidistant") if fisheye else CAMERA
    assert read_calibration(tmp_path / name).camera(640, 480) == expected


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("", "no camera_matrix"),
        ("camera_matrix: [1, 2", "line 1"),
        (ROS_FILE.replace("321.5", "321,5"), "camera matrix has 10 numbers"),
        (ROS_FILE.replace("0.05", "0,05"), "distortion has 6 numbers"),
        (ROS_FILE.replace("520.0", "fx"), "'fx' is not a number"),
        (ROS_FILE.replace("520.0", "0"), "positive focal"),
        (ROS_FILE + "image_width: 320\n", "'image_width' is given twice"),
        ("k: [500, 0, 0, 0, 500, 0, 320, 240, 1]", "row by row"),
    ],
)
def test_a_bad_file_gets_one_line(tmp_path, text, cause):
    (tmp_path / "a.yaml").write_text(text)
    with pytest.raises(RecapError, match=cause) as raised:
        read_calibration(tmp_path / "a.yaml")
    assert "\n" not in str(raised.value)
