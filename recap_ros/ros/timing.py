"""Timing both nodes as processes, over DDS, on a source that plays at its own pace."""

from __future__ import annotations

import subprocess
import time
from collections.abc import Callable
from contextlib import ExitStack
from functools import partial

import numpy as np
import psutil
import rclpy
from diagnostic_msgs.msg import DiagnosticArray
from rclpy.executors import SingleThreadedExecutor
from rclpy.signals import SignalHandlerOptions

from recap_ros.errors import RecapError
from recap_ros.ros.dds import isolate
from recap_ros.ros.messages import seconds
from recap_ros.ros.processes import node_command, running

_GROUPS = {"object_node": "objects", "people_node": "people"}
_NAMESPACE = "/recap"
_PATIENCE, _SETTLING, _MEASURING = 120.0, 2.0, 18.0


def time_nodes(source: str, device: str) -> list[dict[str, str | float | int]]:
    """Each node's rate, the time from an image's stamp to its status at a subscriber, its CPU share and its memory."""
    isolate()
    ages: dict[str, list[float]] = {name: [] for name in _GROUPS}

    def receive(name: str, message: DiagnosticArray) -> None:
        ages[name].append(time.time() - seconds(message.header.stamp))

    with ExitStack() as stack:
        rclpy.init(args=[], signal_handler_options=SignalHandlerOptions.NO)
        stack.callback(rclpy.shutdown)
        node, executor = rclpy.create_node("timing", namespace=_NAMESPACE), SingleThreadedExecutor()
        executor.add_node(node)

        def start(name: str, **parameters: object) -> psutil.Process:
            command = node_command(name, _NAMESPACE, "/camera/image_raw", parameters)
            return psutil.Process(stack.enter_context(running(command, stderr=subprocess.DEVNULL)).pid)

        def spin(duration: float, done: Callable[[], bool] = bool) -> None:
            end = time.monotonic() + duration
            while time.monotonic() < end and not done():
                executor.spin_once(0.05)

        for name, group in _GROUPS.items():
            node.create_subscription(DiagnosticArray, f"{group}/status", partial(receive, name), 50)
        start("replay_node", source=source)
        processes = {name: start(name, device=device) for name in _GROUPS}
        spin(_PATIENCE, lambda: all(ages.values()))
        spin(_SETTLING)
        for name, process in processes.items():
            ages[name].clear()
            process.cpu_percent()
        spin(_MEASURING)
        if not all(ages.values()):
            raise RecapError("a node published nothing; `make demo` shows why")
        return [
            {
                "node": name,
                "Hz": len(ages[name]) / _MEASURING,
                "median ms": 1e3 * float(np.median(ages[name])),
                "p95 ms": 1e3 * float(np.percentile(ages[name], 95)),
                "cores": process.cpu_percent() / 100,
                "MB": process.memory_info().rss >> 20,
            }
            for name, process in processes.items()
        ]
