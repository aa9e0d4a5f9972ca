"""Closest points between curves, and the similarity ICP. The reference is centred, with a mean square radius of 1."""

from __future__ import annotations

import math
from dataclasses import dataclass, replace

import torch
from torch import Tensor

from recap_offline.shape_flow.shapes import Clouds, batches, squared, unit

_STEPS = 8
_TURNS = 12
_ANCHOR_SHARE = 0.3
"""The weight of all anchors together, against 1 for all points."""
_FACING = 0.12
"""Points of closed curves that face opposite ways count as twice this far apart, so a limb's sides are not mixed up."""
_END = 1.0
"""Likewise for an end and a point that is not one."""
_DISTINCT = math.cos(math.radians(25))


@dataclass(frozen=True, eq=False)
class Matches:
    """For each point (N, C, M) of one cloud, the `index` of its match in the other and the complex `gap` to close.

    A gap runs from the reference's point to the shape's, whose `tangent` it has.
    """

    index: Tensor
    gap: Tensor
    tangent: Tensor


def closest(points: Tensor, reference: Clouds, clouds: Clouds) -> tuple[Matches, Matches]:
    """The matches of the reference's moved `points` (N, C, M), and those of the shapes' points.

    Both directions count, so that the reference neither shrinks nor misses a protrusion.
    """
    # Tangents turn as the chord between a point's neighbours does.
    after, before = (value.roll(-1, -1) - value.roll(1, -1) for value in (points, reference.points))
    tangents = reference.tangents * unit(after * before.conj())
    ours, theirs = _features(points, tangents, reference), _features(clouds.points, clouds.tangents, clouds)
    distances = ours.square().sum(-1, keepdim=True) - 2 * ours @ theirs.mT + theirs.square().sum(-1)[..., None, :]
    ahead, behind = distances.min(-1).indices, distances.min(-2).indices
    return (
        Matches(ahead, clouds.points.gather(-1, ahead) - points, clouds.tangents.gather(-1, ahead)),
        Matches(behind, clouds.points - points.gather(-1, behind), clouds.tangents),
    )


def gaps_across(points: Tensor, reference: Clouds, clouds: Clouds) -> Tensor:
    """The shortest moves (N, C, M), in any unit, that put the reference's moved `points` on the shapes' curves.

    Ends go to ends. Points stay where a channel is missing.
    """
    radius = moments(reference.vertices, vertex_weights(reference, reference))[1].sqrt()
    ahead, _ = closest(points / radius, reference, replace(clouds, points=clouds.points / radius))
    across = 1j * (ahead.gap * ahead.tangent.conj()).imag * ahead.tangent
    return torch.where(reference.ends, ahead.gap, across) * radius * clouds.present[..., None]


def _features(points: Tensor, tangents: Tensor, clouds: Clouds) -> Tensor:
    facing = tangents * (_FACING * clouds.sided)
    return torch.stack([points.real, points.imag, facing.real, facing.imag, _END * clouds.ends.expand_as(points)], -1)


def vertex_weights(reference: Clouds, clouds: Clouds) -> Tensor:
    """The (N, C M + K) weights of the points, which sum to 1, and of the anchors; zero for missing ones."""
    points = clouds.present.repeat_interleave(clouds.points.shape[-1], 1)
    anchors = (clouds.anchored & reference.anchored) * (_ANCHOR_SHARE / max(clouds.anchors.shape[-1], 1))
    return torch.cat([points / points.sum(1, keepdim=True), anchors], 1)


def moments(points: Tensor, weights: Tensor) -> tuple[Tensor, Tensor]:
    """The weighted centre and variance of each row of points."""
    weights = weights / weights.sum(1, keepdim=True).clamp(min=1e-9)
    centre = (weights * points).sum(1)
    return centre, (weights * squared(points - centre[:, None])).sum(1)


