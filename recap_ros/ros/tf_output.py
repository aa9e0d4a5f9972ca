"""A perception node's frames on /tf and /tf_static."""

from __future__ import annotations

from collections.abc import Sequence

from geometry_msgs.msg import TransformStamped
from rclpy.node import Node
from std_msgs.msg import Header
from tf2_msgs.msg import TFMessage

from recap_ros.arrays import Array
from recap_ros.geometry.transforms import invert, rigid
from recap_ros.ros.messages import transform_matrix, transform_message
from recap_ros.ros.publishers import LATCHED, TF_QUEUE
from recap_ros.ros.settings import PerceptionSettings

LINK_FROM_OPTICAL = rigid([[0, 0, 1], [-1, 0, 0], [0, -1, 0]])
"""A camera's link has x forward and z up (REP-103)."""


class TfOutput:
    """Sends frames as the parameters `tf_mode`, `fixed_frame` and `view_frame` ask."""

    def __init__(self, node: Node, settings: PerceptionSettings) -> None:
        self._node, self._settings = node, settings
        self._moving = node.create_publisher(TFMessage, "/tf", TF_QUEUE)
        self._static = None
        self._view = ("", "")

    def publish_view(self, header: Header) -> None:
        """Give RViz an upright frame at the camera, which works whether or not that has a TF tree."""
        view = header.frame_id, self._settings.view_frame.lstrip("/")
        if all(view) and view != self._view:
            self._view = view
            self._static = static = self._static or self._node.create_publisher(TFMessage, "/tf_static", LATCHED)
            static.publish(TFMessage(transforms=[transform_message(header.stamp, *view, invert(LINK_FROM_OPTICAL))]))

    def publish(self, header: Header, edges: Sequence[TransformStamped], fixed_from_camera: Array | None) -> bool:
        """Send the frames of this image's tracks, and say whether any went.

        Edges that hang on the image's frame are the roots. With a `fixed_frame` they hang on that, so that tf2 holds
        their last pose in the room, and not in front of the camera; nothing goes while the camera cannot be placed.
        """
        fixed = self._settings.fixed_frame.lstrip("/")
        if not edges or (fixed and fixed_from_camera is None):
            return False
        sent = []
        for edge in edges:
            root = edge.header.frame_id == header.frame_id
            if root and fixed_from_camera is not None:
                pose = fixed_from_camera @ transform_matrix(edge.transform)
                sent.append(transform_message(header.stamp, fixed, edge.child_frame_id, pose))
            elif root or self._settings.tf_mode == "all":
                sent.append(edge)
        self._moving.publish(TFMessage(transforms=sent))
        return True
