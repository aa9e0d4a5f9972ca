"""One object over time: edges carry it from frame to frame, and keyframes correct it."""

from __future__ import annotations

import math
from dataclasses import replace

import numpy as np

from recap_ros.arrays import Array
from recap_ros.frame import Frame
from recap_ros.geometry import boxes
from recap_ros.geometry.transforms import apply, invert
from recap_ros.objects.estimate import Estimate
from recap_ros.objects.following import AT_REST, MOTION_PER_SECOND, follow
from recap_ros.objects.glance import Glance
from recap_ros.objects.keyframe import AJAR, NEARLY_SHUT, Keyframe
from recap_ros.objects.looks import with_depth_of
from recap_ros.objects.model import Sighting
from recap_ros.objects.places import Place
from recap_ros.objects.pose import SHIFT, TURN, Belief, Pose
from recap_ros.objects.reach import joint_steps
from recap_ros.objects.ruler import ruled
from recap_ros.objects.scale import Scale, fitting_width
from recap_ros.objects.solver import Solver

SHORTEST_PERIOD = 0.09
"""A surface that keeps changing calls for keyframes no faster than this."""
_UNFOLLOWED_PERIOD = 0.02
_STILL_PERIODS = 8.0
"""What has not changed waits this many times as long for a keyframe."""
_KEEP_SCORE, _FAINT_SCORE = 0.35, 0.05
_KEYFRAME_MOTION = 0.25
"""The turn or joint motion after which the edges look too different from their profiles."""
_KEYFRAME_CHANGE, _WHOLLY_CHANGED = 0.2, 0.6
_STIRRED = 0.15
"""The share of the motion or change that calls for a keyframe, below which nothing has happened."""
_LONGEST_STEP = 0.25
_LONGEST_UNCONFIRMED = 1.5
_DRIFT_PER_ROOT_SECOND = {"turn": 0.01, "shift": 0.03, "state": 0.015, "shape": 0.1}
_DRIFT_PER_ROOT_MOTION = 0.1
_ALIKE_SECONDS = 0.3
"""Keyframes that are nearer in time than this err alike, and together count as one."""
_EXPECTED_SIGMAS = 4.0
_SAME_POSE_SIGMAS = 7.0
_UNNOTICED_TURN = 0.3
"""A base does not turn this far while its edges follow it, so a keyframe that says so needs a second one."""
_VELOCITY_SECONDS = 0.04
_HANDLE_GAIN, _SAME_HANDLE = 0.3, 0.2
_SAME_CAMERA_POSE = 1e-4
_BUILT_IN_FREEDOM, _PLAY = 0.15, 0.06
"""Furniture moves in a fixed frame only by the errors of the camera's pose and of the scale."""
_WHOLE, _FILLING = 0.8, 0.6
"""An object overfills the view if less than the first share of it is inside, across more than the second of a side."""
_RESTING_SPEED = 0.3


