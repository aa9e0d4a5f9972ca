"""The search that all trackers share, and when and where it runs."""

from __future__ import annotations

import math
import time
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

PROMPT, LEISURELY = 0.75, 1.5
"""Seconds between searches. With a search and a close look on top, the first finds a newcomer within a second."""
_HURRIED_PERIOD, _HURRIED_SECONDS, _PROMPT_SECONDS = 0.5, 5.0, 60.0
_WHOLE_PERIOD = 4.0
_MOST_TIME = 0.3
"""The share of the time for which a search in the background may run."""
_EARLY_PERIOD, _EARLY_CHANGE, _MOST_CREDIT = 0.25, 0.05, 3.0
"""Someone near walks in fast. So a change of this share of the view may spend the searches that quiet times saved."""
_THUMBNAIL = np.array([48, 36])
_CHANGE_LEVELS = 14
_CHANGE_CELLS = 4
_PADDING = 0.1
"""Round a tracked box, for its shadow and for its motion since the last frame."""
_WINDOW = 0.6
"""The share of the image's side that a window covers. With one such size, the networks see only four shapes."""
_LEVEL = 0.4
"""A camera that sees less than this of the unit z looks up or down, and has no upright."""
_CONTEXT = 2
"""The patches that a window needs around what has changed."""


def search_size(width: int, height: int) -> tuple[int, int]:
    """The width and height to which an image is resized for the search."""
    rows = min(max(round(math.sqrt(SEARCH_CELLS * height / width)), 1), SEARCH_CELLS)
    return SEARCH_CELLS // rows * PATCH, rows * PATCH


class Search:
    """Encodes a frame once for all finders: the part of it that has changed, and now and then the whole.

    While the view keeps changing, it does so once in `period` seconds, and more often after a loss or
    when much changes after a quiet time.
    With `background`, the work runs on another thread and its findings come with a later frame.
    """

    def __init__(
        self,
        encoder: Encoder,
        finders: Mapping[str, Callable[[Array], list[Detection]]],
        background: bool = False,
        period: float = PROMPT,
    ) -> None:
        self._encoder = encoder
        self._finders = finders
        self._period = period
        self._worker = ThreadPoolExecutor(1, "recap_search") if background else None
        self.reset()

    def reset(self) -> None:
        """Forget the last search, so that the next frame is searched at once."""
        self._stamp = self._whole_stamp = self._loss = -math.inf
        self._credit = self._rested = 0.0
        self._searched: Array = np.zeros((*_THUMBNAIL[::-1], 3), np.uint8)
        self._pending: Future[Findings] | None = None

    def hurry(self, stamp: float) -> None:
        """Something was lost: search the whole frame soon, and for a while more often and behind what is tracked."""
        self._whole_stamp, self._loss = -math.inf, stamp

    def update(self, frame: Frame, tracked: Sequence[Array] = ()) -> Findings:
        """This frame's findings; empty if none are due. Change inside the `tracked` boxes calls for no search."""
        if self._pending is not None:
            if not self._pending.done():
                return {}
            finished, self._pending = self._pending, None
            return finished.result()
        elapsed, hurried = frame.stamp - self._stamp, frame.stamp - self._loss < _HURRIED_SECONDS
        period = PROMPT if frame.stamp - self._loss < _PROMPT_SECONDS else self._period
        early = elapsed < (_HURRIED_PERIOD if hurried else period)
        credit = min(self._credit + elapsed / period, _MOST_CREDIT)
        if early and (elapsed < _EARLY_PERIOD or credit < 1 or self._period > PROMPT):
            return {}
        if self._worker is not None and time.monotonic() < self._rested and not math.isinf(elapsed):
            return {}
        size = frame.camera.width, frame.camera.height
        thumbnail, free = shrink(frame.image, *_THUMBNAIL.tolist()), _outside(() if hurried else tracked, size)
        changed: Array | None = None
        if early or frame.stamp - self._whole_stamp < _WHOLE_PERIOD:
            changed = (cv2.absdiff(thumbnail, self._searched).max(2) > _CHANGE_LEVELS) & free
            if changed.sum() < (_EARLY_CHANGE * changed.size if early else _CHANGE_CELLS):
                return {}
        else:
            self._whole_stamp = frame.stamp
        # What a track hides is remembered as it was, so that uncovering it again is no change.
        self._stamp, self._searched[free] = frame.stamp, thumbnail[free]
        self._credit = max(credit - 1, 0)
        small = shrink(frame.image, *search_size(*size))
        if self._worker is None or math.isinf(elapsed):
            return self._find(small, size, changed, _quarter_turns(frame))
        self._pending = self._worker.submit(self._find, small, size, changed, _quarter_turns(frame))
        return {}

    def run(self, image: Image) -> Findings:
        """Search the whole of one image now."""
        size = image.shape[1], image.shape[0]
        return self._find(shrink(image, *search_size(*size)), size, None, 0)

    def _find(self, small: Image, size: tuple[int, int], changed: Array | None, turns: int) -> Findings:
        """What the finders see in the resized image; with a mask of `changed` cells, only what touches those."""
        grid, started = np.array(small.shape[1::-1]) // PATCH, time.monotonic()
        start, stop = (0 * grid, grid) if changed is None else _window(changed, grid)
        (left, top), (right, bottom) = start * PATCH, stop * PATCH
        upright = np.rot90(small[top:bottom, left:right], turns)
        tokens = self._encoder(upright)
        offset, scale = np.tile(start * PATCH + 0.5, 2), np.tile(size / (grid * PATCH), 2)
        findings = {}
        for name, finder in self._finders.items():
            seen = ((_turned_back(item.box, upright.shape[:2], turns), item.score) for item in finder(tokens))
            found = (Detection((box + offset) * scale - 0.5, score) for box, score in seen)
            findings[name] = [item for item in found if changed is None or changed[_cells(item.box, size)].any()]
        self._rested = started + (time.monotonic() - started) / _MOST_TIME
        return findings


