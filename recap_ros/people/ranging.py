"""One person's joint distances: the pose prior, corrected by depth in a Kalman filter.

The state is the logarithm of the person's size relative to an average adult's, which lasts, and of each joint's
distance relative to the prior's, which fades. So a joint in a hole moves with its measured neighbours, and when depth
drops out the pose goes over to the prior's at the measured size.
"""

from __future__ import annotations

import math

import numpy as np

from recap_ros.arrays import Array
from recap_ros.frame import Frame, ScaleSource
from recap_ros.people.prior import COUNT, Guess
from recap_ros.people.surface import nearest_surface, sample_joints, uncovered

_SIZES = (math.log(0.4), math.log(1.5))
"""Depth that gives a size outside this range is of something else."""
_UNKNOWN_SIZE = 0.3
_SIZE_DRIFT = 0.005**2
_BETTER_VIEW = 6.0
"""The size is measured anew when the prior's variance has fallen by this factor, as when a lone arm's body appears."""
_FADING = 0.25
"""The seconds after which the prior's error is a new one."""
_GATE = 3.0
_GATE_METRES = 0.06
_FLESH_SIGMA = 0.015
_LASTING_SIGMA = 0.035
"""What no number of frames averages out: clothes, and a keypoint that is beside its joint on a slanted limb."""
_SENSOR_SIGMA = 0.003
"""At 1 m. It grows with the square of the distance."""
_PATIENCE = 1.5
"""The seconds for which depth may disagree, as a passer-by's does, before the size is measured anew."""
_UNMEASURED = 1e4

_SUM = np.c_[np.ones(COUNT), np.eye(COUNT)]
_IDENTITY = np.eye(COUNT)


class Ranger:
    """Filters one person's distances. `source` says where their `size` comes from."""

    def __init__(self) -> None:
        self.source: ScaleSource = "prior"
        self._state, self._covariance = np.zeros(COUNT + 1), np.zeros((COUNT + 1, COUNT + 1))
        self._doubted = self._sized_at = 0.0

    @property
    def size(self) -> float:
        """The logarithm of the person's size over an average adult's."""
        return float(self._state[0])

    @property
    def _sized(self) -> bool:
        return self.source == "depth"

    def assume(self, size: float, sigma: float, source: ScaleSource) -> None:
        """Set the size, with its standard deviation, unless it has been measured."""
        if not self._sized:
            self._state[0], self._covariance[0, 0], self.source = size, sigma**2, source

    def update(
        self, frame: Frame, seconds: float, pixels: Array, rays: Array, seen: Array, guess: Guess
    ) -> tuple[Array, Array, Array]:
        """The distances (19,) along the unit `rays`, their standard deviations, and which the frame's depth shows."""
        kept = math.exp(-seconds / _FADING) if self._sized else 0.0
        state, covariance = self._state, self._covariance
        state[1:] *= kept
        covariance[1:] *= kept
        covariance[:, 1:] *= kept
        covariance[1:, 1:] += (1 - kept**2) * guess.covariance
        covariance[0, 0] += _SIZE_DRIFT * min(seconds, _PATIENCE) * self._sized
        measured = seen & False
        if frame.depth is not None:
            ranges = np.exp(guess.ranges + _SUM @ state)
            samples = sample_joints(frame, pixels, rays, ranges, math.exp(self.size)) - guess.ranges[:, None]
            measured = self._correct(samples, seen, rays, ranges, guess, seconds)
        ranges = np.exp(guess.ranges + _SUM @ state)
        variances = covariance[0, 0] + 2 * covariance[0, 1:] + covariance.diagonal()[1:]
        return ranges, np.sqrt(variances * ranges**2 + _LASTING_SIGMA**2), measured

    def _correct(self, samples: Array, seen: Array, rays: Array, ranges: Array, guess: Guess, seconds: float) -> Array:
        """Take in the samples (19, S), relative to the prior, that can be of this person."""
        state, covariance = self._state, self._covariance
        variances = guess.covariance.diagonal()
        allowed = _GATE * np.sqrt(variances) + _GATE_METRES / ranges
        if not self._sized or self._doubted > _PATIENCE or _BETTER_VIEW * variances.min() < self._sized_at:
            self._measure_size(samples, seen, allowed, guess)
            if not self._sized:
                return seen & False
        values, found = nearest_surface(samples, np.abs(samples - state[0]) < allowed[:, None])
        found &= seen
        agreed = 2 * np.count_nonzero(found) >= np.count_nonzero(seen & (samples[:, 0] < np.inf))
        self._doubted = 0.0 if agreed else self._doubted + seconds
        found &= agreed
        found = uncovered(rays * np.exp(guess.ranges + (values - state[0]) * found)[:, None], found)
        noise = np.where(found, (_FLESH_SIGMA / ranges) ** 2 + (_SENSOR_SIGMA * ranges) ** 2, _UNMEASURED)
        shared = _SUM @ covariance
        gain = np.linalg.solve(shared @ _SUM.T + _IDENTITY * noise, shared)
        state += np.where(found, values - _SUM @ state, 0) @ gain
        covariance -= gain.T @ shared
        return found

    def _measure_size(self, samples: Array, seen: Array, allowed: Array, guess: Guess) -> None:
        """Start from the size on which most joints agree, if it is a person's."""
        sizes, found = nearest_surface(samples, (samples > _SIZES[0]) & (samples < _SIZES[1]))
        found &= seen
        if found.any():
            size = float(np.median(sizes[found]))
            if 2 * np.count_nonzero(found & (np.abs(sizes - size) < allowed)) > np.count_nonzero(seen):
                self._state[:], self._covariance[:] = 0, 0
                self._state[0], self._covariance[0, 0] = size, _UNKNOWN_SIZE**2
                self._covariance[1:, 1:] = guess.covariance
                self.source, self._doubted, self._sized_at = "depth", 0.0, guess.covariance.diagonal().min()
