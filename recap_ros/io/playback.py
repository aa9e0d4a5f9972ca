"""A source as a camera would deliver it: frames of a bounded size, on a clock that starts at zero and only advances."""

from __future__ import annotations

import math
from collections.abc import Iterable, Iterator
from dataclasses import replace

import cv2

from recap_ros.arrays import Image
from recap_ros.frame import Frame
from recap_ros.geometry.resample import shrink
from recap_ros.io.videos import frame_step

HOLD_FRAMES = 10
_HOLD_STEP = 0.15
_THUMBNAIL = (32, 24)
_CUT_LEVELS = 25


def limit_size(frame: Frame, max_side: int) -> Frame:
    """The frame with no side over `max_side`, and its camera to match."""
    camera = frame.camera
    factor = max_side / max(camera.width, camera.height)
    if factor >= 1:
        return frame
    width, height = max(round(camera.width * factor), 1), max(round(camera.height * factor), 1)
    return replace(frame, image=shrink(frame.image, width, height), camera=camera.resized(width, height))


def _continues(image: Image, previous: Image | None) -> bool:
    if previous is None or previous.shape != image.shape:
        return False
    return bool(cv2.absdiff(shrink(image, *_THUMBNAIL), shrink(previous, *_THUMBNAIL)).mean() < _CUT_LEVELS)


def time_images(frames: Iterable[Frame], fps: float) -> Iterator[Frame]:
    """Give images stamps at `fps`. One that does not continue the last is a new photo, and is held to be searched."""
    stamp, previous = 0.0, None
    for frame in frames:
        for step in [1 / fps] if _continues(frame.image, previous) else [_HOLD_STEP] * HOLD_FRAMES:
            yield replace(frame, stamp=stamp)
            stamp += step
        previous = frame.image


def steady_clock(frames: Iterable[Frame]) -> Iterator[Frame]:
    """Restamp frames from zero on, through loops, gaps and repeated stamps."""
    clock, last = 0.0, math.nan
    for count, frame in enumerate(frames):
        clock += frame_step(frame.stamp - last) if count else 0
        last = frame.stamp
        yield replace(frame, stamp=clock)
