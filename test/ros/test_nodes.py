"""How nodes, as processes, deal with cameras and users that are less than ideal."""

import signal
import time

import cv2
import numpy as np
import pytest
from diagnostic_msgs.msg import DiagnosticStatus
from harness import FRAME, PATIENCE, Rig, matrix
from lifecycle_msgs.msg import Transition
from lifecycle_msgs.srv import ChangeState
from rcl_interfaces.srv import SetParameters
from rclpy.parameter import Parameter
from rclpy.qos import DurabilityPolicy, QoSProfile, ReliabilityPolicy, qos_profile_sensor_data
from sensor_msgs.msg import CameraInfo, CompressedImage, Image
from visualization_msgs.msg import Marker

from hand_built import depth_of, picture, write_video
from recap_ros.geometry.camera import Camera
from recap_ros.io.sources import open_source
from recap_ros.pipeline import Pipeline
from recap_ros.ros.messages import data_field, image_message, info_message, seconds, status_values
from recap_ros.ros.people_messages import LANDMARK

STILL = next(shot for shot in open_source("demo").shots() if shot.index == 90).frame()
LATCHED = QoSProfile(depth=1, durability=DurabilityPolicy.TRANSIENT_LOCAL)


@pytest.fixture
def rig(ros, tmp_path):
    with Rig(tmp_path) as rig:
        yield rig


def send(rig, camera=STILL.camera, frame_id=FRAME):
    header = rig.header(frame_id)
    return rig.send(image_message(header, STILL.image), camera and info_message(header, camera))


def until(rig, condition, send=send):
    """Send frames until their outputs meet a condition."""
    deadline = time.monotonic() + PATIENCE
    while time.monotonic() < deadline:
        if condition(answer := send(rig)):
            return answer
    raise AssertionError(f"the last outputs were {answer}")


def has_joint(answer):
    return bool(answer["objects/joint_states"].name)


def call(rig, kind, service, **request):
    client = rig.node.create_client(kind, service)
    rig.wait(client.service_is_ready)
    future = client.call_async(kind.Request(**request))
    rig.wait(future.done)
    return future.result()


def set_parameter(rig, node, name, value):
    parameters = [Parameter(name, value=value).to_parameter_msg()]
    assert call(rig, SetParameters, f"{node}/set_parameters", parameters=parameters).results[0].successful


def test_bad_messages_are_skipped_with_a_throttled_warning(rig):
    rig.start("object_node")
    rig.camera()
    until(rig, has_joint)
    faults = {
        "data has 100 bytes": {"data": bytes(100)},
        "step is 7": {"step": 7},
        "empty": {"width": 0},
        "over the limit": {"width": 10**5, "height": 10**5},
        "unsupported encoding": {"encoding": "h264"},
    }
    started, stamps = time.monotonic(), []
    for cause, fields in faults.items():
        message = image_message(rig.header(), picture())
        for name, value in fields.items():
            setattr(message, name, value)
        stamps.append(message.header.stamp)
        rig.diagnosis("object_node", cause, lambda message=message: rig.images.publish(message))
    assert 1 <= rig.log("object_node").count("skipped an image") <= 1 + (time.monotonic() - started) / 5
    assert not any(rig.find(topic, stamp) for topic in ("/tf", *rig.outputs) for stamp in stamps)
    assert has_joint(send(rig))


