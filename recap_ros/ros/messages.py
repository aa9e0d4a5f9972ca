"""Pieces of messages that several nodes build.

Numbers go through `float` or `tolist`, because an int or a NumPy scalar in a float64 field is sent as garbage.
"""

from __future__ import annotations

import array
import importlib.util
from collections.abc import Mapping
from typing import Any

import numpy as np
from builtin_interfaces.msg import Time
from diagnostic_msgs.msg import DiagnosticStatus, KeyValue
from geometry_msgs.msg import Point, Pose, Quaternion, Transform, TransformStamped, Vector3
from sensor_msgs import msg as sensor
from std_msgs.msg import Header
from transforms3d.quaternions import quat2mat

from recap_ros.arrays import Array, Image
from recap_ros.geometry.camera import Camera
from recap_ros.geometry.transforms import quaternion, rigid
from recap_ros.io.encodings import seconds as seconds


def optional_messages(package: str) -> Any:
    """A package's `msg` module; None if it is not installed."""
    return importlib.import_module(f"{package}.msg") if importlib.util.find_spec(package) else None


def xyz(values: Array, kind: Any = Point) -> Any:
    """Three numbers as a Point, Point32 or Vector3."""
    x, y, z = map(float, values)
    return kind(x=x, y=y, z=z)


def orientation(transform: Array) -> Quaternion:
    """The rotation of a 4x4 matrix."""
    x, y, z, w = quaternion(transform)
    return Quaternion(x=x, y=y, z=z, w=w)


def pose_message(transform: Array) -> Pose:
    """A 4x4 matrix as a Pose."""
    return Pose(position=xyz(transform[:3, 3]), orientation=orientation(transform))


def transform_matrix(transform: Transform) -> Array:
    """A Transform as a 4x4 matrix."""
    turn, shift = transform.rotation, transform.translation
    return rigid(quat2mat((turn.w, turn.x, turn.y, turn.z)), (shift.x, shift.y, shift.z))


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


def depth_message(header: Header, depth: Array) -> sensor.Image:
    """Millimetres as 16UC1, or metres as 32FC1."""
    encoding, kind = ("32FC1", "<f4") if depth.dtype.kind == "f" else ("16UC1", "<u2")
    pixels = depth.astype(kind, copy=False)
    rows, width = pixels.shape
    return sensor.Image(
        header=header, height=rows, width=width, encoding=encoding, step=pixels[0].nbytes, data=data_field(pixels)
    )


def cloud_message(header: Header, points: Array, dense: bool) -> sensor.PointCloud2:
    """A structured array of little-endian float32 and uint32 fields. `dense` promises that none is NaN."""
    kinds = {"f": sensor.PointField.FLOAT32, "u": sensor.PointField.UINT32}
    fields = [
        sensor.PointField(name=name, offset=offset, datatype=kinds[kind.kind], count=1)
        for name, (kind, offset, *_) in (points.dtype.fields or {}).items()
    ]
    return sensor.PointCloud2(
        header=header,
        height=1,
        width=len(points),
        fields=fields,
        point_step=points.itemsize,
        row_step=points.nbytes,
        data=data_field(points),
        is_dense=dense,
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
