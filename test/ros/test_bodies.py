from dataclasses import replace
from xml.etree import ElementTree

import numpy as np
import pytest
from builtin_interfaces.msg import Time
from harness import FRAME, STILL, matrix, send, set_parameter, until, values, xyz
from rclpy.serialization import deserialize_message, serialize_message
from sensor_msgs.msg import Image, JointState
from std_msgs.msg import Header, String
from urdf_reader import urdf_edges
from visualization_msgs.msg import Marker

from hand_built import CAMERA, person
from posed import ANGLES, person_at, points_of
from recap_ros.outlines.result import Span, TrackedOutline
from recap_ros.people.result import KEYPOINTS, OUTLINES
from recap_ros.people.skeleton import articulate
from recap_ros.ros.markers import outline_markers, person_markers
from recap_ros.ros.messages import image_message, info_message
from recap_ros.ros.people_bodies import HRI, description, edges, joint_state_message, roi_message, skeleton_message
from recap_ros.ros.people_messages import FIRST_CURVE, LANDMARK, outline_cloud, polygon_message
from recap_ros.ros.publishers import LATCHED
from recap_ros.scene import Scene

HEADER = Header(stamp=Time(sec=7, nanosec=5), frame_id="camera")
PIXELS = np.array([(10.0, 10), (20, 10), (20, 20), (40, 40), (50, 40), (60, 60)])
CURVES = Span("rim", 0, 3, True), Span("fold", 3, 5, False), Span("tip", 5, 6, False)
EAR = TrackedOutline("ear_1", "ear", 0.5, np.array([10.0, 10, 60, 60]), PIXELS, CAMERA.rays(PIXELS), "depth", CURVES)
needs_hri = pytest.mark.skipif(HRI is None, reason="hri_msgs is not installed")


def sent(message):
    return deserialize_message(serialize_message(message), type(message))


def assert_urdf_gives(frames, text, state):
    """Each frame is (parent, child, pose). Returns how many the URDF has; a joint that is left out is at zero."""
    positions = {joint.get("name"): 0.0 for joint in ElementTree.fromstring(text).findall("joint")}
    assert set(state.name) <= positions.keys()
    described = urdf_edges(text, positions | dict(zip(state.name, state.position, strict=True)))
    inner = [(child, parent, pose) for parent, child, pose in frames if described.get(child, ("",))[0] == parent]
    for child, _, pose in inner:
        np.testing.assert_allclose(described[child][1], pose, atol=1e-6, err_msg=child)
    return len(inner)


def test_the_urdf_and_the_joint_states_give_the_frames():
    posed = person_at(points_of({**ANGLES, "l_knee": -1.0, "l_y_hip": 0.3}, size=1.04))
    skeleton = articulate(posed)
    frames = edges("kqzra", skeleton, "left/", "camera")
    state = sent(joint_state_message(HEADER, {"kqzra": skeleton}))
    assert frames[0][:2] == ("camera", "left/body_kqzra")
    assert assert_urdf_gives(frames, description("kqzra", posed.build, "left/"), state) == 22 == len(frames) - 3
    assert state.position[state.name.index("l_elbow_kqzra")] == pytest.approx(ANGLES["l_elbow"])
    assert len(state.velocity) == len(state.name)
    assert not joint_state_message(HEADER, {}).name


@needs_hri
def test_the_box_and_the_2d_skeleton_are_normalised_and_in_the_reps_order():
    posed = person_at(points_of(), set(KEYPOINTS) - {"left_ankle"})
    roi = sent(roi_message(HEADER, posed, CAMERA))
    assert (roi.xmin, roi.ymin, roi.xmax, roi.ymax, roi.c) == pytest.approx((0.3125, 0.125, 0.75, 0.875, 0.9))
    table = np.array([(point.x, point.y, point.c) for point in sent(skeleton_message(HEADER, posed, CAMERA)).skeleton])
    for row, name in {0: "nose", 4: "right_wrist", 5: "left_shoulder", 8: "right_hip", 14: "left_eye"}.items():
        np.testing.assert_allclose(table[row], (*(posed.keypoints[name].pixel + 0.5) / (640, 480), 0.75), atol=1e-6)
    np.testing.assert_allclose(table[1], table[[2, 5]].mean(0), atol=1e-6)
    assert not table[13].any()


def test_a_polygon_is_the_outline_in_metres():
    arm = person().outlines["left_arm"]
    np.testing.assert_allclose([xyz(point) for point in sent(polygon_message(HEADER, arm)).polygon.points], arm.points)
    assert not polygon_message(HEADER, None).polygon.points


