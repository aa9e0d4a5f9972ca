"""Tracking a built model's objects: the AAM on every frame, and the encoder when a track is new, doubtful or due."""

from __future__ import annotations

import itertools
import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Literal

import numpy as np

from recap_ros.arrays import Array
from recap_ros.errors import RecapError
from recap_ros.frame import Frame
from recap_ros.geometry import boxes
from recap_ros.inference.encoder import Encoder
from recap_ros.inference.finder import Detection
from recap_ros.outlines.fitter import Fit, fit
from recap_ros.outlines.points import as_pixels
from recap_ros.outlines.result import TrackedOutline
from recap_ros.outlines.shape import Placement
from recap_ros.outlines.storage import BuiltModel

GOOD = 0.3
"""The score that starts a track."""
_KEPT = 0.2
_PRESENT = 0.7
_CHECK_PERIOD = 1.0
_RETRY_PERIOD = 0.15
_KEEP_LOST = 1.0
"""The seconds for which a lost track keeps its id, and is looked for where it was."""
_SAME_BOX = 0.4
_MOST_LOOKS = 6
"""At new detections in one frame, which bounds its time."""
_TURNS = np.exp(2j * np.pi * np.arange(8) / 8).tolist()
_MOMENTUM = 0.7
_TRACKING_ITERATIONS = 3
_LEAST_DEPTHS = 0.3
_INNER = 0.7
"""Depth is read on the outline shrunk to this, since the outline itself may lie on a depth edge."""


@dataclass(eq=False)
class _Track:
    number: int
    fit: Fit
    checked: float
    motion: complex = 0j
    lost_since: float = math.inf


class OutlineTracker:
    """Follows every instance of one model. `width` is their true size in metres, if known."""

    def __init__(self, model: BuiltModel, encoder: Encoder, width: float | None = None) -> None:
        self.model, self.width, self._encoder = model, width, encoder
        self.reset()

    def reset(self) -> None:
        """Forget all tracks."""
        self._tracks: list[_Track] = []

    def find(self, tokens: Array) -> list[Detection]:
        """Where instances may be in a search's tokens."""
        return self.model.locator.find(tokens)

    def update(self, frame: Frame, found: Sequence[Detection]) -> list[TrackedOutline]:
        """Follow the tracks into a frame, and start one for each new instance among `found`."""
        tracks, self._tracks = self._tracks, []
        for track in sorted(tracks, key=lambda track: track.lost_since):
            self._follow(track, frame)
            if frame.stamp - track.lost_since < _KEEP_LOST and not self._tracked(self._box(track.fit)):
                self._tracks.append(track)
        fresh = (detection for detection in found if not self._tracked(detection.box))
        for detection in itertools.islice(fresh, _MOST_LOOKS):
            first = self.read(frame, detection.box)
            if first and first.score >= GOOD and not self._tracked(self._box(first)):
                taken = {track.number for track in self._tracks}
                self._tracks.append(_Track(min(set(range(1, len(taken) + 2)) - taken), first, frame.stamp))
        return [self._report(track, frame) for track in self._tracks if track.lost_since == math.inf]

    def read(self, frame: Frame, box: Array) -> Fit | None:
        """Fit the object in or near a box afresh; None if the encoder sees none there."""
        seen = self.model.locator.look(frame.image, box, self._encoder)
        if seen is None or seen.score < _PRESENT:
            return None
        aam, turns = self.model.aam, _TURNS[:1] if seen.oriented else _TURNS
        starts = [Placement(seen.factor * turn, seen.shift, np.zeros(len(aam.shape.modes))) for turn in turns]
        return max((fit(aam, frame.image, start, self._encoder) for start in starts), key=lambda fitted: fitted.score)

    def _follow(self, track: _Track, frame: Frame) -> None:
        """Move a track into a frame. If it is not found there, it stays where it was last seen."""
        before, lost = track.fit, track.lost_since < math.inf
        after = None
        if not lost:
            start = replace(before.placement, shift=before.placement.shift + _MOMENTUM * track.motion)
            after = fit(self.model.aam, frame.image, start, self._encoder, _TRACKING_ITERATIONS)
        if (after and after.score < _KEPT) or frame.stamp - track.checked >= (_RETRY_PERIOD if lost else _CHECK_PERIOD):
            fresh, track.checked = self.read(frame, self._box(before)), frame.stamp
            after = after if after and fresh and after.score >= min(GOOD, fresh.score) else fresh
        if after and after.score >= (GOOD if lost else _KEPT):
            track.motion = 0j if lost else after.placement.shift - before.placement.shift
            track.fit, track.lost_since = after, math.inf
        else:
            track.lost_since = min(track.lost_since, frame.stamp)

    def _box(self, fitted: Fit) -> Array:
        return boxes.bounds(as_pixels(self.model.aam.shape.points(fitted.placement)))

    def _tracked(self, box: Array) -> bool:
        return any(boxes.iou(box, self._box(track.fit)) > _SAME_BOX for track in self._tracks)

    def _report(self, track: _Track, frame: Frame) -> TrackedOutline:
        model, camera = self.model, frame.camera
        pixels = as_pixels(model.aam.shape.points(track.fit.placement))
        rays = camera.rays(pixels)
        depth, scale = self._depth(frame, pixels, rays, abs(track.fit.placement.factor))
        box = boxes.clip(boxes.bounds(pixels), camera.width, camera.height)
        name = f"{model.name}_{track.number}"
        return TrackedOutline(name, model.name, track.fit.score, box, pixels, depth * rays, scale, model.curves)

    def _depth(
        self, frame: Frame, pixels: Array, rays: Array, size: float
    ) -> tuple[float, Literal["depth", "configured", "prior", "none"]]:
        """The depth of an outline whose size is this many pixels, and its source."""
        depths = frame.depth_at(pixels.mean(0) + _INNER * (pixels - pixels.mean(0)))
        if np.isfinite(depths).mean() >= _LEAST_DEPTHS:
            return float(np.nanmedian(depths)), "depth"
        if (width := self.width or self.model.width) is None:
            return math.nan, "none"
        focal = (pixels.var(0).sum() / rays.var(0).sum()) ** 0.5
        return width * focal / size, "configured" if self.width else "prior"


def outline_trackers(names: Sequence[str], encoder: Encoder, sizes: Mapping[str, float]) -> dict[str, OutlineTracker]:
    """A tracker for each model, by its name. `sizes` may give true widths in metres by that name."""
    trackers: dict[str, OutlineTracker] = {}
    for model in map(BuiltModel.read, names):
        if model.name in trackers:
            raise RecapError(f"two outline models are named '{model.name}'")
        trackers[model.name] = OutlineTracker(model, encoder, sizes.get(model.name))
    return trackers
