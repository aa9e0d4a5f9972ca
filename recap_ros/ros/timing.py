"""Timing both nodes as processes, over DDS, on a source that plays at its own pace."""

from __future__ import annotations

import time
from functools import partial

import numpy as np
from diagnostic_msgs.msg import DiagnosticArray

from recap_ros.errors import RecapError
from recap_ros.ros.dds import isolate
from recap_ros.ros.messages import seconds
from recap_ros.ros.session import GROUPS, Session

_PATIENCE, _SETTLING, _MEASURING = 120.0, 2.0, 18.0


def time_nodes(source: str, device: str) -> list[dict[str, str | float | int]]:
    """Each node's rate, the time from an image's stamp to its status at a subscriber, its CPU share and its memory."""
    isolate()
    ages: dict[str, list[float]] = {name: [] for name in GROUPS}

    def receive(name: str, message: DiagnosticArray) -> None:
        ages[name].append(time.time() - seconds(message.header.stamp))

    with Session("timing") as session:
        for name, group in GROUPS.items():
            session.node.create_subscription(DiagnosticArray, f"{group}/status", partial(receive, name), 50)
        session.start("replay_node", source=source)
        processes = {name: session.start(name, device=device) for name in GROUPS}
        session.spin(_PATIENCE, lambda: all(ages.values()))
        session.spin(_SETTLING)
        for name, process in processes.items():
            ages[name].clear()
            process.cpu_percent()
        session.spin(_MEASURING)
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
