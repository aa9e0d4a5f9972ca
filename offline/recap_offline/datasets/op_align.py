"""OP-Align's real data set (Che, Furukawa and Kanezaki, ECCV 2024): an organised cloud with its labels in each file."""

from __future__ import annotations

import pickle
import zipfile
import zlib
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np

from recap_ros.arrays import Array
from recap_ros.errors import RecapError
from recap_ros.frame import Frame
from recap_ros.geometry.camera import Camera
from recap_ros.geometry.transforms import rigid

MAX_SCAN_BYTES = 256 * 2**20

_THEIR_NAMES = {"scissors": "scissor"}
_ROWS, _COLUMNS = 480, 640
_FURTHEST = 3.0
_ARRAY_GLOBALS = {
    "_reconstruct": np.zeros(0).__reduce__()[0],
    "scalar": np.float64(0).__reduce__()[0],
    "ndarray": np.ndarray,
    "dtype": np.dtype,
}


@dataclass(frozen=True, eq=False)
class Scan:
    """A frame with depth, a detector's mask, `labels`, the `parts`' (P, 4, 4) poses and the joints' (J, 3) lines."""

    frame: Frame
    detection: Array
    labels: Array
    parts: Array
    pivots: Array
    axes: Array


def scan_paths(root: Path, category: str, split: str) -> list[Path]:
    """The files of a category's `train` or `test` split."""
    folder = f"{_THEIR_NAMES.get(category, category)}_output"
    return sorted((root / folder / split).glob("*/*/input_2/*.npz"))


def read_scan(path: Path) -> Scan:
    """Read one file. It is a pickle, from which nothing but NumPy arrays is built."""
    try:
        return _scan(_unpickled(path))
    except KeyError as error:
        raise RecapError(f"{path} is not in OP-Align's layout: it lacks {error}") from error
    except (OSError, EOFError, TypeError, ValueError, pickle.UnpicklingError, zipfile.BadZipFile, zlib.error) as error:
        raise RecapError(f"cannot read {path}: {error}") from error


class _ArraysOnly(pickle.Unpickler):
    def find_class(self, module: str, name: str) -> Any:
        if module in ("numpy", "numpy.core.multiarray", "numpy._core.multiarray") and name in _ARRAY_GLOBALS:
            return _ARRAY_GLOBALS[name]
        raise pickle.UnpicklingError(f"it holds a {module}.{name}, where only arrays may be")


def _unpickled(path: Path) -> dict[str, Array]:
    with zipfile.ZipFile(path) as archive, archive.open("arr_0.npy") as file:
        if archive.getinfo("arr_0.npy").file_size > MAX_SCAN_BYTES:
            raise ValueError(f"it is over the limit of {MAX_SCAN_BYTES // 2**20} MB")
        np.lib.format.read_magic(file)
        np.lib.format.read_array_header_1_0(file)
        return dict(np.asarray(_ArraysOnly(file).load()).item())


def _scan(fields: dict[str, Array]) -> Scan:
    cloud, colour = (np.reshape(fields[name], (_ROWS, _COLUMNS, 3)) for name in ("pc", "color"))
    detection, labels = (np.reshape(fields[name], (_ROWS, _COLUMNS)) for name in ("detection", "segmentation"))
    parts, joints = np.reshape(fields["part"], (-1, 15)), np.reshape(fields["joint"], (-1, 6))
    cloud = np.nan_to_num(cloud)
    if not (labels.any() and cloud[detection > 0].any()) or not labels.max() <= len(parts) == len(joints) + 1:
        raise ValueError("it shows no object, or its labels, parts and joints do not match in number")
    camera, flips = _camera(cloud)
    depth = cloud[..., 2] * flips[2]
    # The data set does not name its unit. It is the power of ten that brings a thing on a table within reach.
    unit = 10 ** -np.ceil(np.log10(np.median(depth[(detection > 0) & (depth > 0)]) / _FURTHEST)).clip(0)
    image = np.round(colour * 255.0 if colour.max() <= 1 else colour).astype(np.uint8)
    poses = rigid(np.diag(flips)) @ np.array([rigid(part[:9].reshape(3, 3), part[9:12] * unit) for part in parts])
    frame = Frame(image, camera, depth=(depth * unit).astype(np.float32))
    pivots, axes = joints[:, :3] * flips * unit, joints[:, 3:] * flips
    return Scan(frame, detection > 0, labels.astype(np.uint8), poses, pivots, axes)


def _camera(cloud: Array) -> tuple[Camera, Array]:
    """The files hold no intrinsics, but the cloud gives them, and the signs that make its axes the optical frame's."""
    rows, columns = np.nonzero(cloud[..., 2])
    x, y, z = cloud[rows, columns].T.astype(float)
    (fx, cx), (fy, cy) = (
        np.polyfit(side / np.abs(z), pixels, 1).tolist() for side, pixels in ((x, columns), (y, rows))
    )
    flips = np.sign([fx, fy, np.median(z)])
    if flips.prod() < 0 or np.median(np.abs(fx * x / np.abs(z) + cx - columns)) > 2:
        raise ValueError("its cloud is not in the frame of the camera that took it")
    return Camera(_COLUMNS, _ROWS, abs(fx), abs(fy), cx, cy), flips
