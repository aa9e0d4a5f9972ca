"""The Python API: a frame in, a scene out."""

from __future__ import annotations

import math
import time
from collections.abc import Callable, Mapping, Sequence
from dataclasses import replace

from recap_ros.arrays import Array
from recap_ros.errors import RecapError
from recap_ros.frame import Frame
from recap_ros.geometry.boxes import area
from recap_ros.geometry.camera import Camera
from recap_ros.inference.encoder import Encoder
from recap_ros.inference.errands import Errands
from recap_ros.inference.model_file import available
from recap_ros.inference.runtime import Runtime
from recap_ros.inference.search import LEISURELY, PROMPT, Search
from recap_ros.objects.result import ArticulatedObject
from recap_ros.objects.tracker import ObjectTracker, object_trackers
from recap_ros.objects.turns import Turns
from recap_ros.objects.zoom import best_camera
from recap_ros.outlines.tracker import outline_trackers
from recap_ros.people.tracker import PeopleTracker
from recap_ros.scene import Scene
from recap_ros.threads import serial

_PEOPLE, _OUTLINE = "/people", "/outline/"
"""The start of other finders' keys in the search; no category can have such a name."""

_NOMINAL_STEP = 1 / 30


class Pipeline:
    """Finds and tracks articulated objects and people through the frames of one camera.

    Args:
        objects: Model names or paths; `None` for every object model on the search path.
        people: Whether to look for people.
        outlines: The names or paths of outline models that `recap build` made.
        device: `cpu`, `cuda` or `cuda:N`.
        threads: The threads that one network may use.
        sizes: True widths in metres by category or outline model, which replace their size priors.
        keep_lost: The seconds for which a lost object keeps its id.
        live: Keep up with a camera: search and read slow keyframes in the background, and give the network to one
            object a frame. Runs are then not repeatable.
    """

    def __init__(
        self,
        objects: Sequence[str] | None = None,
        people: bool = True,
        *,
        outlines: Sequence[str] = (),
        device: str = "cpu",
        threads: int = 2,
        sizes: Mapping[str, float] | None = None,
        keep_lost: float = 5.0,
        live: bool = False,
    ) -> None:
        names = available("object") if objects is None else objects
        if not names and not people and not outlines:
            raise RecapError("there is nothing to look for: no object models and no people")
        self.encoder = encoder = Encoder(Runtime(device, threads))
        self.object_trackers: dict[str, ObjectTracker] = object_trackers(names, encoder)
        self.outline_trackers = outline_trackers(outlines, encoder, {})
        self.configure(sizes or {}, keep_lost)
        self._turns, self._errands = Turns(self.object_trackers, live), Errands(background=live)
        self.people_tracker = PeopleTracker(encoder) if people else None
        finders = {name: tracker.find for name, tracker in self.object_trackers.items()}
        finders |= {_OUTLINE + name: tracker.find for name, tracker in self.outline_trackers.items()}
        if self.people_tracker is not None:
            finders[_PEOPLE] = self.people_tracker.find
            self.people_tracker.errands = self._errands
        self.search = Search(encoder, finders, background=live, period=PROMPT if people else LEISURELY)
        self.reset()

    def configure(self, sizes: Mapping[str, float], keep_lost: float) -> None:
        """Replace these two arguments; the tracks go on."""
        trackers = {**self.outline_trackers, **self.object_trackers}
        for name, width in sizes.items():
            if name not in trackers:
                raise RecapError(f"a size is given for '{name}', which is not among: {', '.join(trackers) or 'none'}")
            if not 0 < width < math.inf:
                raise RecapError(f"the size of '{name}' must be a positive number of metres, got {width}")
        for name, tracker in self.object_trackers.items():
            tracker.width, tracker.keep_lost = sizes.get(name), keep_lost
        for name, outline_tracker in self.outline_trackers.items():
            outline_tracker.width = sizes.get(name)

    def reset(self) -> None:
        """Forget all tracks: the next frame is a still, or the first of a sequence."""
        self.search.reset()
        self._turns.reset()
        for tracker in self.outline_trackers.values():
            tracker.reset()
        if self.people_tracker is not None:
            self.people_tracker.reset()
        self._given: Camera | None = None
        self._last = Scene(-math.inf, Camera.guess(1, 1))
        self._clock = self._done = 0.0

    @serial()
    def process(self, frame: Frame, publish: Callable[[Scene], object] | None = None) -> Scene:
        """Track into the next frame. A stamp that goes back, or another camera, starts a new sequence.

        If the camera is assumed and an object in a sequence's first frame shows a clearly different perspective,
        the scenes carry a camera with that focal length instead.

        `publish` gets the scene sooner than the caller does: the network then corrects the objects after that call,
        for the next frame, unless this one's result depends on it.
        """
        if frame.stamp < self._last.stamp or frame.camera != self._given:
            self.reset()
        first = self._given is None
        # The trackers get a clock that always advances, since some drivers repeat one stamp.
        step = frame.stamp - self._last.stamp
        self._clock += step if 0 < step < math.inf else _NOMINAL_STEP
        timed = replace(frame, camera=frame.camera if first else self._last.camera, stamp=self._clock)

        self._turns.errands.idle = self._errands.idle = time.monotonic() - self._done
        found = self.search.update(timed, self._accounted_for())
        objects = self._turns.update(timed, found, hasty=publish is not None)
        if first and objects and frame.camera.assumed:
            timed = replace(timed, camera=self._zoomed(frame.camera, objects))
            if timed.camera != frame.camera:
                self._turns.reset()
                objects = self._turns.update(timed, found)
        people = self.people_tracker.update(timed, found.get(_PEOPLE, [])) if self.people_tracker else []
        outlines = tuple(
            outline
            for name, tracker in self.outline_trackers.items()
            for outline in tracker.update(timed, found.get(_OUTLINE + name, []))
        )
        scene = Scene(frame.stamp, timed.camera, objects, tuple(people), outlines)
        if _ids(self._last) - _ids(scene):
            self.search.hurry(timed.stamp)
        self._given, self._last = frame.camera, scene
        if publish is not None:
            publish(scene)
            self._turns.finish(timed)
        self._done = time.monotonic()
        return scene

    def _accounted_for(self) -> list[Array]:
        """The boxes within which change is no sign of a newcomer. A person may be bringing an object."""
        people = () if self.object_trackers or self.outline_trackers else self._last.people
        return [item.box for group in (self._last.objects, self._last.outlines, people) for item in group]

    def _zoomed(self, guess: Camera, objects: Sequence[ArticulatedObject]) -> Camera:
        largest = max(objects, key=lambda item: float(area(item.box)))
        tracker = self.object_trackers[largest.category]
        return best_camera(tracker.model.solver, tracker.tracks[largest.id].sighting.estimate, guess)


def _ids(scene: Scene) -> set[str]:
    return {item.id for group in (scene.objects, scene.people, scene.outlines) for item in group}
