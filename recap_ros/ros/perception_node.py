"""What object_node and people_node share: the lifecycle, the camera, the pipeline and the diagnostics."""

from __future__ import annotations

import time
from abc import ABC, abstractmethod
from collections.abc import Collection, Iterator, Sequence
from dataclasses import dataclass
from functools import partial
from typing import Any, Generic, TypeVar

from diagnostic_msgs.msg import DiagnosticArray, DiagnosticStatus
from geometry_msgs.msg import TransformStamped
from rclpy.clock import Clock, ClockType
from rclpy.lifecycle import LifecycleNode, LifecycleState, TransitionCallbackReturn
from sensor_msgs.msg import Image
from std_msgs.msg import Header
from visualization_msgs.msg import Marker, MarkerArray

from recap_ros.errors import RecapError
from recap_ros.frame import Frame
from recap_ros.geometry.camera import Camera
from recap_ros.io.overlay import draw_scene
from recap_ros.pipeline import Pipeline
from recap_ros.ros.camera_input import CameraInput
from recap_ros.ros.markers import MarkerBoard
from recap_ros.ros.messages import image_message, seconds, status_message
from recap_ros.ros.parameters import Parameters
from recap_ros.ros.publishers import QUEUE
from recap_ros.ros.settings import PerceptionSettings, check_sizes, frame_prefix, size_rules, sizes_of
from recap_ros.ros.status import Meter, ProblemLog, Roster
from recap_ros.ros.tf_output import TfOutput
from recap_ros.scene import Scene
from recap_ros.threads import limit_threads

Settings = TypeVar("Settings", bound=PerceptionSettings)

_WATCH_PERIOD = 0.1
_REPORT_PERIOD = 1.0
_WARNING_PERIOD = 5.0
_RECORDED = 3600.0
"""An image that is older than this many seconds is a recording's, not a late one."""


@dataclass(frozen=True)
class Tracks:
    """A scene as the shared topics show it: by id, the values of the status and the markers, which are made lazily."""

    values: dict[str, dict[str, object]]
    markers: dict[str, Iterator[Marker]]


