"""The embedded clip through both nodes as processes, checked against what was rendered."""

import json
import signal

import cv2
import numpy as np
import pytest
from harness import FRAME, Rig, matrix, xyz
from sensor_msgs.msg import Image
from visualization_msgs.msg import Marker, MarkerArray

from recap_ros import demo
from recap_ros.geometry.camera import Camera
from recap_ros.geometry.transforms import angle_between
from recap_ros.io.encodings import decode_message
from recap_ros.io.sources import open_source
from recap_ros.ros.messages import image_message, info_message, status_values
from recap_ros.ros.people_messages import LANDMARK

TRUTH = json.loads(demo.TRUTH.read_text())
CAMERA = Camera(**TRUTH["camera"])
NODES = ("object_node", "people_node")
BASE, LID = "laptop_1/base", "laptop_1/lid"
FOUND = 0.9


@pytest.fixture(scope="module")
def rig(ros, tmp_path_factory):
    with Rig(tmp_path_factory.mktemp("clip")) as rig:
        rig.start("object_node", frame_prefix="")
        rig.start("people_node")
        rig.subscribe("people/markers", MarkerArray)
        rig.camera()
        yield rig


def send(rig, image):
    header = rig.header()
    return rig.send(image_message(header, image), info_message(header, CAMERA))


@pytest.fixture(scope="module")
def images():
    return [shot.image for shot in open_source("demo").shots()]


@pytest.fixture(scope="module")
def frames(rig, images):
    """Each frame's truth, with the messages that have its stamp."""
    # Discovery connects each topic in its own time; /tf shows that the calibration has come through as well.
    rig.wait(
        lambda: any(tf.transforms[0].child_frame_id == BASE for tf in rig.received["/tf"]), lambda: send(rig, images[0])
    )
    answers = [send(rig, image) for image in images]
    for answer in answers:
        if (state := answer["objects/joint_states"]).name:
            rig.wait(lambda state=state: BASE in rig.edges(state.header.stamp))
            answer["/tf"] = rig.edges(state.header.stamp)
    return list(zip(TRUTH["frames"], answers, strict=True))


@pytest.fixture(scope="module")
def laptops(frames):
    found = [(truth, answer) for truth, answer in frames if "/tf" in answer]
    assert len(found) >= FOUND * len(frames)
    return found


def test_the_hinge_angle_from_tf_and_the_joint_state_agree_with_the_truth(laptops):
    errors = []
    for truth, answer in laptops:
        base, lid = answer["/tf"][BASE], answer["/tf"][LID]
        assert (base.header.frame_id, lid.header.frame_id) == (FRAME, BASE)
        # The lid's x points from the hinge to its free edge, and opening lifts it.
        angle = np.arctan2(matrix(lid)[2, 0], matrix(lid)[0, 0])
        state = answer["objects/joint_states"]
        assert state.name == ["laptop_1/hinge"]
        assert state.position[0] == pytest.approx(angle, abs=1e-4)
        errors.append(np.degrees(abs(angle - truth["hinge"])))
    assert np.ptp([truth["hinge"] for truth, _ in laptops]) > np.radians(45)
    assert np.median(errors) < 5
    assert np.quantile(errors, 0.9) < 10


def test_the_joint_velocity_has_the_sign_and_size_of_the_motion(laptops):
    true = np.gradient([truth["hinge"] for truth, _ in laptops]) * TRUTH["fps"]
    published = np.array([answer["objects/joint_states"].velocity[0] for _, answer in laptops])
    assert 0.6 < published @ true / (true @ true) < 1.4


def test_the_base_frame_is_where_the_laptop_stands(laptops):
    poses = [(np.array(truth["camera_from_base"]), matrix(answer["/tf"][BASE])) for truth, answer in laptops]
    for axis in range(3):
        assert np.degrees(np.median([angle_between(true[:3, axis], pose[:3, axis]) for true, pose in poses])) < 8
    offsets = [np.linalg.norm(true[:3, 3] - pose[:3, 3]) / np.linalg.norm(true[:3, 3]) for true, pose in poses]
    assert np.median(offsets) < 0.15


def mask(polygon):
    return cv2.fillPoly(np.zeros((CAMERA.height, CAMERA.width), np.uint8), [np.int32(np.round(polygon))], 1) > 0


@pytest.mark.parametrize("arm", ["left_arm", "right_arm"])
def test_the_arm_polygon_projects_onto_the_true_outline(frames, arm):
    overlaps, depths = [], []
    for truth, answer in frames:
        message = answer[f"people/{arm}"]
        assert message.header.frame_id == FRAME
        if message.polygon.points:
            points = np.array([xyz(point) for point in message.polygon.points])
            assert points.shape == (29, 3)
            published, true = mask(CAMERA.project(points)), mask(truth[arm]["outline"])
            overlaps.append((published & true).sum() / (published | true).sum())
            depths.append(points[:, 2].mean() / truth[arm]["elbow"][2])
    assert len(overlaps) >= FOUND * len(frames)
    assert np.median(overlaps) > 0.6
    assert np.median(depths) == pytest.approx(1, abs=0.2)


def test_one_person_keeps_their_id_and_their_cloud_matches_its_pixels(frames):
    statuses = [status for _, answer in frames for status in answer["people/status"].status]
    assert len({status.name for status in statuses}) == 1
    assert status_values(statuses[-1])["selected"] == "true"
    points = np.frombuffer(frames[-1][1]["people/outlines"].data, LANDMARK)
    assert set(points["part"]) >= {0, 1}
    pixels = CAMERA.project(np.stack([points[name] for name in "xyz"], -1))
    np.testing.assert_allclose(pixels, np.stack([points["u"], points["v"]], -1), atol=0.1)


@pytest.mark.usefixtures("frames")
@pytest.mark.parametrize("group", ["objects", "people"])
def test_a_late_subscriber_gets_overlays_and_markers_were_shown(rig, images, group):
    rig.subscribe(f"{group}/overlay", Image)
    overlay = rig.wait(lambda: rig.received[f"{group}/overlay"], lambda: send(rig, images[-1]))[0]
    assert rig.find(f"{group}/status", overlay.header.stamp)
    assert 0.002 < (decode_message(overlay) != images[-1]).any(-1).mean() < 0.5
    assert any(marker.action == Marker.ADD for array in rig.received[f"{group}/markers"] for marker in array.markers)


@pytest.mark.usefixtures("frames")
def test_sigint_ends_both_nodes_cleanly(rig):
    for name in NODES:
        # Twice, as under `ros2 launch`.
        rig.processes[name].send_signal(signal.SIGINT)
        rig.processes[name].send_signal(signal.SIGINT)
        assert rig.processes[name].wait(60) == 0
        assert "Traceback" not in rig.log(name)
        assert "skipped" not in rig.log(name)
