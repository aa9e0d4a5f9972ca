"""Pieces of messages that several nodes build.

Numbers go through `float` or `tolist`, because an int or a NumPy scalar in a float64 field is sent as garbage.
"""

from __future__ import annotations

import array
from collections.abc import Mapping
from typing import Any

import numpy as np
from builtin_interfaces.msg import Time
from diagnostic_msgs.msg import DiagnosticStatus, KeyValue
from geometry_msgs.msg import Point, Quaternion, Transform, TransformStamped, Vector3
from sensor_msgs import msg as sensor
from std_msgs.msg import Header

from recap_ros.arrays import Array, Image
from recap_ros.geometry.camera import Camera
from recap_ros.geometry.transforms import quaternion


def seconds(stamp: Time) -> float:
    """A stamp as a number."""
    return float(stamp.sec + stamp.nanosec / 1e9)


def xyz(values: Array, kind: Any = Point) -> Any:
    """Three numbers as a Point, Point32 or Vector3."""
    x, y, z = map(float, values)
    return kind(x=x, y=y, z=z)


def orientation(transform: Array) -> Quaternion:
    """The rotation of a 4x4 matrix."""
    x, y, z, w = quaternion(transform)
    return Quaternion(x=x, y=y, z=z, w=w)


def transform_message(stamp: Time, parent: str, child: str, parent_from_child: Array) -> TransformStamped:
    """One edge of the TF tree."""
    transform = Transform(translation=xyz(parent_from_child[:3, 3], Vector3), rotation=orientation(parent_from_child))
    return TransformStamped(header=Header(stamp=stamp, frame_id=parent), child_frame_id=child, transform=transform)


def data_field(values: Array) -> array.array[int]:
    """An array's bytes for a `data` field, which takes this type without checking each byte."""
    data = array.array("B")
    data.frombytes(np.ascontiguousarray(values).reshape(-1).view(np.uint8).data)
    return data


def image_message(header: Header, image: Image) -> sensor.Image:
    """An rgb8 image."""
    rows, width = image.shape[:2]
    return sensor.Image(
        header=header, height=rows, width=width, encoding="rgb8", step=3 * width, data=data_field(image)
    )


def info_message(header: Header, camera: Camera) -> sensor.CameraInfo:
    """The CameraInfo of a camera whose images are raw."""
    return sensor.CameraInfo(
        header=header,
        width=camera.width,
        height=camera.height,
        distortion_model=camera.model,
        d=[float(value) for value in camera.distortion or (0,) * 5],
        k=camera.matrix.ravel(),
        r=np.eye(3).ravel(),
        p=(camera.matrix @ np.eye(3, 4)).ravel(),
    )


def status_message(name: str, level: bytes, message: str, values: Mapping[str, object]) -> DiagnosticStatus:
    """A status, with its values as text."""
    pairs = [KeyValue(key=key, value=_text(value)) for key, value in values.items()]
    return DiagnosticStatus(name=name, level=level, message=message, values=pairs)


def _text(value: object) -> str:
    if isinstance(value, bool):
        return str(value).lower()
    return f"{value:.3f}" if isinstance(value, float | np.floating) else str(value)


def status_values(status: DiagnosticStatus) -> dict[str, str]:
    """A status's values by key."""
    return {pair.key: pair.value for pair in status.values}
