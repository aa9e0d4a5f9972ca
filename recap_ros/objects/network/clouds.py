"""Rotations and point clouds in torch."""

from __future__ import annotations

import torch
from scipy.spatial.transform import Rotation
from torch import Tensor

MEAN_RADIUS = 0.5


def icosahedral_anchors() -> Tensor:
    """The (60, 3, 3) rotations of the icosahedron. Every rotation is within 45 degrees of one of them."""
    return torch.tensor(Rotation.create_group("I").as_matrix(), dtype=torch.float32)


def rotation_matrices(vectors: Tensor) -> Tensor:
    """The (..., 3, 3) rotations about `vectors` (..., 3) by their lengths."""
    angles = (vectors.square().sum(-1, keepdim=True) + 1e-12).sqrt()
    x, y, z = (vectors / angles).unbind(-1)
    zero = torch.zeros_like(x)
    cross = torch.stack([torch.stack(row, -1) for row in ((zero, -z, y), (z, zero, -x), (-y, x, zero))], -2)
    identity = torch.eye(3, device=vectors.device)
    return identity + angles.sin()[..., None] * cross + (1 - angles.cos())[..., None] * (cross @ cross)


def normalisation(points: Tensor, weights: Tensor) -> tuple[Tensor, Tensor]:
    """The centre (B, 1, 3) and scale (B, 1, 1) that take clouds (B, N, 3) to a mean radius of 0.5 (Eq. 21).

    `weights` (B, N, 1) sum to one.
    """
    centre = (weights * points).sum(1, keepdim=True)
    radii = ((points - centre).square().sum(-1, keepdim=True) + 1e-8).sqrt()
    return centre, MEAN_RADIUS / (weights * radii).sum(1, keepdim=True).clamp(min=1e-4)


def shares(weights: Tensor) -> Tensor:
    """(B, H, W) weights as (B, H * W, 1) shares of each map's total."""
    flat = weights.flatten(1)[..., None] + 1e-6
    return flat / flat.sum(1, keepdim=True)
