"""A camera's topics as frames, and the reason when there are none or they cannot give metres."""

from __future__ import annotations

import importlib.util
import math
import time
from collections.abc import Callable
from typing import TYPE_CHECKING, Any

from rclpy.node import Node
from sensor_msgs.msg import CameraInfo, CompressedImage, Image

from recap_ros.arrays import Array
from recap_ros.errors import RecapError
from recap_ros.frame import Frame
from recap_ros.geometry.camera import Camera
from recap_ros.io.calibration import Calibration, camera_from_fov, info_topic, is_rectified
from recap_ros.io.encodings import decode_message
from recap_ros.ros.depth_input import DepthInput
from recap_ros.ros.messages import seconds
from recap_ros.ros.settings import PerceptionSettings
from recap_ros.ros.subscription import MatchedSubscription, is_remapped
from recap_ros.ros.waiting import WaitingRoom

if TYPE_CHECKING:
    from recap_ros.ros.fixed_frame import FixedFrame

_HAS_TF2 = importlib.util.find_spec("tf2_ros") is not None
_RESENT_AFTER = 0.5
"""An image that repeats a stamp after this many seconds was sent again on purpose, as a paced replay does."""

_COMPRESSED = "/compressed"
_IMAGE_TYPES = {"sensor_msgs/msg/Image", "sensor_msgs/msg/CompressedImage"}
_LISTED_TOPICS = 6


class CameraInput:
    """Subscribes to `image`, to its sibling `camera_info` unless that is remapped, to `depth`, and on request to TF."""

    def __init__(self, node: Node, settings: PerceptionSettings, on_image: Callable[[Any], None]) -> None:
        self._node, self._settings = node, settings
        topic = node.resolve_topic_name("image")
        if settings.transport == "compressed":
            topic = topic.removesuffix(_COMPRESSED) + _COMPRESSED
        info = node.resolve_topic_name("camera_info") if is_remapped(node, "camera_info") else info_topic(topic)
        self._info: CameraInfo | None = None
        self._fixed: FixedFrame | None = None
        self._last = (math.nan, 0.0)
        self.not_metric = ""
        """Why the last frame gives no metric output; empty if it does."""
        self._unplaced = self._stuck = ""
        self._room = WaitingRoom(node, self._is_waiting, lambda: settings.max_wait, on_image)
        kind = CompressedImage if topic.endswith(_COMPRESSED) else Image
        # Of messages that are there at once, rclpy hands over first those of the older subscription.
        self.infos = MatchedSubscription(node, CameraInfo, info, self._on_info, latched=True)
        self._depth = DepthInput(node)
        self.images = MatchedSubscription(node, kind, topic, self._on_image)
        self._subscriptions = [self.infos, self._depth.subscription, self.images]

    @property
    def problem(self) -> str:
        """The worst of what was wrong with the last frame; empty if nothing was."""
        if self.not_metric:
            return f"2D outputs only: {self.not_metric}"
        return self._unplaced or self._stuck or self._depth.problem

    def _on_info(self, message: CameraInfo) -> None:
        self._info = message

    def _on_image(self, message: Any) -> None:
        stamp, now = seconds(message.header.stamp), time.monotonic()
        self._stuck = ""
        if stamp == self._last[0] and now - self._last[1] < _RESENT_AFTER:
            self._stuck = (
                f"the images on {self.images.topic} all have the stamp {stamp:.3f}, so velocities and the ages of "
                "poses mean nothing; have the driver stamp each image"
            )
        self._last = stamp, now
        self._follow_fixed_frame()
        if self._fixed:
            self._fixed.expect(message.header)
        self._room.add(message)

    def _follow_fixed_frame(self) -> None:
        name = self._settings.fixed_frame.lstrip("/")
        if self._fixed and self._fixed.name != name:
            self._fixed.close()
            self._fixed = None
        if name and not self._fixed and _HAS_TF2:
            from recap_ros.ros.fixed_frame import FixedFrame

            self._fixed = FixedFrame(self._node, name)

    def _is_waiting(self, message: Any) -> bool:
        return self._depth.recent.is_due(message) or bool(self._fixed and self._fixed.is_due(message.header))

    def match(self) -> None:
        """Follow the publishers' quality of service."""
        for subscription in self._subscriptions:
            subscription.match()

    def close(self) -> None:
        """Unsubscribe."""
        for part in (*self._subscriptions, self._room, self._fixed):
            if part:
                part.close()

    def frame(self, message: Any) -> Frame:
        """Decode an image. Without a usable calibration its camera is an assumed one, which serves the 2D outputs."""
        image = decode_message(message)
        height, width = image.shape[:2]
        self.not_metric = "" if message.header.frame_id.strip("/") else f"{self.images.topic} has an empty frame_id"
        try:
            camera = self._camera(width, height)
        except RecapError as error:
            if self._settings.fov_deg:
                camera = camera_from_fov(width, height, self._settings.fov_deg)
            else:
                camera = Camera.guess(width, height)
                self.not_metric = f"{error}; calibrate the camera, or set the parameter fov_deg"
        frame = Frame(image, camera, seconds(message.header.stamp), fixed_from_camera=self._place(message.header))
        return self._depth.added_to(frame, message)

    def _place(self, header: Any) -> Array | None:
        """The camera's pose in the fixed frame, if there is one."""
        self._unplaced = ""
        try:
            if self._settings.fixed_frame and not _HAS_TF2:
                raise RecapError("fixed_frame needs tf2_ros, which comes with a ROS 2 distribution (tf2_ros_py)")
            return self._fixed.fixed_from_camera(header) if self._fixed else None
        except RecapError as error:
            self._unplaced = f"no frames go to /tf: {error}"
            return None

    def _camera(self, width: int, height: int) -> Camera:
        if self._info is None:
            raise RecapError(f"no CameraInfo has come on {self.infos.topic}")
        calibration = Calibration.from_message(self._info)
        if calibration is None:
            raise RecapError(f"{self.infos.topic} says that the camera is uncalibrated (k is zero)")
        projection = self._settings.projection
        rectified = is_rectified(self.images.topic) if projection == "auto" else projection == "rectified"
        try:
            return calibration.camera(width, height, rectified)
        except RecapError as error:
            raise RecapError(f"{self.infos.topic} cannot be used: {error}") from error

    def silence(self) -> str:
        """Why no image comes."""
        topic, types = self.images.topic, self.images.published_types
        if self.images.type_name in types:
            return f"no image comes on {topic}, although it has a publisher"
        if types:
            return f"{topic} carries {', '.join(sorted(types))}, not {self.images.type_name}"
        return unpublished(self._node, topic)


def image_topics(node: Node) -> list[str]:
    """The topics on which anything but our overlays is published as images."""
    return sorted(
        name
        for name, kinds in node.get_topic_names_and_types()
        if _IMAGE_TYPES.intersection(kinds) and node.count_publishers(name) and not name.endswith("/overlay")
    )


def unpublished(node: Node, topic: str) -> str:
    """What to tell a user who named an image topic without a publisher."""
    others = image_topics(node)
    if topic + _COMPRESSED in others:
        return f"nothing publishes {topic}, but {topic}{_COMPRESSED} exists; set transport to compressed"
    return f"nothing publishes {topic}; image topics: {', '.join(others[:_LISTED_TOPICS]) or 'none'}"
