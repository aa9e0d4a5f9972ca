"""ReCAP: a frozen backbone, steered by two prompts and fused with semantics, under a pose head."""

from __future__ import annotations

from collections.abc import Mapping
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

    def __init__(self, width: int, category: Category) -> None:
        super().__init__()
        self.input_prompt = RecursivePrompt(width, mlp(LATENT, LATENT, LATENT))
        self.output_prompt = RecursivePrompt(width, SequenceOperator())
        self.semantics = nn.Linear(TOKEN_WIDTH, width)
        self.fusion = SemanticGeometryPyramid(width)
        self.adapter = mlp(width, width, width)
        zeroed(self.adapter[-1])
        self.head = PoseHead(width, category)


class Recap(nn.Module):
    """The whole network, from the encoder's tokens of one crop."""

    def __init__(self, backbone: CompactBackbone, category: Category) -> None:
        super().__init__()
        self.backbone = backbone.requires_grad_(False)
        self.own = CategoryModules(backbone.width, category)

    def predict(self, tokens: Tensor, augmentation: Tensor | None = None) -> Prediction:
        """All that the losses need."""
        own = self.own
        prompted, input_drift = own.input_prompt(self.backbone.embed(tokens))
        geometry, output_drift = own.output_prompt(self.backbone.relate(prompted))
        fused = own.fusion(geometry, own.semantics(tokens))
        points = self.backbone.decode(geometry + own.adapter(fused))[0]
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
