"""Tracking people: the network and the AAM at keyframes, optical flow in between."""

from __future__ import annotations

import sys
from collections.abc import Mapping, Sequence
from itertools import pairwise

from recap_ros.arrays import Array
from recap_ros.frame import Frame
from recap_ros.geometry import boxes
from recap_ros.inference.encoder import Encoder
from recap_ros.inference.errands import Errand, Errands
from recap_ros.inference.finder import Detection
from recap_ros.people.anatomy import read_limbs
from recap_ros.people.body import Body, measure
from recap_ros.people.crowd import Crowd
from recap_ros.people.fitter import ITERATIONS, Fit
from recap_ros.people.focus import within
from recap_ros.people.identity import Likeness, new_ids
from recap_ros.people.initialiser import PRESENT, Initialiser, Reading
from recap_ros.people.lifter import Lifter
from recap_ros.people.motion import looks_of
from recap_ros.people.newcomers import NEW, newcomer
from recap_ros.people.result import Person
from recap_ros.people.sides import shows_sides
from recap_ros.people.track import Track
from recap_ros.people.twins import holds, narrowed, same_person, without_twin_limbs

KEYFRAME_PERIOD = 1.0

_OVERDUE = 2.0
_CROWDED = 0.2
"""The share of the period between the keyframes of people who overlap."""
_GRACE = 0.12
"""The seconds for which a track outlives readings that show nobody."""
_FAMILIAR = 0.6
_KEYFRAME_ITERATIONS = 1
"""A track averages its keyframes' fits, so each may be rougher than a still's."""

_Measured = tuple[bool, Reading, Body, Likeness]
"""Whether a keyframe shows the sides, its reading with the track's sides, and what that gives."""


