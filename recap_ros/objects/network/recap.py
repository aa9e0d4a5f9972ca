"""ReCAP: a frozen backbone, steered by two prompts and fused with semantics, under a pose head."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import NamedTuple

import torch
from torch import Tensor, nn

from recap_ros.arrays import Array
from recap_ros.inference.network.deploy import Deployable
from recap_ros.inference.network.layers import mlp, zeroed
from recap_ros.inference.network.weights import load_weights
from recap_ros.inference.tokens import CROP_CELLS, TOKEN_WIDTH
from recap_ros.objects.category import Category
from recap_ros.objects.network.backbone import CompactBackbone
from recap_ros.objects.network.fusion import SemanticGeometryPyramid
from recap_ros.objects.network.pose_head import Candidates, Dense, PoseHead
from recap_ros.objects.network.prompts import LATENT, RecursivePrompt, SequenceOperator
from recap_ros.objects.network.vggt import VggtBackbone, load_backbone, load_encoder

AnyBackbone = CompactBackbone | VggtBackbone

_EXACT_LAYERS = (
    "/dense/",
    "/moment/",
    "/handle/",
    "/mirror/",
    "/pool/",
    "/summarise/",
    "/context/",
    "/propose/",
    "/articulate/",
    "/head/MatMul",
)
"""The small layers that give the pose, and the products with the anchors, which are not quantised."""


class Prediction(NamedTuple):
    """The point map (B, H, W, 3), the pose head's outputs, and the prompts' distance from their fixed points."""

    points: Tensor
    dense: Dense
    candidates: Candidates
    drift: Tensor


class CategoryModules(nn.Module):
    """Everything that is trained for one category. Fresh, it leaves the backbone's point map unchanged."""

    def __init__(self, backbone: AnyBackbone, category: Category) -> None:
        super().__init__()
        width, geometry = backbone.width, backbone.geometry_width
        self.input_prompt = RecursivePrompt(backbone.embedded_width, mlp(LATENT, LATENT, LATENT))
        self.output_prompt = RecursivePrompt(geometry, SequenceOperator())
        self.geometry = nn.Identity() if geometry == width else nn.Linear(geometry, width)
        self.semantics = nn.Linear(backbone.semantic_width, width)
        self.fusion = SemanticGeometryPyramid(width)
        self.adapter = mlp(width, width, geometry)
        zeroed(self.adapter[-1])
        self.head = PoseHead(width, category)


class Recap(nn.Module):
    """The whole network, from the encoder's tokens of one crop."""

    def __init__(self, backbone: AnyBackbone, category: Category) -> None:
        super().__init__()
        self.backbone = backbone.requires_grad_(False)
        self.own = CategoryModules(backbone, category)

    def predict(self, tokens: Tensor, augmentation: Tensor | None = None) -> Prediction:
        """All that the losses need."""
        own = self.own
        prompted, input_drift = own.input_prompt(self.backbone.embed(tokens))
        related = self.backbone.relate(prompted)
        *earlier, last = related.chunk(self.backbone.taps, -1) if self.backbone.taps > 1 else (related,)
        geometry, output_drift = own.output_prompt(last)
        fused = own.fusion(own.geometry(geometry), own.semantics(self.backbone.semantics(tokens)))
        change = own.adapter(fused)
        points = self.backbone.decode(torch.cat([tap + change for tap in (*earlier, geometry)], -1))[0]
        dense, candidates = own.head(fused, points, augmentation)
        return Prediction(points, dense, candidates, input_drift + output_drift)

    def forward(self, tokens: Tensor) -> tuple[Tensor, ...]:
        """The best anchor's `base_from_lens`, states, shape and mirror odds; per cell its part, that one's
        probability, its box coordinates on it, their expected error and the logit of a handle."""
        _, dense, candidates, _ = self.predict(tokens)
        aligned = self.own.head.align(candidates, candidates.scores.argmax(1))
        probability, part = dense.logits.softmax(-1)[..., 1:].max(-1)
        coordinates = torch.gather(dense.coordinates, 3, part[..., None, None].expand(-1, -1, -1, 1, 3))[:, :, :, 0]
        pose = aligned.rotation, aligned.states, aligned.shape, aligned.mirror_odds
        return *pose, part, probability, coordinates, dense.log_errors.exp(), dense.handle


def deployable(backbone: Mapping[str, Array], own: Mapping[str, Array], category: Category) -> Deployable:
    """The network with the backbone's weights and a category's own."""
    network = Recap(load_weights(CompactBackbone(), backbone), category)
    load_weights(network.own, own)
    return Deployable(network.eval(), (torch.zeros(1, CROP_CELLS, CROP_CELLS, TOKEN_WIDTH),), exact=_EXACT_LAYERS)


def vggt_deployable(checkpoints: Sequence[Path], own: Mapping[str, Array], category: Category) -> Deployable:
    """The network on the `vggt` backbone, with its encoder: it takes a crop's pixels."""
    network = Recap(load_backbone(*checkpoints), category)
    load_weights(network.own, own)
    return Deployable(nn.Sequential(load_encoder(*checkpoints), network).eval(), ())
