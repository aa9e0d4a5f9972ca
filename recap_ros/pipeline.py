"""The Python API: a frame in, a scene out."""

from __future__ import annotations

import math
from collections.abc import Mapping, Sequence
from dataclasses import replace

from recap_ros.errors import RecapError
from recap_ros.frame import Frame
from recap_ros.geometry.boxes import area
from recap_ros.geometry.camera import Camera
from recap_ros.inference.encoder import Encoder
from recap_ros.inference.model_file import available
from recap_ros.inference.runtime import Runtime
from recap_ros.inference.search import Findings, Search
from recap_ros.objects.result import ArticulatedObject
from recap_ros.objects.tracker import ObjectTracker, object_trackers
from recap_ros.objects.zoom import best_camera
from recap_ros.people.tracker import PeopleTracker
from recap_ros.scene import Scene

_PEOPLE = "/people"
"""The people finder's key in the search; no category can have this name."""

_NOMINAL_STEP = 1 / 30


class Pipeline:
    """Finds and tracks articulated objects and people through the frames of one camera.

    Args:
        objects: Model names or paths; `None` for every object model on the search path.
        people: Whether to look for people.
        device: `cpu`, `cuda` or `cuda:N`.
        threads: The threads that one network may use.
        sizes: True widths in metres by category, which replace the categories' size priors.
        keep_lost: The seconds for which a lost object keeps its id.
        live: Search on a background thread. Frames then never wait for a search, but runs are not repeatable.
    """

    def __init__(
        self,
        objects: Sequence[str] | None = None,
        people: bool = True,
        *,
        device: str = "cpu",
        threads: int = 2,
        sizes: Mapping[str, float] | None = None,
        keep_lost: float = 5.0,
        live: bool = False,
    ) -> None:
        names = available("object") if objects is None else objects
        if not names and not people:
            raise RecapError("there is nothing to look for: no object models and no people")
        self.encoder = encoder = Encoder(Runtime(device, threads))
        self.object_trackers: dict[str, ObjectTracker] = object_trackers(names, encoder, sizes or {}, keep_lost)
        self.people_tracker = PeopleTracker(encoder) if people else None
        finders = {name: tracker.find for name, tracker in self.object_trackers.items()}
        if self.people_tracker is not None:
            finders[_PEOPLE] = self.people_tracker.find
        self.search = Search(encoder, finders, background=live)
        self.reset()

    def reset(self) -> None:
        """Forget all tracks: the next frame is a still, or the first of a sequence."""
        self.search.reset()
        self._reset_objects()
        if self.people_tracker is not None:
            self.people_tracker.reset()
        self._given: Camera | None = None
        self._last = Scene(-math.inf, Camera.guess(1, 1))
        self._clock = 0.0

    def process(self, frame: Frame) -> Scene:
        """Track into the next frame. A stamp that goes back, or another camera, starts a new sequence.

        If the camera is assumed and an object in a sequence's first frame shows a clearly different perspective,
        the scenes carry a camera with that focal length instead.
        """
        if frame.stamp < self._last.stamp or frame.camera != self._given:
            self.reset()
        first = self._given is None
        # The trackers get a clock that always advances, since some drivers repeat one stamp.
        step = frame.stamp - self._last.stamp
        self._clock += step if 0 < step < math.inf else _NOMINAL_STEP
        timed = replace(frame, camera=frame.camera if first else self._last.camera, stamp=self._clock)

        before = [item.box for item in self._last.objects] + [person.box for person in self._last.people]
        found = self.search.update(timed, before)
        objects = self._objects(timed, found)
        if first and objects and frame.camera.assumed:
            timed = replace(timed, camera=self._zoomed(frame.camera, objects))
            if timed.camera != frame.camera:
                self._reset_objects()
                objects = self._objects(timed, found)
        people = self.people_tracker.update(timed, found.get(_PEOPLE, [])) if self.people_tracker else []
        if len(objects) + len(people) < len(before):
            self.search.hurry()
        self._given, self._last = frame.camera, Scene(frame.stamp, timed.camera, objects, tuple(people))
        return self._last

    def _objects(self, frame: Frame, found: Findings) -> tuple[ArticulatedObject, ...]:
        trackers = self.object_trackers.items()
        return tuple(item for name, tracker in trackers for item in tracker.update(frame, found.get(name, [])))

    def _reset_objects(self) -> None:
        for tracker in self.object_trackers.values():
            tracker.reset()

    def _zoomed(self, guess: Camera, objects: Sequence[ArticulatedObject]) -> Camera:
        largest = max(objects, key=lambda item: float(area(item.box)))
        tracker = self.object_trackers[largest.category]
        return best_camera(tracker.model.solver, tracker.tracks[largest.id].sighting.estimate, guess)