class Track:
    """The filtered pose of one object at `stamp`, in the camera's frame.

    Attributes:
        velocity: Its own motion as a step per second, without the camera's where that is known.
        seen: When the image last bore the pose out.
        observed: For each joint, whether its state is measured.
        error: The covariance of the last keyframe's fit.
        held: Whether it overfills the view, so that the fixed frame alone gives its base.
        passed: Whether an open neighbour is before it, which can drag its edges along.
        vantage: Where the camera was when it last measured the base.
        claim: How sure the search and the first close look were of its category.
    """

    key: Keyframe
    seen: float
    observed: Array
    error: Array
    _moved: Array
    _glance: Glance | None
    _stirred: bool
    _unscaled: bool

    def __init__(self, solver: Solver, frame: Frame, sighting: Sighting, scale: Scale, claim: float = 1.0) -> None:
        self.solver, self.scale, self.claim = solver, scale, claim
        self.belief = sighting.fit.belief
        self.stamp = self._looked = frame.stamp
        self.velocity: Array = np.zeros(len(self.belief.covariance))
        self.handle: Array | None = None
        self.held, self.passed, self.vantage = False, False, np.zeros(3)
        self._behind = False
        """Whether it was shut when an open neighbour came before it."""
        self._doubted = False
        self._camera, self._fixed = frame.camera, frame.fixed_from_camera
        self._place = Place(solver, self.pose, frame.camera)
        self._before, self._elapsed, self._change_period = self.pose, 0.0, SHORTEST_PERIOD
        self._keep(frame, sighting)

    @property
    def pose(self) -> Pose:
        """The current pose."""
        return self.belief.pose

    @property
    def sighting(self) -> Sighting:
        """What the network last saw of it."""
        return self.key.sighting

    @property
    def place(self) -> Place:
        """Where that is in the image."""
        if self._place.pose is not self.pose:
            self._place = Place(self.solver, self.pose, self._camera)
        return self._place

    def carry(self, frame: Frame) -> bool:
        """Undo the camera's motion since the last frame, so that the pose stays put in the fixed frame, if it moved."""
        last, now = self._fixed, frame.fixed_from_camera
        if last is not None and now is not None and np.abs(now - last).max() < _SAME_CAMERA_POSE:
            return False
        self._fixed = now
        if last is None or now is None:
            return False
        motion = invert(now) @ last
        motion[:3, 3] /= self.scale.width
        turn = np.eye(len(self.velocity))
        turn[TURN, TURN] = turn[SHIFT, SHIFT] = motion[:3, :3]
        pose = replace(
            self.pose, rotation=motion[:3, :3] @ self.pose.rotation, translation=apply(motion, self.pose.translation)
        )
        self.belief = Belief(pose, turn @ self.belief.covariance @ turn.T)
        self.velocity, self._moved, self.error = turn @ self.velocity, turn @ self._moved, turn @ self.error @ turn.T
        self.vantage = apply(motion, self.vantage)
        return True

    def advance(self, frame: Frame, behind: bool = False) -> None:
        """Move on to a later frame, as far as that goes without the network.

        After a long step only the network is trusted, unless it is `behind` and would make the next step as long.
        """
        anchored = self._fixed is not None and frame.fixed_from_camera is not None
        carried, followed = self.carry(frame), self.seen == self.stamp
        self._before, self._elapsed, self.stamp = self.pose, frame.stamp - self.stamp, frame.stamp
        self._behind = self.passed and (self._behind or bool(self.pose.states.max() < AJAR))
        was_held, self.held = self.held, anchored and self._too_near(frame)
        if self.held:
            self._hold(frame)
        elif followed and not (carried or was_held) and self._glance and self._glance.holds(frame):
            self.seen = frame.stamp
            self._note_motion(self.pose)
        else:
            self._follow(frame, anchored and self.solver.category.recessed, behind or self._elapsed < _LONGEST_STEP)
        if self.seen == frame.stamp and not self.held:
            self.vantage = np.zeros(3)
            if self._unscaled and frame.depth is not None:
                self._unscaled = not self.scale.take(
                    fitting_width(frame, self.solver, self.pose, self.sighting.estimate)
                )

    def urgency(self, period: float) -> float:
        """The time since the network last looked, over the time after which it should; `period` is the usual one."""
        if self.held or self._looked == self.stamp:
            return 0.0
        if self.seen < self.stamp:
            return max((self.stamp - self._looked) / _UNFOLLOWED_PERIOD, 1.0)
        if self._doubted or self._motion > 1:
            period = min(period, SHORTEST_PERIOD)
        elif self._change > 1:
            period = min(period, self._change_period)
        elif not self._stirred:
            period *= _STILL_PERIODS
        return (self.stamp - self._looked) / period if period else math.inf

    def correct(self, frame: Frame, sighting: Sighting | None) -> bool:
        """Take in this frame's keyframe; False if the object is gone."""
        self._looked, followed = frame.stamp, self.seen == frame.stamp
        doubted, self._doubted = self._doubted, False
        drift = np.diag(_DRIFT_PER_ROOT_MOTION**2 * np.abs(self._moved))
        carried = Belief(self.pose, self.belief.covariance + drift)
        sigmas = carried.distance(sighting.fit.belief) if sighting else math.inf
        # A shut object can look like any box, so a fit in just the expected place needs no good score.
        least = _KEEP_SCORE if sigmas > _EXPECTED_SIGMAS else 0.0 if followed else _FAINT_SCORE
        # The gain is for starting tracks. With it, a plain card in a box's place would keep one alive.
        if sighting is None or sighting.score < least * sighting.gain:
            self.key = replace(self.key, measured=self.key.measured & ~self.key.plain)
            self.observed = self.observed & self.key.measured
            return followed and self._change <= 1 and (self._motion <= 1 or self._recently_confirmed(frame))
        measured, last = sighting.fit.belief, self.pose
        step = measured.pose.step_from(last)
        # Furniture has not jumped in the fixed frame: the network has misread it.
        jumped = sigmas > _SAME_POSE_SIGMAS and np.abs(step[:6]).max() > _PLAY
        fastened = self._fixed is not None and self.solver.category.recessed
        if jumped and fastened and followed and self._recently_confirmed(frame):
            return True
        if jumped and followed and not doubted and np.linalg.norm(step[TURN]) > _UNNOTICED_TURN:
            self._doubted = True
            return True
        # An open neighbour makes a shut front look ajar, so that the two cannot be told apart.
        self._behind &= bool(measured.pose.states.max() < NEARLY_SHUT)
        if self._behind and measured.pose.states.max() > AJAR:
            self._renew(frame)
            self.key = replace(self.key, measured=np.zeros_like(self.observed))
            self.observed, self.seen = self.key.measured, frame.stamp
            return True
        weight = min((frame.stamp - self.key.stamp) / _ALIKE_SECONDS, 1.0) if followed else 1.0
        weighted = replace(measured, covariance=measured.covariance / weight)
        self.belief = carried.fused(weighted) if sigmas < _SAME_POSE_SIGMAS else measured
        if self.solver.category.recessed and self.solver.category.joints[0].type == "prismatic":
            self.belief = replace(self.belief, pose=with_depth_of(self.solver, self.pose, last))
        if not followed and sigmas < _SAME_POSE_SIGMAS:
            # A keyframe's correction is no motion, unless nothing else has measured this frame's.
            self._note_motion(self.pose)
        # A film on a screen changes for ever and moves nothing; a shut lid that changes may be opening.
        idle = followed and sigmas < _EXPECTED_SIGMAS and self.pose.states.max() > NEARLY_SHUT
        self._change_period = min(self._change_period * 2, 1.0) if idle else SHORTEST_PERIOD
        self._keep(frame, sighting)
        return True

    def _recently_confirmed(self, frame: Frame) -> bool:
        """If so, the edges get new profiles, and carry the object through a view that the network cannot read."""
        if frame.stamp - self.key.stamp > _LONGEST_UNCONFIRMED:
            return False
        self._renew(frame)
        return True

    def _renew(self, frame: Frame) -> None:
        self.key = replace(self.key, pose=self.pose, edges=self.key.edges.renewed(frame, self.solver, self.pose))
        self._motion = 0.0

    def _too_near(self, frame: Frame) -> bool:
        """Whether it is at rest, and overfills the view. With depth, furniture is held as soon as it nearly does."""
        sides = (self.place.box[2:] - self.place.box[:2]) / (self._camera.width, self._camera.height)
        resting = self.solver.category.recessed or np.abs(self.velocity[:6]).max() < _RESTING_SPEED
        if self.solver.category.recessed and self.scale.measured and frame.depth is not None and sides.max() > _WHOLE:
            return True
        return bool(resting and sides.max() > _FILLING and boxes.area(self.place.box) and self.place.in_view < _WHOLE)

    def _hold(self, frame: Frame) -> None:
        """Leave the base, and measure the joints by depth, or by edges if the size is known."""
        self.velocity = np.r_[np.zeros(6), self.velocity[6:]]
        pose, steps = self.pose, joint_steps(frame, self.solver, self.pose, self.scale.width)
        trusted = self.scale.source != "prior"
        if steps is None and trusted:
            self.observed = np.zeros_like(self.observed)
            return
        if steps is None or not trusted:
            steps = np.full(len(pose.states), np.nan)
        if trusted and np.isnan(steps).all():
            steps = self._joint_steps_by_edges(frame)
        self.observed = np.isfinite(steps)
        self.belief = replace(self.belief, pose=replace(pose, states=pose.states + np.nan_to_num(steps)))
        self._note_motion(self.pose)
        plausible = self.observed.any() or self.solver.category.recessed
        if plausible or self.key.swatches.changed(frame, self.solver, self.pose) < _WHOLLY_CHANGED:
            self.seen = frame.stamp

    def _joint_steps_by_edges(self, frame: Frame) -> Array:
        step, count = self.velocity * self._elapsed, len(self.pose.states)
        found = follow(frame, self.solver, self.key.edges, self.pose, step, self._elapsed, AT_REST)
        return np.where(found[1], found[0].states - self.pose.states, np.nan) if found else np.full(count, np.nan)

    def _follow(self, frame: Frame, fastened: bool, tried: bool) -> None:
        """Go with the edges, if they are `tried`. A `fastened` base of known size stays put in the fixed frame."""
        pose, seconds, freedom = self.pose, self._elapsed, _BUILT_IN_FREEDOM if fastened else 1.0
        growth = pose.covariance(**_DRIFT_PER_ROOT_SECOND) * seconds
        found = None
        if tried:
            span = min(seconds, _LONGEST_STEP)
            found = follow(frame, self.solver, self.key.edges, pose, self.velocity * span, span, freedom)
        if found and not (self._behind and found[0].states.max() > AJAR):
            stays = fastened and self.scale.source != "prior" and np.abs(found[0].step_from(pose)[:6]).max() < _PLAY
            reached = replace(pose, states=found[0].states) if stays else found[0]
            if stays:
                growth[:6] *= _BUILT_IN_FREEDOM**2
                growth[pose.joints.stop :] = 0
            self.belief, self.seen = Belief(reached, self.belief.covariance + growth), frame.stamp
            self.observed = self.key.measured & (found[1] | self.key.plain)
            self._note_motion(self.pose)
            self._moved = self._moved + self.pose.step_from(pose)
            self._change = self.key.swatches.changed(frame, self.solver, found[0]) / _KEYFRAME_CHANGE
            self._motion = self.key.motion_to(self.pose) / _KEYFRAME_MOTION
            if self.solver.category.recessed and self.key.opened_by(self.pose):
                self._motion = math.inf
            self._stirred |= max(self._change, self._motion) > _STIRRED or not self.observed.all()
            self._glance = None if np.abs(self.velocity).max() > _RESTING_SPEED else Glance.of(frame, self.place.box)
        else:
            growth += pose.covariance(**MOTION_PER_SECOND) * (2 * min(seconds, 1.0)) ** 2
            self.belief = Belief(pose, self.belief.covariance + growth)
            self.observed = np.zeros_like(self.observed)

    def _note_motion(self, reached: Pose) -> None:
        rate = 0 if reached is self._before else reached.step_from(self._before) / self._elapsed
        self.velocity = self.velocity + (rate - self.velocity) * (1 - math.exp(-self._elapsed / _VELOCITY_SECONDS))
        self.velocity[reached.joints.stop :] = 0

    def _stop_at_shut(self) -> None:
        """A joint that is fitted past shut is shut, and what was fitted with it is off accordingly."""
        for index, joint in enumerate(self.solver.category.joints):
            if joint.limits[0] == 0 and (state := self.pose.states[index]) < 0:
                along = self.belief.covariance[self.pose.joints][index]
                step = -along * state / along[self.pose.joints][index]
                self.belief = replace(self.belief, pose=self.pose.moved(step))

    def _take_depth(self, frame: Frame, estimate: Estimate) -> None:
        """The width is an average over keyframes, and the distance is this one's."""
        width = fitting_width(frame, self.solver, self.pose, estimate)
        self._unscaled = not self.scale.take(width)
        if width and not self._unscaled:
            shift = (width / self.scale.width - 1) * self.solver.extent(self.pose).mean(0)
            self.belief = replace(self.belief, pose=replace(self.pose, translation=self.pose.translation + shift))

    def _keep(self, frame: Frame, sighting: Sighting) -> None:
        self._stop_at_shut()
        self._take_depth(frame, sighting.estimate)
        if self.scale.source == "prior":
            self.scale.rule(ruled(frame, self.solver, self.pose, sighting.lens))
        self.key, self.seen = Keyframe.of(frame, self.solver, self.pose, sighting), frame.stamp
        self.observed, self.error = self.key.measured, sighting.fit.belief.covariance
        self._moved, self._motion, self._change, self._stirred = np.zeros(len(self.velocity)), 0.0, 0.0, False
        self._glance = Glance.of(frame, self.place.box)
        if (handle := sighting.estimate.handle) is not None:
            last = handle if self.handle is None else self.handle
            self.handle = last + _HANDLE_GAIN * (handle - last) * (np.abs(handle - last).max() < _SAME_HANDLE)
