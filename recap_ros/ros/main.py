"""The executables. Nothing heavy is imported here, so that Ctrl-C is clean from the first moment."""

from __future__ import annotations

import importlib
import os
import signal
import sys
from collections.abc import Callable
from contextlib import suppress

from recap_ros.errors import RecapError
from recap_ros.ros.dds import make_room_for_images

_SPIN_SECONDS = 0.1


def on_interrupt(action: Callable[[], object]) -> None:
    """Answer SIGINT and SIGTERM with `action`, never with an exception in the middle of other work."""
    for number in (signal.SIGINT, signal.SIGTERM):
        signal.signal(number, lambda *_: action())


def _run(name: str, class_name: str) -> None:
    """Spin a node, which has `start()` and `finished`, until it is finished or interrupted."""
    # Loading the networks can take long, and leaves nothing to clean up.
    on_interrupt(lambda: os._exit(0))
    try:
        import rclpy
        from rclpy.exceptions import InvalidHandle
        from rclpy.executors import SingleThreadedExecutor
        from rclpy.signals import SignalHandlerOptions

        node_class = getattr(importlib.import_module(f"{__package__}.{name}"), class_name)
    except ModuleNotFoundError as error:
        sys.exit(f"{name}: {sys.executable} has no module '{error.name}'; run `make setup`, then build again")
    try:
        rclpy.init(signal_handler_options=SignalHandlerOptions.NO)
    except RuntimeError:
        sys.exit(f"{name}: cannot use the ROS arguments or the parameter file; see the error above")
    # By default a frame would wait up to 5 ms for the keyframes' thread after each call into OpenCV.
    sys.setswitchinterval(0.0005)
    try:
        node = node_class()
        node.start()
        on_interrupt(lambda: setattr(node, "finished", True))
        executor = SingleThreadedExecutor()
        executor.add_node(node)
        while not node.finished:
            # A message may be waiting on a subscription that a callback has just replaced.
            with suppress(InvalidHandle):
                executor.spin_once(_SPIN_SECONDS)
        executor.shutdown()
        node.destroy_node()
    except RecapError as error:
        sys.exit(f"{name}: {error}")
    finally:
        # `ros2 launch` may pass on a Ctrl-C that the node has had already.
        for number in (signal.SIGINT, signal.SIGTERM):
            signal.signal(number, signal.SIG_IGN)
        rclpy.try_shutdown()


def object_node() -> None:
    """Track articulated objects."""
    _run("object_node", "ObjectNode")


def people_node() -> None:
    """Track people."""
    _run("people_node", "PeopleNode")


def replay_node() -> None:
    """Publish a file or a webcam as a camera."""
    make_room_for_images()
    _run("replay_node", "ReplayNode")


def recap_demo() -> None:
    """Play a source through the nodes."""
    on_interrupt(lambda: os._exit(128 + signal.SIGINT))
    importlib.import_module(f"{__package__}.demo").main()
