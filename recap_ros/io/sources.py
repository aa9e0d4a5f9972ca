"""Where pictures come from: image files, folders, videos, webcams, bags and the embedded clip."""

from __future__ import annotations

import json
import os
import re
from collections.abc import Iterator
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Literal

from natsort import natsorted, ns

from recap_ros import demo
from recap_ros.errors import RecapError
from recap_ros.io.calibration import Calibration
from recap_ros.io.images import IMAGE_SUFFIXES, read_image
from recap_ros.io.shot import Shot, Skip
from recap_ros.io.videos import read_video, read_webcam

DEMO = "demo"
_BAG_SUFFIXES = (".bag", ".mcap", ".db3")


def _stop(error: RecapError) -> None:
    raise error


@dataclass(frozen=True)
class Source:
    """An input as the user named it, and the files behind it. `topic` chooses among a bag's cameras."""

    name: str
    kind: Literal["images", "video", "bag", "webcam", "demo"]
    files: tuple[Path, ...] = ()
    topic: str | None = None

    def shots(self, skip: Skip = _stop) -> Iterator[Shot]:
        """Read it from the start. Images have no time of their own, so their stamps are zero."""
        match self.kind:
            case "images":
                for index, path in enumerate(self.files):
                    try:
                        yield Shot(str(path), index, read_image(path))
                    except RecapError as error:
                        skip(error)
            case "video":
                yield from read_video(self.files[0])
            case "bag":
                from recap_ros.io.bags import read_bag  # Importing rosbags would slow every other start.

                yield from read_bag(self.files[0], self.topic, skip)
            case "webcam":
                yield from read_webcam(int(self.name) if self.name.isdecimal() else self.name)
            case "demo":
                camera = json.loads(demo.TRUTH.read_text())["camera"]
                calibration = Calibration.pinhole(*(float(camera[name]) for name in ("fx", "fy", "cx", "cy")))
                yield from (replace(shot, source=DEMO, calibration=calibration) for shot in read_video(demo.CLIP))


def open_source(name: str, topic: str | None = None) -> Source:
    """The source that a path, a webcam's number or device, or `demo` names. Write ./demo for a path of that name."""
    if name == DEMO:
        return Source(name, "demo", (demo.CLIP, demo.TRUTH))
    if re.fullmatch(r"\d{1,2}|/dev/video\d+|/dev/v4l/.+", name):
        return Source(name, "webcam")
    path = Path(os.path.expanduser(name))
    try:
        if not name or not path.exists():
            raise RecapError(f"cannot read '{name}': no such file or folder")
        if path.is_dir():
            return _open_folder(name, path, topic)
    except OSError as error:
        raise RecapError(f"cannot read {name}: {error.strerror}") from error
    if path.suffix.lower() in _BAG_SUFFIXES:
        return Source(name, "bag", (path,), topic)
    return Source(name, "images" if path.suffix.lower() in IMAGE_SUFFIXES else "video", (path,))


def _open_folder(name: str, folder: Path, topic: str | None) -> Source:
    files = [path for path in folder.iterdir() if not path.name.startswith(".") and not path.is_dir()]
    if folder / "metadata.yaml" in files and any(suffix in _BAG_SUFFIXES for path in files for suffix in path.suffixes):
        return Source(name, "bag", (folder, *files), topic)
    images = [path for path in sorted(files) if path.suffix.lower() in IMAGE_SUFFIXES]
    if not images:
        raise RecapError(f"{name} holds no images ({' '.join(IMAGE_SUFFIXES)}) and is not a ROS 2 bag")
    return Source(name, "images", tuple(natsorted(images, key=lambda path: path.stem, alg=ns.IGNORECASE)))
