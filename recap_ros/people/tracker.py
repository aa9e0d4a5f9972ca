"""Tracking people: the network and the AAM at keyframes, optical flow in between."""

from __future__ import annotations

import itertools
import math
import secrets
import string
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field, replace

import numpy as np

from recap_ros.arrays import Array
from recap_ros.frame import Frame
from recap_ros.geometry import boxes
from recap_ros.inference.encoder import Encoder
from recap_ros.inference.finder import Detection
from recap_ros.people.aam import OutlineModel
from recap_ros.people.body import Body, blend, eased, lags, measure
from recap_ros.people.fitter import ITERATIONS
from recap_ros.people.initialiser import PRESENT, SEEN, Initialiser, Reading
from recap_ros.people.motion import Carrier, Looks, drift
from recap_ros.people.report import depth_of, report
from recap_ros.people.result import MIRRORED, Person
from recap_ros.people.twins import changed_side, same_person, without_twin_arms

KEYFRAME_PERIOD = 0.5

_ID_LETTERS = 5
_ID_STRIDE = 7_368_787
"""Shares no factor with 26, so that stepping by it visits every id once."""

_NEW = 0.35
"""The score that starts a track; `PRESENT` keeps one."""
_TRACKED_BOX = 0.55
_OUTGROWN = 1.1

_USUAL_DRIFT = 0.1
_DRIFT = 0.025
"""A keyframe is due when the drift beyond the usual, times its seconds, adds up to this."""
_EASING = 0.06
"""The time constant with which a keyframe's small corrections reach the output."""
_OVERDUE = 2.0
_GRACE = 0.12
"""The seconds for which a track outlives readings that show nobody."""
_DEPTH_GAIN = 0.3


@dataclass(eq=False)
class _Track:
    """`urgency` grows with time and drift, and calls for a keyframe at 1. `looks` are those of the last keyframe."""

    id: str
    body: Body
    depth: float
    looks: Looks
    lags: dict[str, Array] = field(default_factory=dict)
    urgency: float = 0.0
    missed_since: float = math.inf


class PeopleTracker:
    """Follows everyone in view.

    Attributes:
        keyframe_period: The most seconds between a person's keyframes; 0 runs the network on every frame.
        iterations: The AAM's steps at each scale; 0 publishes the fit's start.
    """

    def __init__(self, encoder: Encoder, initialiser: str = "person", arm: str = "arm") -> None:
        self.keyframe_period = KEYFRAME_PERIOD
        self.iterations = ITERATIONS
        self._model = OutlineModel.read(arm)
        self._initialiser = Initialiser(encoder, initialiser)
        self._carry = Carrier(self._model)
        self._ids = _ids()
        self.reset()

    def reset(self) -> None:
        """Forget everyone. Their ids are not used again."""
        self._tracks: list[_Track] = []
        self._before: Frame | None = None

    def find(self, tokens: Array) -> list[Detection]:
        """Who may be in a search's tokens."""
        return self._initialiser.find(tokens)

    def update(self, frame: Frame, found: Sequence[Detection]) -> list[Person]:
        """Follow the tracks into a frame, and start one for each new person among `found`."""
        if self._before is not None:
            for track in self._tracks:
                self._advance(track, self._before, frame)
        # People take turns, so that one frame rarely pays for two of them.
        queue = sorted(self._tracks, key=lambda track: -track.urgency)
        read = [track for turn, track in enumerate(queue) if track.urgency >= (_OVERDUE if turn else 1)]
        for track in read:
            self._refresh(track, frame)
        tracks, self._tracks = self._tracks, []
        for track in tracks:
            if frame.stamp - track.missed_since < _GRACE and not self._tracked(track.body):
                self._tracks.append(track)
        for detection in found:
            self._admit(detection, frame)
        if read or found:
            bodies = without_twin_arms(self._model, [track.body for track in self._tracks])
            for track, body in zip(self._tracks, bodies, strict=True):
                track.body = body
        self._before = frame if self._tracks else None
        if self._tracks:
            frame.grey  # noqa: B018 - converted now, since the caller may reuse the image's memory.
        return [
            report(self._model, track.id, eased(self._model, track.body, track.lags), track.depth, frame.camera)
            for track in self._tracks
        ]

    def _advance(self, track: _Track, before: Frame, frame: Frame) -> None:
        track.body = self._carry(track.body, before.grey, frame.grey)
        seconds = frame.stamp - before.stamp
        slipped = drift(track.looks, self._carry.looks(track.body, frame.image)) - _USUAL_DRIFT
        track.urgency += seconds * max(1 / self.keyframe_period, slipped / _DRIFT) if self.keyframe_period else math.inf
        track.lags = {side: lag * math.exp(-seconds / _EASING) for side, lag in track.lags.items()}

    def _refresh(self, track: _Track, frame: Frame) -> None:
        reading = self._initialiser.read(frame.image, track.body.box)
        if not _shows(reading, PRESENT):
            track.missed_since, track.urgency = min(track.missed_since, frame.stamp), _OVERDUE
            return
        shown = eased(self._model, track.body, track.lags)
        measured = measure(self._model, frame.image, reading, self.iterations)
        if changed_side(track.body, measured):
            reading = replace(reading, joints=reading.joints[MIRRORED], joint_scores=reading.joint_scores[MIRRORED])
            measured = measure(self._model, frame.image, reading, self.iterations)
        track.body = blend(self._model, track.body, measured)
        track.lags = lags(shown, track.body)
        track.looks = self._carry.looks(track.body, frame.image)
        track.depth += _DEPTH_GAIN * (depth_of(track.body, frame.camera) - track.depth)
        track.missed_since, track.urgency = math.inf, 0.0

    def _admit(self, detection: Detection, frame: Frame) -> None:
        if any(boxes.iou(detection.box, track.body.box) > _TRACKED_BOX for track in self._tracks):
            return
        reading = self._initialiser.read(frame.image, detection.box)
        if not _shows(reading, _NEW):
            return
        body = measure(self._model, frame.image, reading, self.iterations)
        if self._tracked(body):
            return
        if _outgrown(detection.box, body.box):
            wider = self._initialiser.read(frame.image, body.box)
            body = measure(self._model, frame.image, wider, self.iterations) if _shows(wider, PRESENT) else body
        if not self._tracked(body):
            looks = self._carry.looks(body, frame.image)
            self._tracks.append(_Track(next(self._ids), body, depth_of(body, frame.camera), looks))

    def _tracked(self, body: Body) -> bool:
        return any(same_person(body, track.body) for track in self._tracks)


def _shows(reading: Reading, score: float) -> bool:
    """Whether a reading shows a person with at least this score, and some joint of theirs."""
    return reading.score >= score and bool((reading.joint_scores >= SEEN).any())


def _outgrown(box: Array, extent: Array) -> bool:
    """Whether a person's extent nears the edge of the square crop that was made from a box."""
    centre, half = np.tile((box[:2] + box[2:]) / 2, 2), (box[2:] - box[:2]).max() / 2
    return bool(np.abs(extent - centre).max() > _OUTGROWN * half)


def _ids() -> Iterator[str]:
    """Words of five letters from a random start, none twice."""
    letters = string.ascii_lowercase
    for number in itertools.count(secrets.randbelow(len(letters) ** _ID_LETTERS), _ID_STRIDE):
        yield "".join(letters[number // len(letters) ** place % len(letters)] for place in range(_ID_LETTERS))
