"""One person through time: carried by the flow, corrected at keyframes."""

from __future__ import annotations

import math
from copy import copy

import numpy as np

from recap_ros.arrays import Array
from recap_ros.frame import Frame
from recap_ros.outlines.points import as_complex, as_pixels
from recap_ros.people.anatomy import SHOULDERS, Limbs
from recap_ros.people.body import Body, blend, eased, lags
from recap_ros.people.fitter import Fit
from recap_ros.people.focus import focus
from recap_ros.people.identity import Likeness
from recap_ros.people.initialiser import SEEN, Reading
from recap_ros.people.motion import carried, drift, looks_of
from recap_ros.people.report import Reporter
from recap_ros.people.rest import Rest
from recap_ros.people.result import Sighting
from recap_ros.people.sides import changed_side, shows_sides, undivided

_USUAL_DRIFT = 0.2
_DRIFT = 0.015
"""A keyframe is due when the drift beyond the usual, times its seconds, adds up to this."""
_TRAVEL = 3.0
"""Or when a joint has gone this many sizes."""
_EASING = 0.06
"""The time constant with which a keyframe's small corrections reach the output."""
_SETTLED = 4 * _EASING
_SAME_PLACE = 0.7
_RECENT = 0.4
_SIDE_VOTES = 2
"""The keyframes in a row for which a track holds its sides against the network."""
_WALKING, _LEAVING_SECONDS = 8.0, 0.4
"""The first is in sizes a second."""


class Track:
    """A person with an id.

    Attributes:
        since: The stamp at which they were found.
        urgency: Grows with time, motion and drift, and calls for a keyframe at 1.
        reading: The network's, at the last keyframe that showed them.
        likeness: What they were like then.
        missed_since: The stamp from which keyframes have not shown them.
        leaving_until: Up to this stamp they walk out at the image's side, and too little is left to tell their sides.
    """

    def __init__(self, limbs: Limbs, name: str, reading: Reading, body: Body, likeness: Likeness, frame: Frame) -> None:
        self.id, self.body, self.likeness, self.since = name, body, likeness, frame.stamp
        self._limbs, self._report = limbs, Reporter(limbs, name)
        self.leaving_until = -math.inf
        self._lags: dict[str, Array] = {}
        self._votes, self._rest = _SIDE_VOTES * shows_sides(reading), Rest()
        self._resting: set[str] = set()
        self._fitted: dict[str, float] = {}
        self._begin(reading, frame)

    def copy(self) -> Track:
        """The track as it is now, which its later frames do not change."""
        then = copy(self)
        then._rest = copy(self._rest)
        return then

    def advance(self, before: Frame, frame: Frame, period: float) -> None:
        """Follow the flow into a frame. `period` is the most seconds between keyframes."""
        old, seconds, self._resting = self.body, frame.stamp - before.stamp, self._rest.resting(frame.grey)
        self.body = carried(self._limbs, old, before.grey, frame.grey, self._resting)
        slipped = drift(self._limbs, self._looks, looks_of(self._limbs, self.body, frame.image)) - _USUAL_DRIFT
        # On plain clothes the flow falls behind unnoticed, so the speed between the last keyframes counts too.
        step = max(float(np.abs(self.body.joints - old.joints).max()), abs(self.likeness.velocity) * seconds)
        self.urgency += max(
            seconds / period if period else math.inf, seconds * slipped / _DRIFT, step / (_TRAVEL * old.size)
        )
        settled = frame.stamp - self.likeness.stamp > _SETTLED
        self._lags = {} if settled else {name: lag * math.exp(-seconds / _EASING) for name, lag in self._lags.items()}

    def focus(self, frame: Frame) -> Array | None:
        """The cells that a keyframe must look at; all of them if the last one showed nobody."""
        return focus(self.body.box, self.reading, self._grey, frame.grey) if math.isinf(self.missed_since) else None

    @property
    def expected(self) -> Array:
        """The (17, 2) pixels to which the flow has carried the joints; NaN for those that are not seen."""
        return np.where(self.body.scores[:, None] >= SEEN, as_pixels(self.body.joints), np.nan)

    def settled(self, reading: Reading, stamp: float) -> dict[str, Fit]:
        """The fits that need no new one: they lie where a reading has them, and rest or are recent and no arm's."""
        gaps = np.abs(self.body.joints - as_complex(reading.joints)) / self.body.size
        wrong = np.where(reading.joint_scores >= SEEN, gaps > _SAME_PLACE, self.body.scores > 2 * SEEN)
        recent = {x for x, fitted in self._fitted.items() if stamp - fitted < _RECENT and not x.endswith("arm")}
        quiet = (self._resting | recent) & self.body.fits.keys()
        return {x: self.body.fits[x] for x in quiet if not wrong[self._limbs[x].rows or SHOULDERS].any()}

    def sided(self, reading: Reading) -> Reading:
        """A reading with this track's left and right, unless the network has insisted. It cannot on a guess."""
        reading, sure = undivided(reading, self.body.size), shows_sides(reading)
        if not changed_side(self.body, reading):
            self._votes = min(self._votes + sure, _SIDE_VOTES)
        elif not sure:
            return reading.exchanged()
        elif self._votes > 0:
            self._votes -= 1
            return reading.exchanged()
        else:
            self._resting, self._fitted = set(), {}
        return reading

    def correct(self, reading: Reading, measured: Body, likeness: Likeness, frame: Frame, alone: bool) -> None:
        """Take in a keyframe's measurement."""
        shown = eased(self._limbs, self.body, self._lags)
        self._fitted |= {x: frame.stamp for x, item in measured.fits.items() if item is not self.body.fits.get(x)}
        self.body = blend(self._limbs, self.body, measured, self._resting)
        self._lags, self.likeness = lags(shown, self.body), self.likeness.updated(likeness, alone)
        self._begin(reading, frame)
        if shows_sides(reading):
            self.leaving_until = -math.inf
        elif self._votes and self._heads_out(frame):
            self.leaving_until = frame.stamp + _LEAVING_SECONDS

    def _heads_out(self, frame: Frame) -> bool:
        speed, size = self.likeness.velocity.real / self.body.size, self.body.size
        room = frame.camera.width - self.body.box[2] if speed > 0 else self.body.box[0]
        return bool(abs(speed) > _WALKING and room < size)

    def sighting(self, frame: Frame) -> Sighting:
        """What is published."""
        return self._report(eased(self._limbs, self.body, self._lags), frame.camera.width, frame.camera.height)

    def _begin(self, reading: Reading, frame: Frame) -> None:
        self.reading, self._grey = reading, frame.grey
        self._looks = looks_of(self._limbs, self.body, frame.image)
        self._rest.watch(self._limbs, self.body, frame.grey, self.body.fits.keys() - self._resting)
        self.urgency, self.missed_since = 0.0, math.inf
