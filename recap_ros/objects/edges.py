"""Following an object between keyframes by the brightness across its edges.

A keyframe stores a short profile across each visible edge of the fitted boxes. Later frames look for the same
profiles, so the boxes need not lie exactly on the image's edges, and a plain or changing face does no harm.
A part that is no box, such as a blade or the furniture around a drawer, gets profiles across its clearest contrasts.
"""

from __future__ import annotations

from dataclasses import dataclass

import cv2
import numpy as np
from numpy.lib.stride_tricks import sliding_window_view
from scipy.spatial import cKDTree

from recap_ros.arrays import Array
from recap_ros.frame import Frame
from recap_ros.geometry.kinematics import BOX_EDGES, SIZE, UNIT_CORNERS
from recap_ros.geometry.transforms import apply, cross
from recap_ros.inference.tokens import CROP
from recap_ros.objects.estimate import MAP_CELLS, Estimate
from recap_ros.objects.model import Sighting
from recap_ros.objects.pose import Pose
from recap_ros.objects.solver import Constraints, Solver

_HALF_PROFILE = 6
_REACH = 14
"""How far a profile is looked for, in steps of about one pixel of the keyframe's crop."""
_SIDEWAYS = np.array([-1.5, 0.0, 1.5], np.float32)
_STENCIL = np.stack(np.meshgrid(*[np.linspace(-2, 2, 5)] * 2), -1)
_SPACING = 0.085
"""Between profiles, in base widths."""
_NEAR_CELLS = 2.5
_NEAR_RANGE = 0.1
"""An edge that is this many base widths behind what the network saw there is hidden."""
_BOXLIKE = 0.45
"""The share of its box's edges at which the network must see a part."""
_TRIED_CELLS, _CONTRASTS = 250, 20
_LEAST_SLOPE = 6.0
_LEAST_CONTRAST = 3.0
_LEAST_MATCH = 0.8
_FAR_PENALTY = 0.12
_SIGMA_STEPS = 0.5


@dataclass(frozen=True, eq=False)
class Edges:
    """Points on edges, by `parts` (N,) and box `coordinates` (2, N, 3) of each and of one a little further along.

    `profiles` (N, L) have zero mean and unit length; `step` is their sample spacing in pixels, at `distance`.
    """

    parts: Array
    coordinates: Array
    step: float
    distance: float
    profiles: Array

    @classmethod
    def of(cls, frame: Frame, solver: Solver, pose: Pose, sighting: Sighting) -> Edges:
        """The profiles across the edges of a pose, where the network saw their part."""
        step = max(frame.camera.fx * 2 * sighting.lens.reach / CROP, 1.0)
        parts, coordinates = _edge_points(solver, pose)
        seen = _seen(solver, pose, sighting, parts, solver.points(pose, parts, coordinates[0]))
        count = len(solver.category.parts)
        boxlike = np.bincount(parts[seen], minlength=count) > _BOXLIKE * np.bincount(parts, minlength=count)
        boxlike[0] &= not solver.category.recessed
        found = [(parts[seen & boxlike[parts]], coordinates[:, seen & boxlike[parts]])]
        # The rim of a shut front lies on the furniture's, so what is on the front counts too.
        others = np.flatnonzero(~boxlike | solver.category.recessed).tolist()
        found += [_contrasts(frame, solver, pose, sighting.estimate, part, step) for part in others]
        parts, coordinates = np.concatenate([x for x, _ in found]), np.concatenate([x for _, x in found], 1)
        return cls._taken(frame, parts, coordinates, solver.points(pose, parts, coordinates), step)

    def renewed(self, frame: Frame, solver: Solver, pose: Pose) -> Edges:
        """The same points, with the profiles of a later frame."""
        points = solver.points(pose, self.parts, self.coordinates)
        return self._taken(frame, self.parts, self.coordinates, points, self._step_at(points[0]))

    @classmethod
    def _taken(cls, frame: Frame, parts: Array, coordinates: Array, points: Array, step: float) -> Edges:
        profiles, _, _, inside = _sample(frame, points, step, _HALF_PROFILE)
        profiles -= profiles.mean(1, keepdims=True)
        keep = inside & (profiles.std(1) > _LEAST_CONTRAST)
        profiles = profiles[keep] / np.linalg.norm(profiles[keep], axis=1, keepdims=True)
        return cls(parts[keep], coordinates[:, keep], step, _distance(points[0, keep]), profiles)

    def match(self, frame: Frame, solver: Solver, pose: Pose) -> tuple[Constraints, Array]:
        """Those profiles that are found near where the pose puts them, and how many of each part's are in view."""
        points = solver.points(pose, self.parts, self.coordinates)
        step = self._step_at(points[0])
        lines, centres, along, inside = _sample(frame, points, step, _HALF_PROFILE + _REACH)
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
        sigmas = step / frame.camera.fx * (_SIGMA_STEPS + 10 * (1 - peak[found]))
        in_view = np.bincount(self.parts[inside], minlength=len(solver.category.parts))
        return Constraints(self.parts[found], self.coordinates[0, found], normals, sigmas), in_view

    def _step_at(self, points: Array) -> float:
        return self.step * self.distance / _distance(points)


