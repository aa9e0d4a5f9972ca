"""A node as a process that is given frames one by one, and what it publishes for each."""

from __future__ import annotations

import time
from collections import defaultdict
from collections.abc import Callable, Iterable
from dataclasses import dataclass
from functools import partial
from typing import Any

import numpy as np
from diagnostic_msgs.msg import DiagnosticArray
from rclpy.time import Time
from sensor_msgs.msg import CameraInfo, Image, JointState, PointCloud2
from std_msgs.msg import Header
from tf2_msgs.msg import TFMessage

from recap_ros.arrays import Array
from recap_ros.errors import RecapError
from recap_ros.frame import Frame
from recap_ros.ros import messages
from recap_ros.ros.dds import isolate
from recap_ros.ros.people_messages import LANDMARK
from recap_ros.ros.session import GROUPS, IMAGE, Session
from recap_ros.ros.status import TRACKED

_CAMERA, _FIXED = "camera_optical_frame", "world"
_RATE = 30
_FIRST_TICK, _TICKS_APART = 10**7, 10**4
_STARTING, _PATIENCE, _CONNECTING = 120, 20.0, 1.5
_QUEUE = 10


@dataclass(frozen=True, eq=False)
class Published:
    """The `status` values by tracked id, the `joints`' positions, each frame's 4x4 pose in its tree's root, and the
    (N, 2) pixels of the `outlines`."""

    status: dict[str, dict[str, str]]
    joints: dict[str, float]
    poses: dict[str, Array]
    outlines: Array


class Lockstep(Session):
    """Starts the node `name`, with a camera that has `depth`, or whose pose in a `fixed` frame is on /tf."""

    def __init__(self, name: str, depth: bool = False, fixed: bool = False, **parameters: object) -> None:
        isolate()
        super().__init__("lockstep")
        self._heard: dict[int, dict[str, Any]] = defaultdict(dict)
        self._kinds = {"status": DiagnosticArray, "joint_states": JointState}
        self._kinds |= {"outlines": PointCloud2} if name == "people_node" else {}
        for topic, kind in self._kinds.items():
            self.node.create_subscription(kind, f"{GROUPS[name]}/{topic}", partial(self._hear, topic), _QUEUE)
        self.node.create_subscription(TFMessage, "/tf", partial(self._hear, "tf"), _QUEUE)
        self._images = self.node.create_publisher(Image, IMAGE, 1)
        self._infos = self.node.create_publisher(CameraInfo, IMAGE.replace("image_raw", "camera_info"), 1)
        self._depths = self.node.create_publisher(Image, "depth", 1) if depth else None
        self._tf = self.node.create_publisher(TFMessage, "/tf", _QUEUE) if fixed else None
        self.start(name, fixed_frame=_FIXED * fixed, frame_prefix="", camera_timeout=_STARTING, **parameters)
        self._start = self._tick = _FIRST_TICK

    def play(self, frames: Iterable[Frame]) -> list[Published]:
        """Send a sequence, at 30 Hz or as fast as the node answers. Each one's stamps lie before the last one's."""
        results: list[Published] = []
        for frame in frames:
            if self._tick == _FIRST_TICK:
                self._connect(frame)
            # Only the first sequence can have a fixed frame, since tf2 drops what is much older than its newest.
            if not results and self._tf is None:
                self._start = self._tick = self._start - _TICKS_APART
            due = time.monotonic() + 1 / _RATE
            answered = self._send(frame)
            self.spin(_PATIENCE, answered)
            if not answered():
                raise RecapError(f"the node did not answer frame {len(results)}")
            results.append(_published(self._heard.pop(self._stamp)))
            self.spin(due - time.monotonic())
        return results

    @property
    def _stamp(self) -> int:
        return self._tick * 10**9 // _RATE

    def _connect(self, frame: Frame) -> None:
        """Repeat a frame until the node answers, and then until its other subscriptions have surely matched."""
        for _ in range(_STARTING):
            self.spin(1.0, self._send(frame))
            if any(self._heard.values()):
                break
        end = time.monotonic() + _CONNECTING
        while time.monotonic() < end:
            self.spin(1.0, self._send(frame))

    def _send(self, frame: Frame) -> Callable[[], bool]:
        """Publish a frame, and return the test for its whole answer."""
        self._tick += 1
        header = Header(stamp=Time(nanoseconds=self._stamp).to_msg(), frame_id=_CAMERA)
        if self._tf is not None and frame.fixed_from_camera is not None:
            edge = messages.transform_message(header.stamp, _FIXED, _CAMERA, frame.fixed_from_camera)
            self._tf.publish(TFMessage(transforms=[edge]))
        if self._depths is not None and frame.depth is not None:
            self._depths.publish(messages.depth_message(header, frame.depth))
        self._infos.publish(messages.info_message(header, frame.camera))
        self._images.publish(messages.image_message(header, frame.image))
        return partial(self._complete, self._heard[self._stamp])

    def _complete(self, heard: dict[str, Any]) -> bool:
        if not heard.keys() >= self._kinds.keys():
            return False
        posed = [name for name, values in _tracked(heard["status"]).items() if values["pose"] == "published"]
        return all(any(name in child for child in heard.get("tf", ())) for name in posed)

    def _hear(self, topic: str, message: Any) -> None:
        if topic != "tf":
            self._heard[Time.from_msg(message.header.stamp).nanoseconds][topic] = message
        elif (first := message.transforms[0]).child_frame_id != _CAMERA:
            edges = self._heard[Time.from_msg(first.header.stamp).nanoseconds].setdefault(topic, {})
            edges.update({edge.child_frame_id: edge for edge in message.transforms})


def _tracked(message: DiagnosticArray) -> dict[str, dict[str, str]]:
    return {status.name: messages.status_values(status) for status in message.status if status.message == TRACKED}


def _published(heard: dict[str, Any]) -> Published:
    edges, joints = heard.get("tf", {}), heard["joint_states"]

    def pose(name: str) -> Array:
        if name not in edges:
            return np.eye(4)
        return pose(edges[name].header.frame_id) @ messages.transform_matrix(edges[name].transform)

    landmarks = np.frombuffer(heard["outlines"].data if "outlines" in heard else b"", LANDMARK)
    positions = dict(zip(joints.name, joints.position, strict=True))
    outlines = np.c_[landmarks["u"], landmarks["v"]]
    return Published(_tracked(heard["status"]), positions, {name: pose(name) for name in edges}, outlines)
