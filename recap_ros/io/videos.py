"""Video files and webcams."""

from __future__ import annotations

import itertools
import math
import time
from collections.abc import Iterator
from fractions import Fraction
from pathlib import Path
from typing import Any

import av
import cv2
import numpy as np

from recap_ros.arrays import Image
from recap_ros.errors import RecapError
from recap_ros.frame import check_size
from recap_ros.geometry.resample import shrink
from recap_ros.io.shot import Shot

NOMINAL_FPS = 30
VIDEO_SUFFIXES = (".mp4", ".m4v", ".mov", ".mkv")
"""The containers that `VideoWriter` writes. Any that FFmpeg knows can be read."""

# Before release 19, PyAV refuses a file whose tags are not UTF-8.
_ANY_TAGS: dict[str, Any] = {"metadata_errors": "ignore"} if int(av.__version__.split(".")[0]) < 19 else {}
_TICK = Fraction(1, 90_000)
_STEPS = (0.001, 5.0)
_H264 = {"preset": "veryfast", "crf": "20"}
# FFmpeg converts RGB with BT.601's matrix, and players would otherwise assume BT.709 for large frames.
_BT601 = 6


def frame_step(step: float) -> float:
    """The time from one frame to the next, given their stamps' difference. A jump counts as one nominal frame."""
    return step if _STEPS[0] <= step <= _STEPS[1] else 1 / NOMINAL_FPS


def read_video(path: Path) -> Iterator[Shot]:
    """A video's frames, turned upright, with the stamps that the file gives them."""
    count = 0
    try:
        with av.open(str(path.resolve()), **_ANY_TAGS) as container:
            stream = container.streams.best("video")
            # FFmpeg would render a text file as a video of its characters.
            if not isinstance(stream, av.VideoStream) or container.format.name == "tty":
                raise RecapError("not an image, video or bag")
            check_size(stream.codec_context.width, stream.codec_context.height)
            for frame in container.decode(stream):
                image = np.rot90(frame.to_ndarray(format="rgb24"), round(frame.rotation / 90))
                stamp = count / NOMINAL_FPS if frame.pts is None else frame.time
                yield Shot(str(path), count, np.ascontiguousarray(image), stamp)
                count += 1
        if not count:
            raise RecapError("it has no frames")
    except RecapError as error:
        raise RecapError(f"cannot read {path}: {error}") from error
    except av.FFmpegError as error:
        cause = f"damaged after frame {count - 1}" if count else "not an image, video or bag, or damaged"
        raise RecapError(f"cannot read {path}: {error.strerror if isinstance(error, OSError) else cause}") from error


def read_webcam(device: int | str) -> Iterator[Shot]:
    """A webcam's frames, stamped with the system's clock."""
    logging = getattr(cv2.utils, "logging", cv2)
    logging.setLogLevel(0)
    capture = cv2.VideoCapture(device)
    try:
        if not capture.isOpened():
            raise RecapError(f"cannot open webcam {device}: it is absent or in use, or you are not in the video group")
        capture.set(cv2.CAP_PROP_BUFFERSIZE, 1)
        for index in itertools.count():
            received, image = capture.read()
            if not received:
                raise RecapError(f"webcam {device} stopped sending frames")
            yield Shot(str(device), index, np.asarray(cv2.cvtColor(image, cv2.COLOR_BGR2RGB)), time.time())
    finally:
        capture.release()


class VideoWriter:
    """Writes H.264, which browsers and players open, at the pace of the stamps. The first frame sets the size."""

    def __init__(self, path: Path) -> None:
        self._container = av.open(str(path.resolve()), "w")
        self._stream: Any = None
        self._stamp = -math.inf
        self._time = -1 / NOMINAL_FPS

    def write(self, image: Image, stamp: float) -> None:
        """Add a frame. One of another size is fitted in."""
        if self._stream is None:
            self._stream = self._container.add_stream("libx264", NOMINAL_FPS, _H264)
            codec = self._stream.codec_context
            codec.height, codec.width = (side + side % 2 for side in image.shape[:2])
            codec.pix_fmt, codec.colorspace, codec.time_base, codec.max_b_frames = "yuv420p", _BT601, _TICK, 0
            self._container.start_encoding()
        self._time += frame_step(stamp - self._stamp)
        self._stamp = stamp
        codec = self._stream.codec_context
        frame = av.VideoFrame.from_ndarray(_fit(image, codec.width, codec.height), "rgb24")
        frame.pts, frame.time_base = round(self._time / _TICK), _TICK
        self._container.mux(self._stream.encode(frame))

    def close(self) -> None:
        """Finish the file."""
        with self._container:
            if self._stream is not None:
                self._container.mux(self._stream.encode())


def _fit(image: Image, width: int, height: int) -> Image:
    """The image in the middle of a black one of this size."""
    rows, columns = image.shape[:2]
    if (columns + columns % 2, rows + rows % 2) != (width, height):
        scale = min(width / columns, height / rows)
        rows, columns = max(round(rows * scale), 1), max(round(columns * scale), 1)
        image = shrink(image, columns, rows)
    top, left = (height - rows) // 2, (width - columns) // 2
    padded = cv2.copyMakeBorder(image, top, height - rows - top, left, width - columns - left, cv2.BORDER_CONSTANT)
    return np.asarray(padded)
