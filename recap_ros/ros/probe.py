"""A look at a running camera and at running nodes, for `recap doctor`. Each finding is a level and a line."""

from __future__ import annotations

import time
from collections.abc import Iterator, Mapping
from typing import Any

import numpy as np
from diagnostic_msgs.msg import DiagnosticArray, DiagnosticStatus
from rclpy.exceptions import InvalidTopicNameException
from rclpy.validate_full_topic_name import validate_full_topic_name

from recap_ros.errors import RecapError
from recap_ros.frame import Frame
from recap_ros.io.encodings import encoding_of
from recap_ros.ros.camera_input import CameraInput, image_topics
from recap_ros.ros.messages import seconds
from recap_ros.ros.session import Session
from recap_ros.ros.settings import PerceptionSettings

_DISCOVERY = 2.0
_ENOUGH_FRAMES = 20
_OLD = 1.0
_DEFAULT_IMAGE = "/camera/image_raw"


def check_graph(topics: Mapping[str, str], fixed_frame: str, patience: float) -> Iterator[tuple[str, str]]:
    """Check the camera on `topics` (image, camera_info, depth), else the obvious one; and ask running nodes."""
    topics = {name: "/" + topic.lstrip("/") for name, topic in topics.items() if topic}
    for topic in topics.values():
        try:
            validate_full_topic_name(topic)
        except InvalidTopicNameException as error:
            raise RecapError(f"'{topic}' is not a topic's name") from error
    with Session("recap_doctor") as session:
        reports: dict[str, DiagnosticStatus] = {}

        def receive(message: DiagnosticArray) -> None:
            reports.update({status.name: status for status in message.status if status.name.endswith(": perception")})

        session.node.create_subscription(DiagnosticArray, "/diagnostics", receive, 50)
        session.spin(_DISCOVERY)
        found = image_topics(session.node)
        obvious = [_DEFAULT_IMAGE] if _DEFAULT_IMAGE in found else found
        if "image" in topics or len(obvious) == 1:
            yield from _check_camera(session, {"image": "".join(obvious[:1]), **topics}, fixed_frame, patience)
        elif found:
            yield "note", f"to check a camera, name it with --image: {', '.join(found)}"
        else:
            yield "note", "nothing publishes images; start the camera's driver, and use its ROS_DOMAIN_ID"
        for name, status in sorted(reports.items()):
            level = "ok" if status.level == DiagnosticStatus.OK else "fault"
            yield level, f"{name.removesuffix(': perception')} says: {status.message}"


def _check_camera(
    session: Session, topics: Mapping[str, str], fixed_frame: str, patience: float
) -> Iterator[tuple[str, str]]:
    node = session.add_node("recap_doctor_camera", topics)
    ages: list[tuple[float, float]] = []
    outcome: Any = None

    def receive(message: Any) -> None:
        nonlocal outcome
        ages.append((time.monotonic(), time.time() - seconds(message.header.stamp)))
        try:
            outcome = message, camera.frame(message)
        except RecapError as error:
            outcome = error

    def enough() -> bool:
        camera.match()
        # The calibration, the depth and TF may each take longer to connect than the images.
        return len(ages) >= _ENOUGH_FRAMES and not camera.problem

    settings = PerceptionSettings(fixed_frame=fixed_frame)
    camera = CameraInput(node, settings, receive)
    session.spin(patience, enough)
    if outcome is None:
        yield "fault", camera.silence()
    elif isinstance(outcome, RecapError):
        yield "fault", f"the images on {camera.images.topic} cannot be used: {outcome}"
    else:
        message, frame = outcome
        yield from _judge(camera, message, frame, np.array(ages), settings.camera_timeout)


def _judge(camera: CameraInput, message: Any, frame: Frame, ages: Any, timeout: float) -> Iterator[tuple[str, str]]:
    """`ages` (N, 2) has each image's time of arrival and its age then."""
    period = float(np.median(np.diff(ages[:, 0]))) if len(ages) > 1 else np.inf
    size = f"{frame.camera.width}x{frame.camera.height}"
    yield "ok", f"{camera.images.topic}: {size} {encoding_of(message)} at {1 / period:.0f} Hz"
    if camera.problem:
        yield "fault", camera.problem
    else:
        extras = {"with registered depth": frame.depth, "placed in the fixed frame": frame.fixed_from_camera}
        yield "ok", ", ".join(["calibrated", *(text for text, value in extras.items() if value is not None)])
    if period > timeout:
        yield (
            "fault",
            (
                f"images come more than {timeout} s apart, so tracks would be lost between them; raise camera_timeout, "
                "or if large images are being dropped, make the publisher reliable or use the compressed transport"
            ),
        )
    if abs(age := float(np.median(ages[:, 1]))) > _OLD:
        yield (
            "note",
            (
                f"the stamps are {abs(age):.1f} s {'behind' if age > 0 else 'ahead of'} this machine's clock; "
                "for a bag or a simulator set use_sim_time, else synchronise the clocks"
            ),
        )