class PeopleTracker:
    """Follows everyone in view. The arguments name its models.

    Attributes:
        keyframe_period: The most seconds between a person's keyframes; 0 runs the network on every frame.
        tracks: The people who are seen, in the order in which they are published.
        iterations: The AAM's steps at each scale; 0 publishes the fit's start.
        errands: Runs the keyframes. Those of people who are missed or pass each other are always waited for.
    """

    def __init__(
        self, encoder: Encoder, initialiser: str = "person", arm: str = "arm", leg: str = "leg", torso: str = "torso"
    ) -> None:
        self.keyframe_period = KEYFRAME_PERIOD
        self.iterations = ITERATIONS
        self.limbs = read_limbs(arm, leg, torso)
        self.initialiser = Initialiser(encoder, initialiser)
        self.lifter = Lifter()
        self.errands = Errands()
        self._ids = new_ids()
        self.reset()

    def reset(self) -> None:
        """Forget everyone. Their ids are not used again."""
        self._crowd = Crowd()
        self.tracks = self._crowd.seen
        self._before: Frame | None = None
        self.lifter.reset()
        self.errands.reset()

    def find(self, tokens: Array) -> list[Detection]:
        """Who may be in a search's tokens."""
        return self.initialiser.find(tokens)

    def update(self, frame: Frame, found: Sequence[Detection]) -> list[Person]:
        """Follow the tracks into a frame, and start one for each new person among `found`."""
        self._crowd.advance(frame.stamp)
        if self._before is not None:
            for track in self.tracks:
                share = _CROWDED if self._crowd.neighbours(track) else 1
                track.advance(self._before, frame, share * self.keyframe_period)
        awaited = self.errands.subject
        self.errands.advance(frame)
        for track in [track for track in self.tracks if self._crowd.covered(track)]:
            self._crowd.hide(track)
        # People take turns, so that one frame rarely pays for two of them.
        queue = sorted(self.tracks, key=lambda track: -track.urgency)
        due = [track for turn, track in enumerate(queue) if track.urgency >= (_OVERDUE if turn else 1)]
        read = sum(self._take_turn(track, frame) for track in due)
        for track in [track for track in self.tracks if frame.stamp - track.missed_since >= _GRACE]:
            self._crowd.hide(track)
        if sought := None if read else self._crowd.next_sought():
            self._seek(sought, frame)
        for detection in found:
            self._admit(detection, frame)
        if read or found or sought or awaited is not self.errands.subject:
            bodies = without_twin_limbs(self.limbs, [track.body for track in self.tracks])
            for track, body in zip(self.tracks, bodies, strict=True):
                track.body = body
        self._before = frame
        if self.tracks:
            frame.grey  # noqa: B018 - converted now, since the caller may reuse the image's memory.
        return self.lifter.update(frame, [x.sighting(frame) for x in self.tracks if x.leaving_until < frame.stamp])

    def _take_turn(self, track: Track, frame: Frame) -> bool:
        """Give a track its keyframe, now or in the background; False if it has to wait for one that is under way."""
        if track.missed_since < frame.stamp or self._crowd.passers(track) or not self.keyframe_period:
            self._refresh(track, frame)
        elif self.errands.subject:
            return False
        elif track in self.tracks:
            self.errands.start(self._keyframe(track), frame)
        return True

    def _refresh(self, track: Track, frame: Frame) -> None:
        """Give a track a keyframe now."""
        if self.errands.subject is track:
            self.errands.finish()
        if track in self.tracks:
            self.errands.run(self._keyframe(track), frame)

    def _keyframe(self, track: Track) -> Errand[_Measured | None]:
        neighbours, passed, then = self._crowd.neighbours(track), bool(self._crowd.passers(track)), track.copy()

        def read(frame: Frame) -> _Measured | None:
            if passed:
                reading = self._read_expected(then, frame)
            else:
                cells, expected = (then.focus(frame), then.expected) if self.keyframe_period else (None, None)
                reading = self.initialiser.read(frame.image, then.body.box, cells=cells, expected=expected)
            if not reading.shows(PRESENT):
                return None
            sided = narrowed(then.sided(reading), then.body.size)
            kept = then.settled(sided, frame.stamp)
            return shows_sides(reading), sided, *self._measure(sided, frame, kept, _KEYFRAME_ITERATIONS)

        def apply(measured: _Measured | None, frame: Frame, later: Sequence[Frame]) -> None:
            if track not in self.tracks:
                return
            if measured is None:
                track.missed_since, track.urgency = min(track.missed_since, frame.stamp), _OVERDUE
                return
            sure, reading, body, likeness = measured
            # Someone whom the search has not found yet has stepped before them.
            stranger = sure and shows_sides(track.reading) and track.likeness.unlike(likeness)
            if stranger or not self._crowd.owns(track, likeness):
                self._crowd.hide(track, behind=stranger)
                return
            for twin in (other for other in neighbours if other in self.tracks and same_person(body, other.body)):
                self._crowd.hide(twin)
            vars(track).update(vars(then))
            track.correct(reading, body, likeness, frame, alone=not passed)
            for before, after in pairwise((frame, *later)):
                track.advance(before, after, self.keyframe_period)

        return Errand(track, read, apply)

    def _seek(self, track: Track, frame: Frame) -> None:
        """Look for someone who went behind another, where they should be."""
        if (reading := self._read_expected(track, frame)).shows(NEW):
            body, likeness = self._measure(reading, frame)
            if self._crowd.owns(track, likeness):
                self._start(reading, body, likeness, frame)

    def _read_expected(self, track: Track, frame: Frame) -> Reading:
        """The flow mixes up people who pass each other, so the network sees nothing but the box on their course."""
        box = boxes.clip(track.likeness.expected(frame.stamp), frame.camera.width, frame.camera.height)
        return self.initialiser.read(frame.image, box, cells=within(box))

    def _admit(self, detection: Detection, frame: Frame) -> None:
        tracked, still = [track.body for track in self.tracks], self._before is None
        if (reading := newcomer(self.initialiser, self.limbs, frame.image, detection.box, tracked, still)) is None:
            return
        body, likeness = self._measure(reading, frame)
        # A track that has fallen behind its person must not get a double.
        for track in [x for x in self.tracks if x.likeness.distance(likeness) < _FAMILIAR or not shows_sides(reading)]:
            if track.likeness.stamp < frame.stamp and boxes.intersection(track.body.box, body.box):
                self._refresh(track, frame)
        # What is left of someone who walks out of view may fit their track no longer.
        going = [x.body.box for x in self.tracks if not x.leaving_until < frame.stamp < x.missed_since]
        if shows_sides(reading) or not any(holds(box, body.box) for box in going):
            self._start(reading, body, likeness, frame)

    def _start(self, reading: Reading, body: Body, likeness: Likeness, frame: Frame) -> None:
        """Track a person who has no track yet, under their old id if they were only hidden."""
        if any(same_person(body, track.body) for track in self.tracks):
            return
        if known := self._crowd.recall(likeness):
            name, likeness = known.id, known.likeness.updated(likeness, alone=False)
        elif self._crowd.awaits(body.box):
            return
        else:
            name = next(self._ids)
        self.tracks.append(Track(self.limbs, name, reading, body, likeness, frame))

    def _measure(
        self, reading: Reading, frame: Frame, kept: Mapping[str, Fit] = {}, most: int = sys.maxsize
    ) -> tuple[Body, Likeness]:
        body = measure(self.limbs, frame.image, reading, min(self.iterations, most), kept=kept)
        return body, Likeness.of(body, looks_of(self.limbs, body, frame.image), frame.stamp)
