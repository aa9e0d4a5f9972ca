"""ROS 1 and ROS 2 bags, read without ROS."""

from __future__ import annotations

from collections.abc import Iterator
from pathlib import Path
from typing import Any

from rosbags.highlevel import AnyReader
from rosbags.typesys import Stores, get_typestore

from recap_ros.errors import RecapError
from recap_ros.io.calibration import Calibration, info_topic, is_rectified
from recap_ros.io.encodings import decode_message, is_depth
from recap_ros.io.shot import Shot, Skip

_IMAGE_TYPES = ("sensor_msgs/msg/Image", "sensor_msgs/msg/CompressedImage")
_INFO_TYPE = "sensor_msgs/msg/CameraInfo"


def read_bag(path: Path, topic: str | None, skip: Skip) -> Iterator[Shot]:
    """The images of `topic`, or of the only camera, each with the latest CameraInfo of its sibling topic."""
    try:
        # Bags from before Iron hold no message definitions.
        with AnyReader([path], default_typestore=get_typestore(Stores.ROS2_HUMBLE)) as reader:
            yield from _shots(reader, path, _choose_topic(reader, path, topic), skip)
    except RecapError:
        raise
    except Exception as error:
        # A damaged bag surfaces as an error of whichever storage or compression library met it.
        raise RecapError(f"cannot read the bag {path}: {' '.join(str(error).split())}") from error


def _messages(reader: AnyReader, topic: str, types: tuple[str, ...], *others: Any) -> Iterator[tuple[Any, float]]:
    """A topic's messages, and those of other connections, each with the time at which it was recorded."""
    connections = [item for item in reader.connections if item.topic == topic and item.msgtype in types] + [*others]
    # With no connection, rosbags would read all of them.
    for connection, time, data in reader.messages(connections) if connections else ():
        yield reader.deserialize(data, connection.msgtype), time / 1e9


def _choose_topic(reader: AnyReader, path: Path, wanted: str | None) -> str:
    topics = sorted({item.topic for item in reader.connections if item.msgtype in _IMAGE_TYPES and item.msgcount})
    if not topics:
        raise RecapError(f"{path} holds no images")
    if wanted:
        for name in (wanted.strip("/"), wanted.strip("/") + "/compressed"):
            for topic in topics:
                if topic.strip("/") == name:
                    return topic
        raise RecapError(f"{path} has no image topic {wanted}; it has {', '.join(topics)}")
    cameras = [
        topic
        for topic in topics
        if not (topic.endswith("/compressed") and topic.removesuffix("/compressed") in topics)
        and not is_depth(next(_messages(reader, topic, _IMAGE_TYPES))[0])
    ]
    if len(cameras) != 1:
        choices = ", ".join(cameras or topics)
        raise RecapError(f"{path}: with --image-topic or the parameter image_topic, choose a camera from {choices}")
    return cameras[0]


def _shots(reader: AnyReader, path: Path, topic: str, skip: Skip) -> Iterator[Shot]:
    infos = [item for item in reader.connections if item.topic == info_topic(topic) and item.msgtype == _INFO_TYPE]
    # The first CameraInfo also serves the images that were recorded before it.
    first = next(_messages(reader, info_topic(topic), (_INFO_TYPE,)), None)
    calibration = Calibration.from_message(first[0]) if first else None
    index = -1
    for message, recorded in _messages(reader, topic, _IMAGE_TYPES, *infos):
        if message.__msgtype__ == _INFO_TYPE:
            calibration = Calibration.from_message(message)
            continue
        index += 1
        try:
            image = decode_message(message)
        except RecapError as error:
            fault = RecapError(f"cannot read image {index} of {topic} in {path}: {error}")
            if is_depth(message):
                raise fault from error
            skip(fault)
            continue
        stamp = message.header.stamp.sec + message.header.stamp.nanosec / 1e9
        yield Shot(str(path), index, image, stamp or recorded, calibration, is_rectified(topic))
