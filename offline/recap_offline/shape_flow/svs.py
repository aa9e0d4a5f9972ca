"""Support vector shapes: a curve as the decision function of an RBF SVM that tells it from its surroundings."""

from __future__ import annotations

import torch
from torch import Tensor

from recap_offline.shape_flow.shapes import Clouds

GAMMA = 0.02
"""The kernel is exp(-GAMMA * squared pixels)."""

_NEGATIVE_OFFSET = 4.0
_NEGATIVE_CLEARANCE = 3.0
_COST = 2.0
_ADMM_STEPS = 40
_ADMM_PENALTY = 0.5
_CHUNK = 16


def train_svm(kernel: Tensor, labels: Tensor, costs: Tensor, steps: int = _ADMM_STEPS) -> tuple[Tensor, Tensor]:
    """Solve the duals of B soft-margin SVMs by ADMM.

    Takes kernels (B, P, P), labels (P,) of +-1 and each point's cost (B, P). Returns the signed weights (B, P) and
    biases (B,) of the decision functions `kernel @ weights + bias`.
    """
    identity = torch.eye(kernel.shape[-1], device=kernel.device)
    inverse = torch.cholesky_inverse(torch.linalg.cholesky(kernel + _ADMM_PENALTY * identity))
    per_bias = inverse.sum(-1)
    low, high = (costs * labels).clamp(max=0), (costs * labels).clamp(min=0)
    weights, excess = torch.zeros_like(costs), torch.zeros_like(costs)
    for _ in range(steps):
        free = ((labels + _ADMM_PENALTY * (weights - excess))[:, None] @ inverse)[:, 0]
        # The bias is the multiplier of the constraint that the weights sum to zero.
        bias = free.sum(-1) / per_bias.sum(-1)
        wanted = free - bias[:, None] * per_bias + excess
        weights = wanted.clamp(low, high)
        excess = wanted - weights
    return weights, bias


def svs_images(clouds: Clouds, height: int, width: int) -> Tensor:
    """The (N, C, height, width) decision functions, from 0 far away to about 1 on a curve. A missing channel is 0."""
    images = torch.zeros(*clouds.present.shape, height, width, device=clouds.points.device)
    batches = zip(*(value[clouds.present].split(_CHUNK) for value in (clouds.points, clouds.tangents)), strict=True)
    images[clouds.present] = torch.cat([_decision_images(points, along, height, width) for points, along in batches])
    return images


def _decision_images(positives: Tensor, tangents: Tensor, height: int, width: int) -> Tensor:
    count, device = positives.shape[1], positives.device
    # Negatives flank the curve, where the paper draws them at random: the result is then the same in any order.
    across = 1j * _NEGATIVE_OFFSET * tangents
    points = torch.view_as_real(torch.cat([positives, positives + across, positives - across], 1))
    distances = torch.cdist(points, points)
    clear = distances[:, count:, :count].amin(-1) > _NEGATIVE_CLEARANCE
    balanced = clear * count / clear.sum(1, keepdim=True).clamp(min=1)
    costs = _COST * torch.cat([torch.ones_like(positives.real), balanced], 1)
    labels = torch.where(torch.arange(3 * count, device=device) < count, 1.0, -1.0)
    weights, bias = train_svm(_rbf(distances), labels, costs)

    columns = _rbf(points[..., :1] - torch.arange(width, device=device))
    rows = _rbf(points[..., 1:] - torch.arange(height, device=device))
    # Far from the curve the decision function equals the bias; on the curve it is 1, the margin.
    return ((rows * weights[..., None]).mT @ columns / (1 - bias[:, None, None])).clamp(min=0)


def _rbf(distances: Tensor) -> Tensor:
    # The floor keeps products of kernel values clear of denormal numbers, which are very slow on a CPU.
    return (-GAMMA * distances.square()).clamp(min=-20).exp()
