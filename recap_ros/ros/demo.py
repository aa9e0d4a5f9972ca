"""Play a source through the nodes over DDS, print what a subscriber receives, and record both nodes' overlays."""

from __future__ import annotations

import argparse
import math
import sys
import time
from collections import Counter
from contextlib import ExitStack, closing
from functools import partial
from pathlib import Path
from subprocess import Popen
from typing import Any

import cv2
import numpy as np
import rclpy
from diagnostic_msgs.msg import DiagnosticArray
from geometry_msgs.msg import PolygonStamped
from rclpy.executors import SingleThreadedExecutor
from rclpy.node import Node
from rclpy.signals import SignalHandlerOptions
from sensor_msgs.msg import Image, JointState
from tf2_msgs.msg import TFMessage

from recap_ros.errors import RecapError
from recap_ros.io.encodings import decode_message
from recap_ros.io.outputs import refuse_overwrite, writing
from recap_ros.io.sources import Source, open_source
from recap_ros.io.videos import VIDEO_SUFFIXES, VideoWriter
from recap_ros.ros.dds import isolate
from recap_ros.ros.main import on_interrupt
from recap_ros.ros.messages import seconds
from recap_ros.ros.processes import node_command, running
from recap_ros.threads import limit_threads

_NAMESPACE = "/recap"
_IMAGE = "/camera/image_raw"
_ANSWER = "demo/received"
_JOINTS = "objects/joint_states"
_ARMS = ("people/left_arm", "people/right_arm")
_OVERLAYS = ("objects/overlay", "people/overlay")
_EVERY_FRAME = {
    _JOINTS: JointState,
    **dict.fromkeys(_ARMS, PolygonStamped),
    **dict.fromkeys((_IMAGE, *_OVERLAYS), Image),
}

_QUEUE = 5
_PRINT_PERIOD = 0.5
_PATIENCE = 180.0
"""Seconds without a result before giving up; a first start compiles the networks."""


class Recorder(Node):
    """An ordinary subscriber. It gathers each frame's messages by their stamp, and answers so that the next is sent."""

    def __init__(self, video: VideoWriter) -> None:
        super().__init__("demo", namespace=_NAMESPACE)
        self.counts: Counter[str] = Counter()
        self.heard = time.monotonic()
        self.stopped = False
        self._video = video
        self._pending: dict[float, dict[str, Any]] = {}
        self._first = self._printed = self._done = -math.inf
        self._answers = self.create_publisher(DiagnosticArray, _ANSWER, _QUEUE)
        for topic, kind in {**_EVERY_FRAME, "/tf": TFMessage}.items():
            self.create_subscription(kind, topic, partial(self._receive, topic), _QUEUE)

    def _receive(self, topic: str, message: Any) -> None:
        if topic == "/tf" and not message.transforms[0].child_frame_id.endswith("/base"):
            return  # A person's frames.
        header = (message.transforms[0] if topic == "/tf" else message).header
        stamp = seconds(header.stamp)
        messages = self._pending.setdefault(stamp, {})
        messages[topic] = message
        if messages.keys() >= _EVERY_FRAME.keys() and ("/tf" in messages or not messages[_JOINTS].name):
            self._answers.publish(DiagnosticArray(header=header))
            self._pending = {key: value for key, value in self._pending.items() if key > stamp}
            if stamp > self._done:
                self._done, self.heard = stamp, time.monotonic()
                self._record(stamp, messages)

    def _record(self, stamp: float, messages: dict[str, Any]) -> None:
        if not self.counts:
            self._first = stamp
        self.counts["frames"] += 1
        self.counts["objects"] += bool(messages[_JOINTS].name)
        self.counts["arms"] += any(messages[topic].polygon.points for topic in _ARMS)
        if stamp - self._printed > _PRINT_PERIOD - 1e-3:
            self._printed = stamp
            print(f"{stamp - self._first:5.1f} s  " + "\n         ".join(describe(messages)), flush=True)
        self._video.write(merge_overlays(*(decode_message(messages[topic]) for topic in (_IMAGE, *_OVERLAYS))), stamp)


def merge_overlays(image: Any, lower: Any, upper: Any) -> Any:
    """Two overlays of one image as one: `upper` wherever it differs from the image."""
    return cv2.copyTo(upper, cv2.cvtColor(cv2.absdiff(upper, image), cv2.COLOR_RGB2GRAY), lower.copy())