def test_an_uncalibrated_camera_gives_2d_outputs_and_the_cause(rig):
    for name in ("object_node", "people_node"):
        rig.start(name)
    rig.camera()
    answer = until(
        rig, lambda out: out["objects/status"].status and out["people/outlines"].width, lambda r: send(r, None)
    )
    points = np.frombuffer(answer["people/outlines"].data, LANDMARK)
    assert np.isnan(points["z"]).all()
    assert np.isfinite(points["u"]).all()
    assert not answer["people/left_arm"].polygon.points
    assert status_values(answer["objects/status"].status[0])["pose"].startswith("withheld")
    rig.wait(lambda: "set the parameter fov_deg" in rig.log("object_node"), lambda: send(rig, None))
    assert f"no CameraInfo has come on {rig.namespace}/cam/camera_info" in rig.log("object_node")

    wrong_size = info_message(rig.header(), Camera.from_fov(320, 240, 1.0))
    infos = {"k is zero": CameraInfo(), "must be finite": CameraInfo(k=[np.nan] * 9), "is for 320x240": wrong_size}
    for cause, info in infos.items():
        again = lambda info=info: rig.send(image_message(rig.header(), STILL.image), info)  # noqa: E731
        assert rig.diagnosis("object_node", cause, again).level == DiagnosticStatus.WARN
    assert not rig.received["/tf"]
    assert not any(state.name for state in rig.received["objects/joint_states"])

    set_parameter(rig, "object_node", "fov_deg", 60)
    until(rig, has_joint, lambda rig: send(rig, None))
    assert not has_joint(send(rig, None, frame_id=""))
    rig.diagnosis("object_node", "empty frame_id")


def test_a_late_best_effort_compressed_camera_with_a_latched_calibration(rig):
    rig.start("object_node", transport="compressed")
    assert rig.diagnosis("object_node", "nothing publishes").level == DiagnosticStatus.ERROR
    rig.camera(qos_profile_sensor_data, CompressedImage, "/compressed", LATCHED)
    rig.infos.publish(info_message(rig.header(), STILL.camera))
    jpeg = data_field(cv2.imencode(".jpg", STILL.image[..., ::-1], (cv2.IMWRITE_JPEG_QUALITY, 85))[1])
    until(rig, has_joint, lambda rig: rig.send(CompressedImage(header=rig.header(), format="jpeg", data=jpeg)))
    (subscriber,) = rig.node.get_subscriptions_info_by_topic(rig.images.topic_name)
    assert subscriber.qos_profile.reliability == ReliabilityPolicy.BEST_EFFORT
    assert "incompatible" not in rig.log("object_node")


def test_only_the_newest_frame_is_processed(rig):
    process = rig.start("object_node")
    rig.camera(qos=30)
    send(rig)
    process.send_signal(signal.SIGSTOP)
    try:
        burst = [image_message(rig.header(), picture(16, 16)) for _ in range(30)]
        for message in burst:
            rig.images.publish(message)
    finally:
        process.send_signal(signal.SIGCONT)
    rig.wait(lambda: rig.find("objects/status", burst[-1].header.stamp))
    assert sum(bool(rig.find("objects/status", message.header.stamp)) for message in burst) < 15


def test_a_silent_camera_loses_the_tracks_and_its_return_brings_them_back(rig):
    rig.start("object_node", keep_lost=1000)
    rig.camera()
    until(rig, lambda answer: has_joint(answer) and any(array.markers for array in rig.received["objects/markers"]))
    set_parameter(rig, "object_node", "camera_timeout", 0.2)
    assert rig.diagnosis("object_node", "no image comes on").level == DiagnosticStatus.ERROR
    rig.wait(lambda: [status.message for status in rig.received["objects/status"][-1].status] == ["lost"])
    rig.wait(lambda: not rig.received["objects/joint_states"][-1].name)
    rig.wait(lambda: any(m.action == Marker.DELETE for a in rig.received["objects/markers"] for m in a.markers))
    assert until(rig, has_joint)["objects/joint_states"].name == ["laptop_1/hinge"]


def test_a_size_scales_the_pose_and_require_scale_withholds_it(rig):
    rig.start("object_node", require_scale="depth", **{"sizes.laptop": 0.64})
    rig.camera()
    values = status_values(until(rig, has_joint)["objects/status"].status[0])
    assert (values["scale"], values["pose"]) == ("configured", "withheld: require_scale is depth")
    assert not rig.received["/tf"]
    set_parameter(rig, "object_node", "require_scale", "configured")
    until(rig, lambda _: rig.received["/tf"])
    base, lid = rig.received["/tf"][-1].transforms
    assert base.child_frame_id == f"{rig.namespace[1:]}/laptop_1/base"
    # The hinge lies half a base's depth behind its centre, and a laptop is about 0.7 times as deep as it is wide.
    assert matrix(lid)[0, 3] == pytest.approx(-0.64 * 0.35, rel=0.25)


