"""ROS 1 and ROS 2 bags, read without ROS."""

from __future__ import annotations

from collections import deque
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from rosbags.highlevel import AnyReader
from rosbags.typesys import Stores, get_typestore

from recap_ros.errors import RecapError
from recap_ros.io.calibration import Calibration, info_topic, is_rectified
from recap_ros.io.depth import RecentDepth, check_registered, decode_depth
from recap_ros.io.encodings import decode_message, is_depth, seconds
from recap_ros.io.shot import Shot, Skip

_IMAGE_TYPES = ("sensor_msgs/msg/Image", "sensor_msgs/msg/CompressedImage")
_INFO_TYPE = "sensor_msgs/msg/CameraInfo"
_TRANSPORTS = ("", "/compressed", "/compressedDepth")
_LATEST = 0.4
"""The seconds by which a depth image may be recorded after its colour image."""

_HELD_MOST = 16


def read_bag(path: Path, topic: str | None, depth_topic: str | None, skip: Skip) -> Iterator[Shot]:
    """The images of `topic`, or of the only camera, each with the latest CameraInfo of its sibling topic.

    The depth is that of `depth_topic`, which may be `none`; else that of the topic which is registered to the camera.
    """
    try:
        # Bags from before Iron hold no message definitions.
        with AnyReader([path], default_typestore=get_typestore(Stores.ROS2_HUMBLE)) as reader:
            firsts = _first_images(reader, path)
            topic = _named(firsts, path, topic) if topic else _only_camera(firsts, path)
            yield from _shots(reader, path, topic, _depth_topic(firsts, path, topic, depth_topic), skip)
    except RecapError:
        raise
    except Exception as error:
        # A damaged bag surfaces as an error of whichever storage or compression library met it.
        raise RecapError(f"cannot read the bag {path}: {' '.join(str(error).split())}") from error


def _messages(reader: AnyReader, *topics: str | None) -> Iterator[tuple[str, Any, float]]:
    """The images and calibrations of some topics, each with its topic and the time at which it was recorded."""
    types = (*_IMAGE_TYPES, _INFO_TYPE)
    connections = [item for item in reader.connections if item.topic in topics and item.msgtype in types]
    # With no connection, rosbags would read all of them.
    for connection, time, data in reader.messages(connections) if connections else ():
        yield connection.topic, reader.deserialize(data, connection.msgtype), time / 1e9


def _first_images(reader: AnyReader, path: Path) -> dict[str, Any]:
    """The first message of each image topic."""
    topics = sorted({item.topic for item in reader.connections if item.msgtype in _IMAGE_TYPES and item.msgcount})
    if not topics:
        raise RecapError(f"{path} holds no images")
    return {topic: next(_messages(reader, topic))[1] for topic in topics}


def _named(firsts: dict[str, Any], path: Path, wanted: str) -> str:
    for transport in _TRANSPORTS:
        for topic in firsts:
            if topic.strip("/") == wanted.strip("/") + transport:
                return topic
    raise RecapError(f"{path} has no image topic {wanted}; it has {', '.join(firsts)}")


def _originals(firsts: dict[str, Any]) -> list[str]:
    """The topics that are not compressed copies of others."""
    copies = {topic + transport for topic in firsts for transport in _TRANSPORTS if transport}
    return [topic for topic in firsts if topic not in copies]


def _only_camera(firsts: dict[str, Any], path: Path) -> str:
    cameras = [topic for topic in _originals(firsts) if not is_depth(firsts[topic])]
    if len(cameras) != 1:
        choices = ", ".join(cameras or firsts)
        raise RecapError(f"{path}: with --image-topic or the parameter image_topic, choose a camera from {choices}")
    return cameras[0]


def _depth_topic(firsts: dict[str, Any], path: Path, camera: str, wanted: str | None) -> str | None:
    def fault(topic: str) -> RecapError | None:
        try:
            check_registered(firsts[topic], firsts[camera])
            Shot(topic, 0, decode_message(firsts[camera]), depth=decode_depth(firsts[topic])).frame()
        except RecapError as error:
            return RecapError(f"the depth on {topic} in {path} cannot be used: {error}")
        return None

    if wanted == "none":
        return None
    if wanted:
        topic = _named(firsts, path, wanted)
        if error := fault(topic):
            raise error
        return topic
    # An empty frame id is no evidence that two topics share a frame.
    depths = [topic for topic in _originals(firsts) if is_depth(firsts[topic]) and firsts[topic].header.frame_id]
    usable = [topic for topic in depths if not fault(topic)]
    if len(usable) > 1:
        raise RecapError(f"{path}: with --depth-topic or the parameter depth_topic, choose from {', '.join(usable)}")
    return next(iter(usable), None)


def _colour_messages(
    reader: AnyReader, topic: str, depth_topic: str | None, depths: RecentDepth
) -> Iterator[tuple[Any, float, Calibration | None]]:
    """Each colour message with its time and calibration, once `depths` has had the chance to receive its depth."""
    # The first CameraInfo also serves the images that were recorded before it.
    first = next(_messages(reader, info_topic(topic)), None)
    calibration = Calibration.from_message(first[1]) if first else None
    held: deque[tuple[Any, float, Calibration | None]] = deque()
    for name, message, recorded in _messages(reader, topic, info_topic(topic), depth_topic):
        while held and (not depth_topic or recorded - held[0][1] > _LATEST or len(held) >= _HELD_MOST):
            yield held.popleft()
        if name == topic:
            held.append((message, recorded, calibration))
        elif name == depth_topic:
            depths.add(message)
        else:
            calibration = Calibration.from_message(message)
    yield from held


def _shots(reader: AnyReader, path: Path, topic: str, depth_topic: str | None, skip: Skip) -> Iterator[Shot]:
    depths = RecentDepth(2 * _HELD_MOST)
    for index, (message, recorded, calibration) in enumerate(_colour_messages(reader, topic, depth_topic, depths)):
        try:
            image, depth = decode_message(message), depths.paired(message)
        except RecapError as error:
            fault = RecapError(f"cannot read image {index} of {topic} in {path}: {error}")
            if is_depth(message):
                raise fault from error
            skip(fault)
            continue
        stamp = seconds(message.header.stamp) or recorded
        yield Shot(str(path), index, image, stamp, calibration, is_rectified(topic), depth)