def _place(points: list[Any]) -> str:
    x, y, z = np.mean([(point.x, point.y, point.z) for point in points], 0)
    return f"({x:+.2f}, {y:+.2f}, {z:+.2f}) m"


def describe(messages: dict[str, Any]) -> list[str]:
    """One frame's messages, a line for each topic."""
    state = messages[_JOINTS]
    joints = [f"{name} = {position:.3f}" for name, position in zip(state.name, state.position, strict=True)]
    lines = {_JOINTS: ", ".join(joints) or "empty"}
    if "/tf" in messages:
        lines["/tf"] = ", ".join(
            f"{edge.child_frame_id} at {_place([edge.transform.translation])}"
            for edge in messages["/tf"].transforms
            if edge.header.frame_id == state.header.frame_id
        )
    for topic in _ARMS:
        points = messages[topic].polygon.points
        lines[topic] = f"{len(points)} points around {_place(points)}" if points else "empty"
    return [f"{topic:<22}{text}" for topic, text in lines.items()]


def _spin(recorder: Recorder, replay: Popen[bytes], nodes: dict[str, Popen[bytes]]) -> None:
    executor = SingleThreadedExecutor()
    executor.add_node(recorder)
    while replay.poll() is None:
        executor.spin_once(0.1)
        ended = [name for name, process in nodes.items() if process.poll() is not None]
        if recorder.stopped:
            return
        if ended:
            raise RecapError(f"{ended[0]} ended early; its message is above")
        if time.monotonic() - recorder.heard > _PATIENCE:
            raise RecapError(f"nothing has arrived from the nodes for {_PATIENCE:.0f} s")
    if replay.returncode:
        raise RecapError("replay_node failed; its message is above")


def play(source: Source, overlay: Path, replay_parameters: dict[str, object]) -> Counter[str]:
    """Run the three nodes until the source ends or Ctrl-C, and count what arrived."""
    isolate()
    limit_threads(1)
    rclpy.init(args=[], signal_handler_options=SignalHandlerOptions.NO)
    with writing(overlay), ExitStack() as stack:
        stack.callback(rclpy.shutdown)
        recorder = Recorder(stack.enter_context(closing(VideoWriter(overlay))))
        stack.callback(recorder.destroy_node)
        on_interrupt(lambda: setattr(recorder, "stopped", True))

        def start(name: str, parameters: dict[str, object]) -> Popen[bytes]:
            return stack.enter_context(running(node_command(name, _NAMESPACE, _IMAGE, parameters)))

        # A paced camera pauses whenever this machine is slow, which is no reason to report it silent or late.
        nodes = {
            name: start(name, {"camera_timeout": _PATIENCE, "max_age": 0}) for name in ("object_node", "people_node")
        }
        pace = "" if source.kind == "webcam" else _ANSWER
        replay = start("replay_node", {"source": source.name, "loop": False, "paced_by": pace, **replay_parameters})
        _spin(recorder, replay, nodes)
        return recorder.counts


def main() -> None:
    """Run the demo. It fails if nothing arrives, or if the embedded clip yields no laptop or no arm."""
    parser = argparse.ArgumentParser("recap_demo", description=__doc__)
    parser.add_argument("--source", default="demo", help="a video, bag, folder or image, or a webcam's number")
    parser.add_argument("--overlay", type=Path, default=Path("runs/demo.mp4"), help="the video to write")
    parser.add_argument("--camera-info", dest="calibration", default="", help="a ROS or OpenCV calibration file")
    parser.add_argument("--image-topic", default="", help="the camera, in a bag that has several")
    options = vars(parser.parse_args())
    try:
        source, overlay = open_source(options.pop("source")), options.pop("overlay").expanduser()
        refuse_overwrite(overlay, source.files)
        if overlay.suffix.lower() not in VIDEO_SUFFIXES:
            raise RecapError(f"the overlay must be a video ({' '.join(VIDEO_SUFFIXES)}), not {overlay}")
        print(f"Playing {source.name} through object_node and people_node; Ctrl-C ends it.")
        print("Joints are in radians or metres; places are x right, y down, z forward of the camera.", flush=True)
        counts = play(source, overlay, options)
        if not counts:
            raise RecapError("nothing arrived from the nodes")
        print("Received {frames} frames: {objects} with an object's joint, {arms} with an arm.".format_map(counts))
        print(f"The overlay video is {overlay}")
        if source.kind == "demo" and not (counts["objects"] and counts["arms"]):
            raise RecapError("the clip shows a laptop and two arms, but they were not both found")
    except RecapError as error:
        sys.exit(f"demo: {error}")
