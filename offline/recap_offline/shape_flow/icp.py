"""Iterative closest points against one reference: a similarity, then the optimal-step non-rigid ICP of Amberg et al."""

from __future__ import annotations

import math

import torch
from torch import Tensor

from recap_offline.shape_flow.shapes import Clouds

_CHUNK = 64
_ICP_STEPS = 12
_ICP_TURNS = 8
_ANCHOR_SHARE = 0.3
"""The weight of all anchors together, against 1 for a channel."""

_STIFFNESSES = (300.0, 30.0, 10.0, 3.0, 1.0)
_NICP_STEPS = 16
_MOMENTUM = 0.9
_RIDGE = 1e-6


def _closest(moving: Tensor, fixed: Clouds) -> tuple[Tensor, Tensor]:
    """Where each of the points `moving` (N, C, M) should go, and the mean squared gap (N, C) between the clouds.

    Matches count in both directions, so that a cloud neither shrinks nor misses a protrusion. A fixed point stands
    for its stretch of curve, so that the moving ones can slide.
    """
    distances = torch.cdist(torch.view_as_real(moving), torch.view_as_real(fixed.points))
    forward, backward = distances.min(-1), distances.min(-2)
    reach = fixed.points.diff().abs().median(-1, keepdim=True).values

    def pull(gaps: Tensor, tangents: Tensor) -> Tensor:
        return gaps - tangents * (gaps * tangents.conj()).real.clamp(-reach, reach)

    ahead = pull(fixed.points.gather(-1, forward.indices) - moving, fixed.tangents.gather(-1, forward.indices))
    behind = pull(fixed.points - moving.gather(-1, backward.indices), fixed.tangents)
    votes = torch.ones_like(forward.values).scatter_add(-1, backward.indices, torch.ones_like(backward.values))
    goals = moving + ahead.scatter_add(-1, backward.indices, behind) / votes
    return goals, (forward.values.square() + backward.values.square()).mean(-1)


def _landmarks(clouds: Clouds) -> Tensor:
    return torch.cat([clouds.points.flatten(1), clouds.anchors], 1)


def _weights(reference: Clouds, clouds: Clouds) -> Tensor:
    """The (N, C M + K) weights of the points and anchors; zero for missing ones."""
    count, anchors = clouds.points.shape[-1], max(clouds.anchors.shape[-1], 1)
    anchored = (clouds.anchored & reference.anchored) * (_ANCHOR_SHARE * count / anchors)
    return torch.cat([clouds.present.repeat_interleave(count, 1), anchored], 1)


def _moments(points: Tensor, weights: Tensor) -> tuple[Tensor, Tensor]:
    """The weighted centre and variance of each row of points."""
    weights = weights / weights.sum(1, keepdim=True).clamp(min=1e-9)
    centre = (weights * points).sum(1)
    return centre, (weights * (points - centre[:, None]).abs().square()).sum(1)


def _similarity(source: Tensor, target: Tensor, weights: Tensor) -> tuple[Tensor, Tensor]:
    """The least-squares factor and shift (N,) that take the points `source` to `target`."""
    (centre, variance), (goal, _) = _moments(source, weights), _moments(target, weights)
    covariance, _ = _moments((source - centre[:, None]).conj() * target, weights)
    factor = covariance / variance.clamp(min=1e-12)
    return factor, goal - factor * centre


def align(reference: Clouds, clouds: Clouds) -> tuple[Tensor, Tensor]:
    """The similarities z -> factor z + shift, both (N,), that lay the reference over each shape.

    Two anchors settle a shape's rotation; without them the best of several starts does.
    """
    factors, shifts = zip(*(_align(reference, chunk) for chunk in clouds.chunks(_CHUNK)), strict=True)
    return torch.cat(factors), torch.cat(shifts)


def _align(reference: Clouds, clouds: Clouds) -> tuple[Tensor, Tensor]:
    source, weights = _landmarks(reference), _weights(reference, clouds)
    (centre, variance), (goal, spread) = _moments(source, weights), _moments(_landmarks(clouds), weights)
    shared = clouds.anchored & reference.anchored
    labelled = shared.sum(1) >= 2
    heading = _similarity(reference.anchors, clouds.anchors, shared.float())[0].sgn()
    tries = []
    for turn in range(1 if labelled.all() else _ICP_TURNS):
        angle = 2 * math.pi * turn / _ICP_TURNS
        factor = (spread / variance).sqrt() * torch.where(labelled, heading, complex(math.cos(angle), math.sin(angle)))
        shift = goal - factor * centre
        for _ in range(_ICP_STEPS):
            goals, gaps = _closest(reference.points * factor[:, None, None] + shift[:, None, None], clouds)
            factor, shift = _similarity(source, torch.cat([goals.flatten(1), clouds.anchors], 1), weights)
        tries.append((factor, shift, (gaps * clouds.present).sum(1)))
    factors, shifts, costs = (torch.stack(values) for values in zip(*tries, strict=True))
    best = costs.argmin(0, keepdim=True)
    return factors.gather(0, best)[0], shifts.gather(0, best)[0]


def nicp(reference: Clouds, clouds: Clouds) -> Tensor:
    """The (N, C M + K) displacements that take the reference's points, then its anchors, onto each aligned shape."""
    vertices = _landmarks(reference)[0]
    size = reference.points.numel()
    patterns, members = torch.unique(_weights(reference, clouds), dim=0, return_inverse=True)
    displacements = vertices.new_zeros(len(clouds), len(vertices))
    for number, weights in enumerate(patterns):
        # Shapes that lack the same channels share their linear systems.
        steps = [_optimal_step(vertices, weights, stiffness) for stiffness in _STIFFNESSES]
        for rows in torch.nonzero(members == number)[:, 0].split(_CHUNK):
            chunk, moves = clouds[rows], displacements[rows]
            for step in steps:
                before = moves
                for _ in range(_NICP_STEPS):
                    guess = vertices + moves + _MOMENTUM * (moves - before)
                    goals, _ = _closest(guess[:, :size].view_as(chunk.points), chunk)
                    before, moves = moves, (torch.cat([goals.flatten(1), chunk.anchors], 1) - vertices) @ step.T
            displacements[rows] = moves
    return displacements


def _optimal_step(vertices: Tensor, weights: Tensor, stiffness: float) -> Tensor:
    """The (V, V) map from wanted to optimal displacements, when each vertex has an affine map like its neighbours'."""
    unit = (vertices - vertices.mean()).to(torch.complex128)
    unit = unit / unit.abs().square().mean().sqrt()
    edges = (1 + ((unit[:, None] - unit).abs() * len(unit) ** 0.5).square()) ** -2
    laplacian = edges.sum(1).diag() - edges
    data = torch.cat([unit.real.diag(), unit.imag.diag(), torch.ones_like(unit.real).diag()], 1)
    weighted = data.T * weights
    system = stiffness * torch.block_diag(laplacian, laplacian, laplacian) + weighted @ data
    system.diagonal().add_(_RIDGE)
    return (data @ torch.linalg.solve(system, weighted)).to(vertices.dtype)
