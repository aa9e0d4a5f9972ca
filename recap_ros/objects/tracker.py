"""All objects of one category: their tracks, their ids, and which track a sighting belongs to."""

from __future__ import annotations

import itertools
import math
from collections.abc import Sequence
from copy import copy

import numpy as np

from recap_ros.arrays import Array
from recap_ros.errors import RecapError
from recap_ros.frame import Frame
from recap_ros.geometry import boxes
from recap_ros.geometry.kinematics import SIZE
from recap_ros.inference.encoder import Encoder
from recap_ros.inference.errands import Errand
from recap_ros.inference.finder import Detection
from recap_ros.objects.looks import look_again, look_at_box, reconciled, refined
from recap_ros.objects.model import ObjectModel, Sighting
from recap_ros.objects.places import Place
from recap_ros.objects.report import report
from recap_ros.objects.result import ArticulatedObject
from recap_ros.objects.scale import Scale
from recap_ros.objects.track import Track

MAX_OBJECTS = 32
_SEARCH_SCORE = 0.15
NEW_SCORE, _RETURN_SCORE = 0.7, 0.5
_LONGEST_UNSEEN = 0.2
_LEAST_IN_VIEW = 0.15
_OPEN = 0.035
_OTHER_HEIGHT = 1.4
_TWINS = 0.65
_RETURN_REACH, _RETURN_SPEED = 1.0, 1.0
"""How far from where it was lost an object may return: widths, and widths a second."""


