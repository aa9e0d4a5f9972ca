"""The pose of a moving camera in a frame that stands still, from tf2."""

from __future__ import annotations

import math
from typing import Any

from rclpy.node import Node
from rclpy.qos import DurabilityPolicy, QoSProfile
from rclpy.time import Time
from std_msgs.msg import Header
from tf2_msgs.msg import TFMessage
from tf2_ros import Buffer, TransformException

from recap_ros.arrays import Array
from recap_ros.errors import RecapError
from recap_ros.ros.messages import seconds, transform_matrix
from recap_ros.ros.publishers import TF_QUEUE

_AUTHORITY = "recap_ros"


class FixedFrame:
    """Listens to the transforms between the camera's frame and the frame `name`.

    tf2 never forgets a frame, and every passer-by adds some. So the buffer gets only the ancestors of those two.
    """

    def __init__(self, node: Node, name: str) -> None:
        self.name = name
        self._node, self._buffer = node, Buffer()
        self._needed = {name}
        self._static_parents: dict[str, str] = {}
        self._stamp = -math.inf
        static = QoSProfile(depth=TF_QUEUE, durability=DurabilityPolicy.TRANSIENT_LOCAL)
        self._subscriptions = [
            node.create_subscription(TFMessage, "/tf", self._on_moving, TF_QUEUE),
            node.create_subscription(TFMessage, "/tf_static", self._on_static, static),
        ]

    def close(self) -> None:
        """Unsubscribe."""
        for subscription in self._subscriptions:
            self._node.destroy_subscription(subscription)

    def _need(self, frame: str) -> None:
        while frame not in self._needed:
            self._needed.add(frame)
            frame = self._static_parents.get(frame, frame)

    def _on_static(self, message: TFMessage) -> None:
        for edge in message.transforms:
            child, parent = _ends(edge)
            self._static_parents[child] = parent
            if child in self._needed:
                self._need(parent)
            self._buffer.set_transform_static(edge, _AUTHORITY)

    def _on_moving(self, message: TFMessage) -> None:
        # A chain is usually listed from its root, and is needed from its tip.
        for edge in reversed(message.transforms):
            child, parent = _ends(edge)
            if child in self._needed:
                self._need(parent)
                self._buffer.set_transform(edge, _AUTHORITY)

    def expect(self, header: Header) -> None:
        """Take note of a new image. If time went back, as in a looping bag, tf2 must forget its future."""
        self._need(header.frame_id.lstrip("/"))
        if seconds(header.stamp) < self._stamp:
            self._buffer.clear()
        self._stamp = seconds(header.stamp)

    def is_due(self, header: Header) -> bool:
        """Whether the transforms have yet to reach this image's stamp."""
        newest = self._look_up(header, Time())
        # Static transforms have no stamp.
        return newest is not None and 0 < seconds(newest.header.stamp) < seconds(header.stamp)

    def fixed_from_camera(self, header: Header) -> Array:
        """The camera's 4x4 pose when it took the image."""
        if edge := self._look_up(header, Time.from_msg(header.stamp)):
            return transform_matrix(edge.transform)
        ends = f"'{header.frame_id}' to the fixed_frame '{self.name}'"
        if self._look_up(header, Time()) is None:
            raise RecapError(f"no transforms lead from {ends}; check both names, and that the robot publishes its TF")
        raise RecapError(
            f"the transforms from {ends} do not cover the images' stamps; "
            "give the camera and the robot one clock, or raise max_wait if TF comes late"
        )

    def _look_up(self, header: Header, time: Time) -> Any:
        try:
            return self._buffer.lookup_transform_core(self.name, header.frame_id.lstrip("/"), time)
        except TransformException:
            return None


def _ends(edge: Any) -> tuple[str, str]:
    return edge.child_frame_id.lstrip("/"), edge.header.frame_id.lstrip("/")
