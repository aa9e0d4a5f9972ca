"""The optional depth topic, paired with colour images."""

from __future__ import annotations

from collections import deque
from typing import Any

from rclpy.node import Node
from sensor_msgs.msg import Image

from recap_ros.arrays import Array
from recap_ros.errors import RecapError
from recap_ros.io.depth import decode_depth
from recap_ros.ros.messages import seconds
from recap_ros.ros.subscription import MatchedSubscription

_KEPT = 4
_MOST_APART = 0.08
"""An image never waits for its own depth, so it may get that of a frame or two before."""


class DepthInput:
    """Subscribes to `depth`, and keeps its last few messages."""

    def __init__(self, node: Node) -> None:
        self._messages: deque[Image] = deque(maxlen=_KEPT)
        self.subscription = MatchedSubscription(node, Image, node.resolve_topic_name("depth"), self._add, latched=False)

    def _add(self, message: Image) -> None:
        self._messages.append(message)

    def paired(self, header: Any) -> Array | None:
        """The depth for the colour image with this header; None if none has ever come."""
        if not self._messages:
            return None
        gaps = [abs(seconds(message.header.stamp) - seconds(header.stamp)) for message in self._messages]
        if min(gaps) > _MOST_APART:
            raise RecapError(f"none has a stamp within {_MOST_APART} s of the colour image's")
        message = self._messages[gaps.index(min(gaps))]
        if message.header.frame_id.lstrip("/") != header.frame_id.lstrip("/"):
            raise RecapError(
                f"it is in the frame '{message.header.frame_id}', not in the colour image's '{header.frame_id}'; "
                "name the driver's aligned depth topic, or register it with depth_image_proc"
            )
        return decode_depth(message)
