"""The choice of one person, whom a passer-by does not displace."""

from __future__ import annotations

import math
from collections.abc import Sequence

from recap_ros.geometry import boxes
from recap_ros.people.result import Person

_COVERED = 0.15
"""Someone whose box has this share of a missing person's may be hiding them."""
_FINDING = 1.0
"""The seconds in which a person who is in view again is found."""
_LONGEST_WAIT = 5.0
_SAME_DISTANCE = 0.25
"""The share by which the distance of a person who is found again may differ."""


class Selector:
    """Selects the nearest person, and stays with them.

    While they are hidden behind another, nobody is selected. They are selected again when their id returns, or
    when a new id appears in their place.
    """

    def __init__(self) -> None:
        self._last: Person | None = None
        self._others: dict[str, float] = {}
        self._seen = self._covered = -math.inf

    def update(self, people: Sequence[Person], stamp: float, target: str = "") -> Person | None:
        """Who is selected in the next frame. With a `target` id it is that person, and nobody in their absence."""
        wanted = target or (self._last.id if self._last else "")
        chosen = next((person for person in people if person.id == wanted), None)
        if chosen is None and not target:
            chosen = self._successor(people, stamp)
        if chosen is not None:
            if chosen.id != wanted:
                self._covered, self._others = -math.inf, {}
            self._last, self._seen = chosen, stamp
            self._others = {name: seen for name, seen in self._others.items() if stamp - seen < _LONGEST_WAIT}
            self._others |= {person.id: stamp for person in people if person is not chosen}
        return chosen

    def _successor(self, people: Sequence[Person], stamp: float) -> Person | None:
        last = self._last
        if last is not None and 0 <= stamp - self._seen <= _LONGEST_WAIT:
            area = _COVERED * boxes.area(last.box)
            for person in (person for person in people if boxes.intersection(person.box, last.box) > area):
                if person.id not in self._others and abs(person.distance / last.distance - 1) < _SAME_DISTANCE:
                    return person
                self._others[person.id] = self._covered = stamp
            if 0 <= stamp - self._covered < _FINDING:
                return None
        return min(people, key=lambda person: person.distance, default=None)
