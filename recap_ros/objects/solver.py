"""Fitting a category's kinematic model to what the image shows."""

from __future__ import annotations

from dataclasses import dataclass, replace
from functools import lru_cache

import numpy as np

from recap_ros.arrays import Array
from recap_ros.geometry.kinematics import BOX_EDGES, CENTRE, MIRROR, UNIT_CORNERS, Articulation
from recap_ros.geometry.transforms import apply, cross
from recap_ros.objects.category import Category
from recap_ros.objects.estimate import Estimate
from recap_ros.objects.layout import LayoutSpace
from recap_ros.objects.pose import Belief, Pose

_POINTS_PER_PART = 160
_INDEPENDENT_POINTS = 30
"""Neighbouring cells err together, so a dense map is worth about this many independent points."""
_OUTLIER_SIGMAS = 2.5
_ITERATIONS = 10
_CONVERGED = 2e-3
_REGRESSION_SIGMAS = {"turn": 0.1, "shift": 100.0, "state": 0.2, "shape": 1.0}


@dataclass(frozen=True, eq=False)
class Constraints:
    """Points of the model, by `parts` (N,) and box `coordinates` (N, 3), each seen in a plane through the camera.

    The planes' unit `normals` are (N, 3), and `sigmas` (N,) are the expected angles by which the points miss them.
    Each constraint counts as `weight` of an independent one.
    """

    parts: Array
    coordinates: Array
    normals: Array
    sigmas: Array
    weight: float = 1.0


@dataclass(frozen=True, eq=False)
class Fit:
    """A solved pose, and by how many of its sigmas each constraint is missed."""

    belief: Belief
    misses: Array


