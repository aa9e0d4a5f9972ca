"""Fitting an outline model: project-out inverse-compositional Gauss-Newton, from coarse to fine, under priors."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from recap_ros.arrays import Array
from recap_ros.outlines.points import as_pixels
from recap_ros.people.aam import Appearance, OutlineModel
from recap_ros.people.features import View, patches
from recap_ros.people.limb import LimbShape, Pose, segment_distances

ITERATIONS = 2
"""Gauss-Newton steps at each scale."""

_PATCH_WEIGHT = 1.5
"""Of the appearance against the priors."""
_SIZE_SIGMA = 0.15
_TIP_SIGMA = 0.45
"""In lengths of the last bone."""
_TOUCHING = 1.2
_JOINT_SHARE = 0.2
"""Of the fit's move, the share that is the joint's. The rest is a sleeve that hangs off the bone."""
_LONGEST_STEP = 1.5
_RATE = 0.6
"""Full steps overshoot, since one limb's edge is sharper than the mean's."""

_ON_LIMB = 0.2
_GAP_COST = 3.0
"""How much more a gap counts against a stretch, so that no outline bridges the background."""
_SHORTEST = 0.1
_WHOLE = 0.07
"""A limb that is seen to within this share of its length from an end is seen to that end."""


@dataclass(frozen=True, eq=False)
class Fit:
    """A limb's pose, the stretch of stations (2,) that is seen, and a score: near 1 on a limb, near 0 when lost.

    `offsets` (J - 1,) lead from the bones that draw the outline best to the joints that are published.
    """

    pose: Pose
    seen: Array
    score: float
    offsets: Array

    def spine(self, shape: LimbShape) -> Array:
        """Points along the middle of the stretch that is seen."""
        stations, mix = shape.spine
        first, last = np.searchsorted(stations, self.seen)
        return mix[first : last + 1] @ self.pose.joints


def fit(
    model: OutlineModel,
    view: View,
    start: Pose,
    sigmas: Array,
    iterations: int = ITERATIONS,
    rivals: Sequence[Pose] = (),
) -> Fit:
    """Fit from a start that is also the prior's mean. `sigmas` (J - 1,) is how far off its joints may be, in sizes.

    `rivals` are other limbs on the same map. Where one touches this limb, the map shows no edge to fit.
    """
    pose, rest = start, model.shape.rest
    prior = _prior(np.append(sigmas, _TIP_SIGMA * (rest[-1] - rest[-2])), len(start.weights))
    outline, clear = model.shape.outline(start), np.ones(len(model.shape.mean), bool)
    for rival in rivals:
        clear &= segment_distances(outline, rival.joints).min(1) > _TOUCHING * rival.size
    for scale in model.scales:
        for _ in range(iterations):
            hessian, gradient = _appearance_terms(model.shape, scale, view, pose, clear)
            step = np.linalg.solve(hessian + prior, prior @ pose.step_to(start) - gradient)
            pose = model.shape.limited(pose.stepped(step * _RATE / max(np.abs(step).max() / _LONGEST_STEP, 1)))
    seen = _seen_stretch(model.shape, view, pose)
    offsets = (1 - _JOINT_SHARE) * (start.joints - pose.joints)[:-1]
    return Fit(pose, seen, _score(model, view, pose, seen), offsets)


def _appearance_terms(shape: LimbShape, scale: Appearance, view: View, pose: Pose, clear: Array) -> tuple[Array, Array]:
    """The Hessian and gradient of the patches' cost. Only the shape's Jacobian is not precomputed."""
    outline, frames = shape.outline(pose), shape.skin.frames(pose)
    features, limb = patches(view, pose, outline, frames, scale.grid, scale.channels)
    # A patch with no limb under it is occluded, and says nothing on where the edge is.
    weights = _PATCH_WEIGHT * limb.max(1) * (clear & view.covers(outline) & shape.exposed(pose, outline))
    pulls = scale.descent @ (features - scale.mean)[..., None]
    local = pose.handed(shape.jacobian(pose, outline, frames) / frames[:, None])
    jacobian = as_pixels(local).swapaxes(1, 2)
    weighted = (jacobian * weights[:, None, None]).reshape(-1, local.shape[1]).T
    return weighted @ (scale.hessians @ jacobian).reshape(-1, local.shape[1]), weighted @ pulls.ravel()


def _prior(sigmas: Array, modes: int) -> Array:
    """The priors' information matrix. The tip, which no network marks, is tied to the joint before it."""
    count, ties = len(sigmas), np.diag(1 / sigmas)
    ties[-1, -2] = -ties[-1, -1]
    rows = np.eye(2 * count + 1 + modes)
    rows[:count, :count] = rows[count : 2 * count, count : 2 * count] = ties
    rows[2 * count, 2 * count] = 1 / _SIZE_SIGMA
    return rows.T @ rows


def _seen_stretch(shape: LimbShape, view: View, pose: Pose) -> Array:
    """The first and last station of the stretch that the maps support best; equal when there is none."""
    stations, mix = shape.spine
    end, spine = stations[-1], mix @ pose.joints
    support = (view.parts(spine[None])[0, :, 2] - _ON_LIMB) * view.covers(spine)
    support = np.minimum(support, _GAP_COST * support)
    # What lies at or past the image's edge is left to the clipping, so it must not end a stretch.
    support = np.where(view.covers(spine, pose.size), support, support.clip(min=0))
    totals = np.append(0, (support + 1e-6).cumsum())
    last = int((totals - np.minimum.accumulate(totals)).argmax())
    first = int(totals[: last + 1].argmin())
    if (support[first:last] > 0).sum() * stations[1] < _SHORTEST * end:
        return np.zeros(2)
    low, high = stations[first], stations[last - 1]
    return np.array([low if low > _WHOLE * end else 0, high if high < (1 - _WHOLE) * end else end])


def _score(model: OutlineModel, view: View, pose: Pose, seen: Array) -> float:
    """The overlap of the limb's probability with what the model expects, under the patches that are seen."""
    shape, scale = model.shape, model.scales[0]
    outline = shape.outline(pose)
    used = view.covers(outline) & (shape.stations >= seen[0]) & (shape.stations <= seen[1])
    if seen[0] == seen[1] or not used.any():
        return 0.0
    _, limb = patches(view, pose, outline, shape.skin.frames(pose), scale.grid, ["limb"])
    expected = np.split(scale.mean, len(scale.channels), 1)[scale.channels.index("limb")]
    return float(np.minimum(limb, expected)[used].sum() / np.maximum(limb, expected)[used].sum())
