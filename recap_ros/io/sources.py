"""Where pictures come from: image files, folders, videos, webcams, bags and the embedded clip."""

from __future__ import annotations

import json
import os
import re
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Literal

from natsort import natsorted, ns

from recap_ros import demo
from recap_ros.errors import RecapError
from recap_ros.io.calibration import Calibration
from recap_ros.io.depth import read_depth
from recap_ros.io.images import IMAGE_SUFFIXES, read_image
from recap_ros.io.shot import Shot, Skip
from recap_ros.io.videos import read_video, read_webcam

DEMO = "demo"
_BAG_SUFFIXES = (".bag", ".mcap", ".db3")


def _stop(error: RecapError) -> None:
    raise error


@dataclass(frozen=True, eq=False)
class Source:
    """An input as the user named it, and the files behind it. `topic` and `depth_topic` choose in a bag.

    `depth_files` has the depth of those image files that have some.
    """

    name: str
    kind: Literal["images", "video", "bag", "webcam", "demo"]
    files: tuple[Path, ...] = ()
    topic: str | None = None
    depth_topic: str | None = None
    depth_files: Mapping[Path, Path] = field(default_factory=dict)

    @property
    def inputs(self) -> tuple[Path, ...]:
        """Every file that it reads."""
        return (*self.files, *self.depth_files.values())

    def shots(self, skip: Skip = _stop) -> Iterator[Shot]:
        """Read it from the start. Images have no time of their own, so their stamps are zero."""
        match self.kind:
            case "images":
                for index, path in enumerate(self.files):
                    try:
                        depth = read_depth(self.depth_files[path]) if path in self.depth_files else None
                        yield Shot(str(path), index, read_image(path), depth=depth)
                    except RecapError as error:
                        skip(error)
            case "video":
                yield from read_video(self.files[0])
            case "bag":
                from recap_ros.io.bags import read_bag  # Importing rosbags would slow every other start.

                yield from read_bag(self.files[0], self.topic, self.depth_topic, skip)
            case "webcam":
                yield from read_webcam(int(self.name) if self.name.isdecimal() else self.name)
            case "demo":
                camera = json.loads(demo.TRUTH.read_text())["camera"]
                calibration = Calibration.pinhole(*(float(camera[name]) for name in ("fx", "fy", "cx", "cy")))
                yield from (replace(shot, source=DEMO, calibration=calibration) for shot in read_video(demo.CLIP))


def open_source(name: str, topic: str | None = None, depth_topic: str | None = None) -> Source:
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
            return replace(_open_folder(name, path), topic=topic, depth_topic=depth_topic)
    except OSError as error:
        raise RecapError(f"cannot read {name}: {error.strerror}") from error
    if path.suffix.lower() in _BAG_SUFFIXES:
        return Source(name, "bag", (path,), topic, depth_topic)
    return Source(name, "images" if path.suffix.lower() in IMAGE_SUFFIXES else "video", (path,))


def _open_folder(name: str, folder: Path) -> Source:
    files = [path for path in folder.iterdir() if not path.name.startswith(".") and not path.is_dir()]
    if folder / "metadata.yaml" in files and any(suffix in _BAG_SUFFIXES for path in files for suffix in path.suffixes):
        return Source(name, "bag", (folder, *files))
    images = [path for path in sorted(files) if path.suffix.lower() in IMAGE_SUFFIXES]
    if not images:
        raise RecapError(f"{name} holds no images ({' '.join(IMAGE_SUFFIXES)}) and is not a ROS 2 bag")
    return Source(name, "images", tuple(natsorted(images, key=lambda path: path.stem, alg=ns.IGNORECASE)))


def with_depth_files(source: Source, name: str) -> Source:
    """Give images their depth: one file for one image, or a folder's files that have the images' stems."""
    depths = open_source(name)
    if source.kind != "images" or depths.kind != "images":
        raise RecapError(f"depth files go with image files, but got {name} for {source.name}")
    if len(source.files) == 1 and depths.files == (Path(name).expanduser(),):
        return replace(source, depth_files={source.files[0]: depths.files[0]})
    by_stem = {path.stem: path for path in depths.files}
    paired = {path: by_stem[path.stem] for path in source.files if path.stem in by_stem}
    if not paired:
        raise RecapError(f"no file in {name} is named like an image of {source.name}, as {source.files[0].stem}.png")
    return replace(source, depth_files=paired)
