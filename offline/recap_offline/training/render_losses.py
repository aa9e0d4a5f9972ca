"""The supervised losses, for renders, whose labels come for free."""

from __future__ import annotations

from typing import NamedTuple

import torch
from torch import Tensor
from torch.nn import functional

from recap_offline.training.cache import Batch
from recap_ros.geometry.kinematics import ORIGIN, SIZE
from recap_ros.objects.estimate import MAP_CELLS
from recap_ros.objects.network.clouds import normalisation, shares
from recap_ros.objects.network.pose_head import MAX_RESIDUAL, Aligned, Candidates, Dense

WEIGHTS = {
    "labels": 3.0,
    "coordinates": 12.0,
    "errors": 0.5,
    "anchor": 0.1,
    "rotation": 1.0,
    "state": 1.0,
    "joint": 0.3,
    "shape": 0.3,
    "handle": 3.0,
    "mirror": 0.5,
}
_THINNEST = 0.08
"""A box side counts as at least this many base widths, so that the faces of a thin part are told apart."""
_NEAR_BOX = 0.2
_HANDLE_WEIGHT = 3.0
_TWIN_PREFERENCE = 0.6
"""The pose that looks the same replaces the true one only if it is this much nearer to the prediction."""


class Cloud(NamedTuple):
    """A rendered point map (B, H, W, 3) in the lens's frame, its `mask`, and the mask's normalisation."""

    points: Tensor
    mask: Tensor
    centre: Tensor
    scale: Tensor

    def normalised(self, points: Tensor) -> Tensor:
        """Any (B, N, 3) points under the cloud's normalisation."""
        return (points - self.centre) * self.scale


def rendered_cloud(batch: Batch) -> Cloud:
    """The cloud of a batch's `depth`, `labels` and `reach`."""
    along = (torch.arange(MAP_CELLS, device=batch["depth"].device) + 0.5) / MAP_CELLS * 2 - 1
    plane = torch.stack(torch.meshgrid(along, along, indexing="xy"), -1) * batch["reach"][:, None, None, None]
    points = functional.pad(plane, (0, 1), value=1.0) * batch["depth"][..., None]
    mask = (batch["labels"] > 0).float()
    return Cloud(points, mask, *normalisation(points.flatten(1, 2), shares(mask)))


def point_loss(points: Tensor, cloud: Cloud, normalised: bool = True) -> Tensor:
    """The mean L1 distance of a predicted point map from the true one, on the object, once both are normalised."""
    points = points.flatten(1, 2)
    if not normalised:
        centre, scale = normalisation(points, shares(cloud.mask))
        points = (points - centre) * scale
    errors = (points - cloud.normalised(cloud.points.flatten(1, 2))).abs()
    return (errors * shares(cloud.mask)).sum((1, 2)).mean()


def dense_losses(dense: Dense, cloud: Cloud, batch: Batch) -> tuple[dict[str, Tensor], Tensor]:
    """The weighted terms of the dense outputs, and each sample's `lens_from_base` that they were held to."""
    labels = batch["labels"].long()
    parts = torch.arange(dense.coordinates.shape[3], device=labels.device)
    member = (labels.flatten(1)[:, None] == parts[:, None] + 1).float()
    maps = batch["boxes_from_lens"]
    truth = maps[..., :3, :3] @ cloud.points.flatten(1, 2).transpose(1, 2)[:, None, None] + maps[..., :3, 3:]
    # The furniture around a drawer counts for less, the further it is from the opening.
    beyond = ((truth[:, 0].abs() - 0.5) * batch["layout"][:, :, SIZE, :, None]).amax(2).clamp(min=0)
    member = member / (1 + (beyond / _NEAR_BOX) ** 2)
    # Each part counts by the root of its area: one that is seen edge on still fixes the joint.
    weights = member / member.sum(-1, keepdim=True).clamp(min=16).sqrt()
    weights = weights / weights.sum((1, 2), keepdim=True)
    predicted = dense.coordinates.flatten(1, 2).permute(0, 2, 3, 1)[:, None]
    errors = ((predicted - truth).abs() * batch["layout"][:, None, :, SIZE, :, None].clamp(min=_THINNEST)).sum(3)
    means = (errors * weights[:, None]).sum((2, 3))
    samples, twin = (
        torch.arange(len(labels), device=labels.device),
        (means[:, 1] < _TWIN_PREFERENCE * means[:, 0]).long(),
    )
    log_errors = dense.log_errors.flatten(1)[:, None]
    likelihood = errors[samples, twin] / 2 * torch.exp(-log_errors) + log_errors
    terms = {
        "labels": functional.cross_entropy(dense.logits.flatten(0, 2), labels.flatten()),
        "coordinates": means[samples, twin].mean(),
        "errors": (likelihood * weights).sum((1, 2)).mean(),
    }
    return _weighted(terms), batch["lens_from_base"][samples, twin]


def handle_loss(dense: Dense, batch: Batch) -> dict[str, Tensor]:
    """The cells that lie on the handle, which are few, count for more than the others."""
    truth = batch["handle"].float()
    loss = functional.binary_cross_entropy_with_logits(dense.handle, truth, 1 + (_HANDLE_WEIGHT - 1) * truth)
    return _weighted({"handle": loss})


def mirror_loss(aligned: Aligned, batch: Batch) -> dict[str, Tensor]:
    """The odds that the object is its layout's mirror image."""
    loss = functional.binary_cross_entropy_with_logits(aligned.mirror_odds, batch["mirrored"].float())
    return _weighted({"mirror": loss})


def anchor_angles(anchors: Tensor, rotation: Tensor) -> Tensor:
    """The angles (B, 60) between the anchors and rotations (B, 3, 3)."""
    return ((torch.einsum("aij,bij->ba", anchors, rotation) - 1) / 2).clamp(-1, 1).acos()


def anchor_losses(candidates: Candidates, angles: Tensor, rotation: Tensor) -> dict[str, Tensor]:
    """Anchors should score by their nearness to the true rotation, and those that can reach it should."""
    nearness = (MAX_RESIDUAL - angles).clamp(min=0) ** 2
    nearness = nearness / nearness.sum(1, keepdim=True)
    misses = ((candidates.rotations - rotation[:, None]).square().sum((2, 3)) + 1e-6).sqrt()
    score = functional.cross_entropy(candidates.scores, nearness)
    return _weighted({"anchor": score, "rotation": (nearness * misses).sum(1).mean()})


def joint_pivots(cloud: Cloud, lens_from_base: Tensor, layout: Tensor) -> Tensor:
    """The joints' origins (B, J, 3) in the normalised cloud."""
    origins = layout[:, 1:, ORIGIN] @ lens_from_base[:, :3, :3].transpose(1, 2) + lens_from_base[:, None, :3, 3]
    return cloud.normalised(origins)


def joint_losses(aligned: Aligned, pivots: Tensor, axes: Tensor, states: Tensor, shape: Tensor) -> dict[str, Tensor]:
    """The joints and the layout against their true values; `pivots` are turned like the base, but not shifted."""
    pivot_error = (aligned.pivots - aligned.translation[:, None] - pivots).abs().sum(-1).mean()
    terms = {
        "state": functional.l1_loss(aligned.states, states),
        "joint": pivot_error + (aligned.directions - axes).abs().sum(-1).mean(),
        "shape": functional.mse_loss(aligned.shape, shape),
    }
    return _weighted(terms)


def _weighted(terms: dict[str, Tensor]) -> dict[str, Tensor]:
    return {name: WEIGHTS[name] * term for name, term in terms.items()}
