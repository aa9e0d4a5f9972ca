"""The objects of all categories: whose turn it is with the network, and which category a thing is."""

from __future__ import annotations

import math
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from functools import partial

import numpy as np

from recap_ros.arrays import Array
from recap_ros.frame import Frame
from recap_ros.geometry import boxes
from recap_ros.inference.errands import Errand, Errands
from recap_ros.inference.finder import Detection
from recap_ros.objects.glance import Glance
from recap_ros.objects.model import Sighting
from recap_ros.objects.places import SAME_OUTLINE
from recap_ros.objects.result import ArticulatedObject
from recap_ros.objects.track import SHORTEST_PERIOD, Track
from recap_ros.objects.tracker import ObjectTracker

_TURNS_PER_SECOND = 30
_CLEAR_SCORE = 0.5
_SAME_BOX, _SAME_BUILT_IN_BOX, _RIVAL_BOX = 0.4, 0.65, 0.5
_INSIDE = 0.7
_BORDER = 0.03
_BETTER = 0.1
"""By how much a claim must beat that of a track in another category, or a score that of a rejected candidate."""
_PATIENCE = 0.1
_LONGEST_WAIT = 2.0
_REMEMBERED, _REMEMBERED_IF_CHANGED = 60.0, 3.0
_MOST_REMEMBERED = 200
_RETRIES = (0.1, 0.3)
"""When the place of a lost object is looked at again, in case it was only blurred or briefly hidden."""


@dataclass(frozen=True, eq=False)
class _Candidate:
    tracker: ObjectTracker
    box: Array
    score: float
    stamp: float

    def claim(self, score: float = 1.0) -> float:
        """The evidence for its category, if a close look gives this score."""
        return (self.score + score) / 2


