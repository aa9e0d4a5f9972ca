"""What a robot builds on, through processes: descriptions, depth, a moving camera, several cameras, other clocks."""

import importlib.util
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest
from builtin_interfaces.msg import Time
from diagnostic_msgs.msg import DiagnosticStatus
from harness import FRAME, PATIENCE, STILL, Rig, has_joint, matrix, posed, send, set_parameter, until, values, xyz
from rosgraph_msgs.msg import Clock
from sensor_msgs.msg import Image, PointCloud2
from std_msgs.msg import Header, String
from tf2_msgs.msg import TFMessage
from urdf_reader import urdf_edges

from hand_built import depth_of, write_bag
from recap_ros.geometry.transforms import apply, rigid, rotation_matrix
from recap_ros.pipeline import Pipeline
from recap_ros.ros.messages import depth_message, image_message, info_message, status_values, transform_message
from recap_ros.ros.object_messages import SURFACE_POINT, VISION
from recap_ros.ros.processes import running
from recap_ros.ros.publishers import LATCHED

HAS_TF2 = importlib.util.find_spec("tf2_ros") is not None
URDF = "objects/laptop_1/robot_description"
SHRUNK = 0.8


@pytest.fixture(scope="module")
def laptop():
    return Pipeline(["laptop"], people=False, threads=1).process(STILL).objects[0]


@pytest.fixture(scope="module")
def metres(laptop):
    """The depth of a smaller and nearer laptop."""
    return (SHRUNK * depth_of(laptop, STILL.camera)).astype(np.float32)


def base_of(rig, edges):
    return matrix(edges[rig.frame("laptop_1/base")])


def heard(rig):
    return [edge for message in rig.received["/tf"] for edge in message.transforms]


def show_nothing(rig):
    header = rig.header()
    return rig.send(image_message(header, np.full_like(STILL.image, 128)), info_message(header, STILL.camera))


def test_the_urdf_with_the_joint_states_gives_the_frames_and_goes_with_its_object(rig):
    rig.start("object_node")
    rig.camera()
    answer, edges = posed(rig)
    rig.subscribe(URDF, String, LATCHED)
    text = rig.wait(lambda: rig.received[URDF])[-1].data
    state = answer["objects/joint_states"]
    expected = urdf_edges(text, dict(zip(state.name, state.position, strict=True)))
    assert expected.keys() == {rig.frame("laptop_1/lid"), rig.frame("laptop_1/grip")}
    for child, (parent, pose) in expected.items():
        assert edges[child].header.frame_id == parent
        np.testing.assert_allclose(matrix(edges[child]), pose, atol=1e-5)
    grip = base_of(rig, edges) @ expected[rig.frame("laptop_1/lid")][1] @ expected[rig.frame("laptop_1/grip")][1]
    np.testing.assert_allclose(np.array(values(answer)["grip_point"].split(), float), grip[:3, 3], atol=0.03)
    assert 0 < float(values(answer)["sigma"]) < 0.5

    set_parameter(rig, "object_node", "tf_mode", "root")
    set_parameter(rig, "object_node", "sizes.laptop", 0.65)
    answer, roots = posed(rig)
    assert (list(roots), values(answer)["scale"]) == ([rig.frame("laptop_1/base")], "configured")
    assert base_of(rig, roots)[2, 3] == pytest.approx(2 * base_of(rig, edges)[2, 3], rel=0.1)
    rig.wait(lambda: rig.received[URDF][-1].data != text)

    set_parameter(rig, "object_node", "keep_lost", 0)
    until(rig, lambda answer: not answer["objects/status"].status, show_nothing)
    rig.wait(lambda: not rig.node.count_publishers(f"{rig.namespace}/{URDF}"))
    rig.received[URDF].clear()
    posed(rig)
    rig.wait(lambda: rig.received[URDF])


def test_points_and_detections_lie_on_the_laptop(rig, laptop):
    rig.start("object_node")
    rig.camera()
    rig.subscribe("objects/points", PointCloud2)
    until(rig, lambda _: any(cloud.width for cloud in rig.received["objects/points"]))
    points = np.frombuffer(rig.received["objects/points"][-1].data, SURFACE_POINT)
    assert (set(points["object"]), set(points["part"])) == ({0}, {0, 1})
    for index, part in enumerate(laptop.parts):
        centre = np.mean(points[points["part"] == index][["x", "y", "z"]].tolist(), 0)
        assert np.linalg.norm(centre - part.corners.mean(0)) < 0.1
    if VISION:
        rig.subscribe("objects/detections", VISION.Detection3DArray)
        until(rig, lambda _: rig.received["objects/detections"])
        (detection,) = rig.received["objects/detections"][-1].detections
        position = xyz(detection.results[0].pose.pose.position)
        np.testing.assert_allclose(position, laptop.parts[0].camera_from_part[:3, 3], atol=0.05)


