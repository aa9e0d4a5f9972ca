from dataclasses import replace

import numpy as np
import pytest
from builtin_interfaces.msg import Time
from diagnostic_msgs.msg import DiagnosticStatus
from harness import xyz
from rclpy.serialization import deserialize_message, serialize_message
from sensor_msgs.msg import CameraInfo
from std_msgs.msg import Header
from visualization_msgs.msg import Marker

from hand_built import CAMERA, CAMERA_FROM_BASE, drawer, laptop, person, picture
from recap_ros.geometry.kinematics import UNIT_CORNERS
from recap_ros.io.calibration import Calibration
from recap_ros.io.encodings import decode_message
from recap_ros.ros.markers import MarkerBoard, object_markers, person_markers
from recap_ros.ros.messages import image_message, info_message, status_values
from recap_ros.ros.object_messages import SURFACE_POINT, detections_message, joint_state_message, surface_cloud
from recap_ros.ros.settings import frame_prefix
from recap_ros.ros.status import Roster, dropped_frames

HEADER = Header(stamp=Time(sec=7, nanosec=5), frame_id="camera")


def sent(message):
    return deserialize_message(serialize_message(message), type(message))


def test_namespaces_never_share_a_frame():
    prefixes = [frame_prefix("auto", namespace) for namespace in ("/", "/recap", "/left", "/left/recap")]
    assert prefixes == ["", "", "left/", "left/recap/"]
    assert (frame_prefix("", "/left"), frame_prefix("/arm_", "/")) == ("", "arm_")


def test_an_angle_needs_no_scale_but_a_slide_does():
    state = sent(joint_state_message(HEADER, [laptop(), drawer()], "prior"))
    assert (state.name, list(state.position)) == (["laptop_1/hinge", "drawer_1/slide"], [2.0, 0.125])
    assert list(state.velocity) == [0, 0]
    assert joint_state_message(HEADER, [laptop(), drawer()], "configured").name == ["laptop_1/hinge"]
    assert joint_state_message(HEADER, [replace(drawer(), scale="depth")], "configured").name == ["drawer_1/slide"]


def test_the_surface_cloud_numbers_objects_and_parts():
    base, lid = laptop().parts
    item = replace(laptop(), parts=(replace(base, surface=np.zeros((1, 3))), replace(lid, surface=UNIT_CORNERS)))
    points = np.frombuffer(sent(surface_cloud(HEADER, {2: item})).data, SURFACE_POINT)
    assert points[["object", "part"]].tolist() == [(2, 0)] + [(2, 1)] * 8
    expected = [CAMERA_FROM_BASE[:3, 3], *lid.corners]
    np.testing.assert_allclose(points[["x", "y", "z"]].tolist(), expected, atol=1e-6)


def test_a_detection_has_the_base_pose_and_a_box_round_all_parts():
    pytest.importorskip("vision_msgs", reason="vision_msgs is not installed")
    item = replace(laptop(np.pi / 2), covariance=np.diag([1.0, 2, 3, 4, 5, 6]))
    (detection,) = sent(detections_message(HEADER, [item])).detections
    (result,) = detection.results
    assert (detection.id, detection.header, result.hypothesis.class_id) == ("laptop_1", HEADER, "laptop")
    assert (result.hypothesis.score, result.pose.covariance[14]) == (pytest.approx(0.9), 3)
    np.testing.assert_allclose(xyz(result.pose.pose.position), CAMERA_FROM_BASE[:3, 3])
    np.testing.assert_allclose(xyz(detection.bbox.size), (0.23, 0.32, 0.24))
    np.testing.assert_allclose(xyz(detection.bbox.center.position), (-0.2, 0.09, 1.005))


def test_cv_bridge_reads_the_image():
    cv_bridge = pytest.importorskip("cv_bridge", reason="it comes with a ROS 2 distribution only")
    np.testing.assert_array_equal(cv_bridge.CvBridge().imgmsg_to_cv2(image_message(HEADER, picture())), picture())


@pytest.mark.parametrize("camera", [CAMERA, replace(CAMERA, distortion=(0.1, 0, 0, 0), model="equidistant")])
def test_images_and_cameras_survive_the_trip(camera):
    np.testing.assert_array_equal(decode_message(sent(image_message(HEADER, picture()[::2]))), picture()[::2])
    assert Calibration.from_message(sent(info_message(HEADER, camera))).camera(640, 480) == camera
    assert Calibration.from_message(CameraInfo()) is None


def test_markers_show_the_parts_and_go_with_their_track():
    board = MarkerBoard()
    shown = sent(
        board.update(HEADER, {"laptop_1": object_markers(laptop()), "kqzra": person_markers(person())})
    ).markers
    _, lid, _, label, outline, skeleton, _ = shown
    np.testing.assert_allclose(xyz(lid.pose.position), laptop().parts[1].corners.mean(0))
    assert (xyz(lid.scale), label.text) == ((0.22, 0.32, 0.01), "laptop_1\nhinge:115deg")
    assert (len(outline.points), len(skeleton.points)) == (30, 2)
    assert all(marker.header == HEADER and marker.action == Marker.ADD for marker in shown)
    after = board.update(HEADER, {"kqzra": person_markers(person())}).markers
    deleted = [(marker.ns, marker.id) for marker in after if marker.action == Marker.DELETE]
    assert deleted == [("laptop_1", index) for index in range(4)]


def test_a_lost_track_is_reported_for_a_while():
    roster = Roster(keep_lost=2.0)
    (tracked,) = sent(roster.update(HEADER, {"a": {"score": np.float32(0.5), "selected": True}}, 10.0)).status
    assert (tracked.level, tracked.message) == (DiagnosticStatus.OK, "tracked")
    assert status_values(tracked) == {"score": "0.500", "selected": "true"}
    _, lost = roster.update(HEADER, {"b": {}}, 11.5).status
    assert (lost.name, lost.level, lost.message) == ("a", DiagnosticStatus.WARN, "lost")
    assert [status.name for status in roster.update(HEADER, {}, 12.5).status] == ["b"]


def test_gaps_in_the_stamps_count_as_dropped_frames():
    assert dropped_frames(np.array([0, 1, 2.1, 3, 6, 7, 7, 9]) / 30) == 3
    assert dropped_frames(np.zeros(4)) == 0
