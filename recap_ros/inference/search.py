"""The whole-frame search that all trackers share, and when it runs."""

from __future__ import annotations

import math
from collections.abc import Callable, Mapping, Sequence
from concurrent.futures import Future, ThreadPoolExecutor

import cv2
import numpy as np

from recap_ros.arrays import Array, Image
from recap_ros.frame import Frame
from recap_ros.geometry.resample import shrink
from recap_ros.inference.encoder import Encoder
from recap_ros.inference.finder import Detection
from recap_ros.inference.tokens import PATCH, SEARCH_CELLS

Findings = dict[str, list[Detection]]

_PERIOD = 0.4
_IDLE_PERIOD = 3.0
_THUMBNAIL = (48, 36)
_CHANGE_LEVELS = 14
_CHANGE_CELLS = 4
_PADDING = 0.1
"""Round a tracked box, for its shadow and for where it was at the last search."""


def search_size(width: int, height: int) -> tuple[int, int]:
    """The width and height to which an image is resized for the search."""
    rows = min(max(round(math.sqrt(SEARCH_CELLS * height / width)), 1), SEARCH_CELLS)
    return SEARCH_CELLS // rows * PATCH, rows * PATCH


class Search:
    """Encodes the whole frame once for all finders: a few times a second while the view changes, else rarely.

    With `background`, the work runs on another thread and its findings come with a later frame.
    """

    def __init__(
        self, encoder: Encoder, finders: Mapping[str, Callable[[Array], list[Detection]]], background: bool = False
    ) -> None:
        self._encoder = encoder
        self._finders = finders
        self._worker = ThreadPoolExecutor(1, "recap_search") if background else None
        self.reset()

    def reset(self) -> None:
        """Forget the last search, so that the next frame is searched at once."""
        self._stamp = -math.inf
        self._thumbnail: Array | None = None
        self._pending: Future[Findings] | None = None

    def hurry(self) -> None:
        """Search as soon as the rate allows, even if the view has not changed."""
        self._thumbnail = None

    def update(self, frame: Frame, tracked: Sequence[Array] = ()) -> Findings:
        """This frame's findings; empty if none are due. Change inside the `tracked` boxes calls for no search."""
        if self._pending is not None:
            if not self._pending.done():
                return {}
            finished, self._pending = self._pending, None
            return finished.result()
        elapsed = frame.stamp - self._stamp
        if elapsed < _PERIOD:
            return {}
        thumbnail = shrink(frame.grey, *_THUMBNAIL)
        if elapsed < _IDLE_PERIOD and not self._changed(thumbnail, frame, tracked):
            return {}
        self._stamp, self._thumbnail = frame.stamp, thumbnail
        if self._worker is None or math.isinf(elapsed):
            return self.run(frame.image)
        self._pending = self._worker.submit(self.run, frame.image.copy())
        return {}

    def run(self, image: Image) -> Findings:
        """Search one image now."""
        height, width = image.shape[:2]
        size = search_size(width, height)
        tokens = self._encoder(shrink(image, *size))
        scale = np.tile((width / size[0], height / size[1]), 2)
        return {
            name: [Detection((found.box + 0.5) * scale - 0.5, found.score) for found in finder(tokens)]
            for name, finder in self._finders.items()
        }

    def _changed(self, thumbnail: Array, frame: Frame, tracked: Sequence[Array]) -> bool:
        if self._thumbnail is None:
            return True
        changed = cv2.absdiff(thumbnail, self._thumbnail) > _CHANGE_LEVELS
        scale = np.tile(np.divide(_THUMBNAIL, (frame.camera.width, frame.camera.height)), 2)
        for box in tracked:
            padded = box + _PADDING * (box[2:] - box[:2]).max() * np.array([-1, -1, 1, 1])
            left, top, right, bottom = np.maximum(padded * scale, 0).astype(int)
            changed[top : bottom + 1, left : right + 1] = False
        return int(changed.sum()) >= _CHANGE_CELLS
