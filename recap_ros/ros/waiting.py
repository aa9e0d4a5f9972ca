"""Images that wait for their depth or their transform."""

from __future__ import annotations

import time
from collections import deque
from collections.abc import Callable
from typing import Any

from rclpy.clock import Clock, ClockType
from rclpy.node import Node

_MOST = 8
_POLL_PERIOD = 0.002


class WaitingRoom:
    """Passes on the newest image that is not `waiting`, and drops those before it.

    If none has been ready for `patience()` seconds, the oldest goes as it is. The time spent on an image does not
    count, since the node receives nothing meanwhile.
    """

    def __init__(
        self, node: Node, waiting: Callable[[Any], bool], patience: Callable[[], float], handle: Callable[[Any], None]
    ) -> None:
        self._node, self._waiting, self._patience, self._handle = node, waiting, patience, handle
        self._images: deque[Any] = deque(maxlen=_MOST)
        self._since = 0.0
        self._timer = node.create_timer(_POLL_PERIOD, self._pass_on, clock=Clock(clock_type=ClockType.STEADY_TIME))

    def add(self, image: Any) -> None:
        """Take the camera's next image."""
        if not self._images:
            self._since = time.monotonic()
        self._images.append(image)
        self._pass_on()

    def close(self) -> None:
        """Stop waiting."""
        self._images.clear()
        self._node.destroy_timer(self._timer)

    def _pass_on(self) -> None:
        images = self._images
        count = next((count for count in range(len(images), 0, -1) if not self._waiting(images[count - 1])), 0)
        if count or (images and time.monotonic() - self._since >= self._patience()):
            self._handle([images.popleft() for _ in range(max(count, 1))][-1])
            self._since = time.monotonic()
        if images:
            self._timer.reset()
        else:
            self._timer.cancel()