def _quarter_turns(frame: Frame) -> int:
    """How many, anticlockwise, bring the fixed frame's z to the top of the image. Finders expect things upright."""
    right, down = (0.0, 0.0) if frame.fixed_from_camera is None else frame.fixed_from_camera[2, :2]
    return round(math.atan2(right, -down) / (math.pi / 2)) % 4 if math.hypot(right, down) > _LEVEL else 0


def _turned_back(box: Array, shape: tuple[int, ...], turns: int) -> Array:
    """A box of an image of this shape, before the image was given those quarter turns."""
    for turn in range(turns):
        last = shape[turn % 2] - 1
        box = np.array([last - box[3], box[0], last - box[1], box[2]])
    return box


def _cells(box: Array, size: tuple[int, int]) -> tuple[slice, slice]:
    """The thumbnail's rows and columns that a box of the image touches."""
    left, top, right, bottom = np.maximum(box * np.tile(_THUMBNAIL / size, 2), 0).astype(int)
    return slice(top, bottom + 1), slice(left, right + 1)


def _outside(tracked: Sequence[Array], size: tuple[int, int]) -> Array:
    free = np.ones(_THUMBNAIL[::-1], bool)
    for box in tracked:
        free[_cells(box + _PADDING * (box[2:] - box[:2]).max() * np.array([-1, -1, 1, 1]), size)] = False
    return free


def _window(changed: Array, grid: Array) -> tuple[Array, Array]:
    """The first and the end column and row of patches that hold the changed cells."""
    cells = np.argwhere(changed)[:, ::-1]
    low = np.maximum(cells.min(0) * grid / _THUMBNAIL - _CONTEXT, 0)
    high = np.minimum((cells.max(0) + 1) * grid / _THUMBNAIL + _CONTEXT, grid)
    span = np.where(high - low <= np.ceil(_WINDOW * grid), np.ceil(_WINDOW * grid), grid).astype(int)
    start = np.clip(np.round((low + high - span) / 2), 0, grid - span).astype(int)
    return start, start + span
