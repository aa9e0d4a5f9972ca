"""A bounded, even selection of a user's pictures, with the reference pictures among them."""

from __future__ import annotations

import re
import sys
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

import cv2
import numpy as np

from recap_ros.errors import RecapError
from recap_ros.frame import Frame
from recap_ros.geometry.resample import shrink
from recap_ros.io.calibration import Calibration
from recap_ros.io.images import read_image
from recap_ros.io.shot import Shot
from recap_ros.io.sources import Source

LEAST_PICTURES, MOST_PICTURES = 40, 320
_LONGEST_SIDE = 960
_SECONDS = re.compile(r"\d+(\.\d*)?s?")
_SAME_ASPECT = 0.01


@dataclass(frozen=True, eq=False)
class Pictures:
    """`frames` in the order of their recording, and the indices of the `references`, in the order that they were named.

    `zooms` are the factors by which those were shrunk.
    """

    frames: list[Frame]
    references: list[int]
    zooms: list[float]


def select_pictures(sources: Sequence[Source], references: Sequence[str], calibration: Calibration | None) -> Pictures:
    """Read the sources once. A reference is an image file, or a time in seconds into the first video or bag."""
    wanted = [_reference(text, sources) for text in references]
    kept: dict[int, Frame] = {}
    named: dict[int, tuple[int, Frame, float]] = {}
    stride, count, last = 1, 0, None
    for source in sources:
        start = None
        for shot in source.shots(lambda error: print(f"recap: {error}; left out", file=sys.stderr)):
            start, last = shot.stamp if start is None else start, shot
            for index, reference in enumerate(wanted):
                if index not in named and _is_reference(shot, reference, shot.stamp - start, source is sources[0]):
                    named[index] = count, *_small(shot.frame(calibration))
            if count % stride == 0:
                kept[count] = _small(shot.frame(calibration))[0]
            if len(kept) > MOST_PICTURES:
                stride *= 2
                kept = {number: frame for number, frame in kept.items() if number % stride == 0}
            count += 1
    if last is None or count < LEAST_PICTURES:
        raise RecapError(f"too few pictures: {count}, and at least {LEAST_PICTURES} are needed")
    for index, reference in enumerate(wanted):
        if index not in named:
            if not isinstance(reference, Path):
                raise RecapError(f"{sources[0].name} ends before the reference at {reference:g} s")
            named[index] = -1 - index, *_small(_apart(reference, last.frame(calibration)))
    kept |= {number: frame for number, frame, _ in named.values()}
    numbers, chosen = sorted(kept), [named[index] for index in range(len(wanted))]
    return Pictures([kept[x] for x in numbers], [numbers.index(x[0]) for x in chosen], [x[2] for x in chosen])


def _reference(text: str, sources: Sequence[Source]) -> Path | float:
    if _SECONDS.fullmatch(text):
        if sources[0].kind == "images":
            raise RecapError(f"photos have no times: name the reference picture's file in place of '{text}'")
        return float(text.removesuffix("s"))
    path = Path(text).expanduser()
    read_image(path)
    return path.resolve()


def _is_reference(shot: Shot, reference: Path | float, seconds: float, first_source: bool) -> bool:
    if isinstance(reference, Path):
        return Path(shot.source).resolve() == reference
    return first_source and seconds >= reference - 1e-6


def _apart(path: Path, other: Frame) -> Frame:
    """A picture from outside the recording. If it has the shape of the `other`, it is taken to be that camera's."""
    shot = Shot(str(path), 0, read_image(path))
    height, width = shot.image.shape[:2]
    if abs(width * other.camera.height / height / other.camera.width - 1) > _SAME_ASPECT:
        return shot.frame()
    return Frame(shot.image, other.camera.resized(width, height))


def _small(frame: Frame) -> tuple[Frame, float]:
    zoom = min(_LONGEST_SIDE / max(frame.image.shape[:2]), 1.0)
    width, height = (max(round(side * zoom), 1) for side in frame.image.shape[1::-1])
    depth = frame.depth
    if depth is not None and depth.shape[1] > width:
        depth = np.asarray(cv2.resize(depth, (width, height), interpolation=cv2.INTER_NEAREST_EXACT))
    return Frame(shrink(frame.image, width, height), frame.camera.resized(width, height), frame.stamp, depth), zoom
