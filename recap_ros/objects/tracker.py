"""All objects of one category: finding them, their ids, and their metric results."""

from __future__ import annotations

import itertools
import math
from collections.abc import Mapping, Sequence

import numpy as np

from recap_ros.arrays import Array
from recap_ros.errors import RecapError
from recap_ros.frame import Frame
from recap_ros.geometry import boxes
from recap_ros.geometry.camera import Camera
from recap_ros.geometry.kinematics import CENTRE, SIZE
from recap_ros.inference.encoder import Encoder
from recap_ros.inference.finder import Detection
from recap_ros.objects.lens import Lens
from recap_ros.objects.model import ObjectModel
from recap_ros.objects.pose import Pose
from recap_ros.objects.report import free_edge, grip_on
from recap_ros.objects.result import ArticulatedObject, Joint, Part, ScaleSource
from recap_ros.objects.track import Track

MAX_OBJECTS = 12
_SEARCH_SCORE = 0.15
_CLEAR_SCORE = 0.5
_NEW_SCORE = 0.7
_SAME_BOX = 0.4
_INSIDE = 0.7
_SAME_PLACE = 0.45
"""Two bases this near, in widths, are one object."""
_RETURN_REACH, _RETURN_SPEED = 1.0, 1.0
"""How far from where it was lost an object may return: widths, and widths a second."""


class ObjectTracker:
    """Tracks the objects of one model. `width` is their true width in metres, if it is known."""

    def __init__(self, model: ObjectModel, width: float | None = None, keep_lost: float = 5.0) -> None:
        self.model = model
        self.width = width
        self.keep_lost = keep_lost
        self.keyframe_period = 0.6
        """The longest time between two runs of the network on a track, in seconds; 0 runs it on every frame."""
        self.reset()

    def reset(self) -> None:
        """Forget all tracks and ids."""
        self.tracks: dict[str, Track] = {}
        self._lost: dict[str, Track] = {}

    def find(self, tokens: Array) -> list[Detection]:
        """The candidates in a search's tokens."""
        return self.model.finder(tokens, _SEARCH_SCORE)

    def update(self, frame: Frame, found: Sequence[Detection]) -> list[ArticulatedObject]:
        """Carry the tracks into this frame, and start one on each new candidate that a close look confirms."""
        previous, self.tracks = self.tracks, {}
        for name, track in previous.items():
            if not track.update(frame, self.keyframe_period):
                self._lost[name] = track
            elif not self._taken(track.pose, frame.camera):
                self.tracks[name] = track
        self._lost = {name: track for name, track in self._lost.items() if frame.stamp - track.stamp <= self.keep_lost}
        for detection in found:
            if len(self.tracks) >= MAX_OBJECTS or self._explained(detection, frame.camera):
                continue
            lens = Lens.around(frame.camera.rays(boxes.corners(detection.box)))
            sighting = self.model.settle(frame, lens)
            if sighting and sighting.score > _NEW_SCORE and not self._taken(sighting.fit.belief.pose, frame.camera):
                track = Track(self.model, frame, sighting)
                self.tracks[self._name(track)] = track
        return [self._result(name, track, frame.camera) for name, track in self.tracks.items()]

    def _box(self, pose: Pose, camera: Camera) -> Array:
        return boxes.clip(boxes.bounds(camera.project(self.model.solver.corners(pose))), camera.width, camera.height)

    def _explained(self, detection: Detection, camera: Camera) -> bool:
        """Whether a candidate is a tracked object, or is weak and lies within one, as a keyboard does."""
        known = np.array([self._box(track.pose, camera) for track in self.tracks.values()]).reshape(-1, 4)
        inside = boxes.intersection(known, detection.box) > _INSIDE * boxes.area(detection.box)
        return bool(((boxes.iou(known, detection.box) > _SAME_BOX) | inside & (detection.score < _CLEAR_SCORE)).any())

    def _taken(self, pose: Pose, camera: Camera) -> bool:
        """Whether a track is already on this object."""
        return any(
            np.linalg.norm(track.pose.translation - pose.translation) < _SAME_PLACE
            or boxes.iou(self._box(track.pose, camera), self._box(pose, camera)) > 1 - _SAME_BOX
            for track in self.tracks.values()
        )

    def _name(self, track: Track) -> str:
        """The id of the nearest lost object that this could be, else the lowest free one."""
        strain = {
            name: float(np.linalg.norm(lost.pose.translation - track.pose.translation))
            / (_RETURN_REACH + _RETURN_SPEED * (track.stamp - lost.stamp))
            for name, lost in self._lost.items()
        }
        if min(strain.values(), default=math.inf) < 1:
            name = min(strain, key=strain.__getitem__)
            del self._lost[name]
            return name
        names = (f"{self.model.category.name}_{number}" for number in itertools.count(1))
        return next(name for name in names if name not in self.tracks and name not in self._lost)

    def _result(self, name: str, track: Track, camera: Camera) -> ArticulatedObject:
        category, pose, seen = self.model.category, track.pose, track.sighting.estimate
        width = track.width or self.width or category.width
        units = np.array([width if joint.type == "prismatic" else 1.0 for joint in category.joints])
        states = np.clip(pose.states * units, *np.array([joint.limits for joint in category.joints]).T)
        velocities = track.velocity[pose.joints] * units
        metric = category.articulate(self.model.solver.space.layout(pose.shape) * width, states)
        camera_from_base = pose.camera_from_base
        camera_from_base[:3, 3] *= width
        parts = tuple(
            Part(part, camera_from_base @ frame, layout[SIZE], layout[CENTRE], seen.coordinates[seen.parts == index])
            for index, (part, frame, layout) in enumerate(
                zip(category.parts, metric.base_from_parts, metric.layout, strict=True)
            )
        )
        joints = tuple(
            Joint(
                joint.name,
                joint.type,
                category.parts[0],
                joint.child,
                float(states[index]),
                float(velocities[index]),
                pose.rotation @ metric.axes[index],
                parts[index + 1].camera_from_part[:3, 3],
                joint.limits,
            )
            for index, joint in enumerate(category.joints)
        )
        box = self._box(pose, camera)
        scale: ScaleSource = "depth" if track.width else "configured" if self.width else "prior"
        grip = grip_on(parts[1], free_edge(joints[0].type, metric.axes[0], metric.layout[1]), False)
        order = np.r_[3:6, 0:3]
        units = np.repeat([width, 1.0], 3)
        covariance = track.belief.covariance[np.ix_(order, order)] * np.outer(units, units)
        covariance[:3, :3] += np.outer(*[camera_from_base[:3, 3] * (0.11 if scale == "prior" else 0.01)] * 2)
        return ArticulatedObject(name, category.name, track.sighting.score, box, scale, parts, joints, grip, covariance)


def object_trackers(
    names: Sequence[str], encoder: Encoder, sizes: Mapping[str, float], keep_lost: float
) -> dict[str, ObjectTracker]:
    """A tracker for each model name or path, by category."""
    trackers: dict[str, ObjectTracker] = {}
    for name in dict.fromkeys(names):
        model = ObjectModel(name, encoder)
        category = model.category.name
        if category in trackers:
            raise RecapError(f"two of the models are for the category '{category}'; name only one")
        trackers[category] = ObjectTracker(model, sizes.get(category), keep_lost)
    for category, width in sizes.items():
        if category not in trackers:
            raise RecapError(f"a size is given for '{category}', which is not among: {', '.join(trackers) or 'none'}")
        if not 0 < width < math.inf:
            raise RecapError(f"the size of '{category}' must be a positive number of metres, got {width}")
    return trackers
