"""What a node says of its tracks and of itself."""

from __future__ import annotations

import time
from collections.abc import Mapping
from typing import Any

import numpy as np
from diagnostic_msgs.msg import DiagnosticArray, DiagnosticStatus
from std_msgs.msg import Header

from recap_ros.arrays import Array
from recap_ros.geometry.boxes import to_xywh
from recap_ros.ros.messages import status_message

TRACKED, LOST = "tracked", "lost"

_GRACE = 2.5
"""A problem is logged once it has lasted this many seconds, so that a camera which is still starting causes none."""


def box_text(box: Array) -> str:
    """A box as x, y, width and height, with spaces between them."""
    return " ".join(f"{value:.1f}" for value in to_xywh(box))


def point_text(point: Array) -> str:
    """A point as x, y and z in metres, with spaces between them."""
    return " ".join(f"{value:.4f}" for value in point)


class Roster:
    """The ids that are tracked, and those that were until `keep_lost` seconds ago."""

    def __init__(self, keep_lost: float) -> None:
        self.keep_lost = keep_lost
        self._seen: dict[str, float] = {}

    def update(self, header: Header, tracked: Mapping[str, Mapping[str, object]], now: float) -> DiagnosticArray:
        """The status of each id: first the tracked ones in their order and with their values, then the lost."""
        ages = {name: now - seen for name, seen in self._seen.items() if name not in tracked}
        lost = {name: age for name, age in ages.items() if age <= self.keep_lost}
        self._seen = {name: self._seen[name] for name in lost} | dict.fromkeys(tracked, now)
        statuses = [status_message(name, DiagnosticStatus.OK, TRACKED, values) for name, values in tracked.items()]
        statuses += [status_message(name, DiagnosticStatus.WARN, LOST, {"lost_for": age}) for name, age in lost.items()]
        return DiagnosticArray(header=header, status=statuses)


class ProblemLog:
    """Logs each lasting problem once, and its end."""

    def __init__(self, logger: Any) -> None:
        self._logger = logger
        self._problem, self._since, self._logged = "", 0.0, ""

    def update(self, problem: str) -> None:
        """Take the present problem, which is empty if there is none."""
        if problem != self._problem:
            self._problem, self._since = problem, time.monotonic()
        if problem != self._logged and not problem:
            self._logged = problem
            self._logger.info("all outputs are published")
        elif problem != self._logged and time.monotonic() - self._since > _GRACE:
            self._logged = problem
            self._logger.warning(problem)


class Meter:
    """Counts frames from one report to the next."""

    def __init__(self) -> None:
        self._since = time.monotonic()
        self._frames: list[tuple[float, float, float]] = []

    def add(self, stamp: float, age: float, cost: float) -> None:
        """Count a frame that took `cost` seconds, and was `age` seconds old when its results went out."""
        self._frames.append((stamp, age, cost))

    def report(self) -> dict[str, float]:
        """The figures since the last report."""
        now = time.monotonic()
        figures = {"rate_hz": len(self._frames) / (now - self._since)}
        if self._frames:
            stamps, ages, costs = np.transpose(self._frames)
            figures |= {"frame_age_ms": 1000 * np.median(ages), "processing_ms": 1000 * costs.mean()}
            figures["dropped"] = dropped_frames(stamps)
        self._since, self._frames = now, []
        return figures


def dropped_frames(stamps: Array) -> int:
    """The frames that are missing between these stamps, if the shortest usual step is the camera's period."""
    steps = np.diff(stamps)
    steps = steps[steps > 0]
    if not len(steps):
        return 0
    return int(np.maximum(np.round(steps / np.quantile(steps, 0.25, method="lower")) - 1, 0).sum())