def similarity(source: Tensor, target: Tensor, weights: Tensor) -> tuple[Tensor, Tensor]:
    """The least-squares factor and shift (N,) that take the points `source` to `target`."""
    (centre, variance), (goal, _) = moments(source, weights), moments(target, weights)
    covariance, _ = moments((source - centre[:, None]).conj() * (target - goal[:, None]), weights)
    factor = covariance / variance.clamp(min=1e-12)
    return factor, goal - factor * centre


def undone(clouds: Clouds, factors: Tensor, shifts: Tensor) -> Clouds:
    """Shapes in the reference's frame, given the similarities (N,) that lay the reference over them."""
    inverse = factors.conj() / squared(factors)
    return clouds.moved(inverse, -1 * shifts * inverse)


def align(reference: Clouds, clouds: Clouds, keep: int) -> tuple[Tensor, Tensor]:
    """Similarities z -> factor z + shift, both (S, N), that lay the reference over each shape: up to `keep` of them.

    Two anchors settle a shape's rotation. Without them, the best distinct results of starts all round are kept.
    """
    shared = clouds.anchored & reference.anchored
    heading = unit(similarity(reference.anchors, clouds.anchors, shared.float())[0])
    labelled = (shared.sum(1) >= 2) & (squared(heading) > 0.5)
    if labelled.all():
        return _iterate(reference, clouds, heading[None])[:2]
    angles = torch.arange(_TURNS, device=heading.device)[:, None] * (2 * math.pi / _TURNS)
    turns = torch.where(labelled, heading, torch.complex(angles.cos(), angles.sin()))
    factors, shifts, costs = _iterate(reference, clouds, turns)
    best = []
    for _ in range(keep):
        best.append(costs.argmin(0, keepdim=True))
        alike = unit(factors * factors.gather(0, best[-1]).conj()).real > _DISTINCT
        costs = costs.masked_fill(alike, math.inf)
    return factors.gather(0, torch.cat(best)), shifts.gather(0, torch.cat(best))


def _iterate(reference: Clouds, clouds: Clouds, turns: Tensor) -> tuple[Tensor, Tensor, Tensor]:
    """ICP from the unit rotations `turns` (S, N): the factors, shifts and mean squared gaps, all (S, N)."""
    source, results = reference.vertices, []
    owners = torch.arange(turns.numel(), device=turns.device) % len(clouds)
    for rows in batches(owners, reference.points.numel() * reference.points.shape[-1]):
        shapes = clouds[owners[rows]]
        weights = vertex_weights(reference, shapes)
        (centre, variance), (goal, spread) = moments(source, weights), moments(shapes.vertices, weights)
        scale = (spread / variance.clamp(min=1e-9)).sqrt().clamp(min=1e-9)
        factor = scale * turns.flatten()[rows]
        shift = goal - factor * centre
        for _ in range(_STEPS):
            local = undone(shapes, factor, shift)
            points = reference.points.expand_as(local.points)
            ahead, behind = closest(points, reference, local)
            sources = [_joined(x, reference.anchors) for x in (points, points.gather(-1, behind.index))]
            targets = [_joined(x, local.anchors) for x in (points + ahead.gap, local.points)]
            change, offset = similarity(torch.cat(sources, 1), torch.cat(targets, 1), weights.repeat(1, 2))
            # The size stays that of the moments, since least squares shrinks what it cannot match.
            turned = torch.where(squared(change) > 0, unit(change), 1)
            factor, shift = factor * turned, shift + factor * (offset + (change - turned) * centre)
        gaps = (squared(ahead.gap) + squared(behind.gap)).mean(-1)
        results.append((factor, shift, (gaps * shapes.present).sum(1)))
    factors, shifts, costs = (torch.cat(values).view_as(turns) for values in zip(*results, strict=True))
    return factors, shifts, costs


def _joined(points: Tensor, anchors: Tensor) -> Tensor:
    return torch.cat([points.flatten(1), anchors.expand(len(points), -1)], 1)
