"""A long run of both nodes, with a person and a laptop that come and go: memory, frame age and left-over publishers."""

from __future__ import annotations

import time
from collections.abc import Callable
from functools import partial

import cv2
import numpy as np
import psutil
from diagnostic_msgs.msg import DiagnosticArray
from sensor_msgs.msg import CameraInfo, Image
from std_msgs.msg import Header
from visualization_msgs.msg import MarkerArray

from recap_ros.errors import RecapError
from recap_ros.io.calibration import info_topic
from recap_ros.io.sources import DEMO, open_source
from recap_ros.io.videos import NOMINAL_FPS
from recap_ros.ros.dds import isolate
from recap_ros.ros.messages import image_message, info_message, seconds
from recap_ros.ros.session import GROUPS, IMAGE, NAMESPACE, Session
from recap_ros.ros.status import TRACKED

_ABSENT_FRAMES = 3 * NOMINAL_FPS
_KEEP_LOST = 1.0
"""Shorter than the absence, so that every visit makes and destroys its publishers."""

_BLUR = (151, 151)
_PATIENCE, _CLEARING = 180.0, 20.0
_WARM_VISITS = 2


class _Camera:
    """Plays the embedded clip and then an empty view, in real time at any rate, again and again."""

    def __init__(self, session: Session, rate: float) -> None:
        self._session, self._period = session, 1 / rate
        self._images = session.node.create_publisher(Image, IMAGE, 1)
        self._infos = session.node.create_publisher(CameraInfo, info_topic(IMAGE), 1)
        self._views = []
        for shot in open_source(DEMO).shots():
            self._views.append(image_message(Header(), shot.image))
        self._info = info_message(Header(), shot.frame().camera)
        self._views += [image_message(Header(), cv2.blur(shot.image, _BLUR))] * _ABSENT_FRAMES
        self.visit = len(self._views) / NOMINAL_FPS
        """The seconds from one arrival to the next."""
        self.sent = 0

    def play(self, duration: float, done: Callable[[], object] = bool, empty: bool = False) -> None:
        """Publish for some seconds, or until `done()`."""
        start = due = time.monotonic()
        while (now := time.monotonic()) < start + duration and not done():
            image = self._views[-1 if empty else int((now - start) * NOMINAL_FPS) % len(self._views)]
            stamp = self._session.node.get_clock().now().to_msg()
            image.header = self._info.header = Header(stamp=stamp, frame_id="camera")
            self._infos.publish(self._info)
            self._images.publish(image)
            self.sent += 1
            due = max(due + self._period, now)
            self._session.spin(max(due - time.monotonic(), self._period / 10))


class _Record:
    """What one node did."""

    def __init__(self, session: Session, name: str, device: str) -> None:
        self.process: psutil.Process = session.start(name, device=device, keep_lost=_KEEP_LOST)
        self.topics = partial(session.node.get_publisher_names_and_types_by_node, name, NAMESPACE)
        self.ages: list[float] = []
        self.arrivals = 0
        self._tracked: set[str] = set()
        session.node.create_subscription(DiagnosticArray, f"{GROUPS[name]}/status", self._on_status, 50)
        session.node.create_subscription(MarkerArray, f"{GROUPS[name]}/markers", lambda _: None, 1, raw=True)

    def _on_status(self, message: DiagnosticArray) -> None:
        self.ages.append(time.time() - seconds(message.header.stamp))
        tracked = {status.name for status in message.status if status.message == TRACKED}
        self.arrivals, self._tracked = self.arrivals + len(tracked - self._tracked), tracked

    def megabytes(self) -> float:
        """Its resident memory."""
        return float(self.process.memory_info().rss / 2**20)


def soak(minutes: float, rate: float, device: str) -> list[dict[str, str | float | int]]:
    """A row for each node. Memory is compared from after the first visits, which fill the caches, to the end."""
    isolate()
    with Session("soak") as session:
        camera, records = _Camera(session, rate), {name: _Record(session, name, device) for name in GROUPS}
        camera.play(_PATIENCE, lambda: all(record.ages for record in records.values()), empty=True)
        if not all(record.ages for record in records.values()):
            raise RecapError("a node published nothing; `recap doctor` shows why")
        camera.play(_KEEP_LOST, empty=True)
        topics = {name: len(record.topics()) for name, record in records.items()}
        camera.play(_WARM_VISITS * camera.visit)
        memory = {name: record.megabytes() for name, record in records.items()}
        for record in records.values():
            record.ages, record.arrivals = [], 0
        camera.sent = 0
        camera.play(60 * minutes)
        rows = {name: _row(record, memory[name], 60 * minutes, camera.sent) for name, record in records.items()}

        def left(name: str) -> int:
            return len(records[name].topics()) - topics[name]

        camera.play(_CLEARING, lambda: not any(map(left, records)), empty=True)
        return [{"node": name, **row, "publishers left": left(name)} for name, row in rows.items()]


def _row(record: _Record, megabytes: float, duration: float, sent: int) -> dict[str, float | int]:
    if len(record.ages) < 3:
        raise RecapError("a node stopped publishing during the run")
    first, _, last = (1e3 * float(np.percentile(part, 95)) for part in np.array_split(record.ages, 3))
    return {
        "Hz in": sent / duration,
        "Hz out": len(record.ages) / duration,
        "tracks": record.arrivals,
        "p95 age ms, first third": first,
        "last third": last,
        "worst": 1e3 * max(record.ages),
        "MB": round(megabytes),
        "growth %": 100 * (record.megabytes() / megabytes - 1),
    }