class PerceptionNode(LifecycleNode, ABC, Generic[Settings]):
    """Runs a pipeline on the newest image, and publishes the status, markers and overlay under `group`."""

    sized_kind = "aam"
    """The kind of model that the parameters `sizes.<name>` are for."""

    def __init__(self, name: str, group: str, settings: type[Settings]) -> None:
        super().__init__(name)
        self.finished = False
        self.frame: Frame | None = None
        """The frame whose results are being published; None while the camera is silent."""
        self._pipeline: Pipeline | None = None
        self._tuned: dict[str, object] = {}
        self._input: CameraInput | None = None
        self.settings = Parameters(
            self, settings, lambda: self._pipeline is not None, **size_rules(self, self.sized_kind)
        ).values
        self._status = self.create_publisher(DiagnosticArray, f"{group}/status", QUEUE)
        self._markers = self.create_publisher(MarkerArray, f"{group}/markers", QUEUE)
        self._overlay = self.create_publisher(Image, f"{group}/overlay", 1)
        self._tf = TfOutput(self, self.settings)
        self._diagnostics = self.create_publisher(DiagnosticArray, "/diagnostics", QUEUE)
        self._board, self._meter = MarkerBoard(), Meter()
        self._frame_id = self._fault = ""
        self._heard = self._age = 0.0
        self._silent = True
        self._skipped = self._tracked = 0
        self._problems = ProblemLog(self.get_logger())
        # Simulated time stops with the bag whose silence is to be reported.
        steady = Clock(clock_type=ClockType.STEADY_TIME)
        self.create_timer(_WATCH_PERIOD, self._watch, clock=steady)
        self.create_timer(_REPORT_PERIOD, self._report, clock=steady)

    @property
    def prefix(self) -> str:
        """What goes before every frame and link."""
        return frame_prefix(self.settings.frame_prefix, self.get_namespace())

    @abstractmethod
    def make_pipeline(self, **options: Any) -> Pipeline:
        """The pipeline for this node's job, with the shared `options`."""

    @abstractmethod
    def publish(self, header: Header, scene: Scene, metric: bool) -> Tracks:
        """Publish this node's own topics. Unless `metric`, nothing in metres or radians may go out."""

    def retune(self, pipeline: Pipeline) -> None:
        """Give the pipeline this node's own live parameters, before its first frame and after each change."""

    def release(self, kept: Collection[str]) -> None:
        """Destroy what belongs to any id but these, which are tracked or lately lost."""

    def start(self) -> None:
        """Become active, unless a lifecycle manager is to do that."""
        if self.settings.autostart:
            self._load()
            self.trigger_configure()
            self.trigger_activate()

    def _load(self) -> None:
        if self._pipeline is None:
            settings = self.settings
            self._roster, self._tuned = Roster(settings.keep_lost), {}
            pipeline = self.make_pipeline(device=settings.device, threads=settings.threads, live=True)
            check_sizes(settings, _models(pipeline))
            self._pipeline = pipeline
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
        self._input = CameraInput(self, self.settings, self._on_image)
        self.get_logger().info(f"listening to {self._input.images.topic} and {self._input.infos.topic}")
        return TransitionCallbackReturn.SUCCESS

    def on_deactivate(self, state: LifecycleState) -> TransitionCallbackReturn:
        """Unsubscribe, and report every track as lost."""
        if self._input is not None:
            self._input.close()
            self._input = None
            self._publish_silence()
            self.release(())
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
            self._retune(self._pipeline)
            self.frame = frame = self._input.frame(message)
            header = Header(stamp=message.header.stamp, frame_id=message.header.frame_id.lstrip("/"))
            scene = self._pipeline.process(frame, partial(self._answer, header, not self._input.not_metric))
            if self._overlay.get_subscription_count():
                overlay = draw_scene(frame.image, scene, readings=not frame.camera.assumed)
                self._overlay.publish(image_message(header, overlay))
        except Exception as error:  # No message may end the node.
            self._skipped += 1
            self._fault = f"skipped an image on {self._input.images.topic}: {_describe(error)}"
            self.get_logger().warning(self._fault, throttle_duration_sec=_WARNING_PERIOD)
            return
        self._heard = time.monotonic()
        self._meter.add(frame.stamp, self._age, self._heard - started)

    def _answer(self, header: Header, metric: bool, scene: Scene) -> None:
        self._frame_id, self._silent = header.frame_id, False
        self._tf.publish_view(header)
        self._publish(header, scene, metric)
        self._age = seconds(self.get_clock().now().to_msg()) - scene.stamp

    def _retune(self, pipeline: Pipeline) -> None:
        """Act on parameters that have changed since the last frame."""
        settings = vars(self.settings)
        if settings != self._tuned:
            if settings["fixed_frame"] != self._tuned.get("fixed_frame"):
                pipeline.reset()
            pipeline.configure(sizes_of(self.settings, _models(pipeline)), self.settings.keep_lost)
            self.retune(pipeline)
            self._tuned = dict(settings)

    def _publish(self, header: Header, scene: Scene, metric: bool) -> None:
        tracks = self.publish(header, scene, metric)
        self._tracked, self._roster.keep_lost = len(tracks.values), self.settings.keep_lost
        status = self._roster.update(header, tracks.values, time.monotonic())
        self._status.publish(status)
        if self._markers.get_subscription_count():
            self._markers.publish(self._board.update(header, tracks.markers))
        self.release({track.name for track in status.status})

    def publish_tf(self, header: Header, edges: Sequence[TransformStamped]) -> bool:
        """Send the frames of this image's tracks as `TfOutput` does, and say whether any went."""
        return self.frame is not None and self._tf.publish(header, edges, self.frame.fixed_from_camera)

    def _publish_silence(self) -> None:
        """Publish an empty scene, since tf2 would go on answering with the last pose."""
        self._silent, self.frame = True, None
        if self._heard:
            header = Header(stamp=self.get_clock().now().to_msg(), frame_id=self._frame_id)
            self._publish(header, Scene(seconds(header.stamp), Camera.guess(1, 1)), metric=True)

    def _watch(self) -> None:
        if self._input is not None:
            self._input.match()
            if not self._silent and time.monotonic() - self._heard > self.settings.camera_timeout:
                self._publish_silence()

    def _health(self, figures: dict[str, float]) -> tuple[bytes, str]:
        """The level and the cause of what is wrong, given the figures since the last report."""
        if self._input is None:
            return DiagnosticStatus.WARN, "not active; activate it with `ros2 lifecycle set`"
        if self._silent and not figures["rate_hz"]:
            return DiagnosticStatus.ERROR, self._fault or self._input.silence()
        problem = self._fault or self._input.problem
        if not problem and 0 < self.settings.max_age < figures.get("frame_age_ms", 0) / 1000 < _RECORDED:
            problem = (
                f"results go out over {self.settings.max_age:g} s after their stamps; if processing_ms is small, "
                "the camera's driver or the network holds images back, or the two clocks differ"
            )
        return DiagnosticStatus.WARN if problem else DiagnosticStatus.OK, problem

    def _report(self) -> None:
        figures = self._meter.report()
        if self._input is not None and self._silent and not figures["rate_hz"]:
            self._publish_silence()
        level, problem = self._health(figures)
        if problem != self._fault or not problem:  # A skipped image has had its own warning.
            self._problems.update(problem)
        self._fault = ""
        message = problem or (f"tracking {self._tracked}" if self._tracked else "running; nothing is in view")
        values = {**figures, "skipped": self._skipped, "tracked": self._tracked}
        status = status_message(f"{self.get_fully_qualified_name()[1:]}: perception", level, message, values)
        status.hardware_id = self._frame_id
        self._diagnostics.publish(
            DiagnosticArray(header=Header(stamp=self.get_clock().now().to_msg()), status=[status])
        )


def _models(pipeline: Pipeline) -> set[str]:
    return {*pipeline.object_trackers, *pipeline.outline_trackers}


def _describe(error: Exception) -> str:
    return str(error) if isinstance(error, RecapError) else f"{type(error).__name__}: {error}"