def test_the_cloud_numbers_tracks_parts_and_landmarks():
    arm = person().outlines["left_arm"]
    scene = Scene(0, CAMERA, (), (person(), replace(person("other"), outlines={"torso": arm})), (EAR,))
    cloud = sent(outline_cloud(HEADER, scene, {"kqzra", "ear_1"}))
    points = np.frombuffer(cloud.data, LANDMARK)
    assert (cloud.width, cloud.is_dense) == (64, False)
    assert points[["person", "part", "landmark"]][[0, 28, 30]].tolist() == [(0, 0, 0), (0, 0, 28), (1, 4, 1)]
    assert points[["person", "part"]][58:].tolist() == [(2, FIRST_CURVE + curve) for curve in (0, 0, 0, 1, 1, 2)]
    assert points[["u", "v"]][29].tolist() == (520, 200)
    np.testing.assert_allclose(points["z"], [2] * 29 + [np.nan] * 29 + [1] * 6)
    assert outline_cloud(HEADER, scene, {"kqzra", "other", "ear_1"}).is_dense
    assert outline_cloud(HEADER, Scene(0, CAMERA), ()).width == 0


def test_sensor_msgs_py_reads_the_cloud():
    point_cloud2 = pytest.importorskip("sensor_msgs_py.point_cloud2", reason="it comes with a ROS 2 distribution only")
    points = point_cloud2.read_points(outline_cloud(HEADER, Scene(0, CAMERA, people=(person(),)), {"kqzra"}))
    assert points["landmark"].tolist() == list(range(29))
    np.testing.assert_allclose(points["x"], person().outlines["left_arm"].points[:, 0])


def test_every_outline_and_curve_has_a_marker():
    whole = replace(person(), outlines=dict.fromkeys(OUTLINES, person().outlines["left_arm"]))
    assert [marker.type for marker in person_markers(whole)].count(Marker.LINE_STRIP) == 5
    shapes = [(marker.type, len(marker.points)) for marker in outline_markers(EAR)]
    assert shapes[:3] == [(Marker.LINE_STRIP, 4), (Marker.LINE_STRIP, 2), (Marker.SPHERE_LIST, 1)]


def test_a_person_is_published_as_rep_155_has_it_and_leaves_nothing_behind(rig):
    rig.start("people_node", keep_lost=0.0)
    rig.subscribe("people/joint_states", JointState)
    rig.camera()
    name = until(rig, lambda answer: answer["people/status"].status)["people/status"].status[0].name
    root = f"humans/bodies/{name}"
    rig.subscribe(f"{root}/urdf", String, LATCHED)
    kinds = {"people/joint_states": None, f"{root}/joint_states": JointState, f"{root}/cropped": Image}
    if HRI:
        kinds |= {"humans/bodies/tracked": HRI.IdsList, f"{root}/skeleton2d": HRI.Skeleton2D}
    for topic, kind in list(kinds.items())[1:]:
        rig.subscribe(topic, kind)
    until(rig, lambda _: all(rig.received[topic] for topic in (*kinds, "/tf", f"{root}/urdf")))
    answer = send(rig)
    stamp, status = answer["people/status"].header.stamp, values(answer, "people")
    rig.wait(lambda: rig.edges(stamp) and all(rig.find(topic, stamp) for topic in kinds))

    frames = [(edge.header.frame_id, child, matrix(edge)) for child, edge in rig.edges(stamp).items()]
    poses = {FRAME: np.eye(4)}
    for parent, child, pose in frames:
        poses[child] = poses[parent] @ pose
    palm = np.array(status["right_hand"].split(), float)
    np.testing.assert_allclose(poses[rig.frame(f"r_hand_{name}")][:3, 3], palm, atol=1e-3)
    state = rig.find(f"{root}/joint_states", stamp)
    assert state == rig.find("people/joint_states", stamp)
    assert assert_urdf_gives(frames, rig.received[f"{root}/urdf"][-1].data, state) >= 10
    assert (status["selected"], status["scale"], status["pose"]) == ("true", "prior", "published")
    assert abs(rig.find(f"{root}/cropped", stamp).width - float(status["bbox"].split()[2])) <= 2
    assert not HRI or rig.find("humans/bodies/tracked", stamp).ids == [name]

    set_parameter(rig, "people_node", "require_scale", "configured")
    answer = send(rig)
    assert values(answer, "people")["pose"] == "withheld: require_scale is configured"
    assert not answer["people/left_arm"].polygon.points
    assert np.isnan(np.frombuffer(answer["people/outlines"].data, LANDMARK)["z"]).all()
    set_parameter(rig, "people_node", "person_height", 1.2)
    short = values(until(rig, lambda answer: values(answer, "people")["scale"] == "configured"), "people")
    assert float(short["distance"]) < 0.8 * float(status["distance"])
    assert not rig.edges(answer["people/status"].header.stamp)

    def send_blank(rig):
        header = rig.header()
        return rig.send(image_message(header, np.zeros_like(STILL.image)), info_message(header, STILL.camera))

    until(rig, lambda answer: not answer["people/status"].status, send_blank)
    rig.wait(lambda: not any(rig.node.count_publishers(f"{root}/{topic}") for topic in ("urdf", "cropped", "roi")))
