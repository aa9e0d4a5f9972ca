"""Support vector shapes: a curve as the decision function of an RBF SVM that tells it from its surroundings."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass

import torch
from torch import Tensor

from recap_offline.shape_flow.shapes import Clouds, batches

GAMMA = 0.06
"""The kernel is exp(-GAMMA * squared pixels)."""

_NEGATIVE_OFFSET = 3.0
_NEGATIVE_CLEARANCE = 2.25
_COST = 2.0
_ADMM_STEPS = 40
_ADMM_PENALTY = 0.5
_LEAST_CONTRAST = 0.1
_MARGIN = 12

Kernels = Callable[[Tensor, Tensor], tuple[Tensor, Tensor]]
"""From curves' points and tangents to the centres and weights of the kernels that draw them."""


@dataclass(frozen=True, eq=False)
class Windows:
    """One channel's `images` (N, 1, H, W), which span `extent` (2,) pixels round `centres` (N, 2) at any resolution.

    An image is blank where its shape's curve is not `present` (N,).
    """

    images: Tensor
    centres: Tensor
    extent: Tensor
    present: Tensor


def train_svm(kernel: Tensor, labels: Tensor, costs: Tensor, steps: int = _ADMM_STEPS) -> tuple[Tensor, Tensor]:
    """Solve the duals of B soft-margin SVMs by ADMM.

    Takes kernels (B, P, P), labels (P,) of +-1 and each point's cost (B, P). Returns the signed weights (B, P) and
    biases (B,) of the decision functions `kernel @ weights + bias`.
    """
    identity = torch.eye(kernel.shape[-1], device=kernel.device)
    # Unlike cholesky_inverse, these three are batched on every device.
    lower = torch.linalg.cholesky_ex(kernel + _ADMM_PENALTY * identity).L
    root = torch.linalg.solve_triangular(lower, identity.to(kernel.dtype).expand_as(lower), upper=False)
    inverse = root.mT @ root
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


def support_vectors(positives: Tensor, tangents: Tensor) -> tuple[Tensor, Tensor]:
    """The centres (B, P, 2) and weights (B, P) of the kernels whose sum is 1 on each curve (B, M) and 0 far from it."""
    count = positives.shape[1]
    # Negatives flank the curve, where the paper draws them at random: the result is then the same in any order.
    across = 1j * _NEGATIVE_OFFSET * tangents
    points = torch.view_as_real(torch.cat([positives, positives + across, positives - across], 1))
    distances = torch.cdist(points, points)
    clear = distances[:, count:, :count].amin(-1) > _NEGATIVE_CLEARANCE
    # Both classes weigh the same in all.
    balanced = clear * count / clear.sum(1, keepdim=True).clamp(min=1)
    costs = _COST * torch.cat([torch.ones_like(positives.real), balanced], 1)
    labels = torch.where(torch.arange(3 * count, device=points.device) < count, 1.0, -1.0)
    weights, bias = train_svm(_rbf(distances), labels, costs)
    # Far from the curve the decision function equals the bias; on the curve it is 1, the margin.
    return points, weights / (1 - bias[:, None]).clamp(min=_LEAST_CONTRAST)


def svs_images(clouds: Clouds, limit: int, kernels: Kernels = support_vectors) -> list[Windows]:
    """Each channel's images, just large enough for its curves but no more than `limit` pixels a side."""
    channels = []
    for points, tangents, present in zip(
        *(x.unbind(1) for x in (clouds.points, clouds.tangents, clouds.present)), strict=True
    ):
        low, high = torch.view_as_real(points).aminmax(dim=1)
        extent = ((high - low).amax(0) + 2 * _MARGIN).clamp(max=limit).ceil()
        width, height = (extent.int() + 1).tolist()
        centres = (low + high) / 2
        local = points - torch.view_as_complex(centres)[:, None]
        images = low.new_empty(len(points), 1, height, width)
        for rows in batches(points, (3 * points.shape[1]) ** 2):
            places, weights = kernels(local[rows], tangents[rows])
            across, down = (
                _rbf(places[..., axis, None] + (side - 1) / 2 - torch.arange(side, device=points.device))
                for axis, side in enumerate((width, height))
            )
            images[rows, 0] = ((down * weights[..., None]).mT @ across).clamp(min=0)
        channels.append(Windows(images.masked_fill_(~present[:, None, None, None], 0), centres, extent, present))
    return channels


def _rbf(distances: Tensor) -> Tensor:
    # The floor keeps products of kernel values clear of denormal numbers, which are very slow on a CPU.
    return (-GAMMA * distances.square()).clamp(min=-20).exp()