class Turns:
    """Runs the trackers, and gives the network to one track or candidate a frame: the one that has waited most.

    The first frame is a still, in which everyone gets a turn. Unless `live`, slower frames have more turns.
    """

    def __init__(self, trackers: Mapping[str, ObjectTracker], live: bool = False) -> None:
        self._trackers, self._live, self.errands = trackers, live, Errands(background=live)
        self.reset()

    def reset(self) -> None:
        """Forget all tracks and candidates."""
        for tracker in self._trackers.values():
            tracker.reset()
        self.errands.reset()
        self._stamp = self._last_turn = -math.inf
        self._left = 0.0
        self._waiting: list[_Candidate] = []
        self._rejected: list[tuple[_Candidate, Glance]] = []

    def update(
        self, frame: Frame, found: Mapping[str, Sequence[Detection]], hasty: bool = False
    ) -> tuple[ArticulatedObject, ...]:
        """Track into a frame, in which the search has `found` candidates by category.

        If `hasty`, and no track's result needs the network, the frame's turns are left to `finish`.
        """
        for name, tracker in self._trackers.items():
            tracker.advance(frame, self.errands.behind)
            self._enqueue([_Candidate(tracker, x.box, x.score, frame.stamp) for x in found.get(name, ())], frame)
            retried = [
                track
                for track in tracker.lost.values()
                if any(self._stamp < track.stamp + delay <= frame.stamp for delay in _RETRIES)
            ]
            places = [track.place.box for track in retried if track.place.in_view > _INSIDE]
            self._waiting += [_Candidate(tracker, box, _CLEAR_SCORE, frame.stamp) for box in places]
        self._left, self._stamp = self._allowance(frame), frame.stamp
        self.errands.advance(frame)
        if self.errands.subject in self._unfollowed(frame):
            self.errands.finish()
        if not hasty or self._left > 1 or self._unfollowed(frame):
            self.finish(frame)
        return tuple(item for tracker in self._trackers.values() for item in tracker.results(frame))

    def finish(self, frame: Frame) -> None:
        """Take the turns that the last update has left."""
        turns, self._left = self._left, 0.0
        while turns >= 1 and (turn := self._next(frame, hurried=turns < 2)):
            turn(frame)
            turns, self._last_turn = turns - 1, frame.stamp

    def _unfollowed(self, frame: Frame) -> list[Track]:
        return [x for tracker in self._trackers.values() for x in tracker.tracks.values() if x.seen < frame.stamp]

    def _allowance(self, frame: Frame) -> float:
        elapsed = frame.stamp - self._stamp
        if math.isinf(elapsed) or not all(tracker.keyframe_period for tracker in self._trackers.values()):
            return math.inf
        return 1 if self._live else max(round(elapsed * _TURNS_PER_SECOND), 1)

    def _next(self, frame: Frame, hurried: bool) -> Callable[[Frame], None] | None:
        """The most urgent turn that is due. Tracks that their edges still follow leave frames free between them."""
        self._waiting = [
            x for x in self._waiting if frame.stamp - x.stamp < _LONGEST_WAIT and not self._explained(x, frame)
        ]
        resting = self.errands.subject or (hurried and frame.stamp - self._last_turn < SHORTEST_PERIOD)
        due = [
            (urgency, name, tracker)
            for tracker in self._trackers.values()
            for name, track in tracker.tracks.items()
            if not (resting and track.seen == frame.stamp) and (urgency := track.urgency(tracker.keyframe_period)) >= 1
        ]
        urgency, name, tracker = max(due, key=lambda turn: turn[0], default=(0.0, "", None))

        def waited(candidate: _Candidate) -> float:
            return 1 + candidate.score * (1 + (frame.stamp - candidate.stamp) / _PATIENCE)

        candidate = None if self.errands.subject else max(self._waiting, key=waited, default=None)
        if candidate is not None and (tracker is None or (hurried and waited(candidate) > urgency)):
            return partial(self._examine, candidate, hurried=hurried)
        if tracker is None:
            return None
        followed = hurried and tracker.tracks[name].seen == frame.stamp
        return partial(self.errands.start if followed else self.errands.run, tracker.refresh(name))

    def _enqueue(self, candidates: Sequence[_Candidate], frame: Frame) -> None:
        for candidate in candidates:
            if not self._was_rejected(candidate, frame):
                self._waiting = [x for x in self._waiting if not _alike(x, candidate)] + [candidate]

    def _was_rejected(self, candidate: _Candidate, frame: Frame) -> bool:
        """Whether it looks as it did then; or is as weak as it just was, and nothing of its kind is missing."""
        for earlier, glance in self._rejected:
            if _alike(earlier, candidate) and (age := frame.stamp - earlier.stamp) < _REMEMBERED:
                weak = candidate.score < min(earlier.score + _BETTER, _CLEAR_SCORE) and not candidate.tracker.lost
                if (weak and age < _REMEMBERED_IF_CHANGED) or glance.holds(frame):
                    return True
        return False

    def _explained(self, candidate: _Candidate, frame: Frame) -> bool:
        """Whether it is a tracked object, a piece of one that overfills the view, or weak and within one."""
        margins = np.r_[candidate.box[:2], (frame.camera.width, frame.camera.height) - candidate.box[2:]]
        own = candidate.tracker.tracks.values()
        if any(x.held for x in own):
            covered = sum(boxes.intersection(x.place.box, candidate.box) for x in own) / boxes.area(candidate.box)
            if margins.min() < _BORDER * frame.camera.width or covered > _INSIDE:
                return True
        for tracker in self._trackers.values():
            if not tracker.tracks:
                continue
            known = np.array([track.place.box for track in tracker.tracks.values()])
            overlaps = boxes.iou(known, candidate.box)
            if tracker is candidate.tracker:
                taken = overlaps > (_SAME_BUILT_IN_BOX if tracker.model.category.recessed else _SAME_BOX)
            else:
                claims = np.array([track.claim for track in tracker.tracks.values()])
                taken = (overlaps > _RIVAL_BOX) & (claims + _BETTER > candidate.claim())
            inside = boxes.intersection(known, candidate.box) > _INSIDE * boxes.area(candidate.box)
            if (taken | inside & (candidate.score < _CLEAR_SCORE)).any():
                return True
        return False

    def _examine(self, candidate: _Candidate, frame: Frame, hurried: bool) -> None:
        def apply(sighting: Sighting | None, frame: Frame, later: Sequence[Frame]) -> None:
            for tracker in self._trackers.values() if later else ():
                tracker.carry(frame)
            if track := sighting and self._admit(candidate, sighting, frame):
                for each in later:
                    track.advance(each, behind=True)
            for tracker in self._trackers.values() if later else ():
                tracker.carry(later[-1])

        self._take(candidate, frame)
        errand = Errand(candidate, partial(candidate.tracker.look, candidate.box), apply)
        (self.errands.start if hurried else self.errands.run)(errand, frame)

    def _admit(self, first: _Candidate, sighting: Sighting, frame: Frame) -> Track | None:
        """If a candidate is an object, look at its rivals of other categories. The best claim is tracked."""
        if not first.tracker.confirms(frame, sighting):
            return None
        best, claim = first, first.claim(sighting.score)
        for rival in [x for x in self._waiting if x.tracker is not first.tracker]:
            if rival.claim() > claim and boxes.iou(rival.box, first.box) > _RIVAL_BOX:
                self._take(rival, frame)
                other = rival.tracker.look(rival.box, frame)
                if other and rival.tracker.confirms(frame, other) and rival.claim(other.score) > claim:
                    best, sighting, claim = rival, other, rival.claim(other.score)
        place = best.tracker.place(sighting, frame)
        holders = [
            (tracker, name, track.claim)
            for tracker in self._trackers.values()
            for name, track in tracker.tracks.items()
            if tracker is not best.tracker and track.place.overlap(place) > SAME_OUTLINE
        ]
        if any(claim <= held + _BETTER for _, _, held in holders):
            return None
        for tracker, name, _ in holders:
            tracker.lose(name)
        self._rejected = [entry for entry in self._rejected if entry[0] is not best]
        return best.tracker.start(frame, sighting, claim)

    def _take(self, candidate: _Candidate, frame: Frame) -> None:
        """Take a candidate from the queue for a close look. It counts as rejected until it is tracked."""
        self._waiting.remove(candidate)
        others = [entry for entry in self._rejected if not _alike(entry[0], candidate)]
        self._rejected = [*others[-_MOST_REMEMBERED:], (candidate, Glance.of(frame, candidate.box))]


def _alike(first: _Candidate, second: _Candidate) -> bool:
    return first.tracker is second.tracker and bool(boxes.iou(first.box, second.box) > _SAME_BUILT_IN_BOX)
