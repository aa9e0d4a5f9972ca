"""A camera's topics as frames, and the reason when there are none or they cannot give metres."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import replace
from typing import Any

from rclpy.node import Node
from sensor_msgs.msg import CameraInfo, CompressedImage, Image

from recap_ros.errors import RecapError
from recap_ros.frame import Frame
from recap_ros.geometry.camera import Camera
from recap_ros.io.calibration import Calibration, camera_from_fov, info_topic, is_rectified
from recap_ros.io.encodings import decode_message
from recap_ros.ros.depth_input import DepthInput
from recap_ros.ros.messages import seconds
from recap_ros.ros.settings import PerceptionSettings
from recap_ros.ros.subscription import MatchedSubscription

_COMPRESSED = "/compressed"
_IMAGE_TYPES = {"sensor_msgs/msg/Image", "sensor_msgs/msg/CompressedImage"}
_LISTED_TOPICS = 6


class CameraInput:
    """Subscribes to `image`, to its sibling `camera_info` unless that is remapped, and on request to `depth`."""

    def __init__(self, node: Node, settings: PerceptionSettings, on_image: Callable[[Any], None], depth: bool) -> None:
        self._node, self._settings = node, settings
        topic = node.resolve_topic_name("image")
        if settings.transport == "compressed":
            topic = topic.removesuffix(_COMPRESSED) + _COMPRESSED
        info = node.resolve_topic_name("camera_info")
        if info == node.resolve_topic_name("camera_info", only_expand=True):
            info = info_topic(topic)
        self._info: CameraInfo | None = None
        self.not_metric = ""
        """Why the last frame gives no metric output; empty if it does."""
        kind = CompressedImage if topic.endswith(_COMPRESSED) else Image
        self.infos = MatchedSubscription(node, CameraInfo, info, self._on_info, latched=True)
        self.images = MatchedSubscription(node, kind, topic, on_image, latched=False)
        self._depth = DepthInput(node) if depth else None
        self.unused_depth = ""
        """Why the last frame has no depth although some has come; else empty."""
        self._subscriptions = [self.images, self.infos, *([self._depth.subscription] if self._depth else [])]

    def _on_info(self, message: CameraInfo) -> None:
        self._info = message

    def match(self) -> None:
        """Follow the publishers' quality of service."""
        for subscription in self._subscriptions:
            subscription.match()

    def close(self) -> None:
        """Unsubscribe."""
        for subscription in self._subscriptions:
            subscription.close()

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
        frame, self.unused_depth = Frame(image, camera, seconds(message.header.stamp)), ""
        if self._depth is not None:
            try:
                return replace(frame, depth=self._depth.paired(message.header))
            except RecapError as error:
                self.unused_depth = f"the depth on {self._depth.subscription.topic} is not used: {error}"
        return frame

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
        others = [
            name
            for name, kinds in self._node.get_topic_names_and_types()
            if _IMAGE_TYPES.intersection(kinds) and self._node.count_publishers(name) and not name.endswith("/overlay")
        ]
        if topic + _COMPRESSED in others:
            return f"nothing publishes {topic}, but {topic}{_COMPRESSED} exists; set transport to compressed"
        return f"nothing publishes {topic}; image topics: {', '.join(sorted(others)[:_LISTED_TOPICS]) or 'none'}"