@pytest.mark.parametrize("encoding", ["16UC1", "32FC1"])
def test_late_depth_gives_the_scale_which_outlasts_a_dropout(rig, laptop, metres, encoding):
    """Half the resolution, and a tenth of it holes."""
    depth = np.where(np.random.default_rng(0).random((240, 320)) < 0.1, 0, metres[::2, ::2])
    depth = (1000 * depth).astype(np.uint16) if encoding == "16UC1" else np.where(depth > 0, depth, np.nan)
    rig.start("object_node", ["depth:=aligned"], require_scale="depth")
    rig.camera()
    depths = rig.node.create_publisher(Image, "aligned", 1)

    def with_depth(rig, frame_id=FRAME):
        header = rig.header()
        rig.images.publish(image := image_message(header, STILL.image))
        depths.publish(depth_message(Header(stamp=header.stamp, frame_id=frame_id), depth))
        return rig.send(image, info_message(header, STILL.camera))

    rig.diagnosis("object_node", "name the driver's aligned depth topic", lambda: with_depth(rig, "depth_frame"))
    assert not rig.received["/tf"]
    expected = SHRUNK * laptop.parts[0].camera_from_part[:3, 3]
    np.testing.assert_allclose(base_of(rig, posed(rig, with_depth)[1])[:3, 3], expected, atol=0.02)

    for _ in range(15):
        send(rig)
    assert rig.diagnosis("object_node", "none has a stamp within", lambda: send(rig)).level == DiagnosticStatus.WARN
    answer, edges = posed(rig)
    assert values(answer)["scale"] == "depth"
    np.testing.assert_allclose(base_of(rig, edges)[:3, 3], expected, atol=0.02)


def test_a_replayed_bag_brings_its_depth(rig, metres, tmp_path):
    topics = {"/cam/image": [("rgb8", STILL.image)] * 3, "/cam/depth": [("32FC1", metres)] * 3}
    rig.start("object_node")
    rig.start("replay_node", source=str(write_bag(tmp_path / "bag", topics, STILL.camera)), paced_by="objects/status")
    statuses = rig.received["objects/status"]
    rig.wait(lambda: statuses and any(status_values(item).get("scale") == "depth" for item in statuses[-1].status))


@pytest.mark.skipif(not HAS_TF2, reason="tf2_ros comes with a ROS 2 distribution only")
def test_frames_hang_on_the_fixed_frame_with_the_cameras_pose_at_the_stamp(rig, laptop):
    rig.start("object_node", fixed_frame="odom")
    rig.camera()
    rig.diagnosis("object_node", f"no transforms lead from '{FRAME}' to the fixed_frame 'odom'", lambda: send(rig))
    assert values(until(rig, has_joint))["pose"] == "withheld: see /diagnostics"
    assert not rig.received["/tf"]

    odom_from_hand, hand_from_camera = rigid(rotation_matrix((0, 0, 1)), (1, 2, 3)), rigid(None, (0, 0.1, 0))
    mount = TFMessage(transforms=[transform_message(Time(), "hand", FRAME, hand_from_camera)])
    rig.node.create_publisher(TFMessage, "/tf_static", LATCHED).publish(mount)
    moving = rig.node.create_publisher(TFMessage, "/tf", 100)

    def with_late_tf(rig):
        """The pose at the image's stamp is halfway between two others, which come after the image."""
        before, header, after = rig.header(), rig.header(), rig.header()
        rig.images.publish(image := image_message(header, STILL.image))
        for side, shift in ((before, -0.5), (after, 0.5)):
            pose = rigid(None, (shift, 0, 0)) @ odom_from_hand
            moving.publish(TFMessage(transforms=[transform_message(side.stamp, "odom", "hand", pose)]))
        return rig.send(image, info_message(header, STILL.camera))

    until(rig, lambda answer: values(answer).get("pose") == "published", with_late_tf)
    set_parameter(rig, "object_node", "max_wait", PATIENCE)
    expected = apply(odom_from_hand @ hand_from_camera, laptop.parts[0].camera_from_part[:3, 3])
    for _ in range(2):
        _, edges = posed(rig, with_late_tf)
        assert edges[rig.frame("laptop_1/base")].header.frame_id == "odom"
        np.testing.assert_allclose(base_of(rig, edges)[:3, 3], expected, atol=0.05)
        set_parameter(rig, "object_node", "max_wait", 0.1)
        rig.rewind()
        until(rig, lambda answer: has_joint(answer) and values(answer)["pose"] == "published", with_late_tf)
        set_parameter(rig, "object_node", "max_wait", PATIENCE)
    set_parameter(rig, "object_node", "max_wait", 0.01)
    rig.diagnosis("object_node", "do not cover the images' stamps", lambda: send(rig))


