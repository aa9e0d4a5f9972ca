"""ReCAP's pose head, which reads the point cloud together with its fused tokens."""

from __future__ import annotations

import math
from typing import NamedTuple

import torch
from torch import Tensor, nn
from torch.nn import functional

from recap_ros.inference.network.layers import Block, LocalBlock, mlp, subdivide
from recap_ros.objects.category import Category
from recap_ros.objects.estimate import LAYOUT_MODES, SUBCELLS
from recap_ros.objects.network.clouds import icosahedral_anchors, normalisation, rotation_matrices, shares

MAX_RESIDUAL = math.radians(50)
_POINT_FEATURES = 32
_MOMENTS = 24
_HIDDEN = 128
_NEVER = -20.0


class Dense(NamedTuple):
    """Per map cell: logits (B, H, W, 1 + parts) with the background first, box coordinates (B, H, W, parts, 3) for
    each part that it may lie on, the logarithm (B, H, W) of their expected error in base widths, and the logits
    (B, H, W) of a handle."""

    logits: Tensor
    coordinates: Tensor
    log_errors: Tensor
    handle: Tensor


class Candidates(NamedTuple):
    """The normalised `cloud` (B, N, 3), and for each of the 60 anchors a score and the motion that aligns it."""

    cloud: Tensor
    scores: Tensor
    rotations: Tensor
    translations: Tensor
    moments: Tensor
    summary: Tensor


class Aligned(NamedTuple):
    """One candidate's motion, the joints (B, J, ...) of the cloud that it aligns, the layout's `shape`, and the log
    odds (B,) that it is mirrored."""

    rotation: Tensor
    translation: Tensor
    pivots: Tensor
    directions: Tensor
    states: Tensor
    shape: Tensor
    mirror_odds: Tensor


class PoseHead(nn.Module):
    """Labels the points, proposes an alignment per anchor, and reads the joints off the aligned cloud.

    The cloud enters as its moments against the points' features. They turn with it, and all anchors share one
    network, so the proposals are equivariant under the anchors' group.
    """

    anchors: Tensor

    def __init__(self, width: int, category: Category) -> None:
        super().__init__()
        self.parts = parts = len(category.parts)
        self.blocks = nn.Sequential(*(Block(width, heads=3) for _ in range(2)))
        self.local = LocalBlock(width, kernel=5, expansion=1)
        self.norm = nn.LayerNorm(width)
        self.spread = nn.Linear(width, SUBCELLS**2 * _POINT_FEATURES)
        self.smooth = nn.Conv2d(_POINT_FEATURES, _POINT_FEATURES, 3, padding=1)
        self.dense = nn.Linear(_POINT_FEATURES, 2 + 4 * parts)
        self.moment = nn.Linear(_POINT_FEATURES, _MOMENTS)
        self.pool = nn.Linear(width, 1)
        self.summarise = nn.Linear(width, _HIDDEN)
        self.context = nn.Linear(_HIDDEN, _MOMENTS)
        self.propose = mlp(4 * _MOMENTS, _HIDDEN, 7)
        self.articulate = mlp(3 * _MOMENTS + _HIDDEN, _HIDDEN, 7 * (parts - 1) + LAYOUT_MODES)
        self.handle = nn.Linear(_POINT_FEATURES, 1) if category.handles else None
        self.mirror = mlp(3 * _MOMENTS + _HIDDEN, _HIDDEN, 1) if category.mirrors else None
        self.register_buffer("anchors", icosahedral_anchors(), persistent=False)

    def forward(self, fused: Tensor, points: Tensor, augmentation: Tensor | None = None) -> tuple[Dense, Candidates]:
        """Read tokens (B, H, W, width) and their point map (B, S, S, 3), which Eq. 24's (B, 3, 3) maps may move."""
        tokens = self.norm(self.local(self.blocks(fused.flatten(1, 2)).reshape(fused.shape)))
        features = subdivide(self.spread(tokens), SUBCELLS)
        features = features + self.smooth(functional.gelu(features).permute(0, 3, 1, 2)).permute(0, 2, 3, 1)
        if features.shape[1] != points.shape[1]:
            features = functional.adaptive_avg_pool2d(features.permute(0, 3, 1, 2), points.shape[1]).permute(0, 2, 3, 1)
        with torch.autocast(fused.device.type, enabled=False):
            features, tokens = features.float(), tokens.float().flatten(1, 2)
            logits, coordinates, log_errors = self.dense(features).split([1 + self.parts, 3 * self.parts, 1], -1)
            coordinates = coordinates.reshape(*features.shape[:3], self.parts, 3) / 4
            handle = self.handle(features) if self.handle else torch.full_like(log_errors, _NEVER)
            dense = Dense(logits, coordinates, (log_errors[..., 0] - 3).clamp(min=-6.5), handle[..., 0])

            weights = shares(1 - logits[:, ::2, ::2].detach().softmax(-1)[..., 0])
            cloud = points[:, ::2, ::2].flatten(1, 2)
            centre, scale = normalisation(cloud, weights)
            cloud = (cloud - centre) * scale
            if augmentation is not None:
                cloud = cloud @ augmentation.transpose(1, 2)
            moments = 4 * (self.moment(features[:, ::2, ::2].flatten(1, 2)) * weights).transpose(1, 2) @ cloud
            summary = self.summarise((self.pool(tokens).softmax(1) * tokens).sum(1))

            turned = (moments[:, None] @ self.anchors.transpose(1, 2)).flatten(2)
            context = self.context(summary)[:, None].expand(-1, len(self.anchors), -1)
            scores, residuals, translations = self.propose(torch.cat([turned, context], -1)).split([1, 3, 3], -1)
            residuals = MAX_RESIDUAL * residuals / (1 + residuals.square().sum(-1, keepdim=True)).sqrt()
            rotations = rotation_matrices(residuals) @ self.anchors
        return dense, Candidates(cloud, scores[..., 0], rotations, translations / 4, moments, summary)

    def align(self, candidates: Candidates, anchor: Tensor) -> Aligned:
        """Go on with one anchor (B,) of each sample."""
        with torch.autocast(anchor.device.type, enabled=False):
            samples = torch.arange(anchor.shape[0], device=anchor.device)
            rotation, translation = candidates.rotations[samples, anchor], candidates.translations[samples, anchor]
            turned = (candidates.moments @ rotation.detach().transpose(1, 2)).flatten(1)
            read = torch.cat([turned, candidates.summary], -1)
            output = self.articulate(read)
            odds = self.mirror(read) if self.mirror else torch.full_like(read[:, :1], _NEVER)
            joints = output[:, LAYOUT_MODES:].reshape(-1, self.parts - 1, 7)
            pivots, directions = joints[..., :3] + translation[:, None], functional.normalize(joints[..., 3:6], dim=-1)
        return Aligned(rotation, translation, pivots, directions, joints[..., 6], output[:, :LAYOUT_MODES], odds[:, 0])
