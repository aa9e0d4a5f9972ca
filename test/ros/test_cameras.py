"""Every kind of image gives the result of rgb8, through one process."""

from dataclasses import replace

import cv2
import numpy as np
import pytest
from builtin_interfaces.msg import Time
from harness import FRAME, STILL, Rig, has_joint, matrix, posed, until
from sensor_msgs.msg import CompressedImage, Image, RegionOfInterest
from std_msgs.msg import Header

from hand_built import mosaic, packed_yuv
from recap_ros.geometry.camera import Camera
from recap_ros.ros.messages import data_field, image_message, info_message

RGB, GREY = STILL.image, STILL.grey
CAMERA = STILL.camera
ENCODED = {
    "bgr8": RGB[..., ::-1],
    "rgba8": np.dstack([RGB, GREY]),
    "bgra8": np.dstack([RGB[..., ::-1], GREY]),
    "rgb16": (RGB.astype(np.uint16) * 256).astype(">u2"),
    "mono8": GREY,
    "mono16": GREY.astype("<u2") * 256,
    "yuv422_yuy2": packed_yuv(RGB, "yuYv"),
    "uyvy": packed_yuv(RGB, "uyvY"),
    "bayer_rggb8": mosaic(RGB, "rggb"),
    "bayer_gbrg8": mosaic(RGB, "gbrg"),
}
KNOWN_SIZE = {"sizes.laptop": 0.347}
LOSSLESS = ("bgr8", "rgba8", "bgra8", "rgb16")


@pytest.fixture(scope="module")
def rig(ros, tmp_path_factory):
    with Rig(tmp_path_factory.mktemp("cameras")) as rig:
        # Else the distance would depend on whether a form still shows the keys.
        rig.start("object_node", **KNOWN_SIZE)
        rig.camera()
        posed(rig)
        yield rig


def measure(rig, make_image, info):
    """The hinge's angle and the base's position, from a fresh start."""

    def send(rig):
        return rig.send(make_image(rig.header()), info)

    rig.rewind()
    until(rig, has_joint, send)
    # The first frames may have met the calibration that came before.
    rig.rewind()
    answer, edges = posed(rig, send)
    return np.array([*answer["objects/joint_states"].position, *matrix(edges[rig.frame("laptop_1/base")])[:3, 3]])


def measure_rgb(rig, image, camera):
    return measure(rig, lambda header: image_message(header, image), info_message(Header(), camera))


@pytest.fixture(scope="module")
def expected(rig):
    return measure_rgb(rig, RGB, CAMERA)


def assert_near(found, expected, degrees=6, metres=0.06):
    assert np.degrees(abs(found[0] - expected[0])) < degrees
    assert np.linalg.norm(found[1:] - expected[1:]) < metres


@pytest.mark.parametrize("encoding", ENCODED)
def test_an_encoding_in_padded_rows(rig, expected, encoding):
    pixels = np.ascontiguousarray(ENCODED[encoding])
    rows = np.pad(pixels.reshape(480, -1).view("u1"), ((0, 0), (0, 24)))
    fields = {"width": 640, "height": 480, "step": rows.shape[1], "is_bigendian": int(pixels.dtype.byteorder == ">")}
    make = lambda header: Image(header=header, encoding=encoding, data=data_field(rows), **fields)  # noqa: E731
    found = measure(rig, make, info_message(Header(), CAMERA))
    assert_near(found, expected, *((1, 0.01) if encoding in LOSSLESS else ()))


@pytest.mark.parametrize("size", [(320, 240), (3840, 2880)])
def test_a_change_of_size_in_mid_stream(rig, expected, size):
    assert_near(measure_rgb(rig, cv2.resize(RGB, size, interpolation=cv2.INTER_AREA), CAMERA.resized(*size)), expected)


def test_a_portrait_image(rig, expected):
    tall = cv2.copyMakeBorder(RGB, 200, 200, 0, 0, cv2.BORDER_REPLICATE)
    assert_near(measure_rgb(rig, tall, replace(CAMERA, height=880, cy=CAMERA.cy + 200)), expected)


@pytest.mark.parametrize(
    ("model", "distortion"),
    [
        ("plumb_bob", (-0.25, 0.08, 0.002, 0, 0)),
        ("rational_polynomial", (0.1, 0, 0, 0, 0, 0.4, 0, 0)),
        ("equidistant", (0.02, 0, 0, 0)),
    ],
)
def test_a_distorting_lens(rig, expected, model, distortion):
    lens = replace(CAMERA, model=model, distortion=distortion)
    sources = CAMERA.project(lens.rays(np.dstack(np.meshgrid(range(640), range(480))))).astype(np.float32)
    assert_near(measure_rgb(rig, cv2.remap(RGB, sources, None, cv2.INTER_LINEAR), lens), expected)


def test_binning_and_a_region_of_interest(rig, expected):
    sensor = Camera(1400, 1100, 2 * CAMERA.fx, 2 * CAMERA.fy, 2 * CAMERA.cx + 100.5, 2 * CAMERA.cy + 60.5)
    info = info_message(Header(), sensor)
    info.binning_x = info.binning_y = 2
    info.roi = RegionOfInterest(x_offset=100, y_offset=60, width=1280, height=960)
    assert_near(measure(rig, lambda header: image_message(header, RGB), info), expected, 1, 0.01)


@pytest.mark.parametrize("second", [0, 500])
def test_a_stamp_that_stands_still_is_reported_and_the_angle_stays_right(rig, expected, second):
    image = image_message(Header(stamp=Time(sec=second), frame_id=FRAME), RGB)
    rig.infos.publish(info_message(Header(), CAMERA))

    def burst():
        for _ in range(10):
            rig.images.publish(image)
            rig.executor.spin_once(0.03)

    rig.diagnosis("object_node", f"all have the stamp {second}.000", burst)
    states = rig.received["objects/joint_states"]
    rig.wait(lambda: states[-1].header.stamp.sec == second and states[-1].name, burst)
    assert states[-1].position[0] == pytest.approx(expected[0], abs=0.05)
    assert abs(states[-1].velocity[0]) < 0.3


def test_jpeg_and_png_and_a_truncated_one(expected, tmp_path):
    with Rig(tmp_path) as rig:
        rig.start("object_node", transport="compressed", **KNOWN_SIZE)
        rig.camera(kind=CompressedImage, suffix="/compressed")
        for name in ("jpeg", "png"):
            data = cv2.imencode(f".{name}", RGB[..., ::-1])[1]
            make = lambda header, name=name, data=data: CompressedImage(  # noqa: E731
                header=header, format=f"rgb8; {name} compressed bgr8", data=data_field(data)
            )
            assert_near(measure(rig, make, info_message(Header(), CAMERA)), expected, 3, 0.03)
        rig.diagnosis("object_node", "damaged", lambda: rig.images.publish(make(rig.header(), data=data[:5000])))