def test_a_lifecycle_manager_starts_and_stops_the_node(rig):
    rig.start("people_node", autostart=False, target_person="absent")
    rig.camera()
    rig.diagnosis("people_node", "not active")

    def change(transition):
        assert call(rig, ChangeState, "people_node/change_state", transition=Transition(id=transition)).success

    change(Transition.TRANSITION_CONFIGURE)
    assert not rig.images.get_subscription_count()
    change(Transition.TRANSITION_ACTIVATE)
    answer = until(rig, lambda answer: answer["people/outlines"].width)
    assert not answer["people/left_arm"].polygon.points
    set_parameter(rig, "people_node", "target_person", answer["people/status"].status[0].name)
    until(rig, lambda answer: answer["people/left_arm"].polygon.points)
    change(Transition.TRANSITION_DEACTIVATE)
    rig.wait(lambda: not rig.images.get_subscription_count() and not rig.received["people/outlines"][-1].width)


def test_replay_loops_forward_in_time_and_says_what_it_assumes(rig, tmp_path):
    rig.subscribe("cam/image_raw", Image)
    rig.subscribe("cam/camera_info", CameraInfo)
    rig.start("replay_node", source=str(write_video(tmp_path / "é 1.mp4", [picture()] * 3)), max_side=32)
    rig.wait(lambda: len(rig.received["cam/image_raw"]) > 7 and rig.received["cam/camera_info"])
    assert (np.diff([seconds(image.header.stamp) for image in rig.received["cam/image_raw"]]) > 0).all()
    info = rig.received["cam/camera_info"][-1]
    assert (info.width, rig.received["cam/image_raw"][-1].width) == (32, 32)
    assert info.k[0] == pytest.approx(Camera.guess(32, 24).fx)
    assert rig.log("replay_node").count("assuming a horizontal field of view of 62 degrees") == 1


@pytest.mark.parametrize(
    ("node", "parameters", "cause"),
    [
        ("object_node", {"objects": "teapot"}, "no object model 'teapot'"),
        ("people_node", {"threads": 0}, "parameter threads must be"),
        ("replay_node", {"source": "absent.mp4"}, "no such file"),
    ],
)
def test_a_wrong_parameter_ends_the_node_with_one_line(rig, node, parameters, cause):
    assert rig.start(node, **parameters).wait(120) == 1
    (line,) = rig.log(node).splitlines()
    assert line.startswith(f"{node}: ")
    assert cause in line


def test_registered_depth_gives_the_scale_and_other_depth_is_refused(rig):
    (laptop,) = Pipeline(["laptop"], people=False).process(STILL).objects
    millimetres = (800 * depth_of(laptop, STILL.camera)).astype("<u2")
    rig.start("object_node", require_scale="depth")
    rig.camera()
    depths = rig.node.create_publisher(Image, "depth", 1)

    def with_depth(frame_id):
        header = rig.header(frame_id)
        depths.publish(
            Image(header=header, width=640, height=480, step=1280, encoding="16UC1", data=data_field(millimetres))
        )
        return send(rig)

    rig.diagnosis("object_node", "name the driver's aligned depth topic", lambda: with_depth("depth_optical_frame"))
    assert not rig.received["/tf"]
    until(rig, lambda _: rig.received["/tf"], lambda _: with_depth(FRAME))
    published = matrix(rig.received["/tf"][-1].transforms[0])[:3, 3]
    np.testing.assert_allclose(published, 0.8 * laptop.parts[0].camera_from_part[:3, 3], atol=0.015)
