"""Keyframes on a processor that cannot fit one between two frames.

The track goes on without the network, which reads the keyframe on another thread. The track is then rewound,
corrected, and carried through the later frames again, so that it ends as if it had waited.
"""

from __future__ import annotations

import time
from collections.abc import Callable, Sequence
from concurrent.futures import Future, ThreadPoolExecutor
from dataclasses import dataclass
from typing import Any, Generic, TypeVar

from recap_ros.frame import Frame

Result = TypeVar("Result")

_QUICK, _IDLE_SHARE = 0.04, 1.3
"""A keyframe is waited for if the last took under these seconds, or under this share of the pause between frames."""
_MOST_FRAMES = 10


@dataclass(frozen=True, eq=False)
class Errand(Generic[Result]):
    """One look of the network at a `subject`: a track or a candidate.

    `read` is the slow part, and may neither use nor change what later frames do. `apply` takes its result, its frame
    and the later ones.
    """

    subject: object
    read: Callable[[Frame], Result]
    apply: Callable[[Result, Frame, Sequence[Frame]], None]


class Errands:
    """Runs errands: one at a time in the `background`, if that is allowed and they are slow.

    Attributes:
        idle: The seconds for which there was nothing to do before this frame.
    """

    def __init__(self, background: bool = False) -> None:
        self._worker = ThreadPoolExecutor(1, "recap_keyframes") if background else None
        self._seconds = self.idle = 0.0
        self.reset()

    def reset(self) -> None:
        """Drop the errand that is under way."""
        self._pending: tuple[Errand[Any], Future[Any]] | None = None
        self._frames: list[Frame] = []

    @property
    def subject(self) -> object:
        """Whose errand is under way, or None."""
        return self._pending and self._pending[0].subject

    @property
    def behind(self) -> bool:
        """Whether keyframes are too slow for the camera, so that they go to the background."""
        return self._worker is not None and self._seconds >= max(_QUICK, _IDLE_SHARE * self.idle)

    def run(self, errand: Errand[Any], frame: Frame) -> None:
        """Do one now."""
        errand.apply(self._timed(errand, frame), frame, ())

    def start(self, errand: Errand[Any], frame: Frame) -> None:
        """Do one now, or in the background. None may be under way."""
        if self._worker is None or not self.behind:
            self.run(errand, frame)
        else:
            self._frames = [frame.copy()]
            self._pending = errand, self._worker.submit(self._timed, errand, self._frames[0])

    def advance(self, frame: Frame) -> None:
        """The tracks have gone on to a frame. Apply the errand if it is ready, or if it must not get any older."""
        if self._pending is not None:
            if self._pending[1].done() or len(self._frames) >= _MOST_FRAMES:
                self._frames.append(frame)
                self.finish()
            else:
                self._frames.append(frame.copy())

    def finish(self) -> None:
        """Wait for the errand that is under way, and apply it."""
        if self._pending is not None:
            (errand, future), (frame, *later) = self._pending, self._frames
            self.reset()
            errand.apply(future.result(), frame, later)

    def _timed(self, errand: Errand[Result], frame: Frame) -> Result:
        started = time.monotonic()
        result = errand.read(frame)
        self._seconds = time.monotonic() - started
        return result
