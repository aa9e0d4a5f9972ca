"""What object_node and people_node share: the lifecycle, the camera, the pipeline and the diagnostics."""

from __future__ import annotations

import time
from abc import ABC, abstractmethod
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any, Generic, TypeVar

from diagnostic_msgs.msg import DiagnosticArray, DiagnosticStatus
from rclpy.clock import Clock, ClockType
from rclpy.lifecycle import LifecycleNode, LifecycleState, TransitionCallbackReturn
from sensor_msgs.msg import Image
from std_msgs.msg import Header
from visualization_msgs.msg import Marker, MarkerArray

from recap_ros.errors import RecapError
from recap_ros.geometry.camera import Camera
from recap_ros.io.overlay import draw_scene
from recap_ros.options import limit_threads
from recap_ros.pipeline import Pipeline
from recap_ros.ros.camera_input import CameraInput
from recap_ros.ros.markers import MarkerBoard
from recap_ros.ros.messages import image_message, seconds, status_message
from recap_ros.ros.parameters import Parameters, Rule
from recap_ros.ros.settings import PerceptionSettings
from recap_ros.ros.status import Meter, Roster
from recap_ros.scene import Scene

Settings = TypeVar("Settings", bound=PerceptionSettings)

QUEUE = 10
"""The depth of every publisher but the overlay's."""

_WATCH_PERIOD = 0.1
_REPORT_PERIOD = 1.0
_WARNING_PERIOD = 5.0
_GRACE = 2.5
"""A problem is logged once it has lasted this many seconds, so that a camera which is still starting causes none."""


@dataclass(frozen=True)
class Tracks:
    """A scene as the shared topics show it: by id, the values of the status and the markers, which are made lazily."""

    values: dict[str, dict[str, object]]
    markers: dict[str, Iterator[Marker]]


