"""Publishers for topics that belong to one track, and go with it."""

from __future__ import annotations

from collections.abc import Collection
from typing import Any

from rclpy.node import Node
from rclpy.qos import DurabilityPolicy, QoSProfile

QUEUE = 10
"""The depth of most publishers."""

TF_QUEUE = 100
LATCHED = QoSProfile(depth=1, durability=DurabilityPolicy.TRANSIENT_LOCAL)


class TrackPublishers:
    """One publisher for each id, on `topic` with the id in place of `{}`. It is made when first asked for."""

    def __init__(self, node: Node, kind: Any, topic: str, latched: bool = False) -> None:
        self._node, self._kind, self._topic = node, kind, topic
        self._qos = LATCHED if latched else QUEUE
        self._publishers: dict[str, Any] = {}

    def __contains__(self, name: str) -> bool:
        return name in self._publishers

    def __getitem__(self, name: str) -> Any:
        if name not in self._publishers:
            self._publishers[name] = self._node.create_publisher(self._kind, self._topic.format(name), self._qos)
        return self._publishers[name]

    def keep(self, names: Collection[str]) -> None:
        """Destroy the publishers of all other ids."""
        for name in self._publishers.keys() - set(names):
            self._node.destroy_publisher(self._publishers.pop(name))
