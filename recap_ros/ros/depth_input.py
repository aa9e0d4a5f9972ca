"""The optional depth topic, paired with colour images."""

from __future__ import annotations

from dataclasses import replace
from typing import Any

from rclpy.node import Node
from sensor_msgs.msg import CompressedImage, Image

from recap_ros.errors import RecapError
from recap_ros.frame import Frame
from recap_ros.io.depth import MOST_APART, RecentDepth
from recap_ros.ros.subscription import MatchedSubscription, is_remapped

_QUEUE = 3
"""The newest image's depth is not always the newest."""

_KEPT = 8
_TOLERATED_MISSES = 10


class DepthInput:
    """Subscribes to `depth`, and says why it is not used."""

    def __init__(self, node: Node) -> None:
        self.recent = RecentDepth(_KEPT)
        topic = node.resolve_topic_name("depth")
        kind = CompressedImage if topic.endswith(("/compressed", "/compressedDepth")) else Image
        self.subscription = MatchedSubscription(node, kind, topic, self.recent.add, queue=_QUEUE)
        self._expected = is_remapped(node, "depth")
        self._misses = 0
        self.problem = ""
        """Why depth that came, or was asked for, is not used. A few lost frames are no problem."""

    def added_to(self, frame: Frame, colour: Any) -> Frame:
        """The frame of a colour message, with its depth if there is any."""
        cause = ""
        try:
            depth = self.recent.paired(colour)
            self._misses = self._misses + 1 if depth is None else 0
            frame = frame if depth is None else replace(frame, depth=depth)
            if self._misses > _TOLERATED_MISSES and self.recent:
                cause = f"none has a stamp within {MOST_APART} s of the colour image's"
            elif self._misses > _TOLERATED_MISSES and self._expected:
                cause = "none has come" if self.subscription.published_types else "nothing publishes it"
        except RecapError as error:
            cause = str(error)
        self.problem = cause and f"the depth on {self.subscription.topic} is not used: {cause}"
        return frame
