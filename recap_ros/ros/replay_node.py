"""replay_node: a file or a webcam in, a camera's topics out."""

from __future__ import annotations

import math
import time
from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path

from diagnostic_msgs.msg import DiagnosticArray
from rclpy.clock import Clock, ClockType
from rclpy.duration import Duration
from rclpy.node import Node
from sensor_msgs.msg import CameraInfo, Image
from std_msgs.msg import Header
from tf2_msgs.msg import TFMessage

from recap_ros.errors import RecapError
from recap_ros.frame import Frame
from recap_ros.io.calibration import camera_from_fov, info_topic
from recap_ros.io.calibration_file import read_calibration
from recap_ros.io.playback import limit_size, steady_clock, time_images
from recap_ros.io.sources import open_source
from recap_ros.ros.messages import depth_message, image_message, info_message, transform_message
from recap_ros.ros.parameters import Parameters
from recap_ros.ros.publishers import LATCHED
from recap_ros.ros.settings import ReplaySettings
from recap_ros.ros.tf_output import LINK_FROM_OPTICAL
from recap_ros.threads import limit_threads

_RESEND_PERIOD = 1.0
_WARNING_PERIOD = 5.0
_MIN_WAIT = 1e-4
_MAX_CATCH_UP = 0.02
"""Seconds of delay that are made up for. After a longer stall, frames would go out in a burst."""


class ReplayNode(Node):
    """Publishes `image`, its sibling `camera_info` and any `depth` at the source's pace, with the present time."""

    def __init__(self) -> None:
        super().__init__("replay_node")
        self.finished = False
        self.settings = settings = Parameters(self, ReplaySettings, lambda: True).values
        self._source = open_source(settings.source, settings.image_topic, settings.depth_topic)
        self._calibration = read_calibration(Path(settings.calibration).expanduser()) if settings.calibration else None
        self._images = self.create_publisher(Image, "image", 1)
        self._infos = self.create_publisher(CameraInfo, info_topic(self._images.topic_name), 1)
        self._depths = self.create_publisher(Image, "depth", 1)
        self._frames = steady_clock(self._read())
        self._unanswered: tuple[CameraInfo, Image | None, Image] | None = None
        if settings.paced_by:
            self.create_subscription(DiagnosticArray, settings.paced_by, self._on_answer, 10)

    def start(self) -> None:
        """Read the first frame, so that a source that is unusable is refused now, and start the clock."""
        limit_threads(1)
        self._next: Frame | None = next(self._frames)
        self._started, self._first_stamp = time.monotonic(), self.get_clock().now()
        if self.settings.link_frame:
            frames = self.settings.link_frame, self.settings.frame_id
            link = transform_message(self._first_stamp.to_msg(), *frames, LINK_FROM_OPTICAL)
            self.create_publisher(TFMessage, "/tf_static", LATCHED).publish(TFMessage(transforms=[link]))
        self._timer = self.create_timer(_MIN_WAIT, self._on_timer, clock=Clock(clock_type=ClockType.STEADY_TIME))
        self.get_logger().info(f"playing {self._source.name} on {self._images.topic_name}")

    def _read(self) -> Iterator[Frame]:
        settings = self.settings
        while True:
            frames = (self._calibrated(shot.frame(self._calibration)) for shot in self._source.shots(self._skip))
            frame = None
            for frame in time_images(frames, settings.fps) if self._source.kind == "images" else frames:
                yield frame
            if frame is None:
                raise RecapError(f"{self._source.name} has no picture that can be read")
            if not settings.loop:
                return

    def _skip(self, error: RecapError) -> None:
        self.get_logger().warning(str(error), throttle_duration_sec=_WARNING_PERIOD)

    def _calibrated(self, frame: Frame) -> Frame:
        camera = frame.camera
        if camera.assumed and self.settings.fov_deg:
            frame = replace(frame, camera=camera_from_fov(camera.width, camera.height, self.settings.fov_deg))
        elif camera.assumed:
            self.get_logger().warning(
                f"{self._source.name} has no calibration: assuming a horizontal field of view of "
                f"{math.degrees(2 * math.atan(camera.width / 2 / camera.fx)):.0f} degrees, so distances and angles "
                "are rough; set the parameter calibration or fov_deg",
                once=True,
            )
        return limit_size(frame, self.settings.max_side)

    def _on_timer(self) -> None:
        if self._unanswered is not None:
            self._send(*self._unanswered)
        elif self._next is None:
            self.finished = True
        else:
            self._send_frame(self._next)
            self._next = next(self._frames, None)
            self._wake_in(_RESEND_PERIOD if self._unanswered else self._until_next())

    def _send_frame(self, frame: Frame) -> None:
        # A paced replay may run late, but its stamps keep the source's intervals, on which velocities depend.
        paced = bool(self.settings.paced_by)
        stamp = self._first_stamp + Duration(seconds=frame.stamp) if paced else self.get_clock().now()
        header = Header(stamp=stamp.to_msg(), frame_id=self.settings.frame_id)
        depth = None if frame.depth is None else depth_message(header, frame.depth)
        messages = info_message(header, frame.camera), depth, image_message(header, frame.image)
        self._unanswered = messages if paced else None
        self._started = max(self._started, time.monotonic() - frame.stamp - _MAX_CATCH_UP)
        self._send(*messages)

    def _send(self, info: CameraInfo, depth: Image | None, image: Image) -> None:
        self._infos.publish(info)
        if depth is not None:
            self._depths.publish(depth)
        self._images.publish(image)

    def _on_answer(self, answer: DiagnosticArray) -> None:
        if self._unanswered is not None and answer.header.stamp == self._unanswered[0].header.stamp:
            self._unanswered = None
            self._wake_in(self._until_next())

    def _until_next(self) -> float:
        if self._next is None or self._source.kind == "webcam":
            return 0
        return self._started + self._next.stamp - time.monotonic()

    def _wake_in(self, delay: float) -> None:
        self._timer.timer_period_ns = int(max(delay, _MIN_WAIT) * 1e9)
        self._timer.reset()