class ObjectTracker:
    """The `tracks` of one model by id, and the `lost` ones that still keep theirs.

    `width` is the objects' true width in metres, if it is known.
    """

    def __init__(self, model: ObjectModel, width: float | None = None, keep_lost: float = 5.0) -> None:
        self.model = model
        self.width = width
        self.keep_lost = keep_lost
        self.keyframe_period = 0.6
        """The seconds between two runs of the network on a track that moves; 0 runs it on every frame."""
        self.reset()

    def reset(self) -> None:
        """Forget all tracks and ids."""
        self.tracks: dict[str, Track] = {}
        self.lost: dict[str, Track] = {}

    def find(self, tokens: Array) -> list[Detection]:
        """The candidates in a search's tokens."""
        return self.model.finder(tokens, _SEARCH_SCORE)

    def read(self, frame: Frame, box: Array) -> ArticulatedObject | None:
        """The object in a box of a still, whatever its score. It becomes the only track."""
        self.reset()
        if sighting := look_at_box(self.model, frame, box):
            self.start(frame, sighting, sighting.score)
        return next(iter(self.results(frame)), None)

    def advance(self, frame: Frame, behind: bool = False) -> None:
        """Carry the tracks into a frame without the network. Lost ones stay put in the fixed frame."""
        self.lost = {name: track for name, track in self.lost.items() if frame.stamp - track.seen <= self.keep_lost}
        for track in self.lost.values():
            track.carry(frame)
        built_in = self.tracks.values() if self.model.category.recessed else ()
        opened = [(track, track.place.box) for track in built_in if track.pose.states.max() > _OPEN]
        for track in self.tracks.values():
            track.scale.configured = self.width
            track.passed = any(other is not track and boxes.intersection(box, track.place.box) for other, box in opened)
            track.advance(frame, behind)

    def carry(self, frame: Frame) -> None:
        """Bring all tracks to where a frame's camera would see them, if the camera's motion is known."""
        for track in (*self.tracks.values(), *self.lost.values()):
            track.carry(frame)

    def refresh(self, name: str) -> Errand[Sighting | None]:
        """A track's keyframe for this frame."""
        track, places = self.tracks[name], {key: other.place for key, other in self.tracks.items()}
        then = copy(track)

        def read(frame: Frame) -> Sighting | None:
            if then.place.in_view <= _LEAST_IN_VIEW:
                return None
            if (sighting := look_again(self.model, frame, then.pose, then.sighting.lens)) is None:
                return None
            place = self.place(sighting, frame)
            owners = [key for key, other in places.items() if other.same(place)]
            # Unless a loose thing has outrun its edges, it may be a neighbour that the network has read.
            outrun = not (owners or self.model.category.recessed or then.seen == frame.stamp)
            owner = max(owners, key=lambda key: places[key].likeness(place), default=None)
            if not outrun and (owner != name or _misread(then, place)):
                return None
            return refined(frame, self.model.solver, sighting)

        def apply(sighting: Sighting | None, frame: Frame, later: Sequence[Frame]) -> None:
            if self.tracks.get(name) is not track:
                return
            vars(track).update(vars(then))
            if not track.correct(frame, sighting):
                self.lose(name)
                return
            for each in later:
                track.advance(each, behind=True)
            if len(twins := [x for x, other in self.tracks.items() if other.place.likeness(track.place) > _TWINS]) > 1:
                del self.tracks[twins[-1]]

        return Errand(track, read, apply)

    def lose(self, name: str) -> None:
        """Stop reporting a track."""
        self.lost[name] = self.tracks.pop(name)

    def place(self, sighting: Sighting, frame: Frame) -> Place:
        """Where a sighting is in the image."""
        return Place(self.model.solver, sighting.fit.belief.pose, frame.camera)

    def look(self, box: Array, frame: Frame) -> Sighting | None:
        """Look closely at a candidate, if there is room for another track."""
        return look_at_box(self.model, frame, box) if len(self.tracks) < MAX_OBJECTS else None

    def confirms(self, frame: Frame, sighting: Sighting) -> bool:
        """Whether a close look shows an object of this category that has no track."""
        place = self.place(sighting, frame)
        least = _RETURN_SCORE if any(track.place.same(place) for track in self.lost.values()) else NEW_SCORE
        taken = place.occupied([track.place for track in self.tracks.values()])
        return sighting.score > least and not taken

    def start(self, frame: Frame, sighting: Sighting, claim: float) -> Track:
        """Track a new object, or one that has returned. Where that is in its old place, it keeps its sides and size."""
        place, scale = self.place(sighting, frame), Scale(self.model.category, self.width)
        name = self._returned(place, frame)
        if name is None:
            names = (f"{self.model.category.name}_{number}" for number in itertools.count(1))
            name = next(name for name in names if name not in self.tracks and name not in self.lost)
        elif (lost := self.lost.pop(name)).place.same(place):
            sighting, scale = reconciled(self.model.solver, sighting, lost.pose), lost.scale
        self.tracks[name] = Track(self.model.solver, frame, refined(frame, self.model.solver, sighting), scale, claim)
        return self.tracks[name]

    def results(self, frame: Frame) -> list[ArticulatedObject]:
        """End a frame: lose the tracks that nothing has borne out for too long, and report the others."""
        for name in [name for name, track in self.tracks.items() if frame.stamp - track.seen > _LONGEST_UNSEEN]:
            self.lose(name)
        return [report(name, track, frame.camera) for name, track in self.tracks.items()]

    def _returned(self, place: Place, frame: Frame) -> str | None:
        """The id of the lost object in this place, else of the nearest that can have come here."""
        if there := [name for name, track in self.lost.items() if track.place.same(place)]:
            return max(there, key=lambda name: self.lost[name].place.likeness(place))
        # What is built in is elsewhere only if the camera has moved unnoticed.
        if self.model.category.recessed and (self.tracks or frame.fixed_from_camera is not None):
            return None
        strain = {
            name: float(np.linalg.norm(track.pose.translation - place.pose.translation))
            / (_RETURN_REACH + _RETURN_SPEED * (frame.stamp - track.seen))
            for name, track in self.lost.items()
        }
        return min(strain, key=strain.__getitem__) if min(strain.values(), default=math.inf) < 1 else None


def _misread(track: Track, place: Place) -> bool:
    """Whether the network has taken in a neighbour's front: the height differs, or the place while one passes."""
    if not track.solver.category.recessed:
        return False
    heights = [track.solver.articulation(pose).layout[0, SIZE, 2] for pose in (track.pose, place.pose)]
    return bool(max(heights) > _OTHER_HEIGHT * min(heights) or (track.passed and track.place.likeness(place) < _TWINS))


def object_trackers(names: Sequence[str], encoder: Encoder) -> dict[str, ObjectTracker]:
    """A tracker for each model name or path, by category."""
    trackers: dict[str, ObjectTracker] = {}
    for name in dict.fromkeys(names):
        model = ObjectModel(name, encoder)
        if model.category.name in trackers:
            raise RecapError(f"two of the models are for the category '{model.category.name}'; name only one")
        trackers[model.category.name] = ObjectTracker(model)
    return trackers