def _distance(points: Array) -> float:
    return float(np.linalg.norm(points.mean(0))) if len(points) else 1.0


def _seen(solver: Solver, pose: Pose, sighting: Sighting, parts: Array, points: Array) -> Array:
    """Which points (N, 3) of the model the network saw."""
    estimate, ranges = sighting.estimate, np.linalg.norm(points, axis=1)
    # The part is a fourth coordinate, which keeps other parts' cells out of reach.
    cells = cKDTree(np.c_[estimate.rays, estimate.parts], balanced_tree=False, compact_nodes=False)
    near = _NEAR_CELLS * 2 * sighting.lens.reach / MAP_CELLS
    gaps, nearest = cells.query(np.c_[points / ranges[:, None], parts], distance_upper_bound=near)
    seen = np.isfinite(gaps)
    if solver.category.recessed:
        surface = solver.points(pose, parts[seen], estimate.coordinates[nearest[seen]])
        seen[seen] = ranges[seen] < np.linalg.norm(surface, axis=1) + _NEAR_RANGE
    return seen


def _contrasts(
    frame: Frame, solver: Solver, pose: Pose, estimate: Estimate, part: int, step: float
) -> tuple[Array, Array]:
    """Points of one part at which the image is steepest: as many on level edges as on upright ones."""
    cells = estimate.spread(_TRIED_CELLS)
    cells = cells[estimate.parts[cells] == part]
    if solver.category.recessed:
        # The rim of an opening is also that of what shuts it, and what lies in a drawer slides out from under it.
        coordinates, size = estimate.coordinates[cells], solver.articulation(pose).layout[part, SIZE]
        around = ((np.abs(coordinates) - 0.5) * size)[:, 1:].max(1) > _SPACING / 2
        cells = cells[(0.5 - coordinates[:, 0]) * size[0] < _SPACING if part else around]
    if not len(cells):
        return np.zeros(0, int), np.zeros((2, 0, 3))
    pixels = frame.camera.project(estimate.rays[cells])
    u, v = (pixels[:, None, None] + step * _STENCIL).astype(np.float32).reshape(len(cells), -1, 2).T
    patches = cv2.remap(frame.grey, u.T.copy(), v.T.copy(), cv2.INTER_LINEAR, None, cv2.BORDER_REPLICATE)
    slopes = patches @ _STENCIL.reshape(-1, 2) / np.abs(_STENCIL).sum() * 4
    steepness, upright = np.linalg.norm(slopes, axis=1), np.abs(slopes).argmax(1)
    order = np.argsort(-steepness)[: np.count_nonzero(steepness > _LEAST_SLOPE)]
    best = np.concatenate([order[upright[order] == kind][:_CONTRASTS] for kind in range(2)])
    rays = frame.camera.rays(np.stack([pixels[best], pixels[best] + _across(slopes[best]) / steepness[best, None]]))
    parts = estimate.parts[cells[best]]
    depths = solver.points(pose, parts, estimate.coordinates[cells[best]])[:, 2:]
    box_from_camera = np.linalg.inv(pose.camera_from_base @ solver.articulation(pose).base_from_boxes[part])
    return parts, apply(box_from_camera, rays * depths)


def _edge_points(solver: Solver, pose: Pose) -> tuple[Array, Array]:
    """Evenly spaced points on the edges that border a face which is turned towards the camera."""
    parts, coordinates = [], []
    starts, ends = UNIT_CORNERS[BOX_EDGES.T]
    for part, facing in enumerate(solver.shown_faces(pose) > 0):
        counts = ((ends - starts) @ solver.articulation(pose).layout[part, SIZE] / _SPACING).astype(int) * facing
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
