"""The SAM 2.1 image model of `transformers`, at a smaller input size, as one traceable module."""

from __future__ import annotations

from pathlib import Path
from typing import Any

import torch
from safetensors.torch import load_file
from torch import Tensor, nn
from transformers import Sam2Config, Sam2Model

from recap_ros.inference.network.deploy import Deployable

_MEAN, _DEVIATION = (123.675, 116.28, 103.53), (58.395, 57.12, 57.375)
_STRIDES = (4, 8, 16)


class Sam(nn.Module):
    """RGB bytes (S, S, 3), points (P, 2) and their labels (P,) in; logits (3, S / 4, S / 4) and scores (3,) out."""

    mean: Tensor
    deviation: Tensor
    positions: Tensor

    def __init__(self, folder: Path, size: int) -> None:
        super().__init__()
        config: Any = Sam2Config.from_json_file(folder / "config.json")
        config.prompt_encoder_config.image_size = size
        config.vision_config.backbone_feature_sizes = [[size // stride] * 2 for stride in _STRIDES]
        self.model = Sam2Model(config)
        # The checkpoint also holds the video model's memory.
        weights = load_file(folder / "model.safetensors")
        self.model.load_state_dict({name: weights[name] for name in self.model.state_dict()})
        self.register_buffer("mean", torch.tensor(_MEAN))
        self.register_buffer("deviation", torch.tensor(_DEVIATION))
        self.register_buffer("positions", self.model.get_image_wide_positional_embeddings().detach())

    def forward(self, image: Tensor, points: Tensor, labels: Tensor) -> tuple[Tensor, Tensor]:
        pixels = ((image - self.mean) / self.deviation).permute(2, 0, 1)[None]
        *fine, coarse = self.model.get_image_embeddings(pixels)
        sparse, dense = self.model.prompt_encoder(points[None, None], labels[None, None], None, None)
        logits, scores, *_ = self.model.mask_decoder(coarse, self.positions, sparse, dense, True, fine)
        return logits[0, 0], scores[0, 0]


def deployable(folder: Path, size: int) -> Deployable:
    """The network with an example of its inputs."""
    example = torch.zeros(size, size, 3, dtype=torch.uint8), torch.zeros(3, 2), torch.ones(3, dtype=torch.int64)
    return Deployable(Sam(folder, size), example, {1: (0,), 2: (0,)}, exact=("mask_decoder", "prompt_encoder"))
