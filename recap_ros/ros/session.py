"""ROS for a tool that listens for a while: the doctor and the benchmarks."""

from __future__ import annotations

import subprocess
import time
from collections.abc import Callable, Mapping
from contextlib import ExitStack, suppress

import psutil
import rclpy
from rclpy.context import Context
from rclpy.exceptions import InvalidHandle
from rclpy.executors import SingleThreadedExecutor
from rclpy.node import Node
from rclpy.signals import SignalHandlerOptions

from recap_ros.ros.processes import node_command, running

NAMESPACE = "/recap"
IMAGE = "/camera/image_raw"
GROUPS = {"object_node": "objects", "people_node": "people"}
"""Each perception node, and the namespace of its topics."""

_SPIN_SECONDS = 0.05


class Session(ExitStack):
    """A `node` in the namespace /recap, and any further nodes and processes, which all end with the block."""

    def __init__(self, name: str) -> None:
        super().__init__()
        self._context = Context()
        rclpy.init(args=[], context=self._context, signal_handler_options=SignalHandlerOptions.NO)
        self.callback(self._context.try_shutdown)
        self._executor = SingleThreadedExecutor(context=self._context)
        self.node = self.add_node(name, {})

    def add_node(self, name: str, remaps: Mapping[str, str]) -> Node:
        """A node of this process."""
        rules = [word for old, new in remaps.items() for word in ("-r", f"{old}:={new}")]
        node = Node(name, context=self._context, namespace=NAMESPACE, cli_args=["--ros-args", *rules])
        self.callback(node.destroy_node)
        self._executor.add_node(node)
        return node

    def start(self, name: str, **parameters: object) -> psutil.Process:
        """One of the package's nodes as a quiet process, on the topic `IMAGE`."""
        command = node_command(name, NAMESPACE, IMAGE, parameters)
        return psutil.Process(self.enter_context(running(command, stderr=subprocess.DEVNULL)).pid)

    def spin(self, duration: float, done: Callable[[], object] = bool) -> None:
        """Handle messages for some seconds, or until `done()`."""
        end = time.monotonic() + duration
        while (left := end - time.monotonic()) > 0 and not done():
            # A message may be waiting on a subscription that has just been replaced.
            with suppress(InvalidHandle):
                self._executor.spin_once(min(left, _SPIN_SECONDS))
