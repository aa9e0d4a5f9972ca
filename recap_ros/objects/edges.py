"""Following an object between keyframes by the brightness across its edges.

A keyframe stores a short profile across each visible edge of the fitted boxes. Later frames look for the same
profiles, so the boxes need not lie exactly on the image's edges, and a plain or changing face does no harm.
"""

from __future__ import annotations

from dataclasses import dataclass

import cv2
import numpy as np
from numpy.lib.stride_tricks import sliding_window_view
from scipy.spatial import cKDTree

from recap_ros.arrays import Array
from recap_ros.frame import Frame
from recap_ros.geometry.kinematics import BOX_EDGES, UNIT_CORNERS
from recap_ros.geometry.transforms import cross
from recap_ros.inference.tokens import CROP
from recap_ros.objects.estimate import MAP_CELLS
from recap_ros.objects.model import Sighting
from recap_ros.objects.pose import Pose
from recap_ros.objects.solver import Constraints, Solver

_HALF_PROFILE = 6
_REACH = 14
"""How far a profile is looked for, in steps of about one pixel of the keyframe's crop."""
_SIDEWAYS = np.array([-1.5, 0.0, 1.5], np.float32)
_SPACING = 0.085
"""Between profiles, in base widths."""
_NEAR_CELLS = 2.5
_LEAST_CONTRAST = 3.0
_LEAST_MATCH = 0.8
_FAR_PENALTY = 0.12
_SIGMA_STEPS = 0.5


@dataclass(frozen=True, eq=False)
class Edges:
    """Points on edges, by `parts` (N,) and box `coordinates` (2, N, 3) of each and of one a little further along.

    `profiles` (N, L) have zero mean and unit length; `step` is their sample spacing in pixels.
    """

    parts: Array
    coordinates: Array
    step: float
    profiles: Array

    @classmethod
    def of(cls, frame: Frame, solver: Solver, pose: Pose, sighting: Sighting) -> Edges:
        """The profiles across those edges of a pose at which the network saw their part."""
        parts, coordinates = _edge_points(solver, pose)
        points = solver.points(pose, parts, coordinates)
        estimate, cell = sighting.estimate, 2 * sighting.lens.reach / MAP_CELLS
        rays = points[0] / np.linalg.norm(points[0], axis=1, keepdims=True)
        # The part is a fourth coordinate, which keeps other parts' cells out of reach.
        cells = cKDTree(np.c_[estimate.rays, estimate.parts], balanced_tree=False, compact_nodes=False)
        seen = np.isfinite(cells.query(np.c_[rays, parts], distance_upper_bound=_NEAR_CELLS * cell)[0])
        step = max(frame.camera.fx * 2 * sighting.lens.reach / CROP, 1.0)
        profiles, _, _, inside = _sample(frame, points, step, _HALF_PROFILE)
        profiles -= profiles.mean(1, keepdims=True)
        keep = seen & inside & (profiles.std(1) > _LEAST_CONTRAST)
        profiles = profiles[keep] / np.linalg.norm(profiles[keep], axis=1, keepdims=True)
        return cls(parts[keep], coordinates[:, keep], step, profiles)

    def match(self, frame: Frame, solver: Solver, pose: Pose) -> Constraints:
        """Look for each profile near where the pose puts it. Those that are not found are left out."""
        points = solver.points(pose, self.parts, self.coordinates)
        lines, centres, along, inside = _sample(frame, points, self.step, _HALF_PROFILE + _REACH)
        length = self.profiles.shape[1]
        windows = sliding_window_view(lines, length, axis=1)
        energy = np.einsum("nsl,nsl->ns", windows, windows) - np.einsum("nsl->ns", windows) ** 2 / length
        likeness = np.einsum("nsl,nl->ns", windows, self.profiles) / np.sqrt(np.maximum(energy, 4.0 * length))
        best = (likeness - _FAR_PENALTY * np.abs(np.linspace(-1, 1, 2 * _REACH + 1)))[:, 1:-1].argmax(1)
        before, peak, after = np.take_along_axis(likeness, best[:, None] + np.arange(3), 1).T
        sharpness = np.maximum(2 * peak - before - after, 1e-3)
        shifts = best + 1 - _REACH + ((after - before) / (2 * sharpness)).clip(-1, 1)
        found = inside & (peak > _LEAST_MATCH)
        pixels = (centres + shifts[:, None] * _across(along))[found]
        normals = cross(*frame.camera.rays(np.stack([pixels, pixels + along[found]])))
        normals /= np.linalg.norm(normals, axis=1, keepdims=True)
        sigmas = self.step / frame.camera.fx * (_SIGMA_STEPS + 10 * (1 - peak[found]))
        return Constraints(self.parts[found], self.coordinates[0, found], normals, sigmas)


def _edge_points(solver: Solver, pose: Pose) -> tuple[Array, Array]:
    """Evenly spaced points on the edges that border a face which is turned towards the camera."""
    parts, coordinates = [], []
    starts, ends = UNIT_CORNERS[BOX_EDGES.T]
    for part, camera_from_box in enumerate(pose.camera_from_base @ solver.articulation(pose).base_from_boxes):
        eye = np.linalg.inv(camera_from_box)[:3, 3]
        facing = ((starts + ends) * eye > 0.5).any(1)
        counts = (np.linalg.norm((ends - starts) @ camera_from_box[:3, :3].T, axis=1) / _SPACING).astype(int) * facing
        edges = np.repeat(np.arange(len(counts)), counts)
        shares = (np.arange(len(edges)) - (counts.cumsum() - counts)[edges] + 1) / (counts[edges] + 1)
        coordinates.append(starts[edges] + np.stack([shares, shares + 0.01])[..., None] * (ends - starts)[edges])
        parts.append(np.full(len(edges), part))
    return np.concatenate(parts), np.concatenate(coordinates, 1)


def _across(along: Array) -> Array:
    return along[:, ::-1] * np.array([-1, 1], np.float32)


def _sample(frame: Frame, points: Array, step: float, half: int) -> tuple[Array, Array, Array, Array]:
    """Brightness (N, 2 * half + 1) across edges, their pixels, one step along them, and which are in the image."""
    centres, further = frame.camera.project(points)
    along = further - centres
    along = (along * step / np.maximum(np.linalg.norm(along, axis=1, keepdims=True), 1e-9)).astype(np.float32)
    size = np.array([frame.camera.width, frame.camera.height])
    inside = (points[0, :, 2] > 0) & ((centres > 2 * step) & (centres < size - 2 * step)).all(1)
    starts = centres.astype(np.float32)[:, None] + _SIDEWAYS[:, None] * along[:, None]
    offsets = np.arange(-half, half + 1, dtype=np.float32)
    u, v = (starts[..., i, None] + _across(along)[:, i, None, None] * offsets for i in range(2))
    if not len(centres):
        return np.zeros((0, len(offsets)), np.float32), centres, along, inside
    flat = cv2.remap(
        frame.grey, u.reshape(len(u), -1), v.reshape(len(v), -1), cv2.INTER_LINEAR, None, cv2.BORDER_REPLICATE
    )
    return flat.reshape(u.shape).mean(1, dtype=np.float32), centres, along, inside
