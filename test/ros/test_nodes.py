"""How nodes, as processes, deal with cameras and users that are less than ideal."""

import signal
import time

import cv2
import numpy as np
import pytest
from builtin_interfaces.msg import Time
from diagnostic_msgs.msg import DiagnosticStatus
from harness import FRAME, STILL, call, has_joint, matrix, send, set_parameter, until
from lifecycle_msgs.msg import Transition
from lifecycle_msgs.srv import ChangeState
from rclpy.qos import ReliabilityPolicy, qos_profile_sensor_data
from sensor_msgs.msg import CameraInfo, CompressedImage, Image
from std_msgs.msg import Header
from tf2_msgs.msg import TFMessage
from visualization_msgs.msg import Marker

from hand_built import picture, write_video
from recap_ros.geometry.camera import Camera
from recap_ros.inference.model_file import SHIPPED
from recap_ros.ros.messages import data_field, image_message, info_message, seconds, status_values
from recap_ros.ros.people_messages import LANDMARK
from recap_ros.ros.publishers import LATCHED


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


def test_a_camera_that_sends_old_frames_is_reported_and_gets_an_upright_frame(rig):
    rig.start("object_node", view_frame="view")
    rig.camera()
    rig.subscribe("/tf_static", TFMessage, LATCHED)

    def late():
        header = Header(stamp=Time(sec=int(time.time()) - 5), frame_id=FRAME)
        rig.send(image_message(header, picture()), info_message(header, Camera.guess(64, 48)))

    status = rig.diagnosis("object_node", "results go out over 1 s after their stamps", late)
    assert float(status_values(status)["frame_age_ms"]) > 5000
    (edge,) = rig.wait(lambda: rig.received["/tf_static"])[0].transforms
    assert (edge.header.frame_id, edge.child_frame_id) == (FRAME, "view")
    np.testing.assert_allclose(matrix(edge)[:3, [0, 2]].T, [(0, 0, 1), (0, -1, 0)], atol=1e-9)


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
    base, lid, _ = rig.received["/tf"][-1].transforms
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
        ("object_node", {"sizes.labtop": 0.3}, "sizes.labtop names no model"),
        ("people_node", {"threads": 0}, "parameter threads must be"),
        ("replay_node", {"source": "absent.mp4"}, "no such file"),
    ],
)
def test_a_wrong_parameter_ends_the_node_with_one_line(rig, node, parameters, cause):
    assert rig.start(node, **parameters).wait(120) == 1
    (line,) = rig.log(node).splitlines()
    assert line.startswith(f"{node}: ")
    assert cause in line


def test_a_damaged_model_ends_the_node_with_one_line(rig, tmp_path):
    path = tmp_path / "mine.safetensors"
    path.write_bytes((SHIPPED / "laptop.safetensors").read_bytes()[:-9])
    assert rig.start("object_node", objects=str(path)).wait(120) == 1
    (line,) = rig.log("object_node").splitlines()
    assert line.startswith(f"object_node: {path} is damaged")
