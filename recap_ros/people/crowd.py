"""Who is seen, who is hidden, and who is in whose way."""

from __future__ import annotations

import math

from recap_ros.arrays import Array
from recap_ros.geometry import boxes
from recap_ros.people.identity import Likeness
from recap_ros.people.track import Track

_OVERLAP, _SAME_BOX = 0.1, 0.55
_REMEMBERED = 3.0
"""The seconds for which a person who is not seen keeps their id."""
_SEEKING = 0.13
"""The seconds between looks for someone who is hidden behind another."""
_TRUNK = (2.5, 5.0)
"""How far from its neck a trunk hides another's, across and along, in sizes."""
_PASSING = 4.0
"""In sizes a second."""
_RECOGNISED = 0.8
_MIXED, _SAME_SIZE = 0.95, 0.1
_LIKELIER = 0.1


class Crowd:
    """The tracks that are `seen`, at the time `stamp`. Hidden people are taken to keep their course."""

    def __init__(self) -> None:
        self.seen: list[Track] = []
        self.stamp = -math.inf
        self._hidden: list[Track] = []
        self._sought: dict[Track, float] = {}
        """Those of the hidden who went behind someone, and when they were last looked for."""

    def advance(self, stamp: float) -> None:
        """Go on to a later time, and forget whoever has been hidden for too long."""
        self.stamp = stamp
        self._hidden = [track for track in self._hidden if stamp - track.likeness.stamp < _REMEMBERED]
        self._sought = {track: last for track, last in self._sought.items() if track in self._hidden}

    def covered(self, track: Track) -> bool:
        """Whether a nearer person's trunk is passing right before this one's."""
        own = track.likeness
        for other in (x.likeness for x in self.passers(track) if x in self.seen and x.likeness.size > own.size):
            gap = (other.place(self.stamp) - own.place(self.stamp)) / other.size
            if abs(gap.real) < _TRUNK[0] and abs(gap.imag) < _TRUNK[1]:
                return True
        return False

    def hide(self, track: Track, behind: bool = False) -> None:
        """Stop publishing a track. If it has neighbours, or is `behind` someone without a track, it is sought."""
        if behind or self.neighbours(track):
            self._sought[track] = self.stamp
        self.seen.remove(track)
        self._hidden.append(track)

    def next_sought(self) -> Track | None:
        """The hidden person whose turn it is to be looked for."""
        track = min(self._sought, key=self._sought.__getitem__, default=None)
        if track is None or self.stamp - self._sought[track] < _SEEKING or self.covered(track):
            return None
        self._sought[track] = self.stamp
        return track

    def recall(self, likeness: Likeness) -> Track | None:
        """Take from the hidden the one who is like this, if any is."""
        track = min(self._hidden, key=lambda track: track.likeness.distance(likeness), default=None)
        if track is None:
            return None
        # Someone who turns as they pass shows other colours, but is expected and keeps their size.
        expected = track in self._sought and abs(math.log(likeness.size / track.likeness.size)) < _SAME_SIZE
        if track.likeness.distance(likeness) >= (_MIXED if expected else _RECOGNISED):
            return None
        self._hidden.remove(track)
        self._sought.pop(track, None)
        return track

    def awaits(self, box: Array) -> bool:
        """Whether someone who went behind another should come out in this box, or someone's course leads into it."""
        courses = (x.likeness.expected(self.stamp) for x in self.seen if x.since < self.stamp)
        return any(self._overlaps(x, box) for x in self._sought) or any(boxes.iou(x, box) > _SAME_BOX for x in courses)

    def neighbours(self, track: Track) -> list[Track]:
        """The others who are in this one's way, hidden or not."""
        box = track.likeness.expected(self.stamp)
        return [other for other in (*self.seen, *self._sought) if other is not track and self._overlaps(other, box)]

    def passers(self, track: Track) -> list[Track]:
        """The neighbours but those who just stand or walk beside this one."""
        own = track.likeness
        return [
            other
            for other in self.neighbours(track)
            if other in self._sought or abs(other.likeness.velocity - own.velocity) > _PASSING * other.likeness.size
        ]

    def owns(self, track: Track, likeness: Likeness) -> bool:
        """Whether a reading is of a track's person. Where people overlap, it may be of another, or some of each."""
        own = track.likeness.distance(likeness)
        return all(own < min(other.likeness.distance(likeness) + _LIKELIER, _MIXED) for other in self.neighbours(track))

    def _overlaps(self, track: Track, box: Array) -> bool:
        own = track.likeness.expected(self.stamp)
        return bool(boxes.intersection(own, box) > _OVERLAP * min(boxes.area(own), boxes.area(box)))
