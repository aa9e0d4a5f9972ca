"""A subscription that follows its publishers' quality of service."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any

from rclpy.node import Node, SubscriptionEventCallbacks
from rclpy.qos import DurabilityPolicy, QoSProfile, ReliabilityPolicy


def is_remapped(node: Node, name: str) -> bool:
    """Whether the user has named a topic in place of this one."""
    return bool(node.resolve_topic_name(name) != node.resolve_topic_name(name, only_expand=True))


class MatchedSubscription:
    """Keeps the newest `queue` messages only, and is reliable whenever its publishers are.

    Neither fixed choice serves: a reliable subscriber hears nothing from a best-effort publisher, and a best-effort one
    loses most large images. With `latched`, it also gets what a transient-local publisher sent earlier.
    """

    def __init__(
        self, node: Node, kind: Any, topic: str, callback: Callable[[Any], None], latched: bool = False, queue: int = 1
    ) -> None:
        self.topic = topic
        self.type_name = f"{kind.__module__.partition('.')[0]}/msg/{kind.__name__}"
        self.published_types: set[str] = set()
        self._node, self._kind, self._callback, self._latched = node, kind, callback, latched
        self._qos = QoSProfile(depth=queue)
        self._subscription = self._subscribe()

    def _subscribe(self) -> Any:
        # rclpy's warning about an incompatible publisher would mislead: the next `match` mends it.
        events = SubscriptionEventCallbacks(use_default_callbacks=False)
        return self._node.create_subscription(self._kind, self.topic, self._callback, self._qos, event_callbacks=events)

    def match(self) -> None:
        """Look at the topic's publishers, and subscribe anew if they call for it."""
        publishers = self._node.get_publishers_info_by_topic(self.topic)
        self.published_types = {publisher.topic_type for publisher in publishers}
        offers = [publisher.qos_profile for publisher in publishers if publisher.topic_type == self.type_name]
        if not offers:
            return
        qos = QoSProfile(depth=self._qos.depth)
        if any(offer.reliability != ReliabilityPolicy.RELIABLE for offer in offers):
            qos.reliability = ReliabilityPolicy.BEST_EFFORT
        if self._latched and all(offer.durability == DurabilityPolicy.TRANSIENT_LOCAL for offer in offers):
            qos.durability = DurabilityPolicy.TRANSIENT_LOCAL
        if qos != self._qos:
            self.close()
            self._qos = qos
            self._subscription = self._subscribe()

    def close(self) -> None:
        """Unsubscribe."""
        self._node.destroy_subscription(self._subscription)
