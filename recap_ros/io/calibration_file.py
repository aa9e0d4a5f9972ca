"""Calibration files: ROS's YAML, a saved CameraInfo message, and OpenCV's YAML, XML and JSON."""

from __future__ import annotations

import math
import re
from pathlib import Path
from typing import Any
from xml.etree import ElementTree

import yaml

from recap_ros.errors import RecapError
from recap_ros.io.calibration import Calibration

# The keys under which the tools store each field, in lower case and without separators.
_WIDTH = ("imagewidth", "width")
_HEIGHT = ("imageheight", "height")
_K = ("cameramatrix", "k", "mtx")
_D = ("distortioncoefficients", "distcoeffs", "distcoeff", "d", "dist")
_P = ("projectionmatrix", "p")


def read_calibration(path: Path) -> Calibration:
    """Read and check a calibration file."""
    try:
        calibration = _calibration(_fields(_parse(path.read_text("utf-8-sig"))))
        # Building a camera checks the numbers.
        Calibration(0, 0, calibration.k, calibration.d, calibration.model).camera(1, 1)
    except OSError as error:
        raise RecapError(f"cannot read {path}: {error.strerror}") from error
    except UnicodeError as error:
        raise RecapError(f"{path} is not UTF-8 text") from error
    except (yaml.YAMLError, ElementTree.ParseError, RecapError) as error:
        cause = " ".join(re.sub(r'in "<.*?>",|\n {4}.*', "", str(error)).split())
        raise RecapError(f"{path} is not a usable calibration: {cause}") from error
    return calibration


class _Loader(yaml.BaseLoader):
    """Leaves scalars as text, since YAML 1.1 has no 1e-05, and ignores OpenCV's tags."""

    def construct_mapping(self, node: yaml.MappingNode, deep: bool = False) -> dict[Any, Any]:
        keys = [key.value for key, _ in node.value]
        for key, _ in node.value:
            if keys.count(key.value) > 1:
                raise RecapError(f"'{key.value}' is given twice, first on line {key.start_mark.line + 1}")
        return super().construct_mapping(node, deep)


def _parse(text: str) -> Any:
    if text.lstrip().startswith("<"):
        return _from_xml(ElementTree.fromstring(text.strip()))
    # OpenCV's first line is not valid YAML, and `ros2 topic echo` ends each message with a document marker.
    documents = yaml.load_all(re.sub(r"^%YAML.*", "", text, flags=re.MULTILINE).expandtabs(), _Loader)
    return next((document for document in documents if document), None)


def _from_xml(element: ElementTree.Element) -> Any:
    if len(element):
        return {child.tag: _from_xml(child) for child in element}
    words = (element.text or "").split()
    return words[0].strip('"') if len(words) == 1 else words


def _fields(document: Any) -> dict[str, Any]:
    if not isinstance(document, dict):
        return {}
    return {re.sub(r"[\W_]", "", key).lower(): value for key, value in document.items()}


def _numbers(value: Any) -> list[float]:
    """The numbers of a scalar, of nested lists, or of a matrix with `rows`, `cols` and `data`."""
    if isinstance(value, dict):
        return _numbers(_fields(value).get("data", []))
    if isinstance(value, list):
        return [number for item in value for number in _numbers(item)]
    try:
        if math.isfinite(number := float(value)):
            return [number]
    except ValueError:
        pass
    raise RecapError(f"'{value}' is not a number")


def _get(fields: dict[str, Any], keys: tuple[str, ...], label: str, count: int | None = None) -> tuple[float, ...]:
    value: Any = next((fields[key] for key in keys if key in fields), [])
    try:
        numbers = _numbers(value)
    except RecapError as error:
        raise RecapError(f"in {label}, {error}") from error
    shape = _fields(value)
    if count is None and {"rows", "cols"} <= shape.keys():
        count = int(math.prod(_numbers([shape["rows"], shape["cols"]])))
    if numbers and count is not None and len(numbers) != count:
        raise RecapError(f"{label} has {len(numbers)} numbers, not {count}")
    return tuple(numbers)


def _whole(fields: dict[str, Any], *keys: str) -> int:
    (number,) = _get(fields, keys, keys[-1], 1) or (0.0,)
    if number < 0 or not number.is_integer():
        raise RecapError(f"{keys[-1]} is {number:g}, not a whole number of pixels")
    return int(number)


def _calibration(fields: dict[str, Any]) -> Calibration:
    k = _get(fields, _K, "the camera matrix", 9)
    if not k:
        raise RecapError("it has no camera_matrix")
    if k[6:] != (0, 0, 1):
        raise RecapError("the camera matrix must be given row by row, as fx 0 cx, 0 fy cy, 0 0 1")
    roi = _fields(fields.get("roi"))
    return Calibration(
        _whole(fields, *_WIDTH),
        _whole(fields, *_HEIGHT),
        k,
        _get(fields, _D, "the distortion"),
        "equidistant" if fields.get("fisheyemodel") == "1" else str(fields.get("distortionmodel", "")),
        _get(fields, _P, "the projection matrix", 12) or Calibration.p,
        (_whole(fields, "binningx"), _whole(fields, "binningy")),
        (_whole(roi, "xoffset"), _whole(roi, "yoffset"), _whole(roi, "width"), _whole(roi, "height")),
    )