@dataclass(frozen=True, eq=False)
class Solver:
    """Robust Gauss-Newton over the pose, joint states and proportions of one category."""

    category: Category
    space: LayoutSpace

    # Several steps of one frame ask for the same few poses.
    @lru_cache(maxsize=4)  # noqa: B019
    def articulation(self, pose: Pose) -> Articulation:
        """The boxes and joints of a pose, in its base's frame."""
        articulation = self.category.articulate(self.space.layout(pose.shape), pose.states)
        return articulation.mirrored() if pose.mirrored else articulation

    def corners(self, pose: Pose) -> Array:
        """The corners of all boxes in the camera's frame."""
        return apply(pose.camera_from_base, self.articulation(pose).corners())

    def extent(self, pose: Pose) -> Array:
        """The corners that bound what can be seen, in the camera's frame."""
        return apply(pose.camera_from_base, self.category.extent(self.articulation(pose)))

    def points(self, pose: Pose, parts: Array, coordinates: Array) -> Array:
        """Where box `coordinates` (..., N, 3) on `parts` (N,) lie in the camera's frame."""
        return apply(pose.camera_from_base, self.articulation(pose).points(parts, coordinates))

    def eyes(self, pose: Pose) -> Array:
        """The camera's place (parts, 3) in each part's box coordinates."""
        return np.linalg.inv(pose.camera_from_base @ self.articulation(pose).base_from_boxes)[:, :3, 3]

    def shown_faces(self, pose: Pose) -> Array:
        """For the `BOX_EDGES` (parts, 12), how many of the two faces at each are turned towards the camera."""
        return np.asarray((UNIT_CORNERS[BOX_EDGES].sum(1) * self.eyes(pose)[:, None] > 0.5).sum(2))

    def fit_dense(self, estimate: Estimate) -> Fit:
        """Fit the dense correspondences, starting from the regressed pose, which is also a weak prior."""
        if not self.category.mirrors:
            return self._fit_side(estimate, False)
        plain, mirrored = self._fit_side(estimate, False), self._fit_side(estimate, True)
        return mirrored if _cost(mirrored) - _cost(plain) < estimate.mirror_odds else plain

    def _fit_side(self, estimate: Estimate, mirrored: bool) -> Fit:
        chosen = estimate.spread(_POINTS_PER_PART)
        rays = estimate.rays[chosen]
        across = cross(rays, np.array([0.0, 1.0, 0.0]))
        across /= np.linalg.norm(across, axis=1, keepdims=True)
        normals, twice = np.concatenate([across, cross(rays, across)]), np.tile(chosen, 2)
        parts, coordinates, errors = estimate.parts[twice], estimate.coordinates[twice], estimate.errors[twice]

        pose = Pose(estimate.rotation, np.zeros(3), estimate.states, estimate.shape, mirrored)
        turned = self.points(pose, parts, coordinates)
        weighted = normals / errors[:, None]
        translation = np.linalg.lstsq(weighted, -(weighted * turned).sum(1), rcond=None)[0]
        # The planes are the same for an object behind the camera.
        distance = max(float(np.linalg.norm(translation)), 0.5)
        translation = translation if translation @ rays.mean(0) > 0.3 else distance * rays.mean(0)
        pose = replace(pose, translation=translation)
        weight = min(_INDEPENDENT_POINTS / len(chosen), 0.5)
        constraints = Constraints(parts, coordinates, normals, errors / distance, weight)
        return self.fit(constraints, Belief(pose, pose.covariance(**_REGRESSION_SIGMAS)))

    def fit(self, constraints: Constraints, prior: Belief, iterations: int = _ITERATIONS) -> Fit:
        """The most probable pose given the constraints and the prior, from which the search starts."""
        pose, prior_information = prior.pose, np.linalg.inv(prior.covariance)
        for iteration in range(iterations):
            misses, jacobian = self.linearise(pose, constraints)
            # At the start, most of a miss is the pose's fault and not the constraint's.
            tolerance = _OUTLIER_SIGMAS * (1 + np.abs(misses).mean() * (iteration < 2))
            weighted = jacobian.T * (constraints.weight / (1 + (misses / tolerance) ** 2))
            information = weighted @ jacobian + prior_information
            step = -np.linalg.solve(information, weighted @ misses + prior_information @ pose.step_from(prior.pose))
            pose = pose.moved(step)
            if iteration >= 2 and np.abs(step[: pose.joints.stop]).max() < _CONVERGED:
                break
        return Fit(Belief(pose, np.linalg.inv(information)), misses + jacobian @ step)

    def linearise(self, pose: Pose, constraints: Constraints) -> tuple[Array, Array]:
        """The constraints' misses (N,) in sigmas, and their Jacobian with respect to a step of the pose."""
        points = self.points(pose, constraints.parts, constraints.coordinates)
        distances = np.sqrt(np.einsum("ni,ni->n", points, points))
        angles = np.einsum("ni,ni->n", constraints.normals, points) / distances
        slopes = constraints.normals - points * (angles / distances)[:, None]
        slopes /= (distances * constraints.sigmas)[:, None]
        turned = points - pose.translation
        return angles / constraints.sigmas, self.jacobian(
            pose, constraints.parts, constraints.coordinates, turned, slopes
        )

    def jacobian(self, pose: Pose, parts: Array, coordinates: Array, turned: Array, slopes: Array) -> Array:
        """Carry `slopes` (N, 3) at points of the model over to a step. `turned` are the points less the translation."""
        articulation, slopes_in_base = self.articulation(pose), slopes @ pose.rotation
        by_state = articulation.state_gradient(parts, turned @ pose.rotation, slopes_in_base)
        by_shape = articulation.layout_gradient(parts, coordinates, slopes_in_base)
        if pose.mirrored:
            by_shape.reshape(len(parts), -1, 3, 3)[:, :, CENTRE:] *= MIRROR
        by_shape = by_shape @ self.space.modes.reshape(by_shape.shape[1], -1)
        return np.concatenate([cross(turned, slopes), slopes, by_state, by_shape], 1)


def _cost(fit: Fit) -> float:
    """The negative log likelihood of a dense fit."""
    return float(_INDEPENDENT_POINTS * _OUTLIER_SIGMAS**2 * np.log1p((fit.misses / _OUTLIER_SIGMAS) ** 2).mean())