@pytest.mark.skipif(HAS_TF2, reason="tf2_ros is installed")
def test_a_fixed_frame_without_tf2_is_explained(rig):
    rig.start("object_node", fixed_frame="odom")
    rig.camera()
    assert values(until(rig, has_joint))["pose"] == "withheld: see /diagnostics"
    rig.diagnosis("object_node", "fixed_frame needs tf2_ros", lambda: send(rig))
    assert not rig.received["/tf"]


def test_two_cameras_share_no_frame_and_no_topic(rig, tmp_path):
    with Rig(tmp_path) as other:
        for each in (rig, other):
            each.start("object_node")
            each.start("people_node")
            each.camera()
        for each in (rig, other):
            until(each, lambda answer: has_joint(answer) and answer["people/outlines"].width)
            posed(each)
        rig.wait(
            lambda: len({edge.child_frame_id[:-5] for edge in heard(rig) if "l_wrist" in edge.child_frame_id}) == 2
        )
        for edge in heard(rig):
            prefix = next(each.frame("") for each in (rig, other) if edge.child_frame_id.startswith(each.frame("")))
            assert edge.header.frame_id == FRAME or edge.header.frame_id.startswith(prefix)
        ours, theirs = (
            {
                name
                for node in each.processes
                for name, _ in each.node.get_publisher_names_and_types_by_node(node, each.namespace)
            }
            for each in (rig, other)
        )
        assert ours & theirs == {"/tf", "/diagnostics", "/rosout", "/parameter_events"}


def test_a_looping_bag_in_simulated_time(rig):
    rig.start("object_node", use_sim_time=True)
    rig.camera()
    clock = rig.node.create_publisher(Clock, "/clock", 1)
    for _ in range(2):
        answer, _ = posed(rig)
        assert [status.name for status in answer["objects/status"].status] == ["laptop_1"]
        assert abs(answer["objects/joint_states"].velocity[0]) < 0.3
        rig.rewind()
    # The clock then stops, as at the end of a bag. The loss is reported all the same, and in the bag's time.
    rig.wait(lambda: rig.find("/diagnostics", Time(sec=77)), lambda: clock.publish(Clock(clock=Time(sec=77))))
    set_parameter(rig, "object_node", "camera_timeout", 0.1)
    assert rig.wait(lambda: rig.find("objects/status", Time(sec=77))).status[0].message == "lost"


def test_the_example_client_prints_an_opening_a_grip_and_a_hand(rig):
    for name in ("object_node", "people_node"):
        rig.start(name)
    rig.camera()
    until(rig, lambda answer: has_joint(answer) and answer["people/outlines"].width)
    script = Path(__file__).parents[2] / "examples/wait_for_drawer.py"
    command = [sys.executable, script, "laptop", "--ros-args", "-r", f"__ns:={rig.namespace}"]
    example = importlib.util.module_from_spec(importlib.util.spec_from_file_location("example", script))
    example.__spec__.loader.exec_module(example)
    client = example.Client()
    rig.callback(client.destroy_node)
    client.last = send(rig)
    assert client.report("laptop") == []
    client.max_age = np.inf
    assert client.report("drawer") == []
    opening, grip, *hands = client.report("laptop")
    assert opening.startswith("laptop_1/hinge is open by ")
    assert grip.startswith(f"grip at {values(client.last)['grip_point']} ")
    assert [line.split()[0] for line in hands] == ["left_hand", "right_hand"]

    with running([*command, "-p", "max_age:=1.0e+10"], stdout=subprocess.PIPE) as process:
        until(rig, lambda _: process.poll() is not None)
    assert (process.returncode, b"grip at " in process.communicate()[0]) == (0, True)
