"""Telling people apart by their clothes and their path, so that ids last when one passes behind another."""

from __future__ import annotations

import itertools
import math
import secrets
import string
from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from recap_ros.arrays import Array
from recap_ros.people.anatomy import SHOULDERS
from recap_ros.people.body import Body
from recap_ros.people.initialiser import SEEN
from recap_ros.people.motion import PLACES, Looks

_ID_LETTERS = 5
_ID_STRIDE = 7_368_787
"""Shares no factor with 26, so that stepping by it visits every id once."""

_OTHER_COLOUR = 40.0
"""The distance in levels at which two colours count as half different."""
_TORSO_WEIGHT = 3.0
_COLOUR_GAIN, _SIZE_GAIN, _LEARNING_SECONDS = 0.25, 0.5, 0.4
"""Keyframes that follow each other sooner teach less, or a stranger who steps in would be learnt bit by bit."""
_SIZE_WEIGHT = 0.4
_STRANGE, _STRANGE_SIZE = 0.9, 0.2
_PATH_WEIGHT = 0.4
_PATH_REACH = (10.0, 14.0)
"""How far from where they are expected a person may well be, in sizes: at once, and for each second unseen."""
_VELOCITY_SECONDS, _CROWDED_SECONDS = 0.2, 1.0

Colours = dict[tuple[str, int], Array]
"""By kind of limb and bone."""


def new_ids() -> Iterator[str]:
    """Words of five letters from a random start, none twice."""
    letters = string.ascii_lowercase
    for number in itertools.count(secrets.randbelow(len(letters) ** _ID_LETTERS), _ID_STRIDE):
        yield "".join(letters[number // len(letters) ** place % len(letters)] for place in range(_ID_LETTERS))


@dataclass(frozen=True, eq=False)
class Likeness:
    """A person at one time: their colours, and in pixels their `size`, complex `centre` and `velocity`.

    `extent` is their box, relative to the centre.
    """

    colours: Colours
    size: float
    centre: complex
    extent: Array
    stamp: float
    velocity: complex = 0j

    @classmethod
    def of(cls, body: Body, looks: Looks, stamp: float) -> Likeness:
        """From one keyframe."""
        samples: dict[tuple[str, int], list[Array]] = {}
        for name, bone in itertools.product(body.fits, range(2)):
            samples.setdefault((name.split("_")[-1], bone), []).append(looks[name][PLACES.astype(int) == bone])
        seen = {key: (rows := np.concatenate(groups))[rows[:, 0] >= 0] for key, groups in samples.items()}
        colours = {key: np.sort(rows, 0)[len(rows) // 2] for key, rows in seen.items() if len(rows) > 2}
        centre = complex(*(body.box[:2] + body.box[2:]) / 2)
        if "torso" in body.fits:
            centre = body.fits["torso"].pose.joints[2]
        elif body.scores[SHOULDERS].min() >= SEEN:
            centre = body.joints[SHOULDERS].mean()
        return cls(colours, body.size, centre, body.box - (centre.real, centre.imag) * 2, stamp)

    def distance(self, later: Likeness) -> float:
        """Near 0 for the same person; other clothes add up to 1, and another size or place less."""
        keys = sorted(self.colours.keys() & later.colours.keys())
        gaps = np.array([np.linalg.norm(self.colours[key] - later.colours[key]) / _OTHER_COLOUR for key in keys])
        weights = np.array([_TORSO_WEIGHT if kind == "torso" else 1.0 for kind, _ in keys])
        clothes = float((weights @ (gaps**2 / (1 + gaps**2)) + 0.5) / (weights.sum() + 1))
        seconds = later.stamp - self.stamp
        reach = self.size * (_PATH_REACH[0] + _PATH_REACH[1] * seconds)
        size = min(abs(math.log(later.size / self.size)), _SIZE_WEIGHT)
        return clothes + size + _PATH_WEIGHT * min(abs(self.place(later.stamp) - later.centre) / reach, 1)

    def unlike(self, later: Likeness) -> bool:
        """Whether that is surely someone else. A change of light alters a person's colours, but not their size too."""
        return self.distance(later) > _STRANGE and abs(math.log(later.size / self.size)) > _STRANGE_SIZE

    def updated(self, later: Likeness, alone: bool) -> Likeness:
        """After a keyframe. Colours and size are learnt only from a person who is `alone`, with nobody passing."""
        colours = later.colours | self.colours
        seconds = later.stamp - self.stamp
        share = alone * min(seconds / _LEARNING_SECONDS, 1)
        for key in later.colours:
            colours[key] = colours[key] + share * _COLOUR_GAIN * (later.colours[key] - colours[key])
        inertia = _VELOCITY_SECONDS if alone else _CROWDED_SECONDS
        velocity = (self.velocity * inertia + later.centre - self.centre) / (inertia + seconds)
        size = self.size + share * _SIZE_GAIN * (later.size - self.size)
        return Likeness(colours, size, later.centre, (later if alone else self).extent, later.stamp, velocity)

    def place(self, stamp: float) -> complex:
        """Their centre at a later time, if they keep their course."""
        return self.centre + self.velocity * (stamp - self.stamp)

    def expected(self, stamp: float) -> Array:
        """Their box there."""
        centre = self.place(stamp)
        return self.extent + (centre.real, centre.imag) * 2
