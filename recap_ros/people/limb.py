"""The shape model of a limb: a linear model of its outline, laid along a chain of bones.

Points here are complex numbers x + iy, so that a product turns and scales. The bones do the bending and the
foreshortening, so that any skeleton has a plausible mean outline; the modes are left with the flesh and the sleeve.
"""

from __future__ import annotations

from dataclasses import dataclass, replace
from functools import cached_property, lru_cache

import numpy as np

from recap_ros.arrays import Array

_BEND_REACH = 1.0
"""How far to each side of a joint the limb's direction turns, in sizes."""
_SPINE_SAMPLES = 40
_HIDDEN = 0.75
_LONGEST_TIP = 1.9


def segment_distances(points: Array, chain: Array) -> Array:
    """The (N, M - 1) distances from points (N,) to the segments of a polyline (M,)."""
    steps, offsets = chain[1:] - chain[:-1], points[:, None] - chain[:-1]
    along = ((offsets * steps.conj()).real / (np.abs(steps) ** 2 + 1e-9)).clip(0, 1)
    return np.abs(offsets - along * steps)


@dataclass(frozen=True, eq=False)
class Pose:
    """One limb in an image: its `joints` (J,) from the trunk outwards, its radius `size` and its mode `weights` (K,).

    The model is of a left limb; a right one is `mirrored`. A trimmed limb has L more weights: how far each landmark
    has moved along its normal.
    """

    joints: Array
    size: float
    weights: Array
    mirrored: bool

    def handed(self, offsets: Array) -> Array:
        """Offsets of the model as this limb has them, or the reverse."""
        return offsets.conj() if self.mirrored else offsets

    def stepped(self, step: Array) -> Pose:
        """After a step in the parameters: the joints' x, then their y, both in sizes; log size; the weights."""
        count = len(self.joints)
        joints = self.joints + self.size * (step[:count] + 1j * step[count : 2 * count])
        return Pose(joints, self.size * np.exp(step[2 * count]), self.weights + step[2 * count + 1 :], self.mirrored)

    def step_to(self, other: Pose) -> Array:
        """The step that `stepped` would take to another pose."""
        moved = (other.joints - self.joints) / self.size
        return np.concatenate([moved.real, moved.imag, [np.log(other.size / self.size)], other.weights - self.weights])

    def towards(self, other: Pose, joints: Array, share: float) -> Pose:
        """With these joints, and a share of the way to another pose's size and weights."""
        size = self.size + share * (other.size - self.size)
        return Pose(joints, size, self.weights + share * (other.weights - self.weights), self.mirrored)


@dataclass(frozen=True, eq=False)
class Skin:
    """Ties N points to the bones: `spine` (N, J) mixes the joints, and `turns` (N, J - 1) the bones' angles."""

    spine: Array
    turns: Array

    @classmethod
    def at(cls, stations: Array, rest: Array) -> Skin:
        """For places (N,) along the straight limb, whose joints lie at `rest` (J,). The last bone reaches on."""
        bone = (np.searchsorted(rest, stations) - 1).clip(0, len(rest) - 2)
        share = ((stations - rest[bone]) / np.diff(rest)[bone]).clip(min=0)[:, None]
        unit = np.eye(len(rest))
        passed = ((stations[:, None] - rest[1:-1]) / (2 * _BEND_REACH) + 0.5).clip(0, 1)
        return cls(unit[bone] * (1 - share) + unit[bone + 1] * share, -np.diff(passed, prepend=1, append=0))

    # Several steps ask for the same pose's in a row.
    @lru_cache(maxsize=8)  # noqa: B019
    def frames(self, pose: Pose) -> Array:
        """The (N,) direction of the limb at each point, one size long."""
        bones = pose.joints[1:] - pose.joints[:-1]
        bones[1:] *= bones[:-1].conj()
        return pose.size * np.exp(1j * (self.turns @ np.arctan2(bones.imag, bones.real).cumsum()))

    def place(self, pose: Pose, offsets: Array) -> Array:
        """The (N,) image points at these offsets from the spine, in sizes along and across the limb."""
        return self.spine @ pose.joints + self.frames(pose) * pose.handed(offsets)

    def joint_jacobian(self, pose: Pose, points: Array) -> Array:
        """The (N, 2 J) motion of placed points per motion of the joints' x, then y."""
        bones = pose.joints[1:] - pose.joints[:-1]
        # A bone that points at the camera has no direction to speak of, so its turning is damped.
        rates = bones.conj() / (np.abs(bones) ** 2 + pose.size**2 / 4)
        unit = np.eye(len(pose.joints))
        turning = (self.turns * rates) @ (unit[1:] - unit[:-1])
        levers = 1j * (points - self.spine @ pose.joints)[:, None]
        return np.concatenate([self.spine + levers * turning.imag, 1j * self.spine + levers * turning.real], 1)


@dataclass(frozen=True, eq=False)
class LimbShape:
    """L landmarks that run from the trunk down one side, round the tip and back. Lengths are in sizes.

    Attributes:
        rest: (J,) where the joints lie along the straight limb.
        stations: (L,) where along it each landmark is tied to the spine.
        mean: (L,) the landmarks' mean offsets from there.
        modes: (K, L) their principal variations, each one standard deviation long.
        radius: The typical size in metres.
    """

    rest: Array
    stations: Array
    mean: Array
    modes: Array
    radius: float

    @cached_property
    def skin(self) -> Skin:
        """The landmarks' ties to the bones."""
        return Skin.at(self.stations, self.rest)

    @cached_property
    def spine(self) -> tuple[Array, Array]:
        """Even stations (S,) from the root to the end, and the (S, J) mix of the joints at each."""
        stations = np.linspace(0, self.stations.max(), _SPINE_SAMPLES)
        return stations, Skin.at(stations, self.rest).spine

    @cached_property
    def normals(self) -> Array:
        """The (L,) outward directions of the straight mean outline."""
        ring = self.stations + self.mean
        return np.exp(1j * np.angle(np.roll(ring, -1) - np.roll(ring, 1))) * -1j

    @cached_property
    def _basis(self) -> Array:
        return np.concatenate([self.modes, np.diag(self.normals)])

    def outline(self, pose: Pose) -> Array:
        """The (L,) landmarks. Those of a folded limb overlap; see `polygon.tidy`."""
        return self.skin.place(pose, self.mean + pose.weights @ self._basis[: len(pose.weights)])

    def jacobian(self, pose: Pose, outline: Array, frames: Array) -> Array:
        """The (L, 2 J + 1 + K) motion of the landmarks per step of `Pose.stepped`."""
        growth: Array = outline - self.skin.spine @ pose.joints
        joints = pose.size * self.skin.joint_jacobian(pose, outline)
        return np.concatenate([joints, growth[:, None], frames[:, None] * pose.handed(self.modes.T)], 1)

    def limited(self, pose: Pose) -> Pose:
        """With a last bone of a possible length: a hand that touches the other one would else grow into it."""
        bone, longest = pose.joints[-1] - pose.joints[-2], _LONGEST_TIP * pose.size * (self.rest[-1] - self.rest[-2])
        if abs(bone) <= longest:
            return pose
        return replace(pose, joints=np.append(pose.joints[:-1], pose.joints[-2] + bone / abs(bone) * longest))

    def exposed(self, pose: Pose, outline: Array) -> Array:
        """Which landmarks (L,) are on the silhouette, not inside another part of the same limb."""
        own = np.minimum(np.abs(outline - self.skin.spine @ pose.joints), pose.size)
        return segment_distances(outline, pose.joints).min(1) > _HIDDEN * own