class PerceptionNode(LifecycleNode, ABC, Generic[Settings]):
    """Runs a pipeline on the newest image, and publishes the status, markers and overlay under `group`."""

    reads_depth = False

    def __init__(self, name: str, group: str, settings: type[Settings]) -> None:
        super().__init__(name)
        self.finished = False
        self._pipeline: Pipeline | None = None
        self._input: CameraInput | None = None
        self.settings = Parameters(self, settings, lambda: self._pipeline is not None, **self.more_rules()).values
        self._status = self.create_publisher(DiagnosticArray, f"{group}/status", QUEUE)
        self._markers = self.create_publisher(MarkerArray, f"{group}/markers", QUEUE)
        self._overlay = self.create_publisher(Image, f"{group}/overlay", 1)
        self._diagnostics = self.create_publisher(DiagnosticArray, "/diagnostics", QUEUE)
        self._board, self._meter = MarkerBoard(), Meter()
        self._frame_id = self._fault = ""
        self._heard = 0.0
        self._silent = True
        self._skipped = self._tracked = 0
        self._problem, self._problem_since, self._logged = "", 0.0, ""
        # Simulated time stops with the bag whose silence is to be reported.
        steady = Clock(clock_type=ClockType.STEADY_TIME)
        self.create_timer(_WATCH_PERIOD, self._watch, clock=steady)
        self.create_timer(_REPORT_PERIOD, self._report, clock=steady)

    def more_rules(self) -> dict[str, Rule]:
        """Parameters whose names are known only at run time."""
        return {}

    @abstractmethod
    def make_pipeline(self, **options: Any) -> Pipeline:
        """The pipeline for this node's job, with the shared `options`."""

    @abstractmethod
    def publish(self, header: Header, scene: Scene, metric: bool) -> Tracks:
        """Publish this node's own topics. Unless `metric`, nothing in metres or radians may go out."""

    def start(self) -> None:
        """Become active, unless a lifecycle manager is to do that."""
        if self.settings.autostart:
            self._load()
            self.trigger_configure()
            self.trigger_activate()

    def _load(self) -> None:
        if self._pipeline is None:
            settings = self.settings
            self._roster = Roster(settings.keep_lost)
            self._pipeline = self.make_pipeline(
                device=settings.device, threads=settings.threads, keep_lost=settings.keep_lost, live=True
            )
            limit_threads(settings.threads)

    def on_configure(self, state: LifecycleState) -> TransitionCallbackReturn:
        """Load the models."""
        try:
            self._load()
        except Exception as error:  # rclpy would swallow it.
            self.get_logger().error(_describe(error))
            return TransitionCallbackReturn.FAILURE
        return TransitionCallbackReturn.SUCCESS

    def on_activate(self, state: LifecycleState) -> TransitionCallbackReturn:
        """Subscribe to the camera."""
        self._input = CameraInput(self, self.settings, self._on_image, self.reads_depth)
        self.get_logger().info(f"listening to {self._input.images.topic} and {self._input.infos.topic}")
        return TransitionCallbackReturn.SUCCESS

    def on_deactivate(self, state: LifecycleState) -> TransitionCallbackReturn:
        """Unsubscribe, and report every track as lost."""
        if self._input is not None:
            self._input.close()
            self._input = None
            self._publish_silence()
        return TransitionCallbackReturn.SUCCESS

    def on_cleanup(self, state: LifecycleState) -> TransitionCallbackReturn:
        """Free the models."""
        self._pipeline = None
        return self.on_deactivate(state)

    def on_shutdown(self, state: LifecycleState) -> TransitionCallbackReturn:
        """Stop for good."""
        return self.on_cleanup(state)

    def destroy_node(self) -> None:
        """Report every track as lost before the publishers go."""
        self.on_deactivate(None)
        super().destroy_node()

    def _on_image(self, message: Any) -> None:
        assert self._input is not None
        assert self._pipeline is not None
        started = time.monotonic()
        try:
            frame = self._input.frame(message)
            scene = self._pipeline.process(frame)
        except Exception as error:  # No message may end the node.
            self._skipped += 1
            self._fault = f"skipped an image on {self._input.images.topic}: {_describe(error)}"
            self.get_logger().warning(self._fault, throttle_duration_sec=_WARNING_PERIOD)
            return
        self._frame_id, self._silent = message.header.frame_id.lstrip("/"), False
        header, metric = Header(stamp=message.header.stamp, frame_id=self._frame_id), not self._input.not_metric
        self._publish(header, scene, metric)
        age = seconds(self.get_clock().now().to_msg()) - frame.stamp
        if self._overlay.get_subscription_count():
            overlay = draw_scene(frame.image, scene, readings=not frame.camera.assumed)
            self._overlay.publish(image_message(header, overlay))
        self._heard = time.monotonic()
        self._meter.add(frame.stamp, age, self._heard - started)

    def _publish(self, header: Header, scene: Scene, metric: bool) -> None:
        tracks = self.publish(header, scene, metric)
        self._tracked = len(tracks.values)
        self._status.publish(self._roster.update(header, tracks.values, time.monotonic()))
        if self._markers.get_subscription_count():
            self._markers.publish(self._board.update(header, tracks.markers))

    def _publish_silence(self) -> None:
        """Publish an empty scene, since tf2 would go on answering with the last pose."""
        self._silent = True
        if self._heard:
            header = Header(stamp=self.get_clock().now().to_msg(), frame_id=self._frame_id)
            self._publish(header, Scene(seconds(header.stamp), Camera.guess(1, 1)), metric=True)

    def _watch(self) -> None:
        if self._input is not None:
            self._input.match()
            if not self._silent and time.monotonic() - self._heard > self.settings.camera_timeout:
                self._publish_silence()

    def _health(self, frames: bool) -> tuple[bytes, str]:
        """The level and the cause of what is wrong, given whether any frame was processed since the last report."""
        if self._input is None:
            return DiagnosticStatus.WARN, "not active; activate it with `ros2 lifecycle set`"
        if self._silent and not frames:
            return DiagnosticStatus.ERROR, self._fault or self._input.silence()
        if self._input.not_metric:
            return DiagnosticStatus.WARN, f"2D outputs only: {self._input.not_metric}"
        problem = self._fault or self._input.unused_depth
        return DiagnosticStatus.WARN if problem else DiagnosticStatus.OK, problem

    def _report(self) -> None:
        figures = self._meter.report()
        frames = bool(figures["rate_hz"])
        if self._input is not None and self._silent and not frames:
            self._publish_silence()
        level, problem = self._health(frames)
        if problem != self._fault or not problem:  # A skipped image has had its own warning.
            self._log(problem)
        self._fault = ""
        message = problem or (f"tracking {self._tracked}" if self._tracked else "running; nothing is in view")
        values = {**figures, "skipped": self._skipped, "tracked": self._tracked}
        status = status_message(f"{self.get_fully_qualified_name()[1:]}: perception", level, message, values)
        status.hardware_id = self._frame_id
        self._diagnostics.publish(
            DiagnosticArray(header=Header(stamp=self.get_clock().now().to_msg()), status=[status])
        )

    def _log(self, problem: str) -> None:
        """Log each lasting problem once, and its end."""
        if problem != self._problem:
            self._problem, self._problem_since = problem, time.monotonic()
        if problem != self._logged and not problem:
            self._logged = problem
            self.get_logger().info("all outputs are published")
        elif problem != self._logged and time.monotonic() - self._problem_since > _GRACE:
            self._logged = problem
            self.get_logger().warning(problem)


def _describe(error: Exception) -> str:
    return str(error) if isinstance(error, RecapError) else f"{type(error).__name__}: {error}"
