"""The frozen DINOv2 image encoder as a torch module."""

from __future__ import annotations

from collections.abc import Mapping

import torch
from torch import Tensor, nn
from torch.nn import functional

from recap_ros.inference.network.layers import Block
from recap_ros.inference.tokens import HEADS, PATCH, TAPS, WIDTH

_MEAN = (0.485, 0.456, 0.406)
_STD = (0.229, 0.224, 0.225)


class Dinov2(nn.Module):
    """DINOv2 up to its last tapped layer. Input normalisation and layer scales are folded into the weights."""

    positions: Tensor
    class_token: Tensor

    def __init__(self, checkpoint: Mapping[str, Tensor]) -> None:
        """Take the weights of a checkpoint in the hub's `Dinov2Model` naming."""
        super().__init__()
        self.embed = nn.Linear(PATCH * PATCH * 3, WIDTH)
        self.blocks = nn.ModuleList(Block(WIDTH, HEADS, expansion=4) for _ in range(max(TAPS)))
        self.load_state_dict(_folded(checkpoint))
        table = checkpoint["embeddings.position_embeddings"].float()
        side = round((table.shape[1] - 1) ** 0.5)
        self.register_buffer("positions", table[:, 1:].reshape(1, side, side, WIDTH).permute(0, 3, 1, 2).contiguous())
        self.register_buffer("class_token", checkpoint["embeddings.cls_token"].float() + table[:, :1])
        self.requires_grad_(False).eval()

    def forward(self, pixels: Tensor, positions: Tensor | None = None) -> Tensor:
        """Map (B, H, W, 3) RGB bytes to (B, H / 14, W / 14, TOKEN_WIDTH) tokens.

        `positions` is the position table resized to this grid, (rows, columns, WIDTH), for callers that keep it.
        """
        batch, rows, columns = pixels.shape[0], pixels.shape[1] // PATCH, pixels.shape[2] // PATCH
        if positions is None:
            positions = functional.interpolate(self.positions, (rows, columns), mode="bicubic")[0].permute(1, 2, 0)
        patches = pixels.reshape(batch, rows, PATCH, columns, PATCH * 3).transpose(2, 3)
        patches = patches.reshape(batch, rows * columns, PATCH * PATCH * 3).float() / 255 - 0.5
        x = self.embed(patches) + positions.reshape(1, -1, WIDTH)
        x = torch.cat([self.class_token.expand(batch, 1, WIDTH), x], 1)
        taps = []
        for depth, block in enumerate(self.blocks, 1):
            x = block(x)
            if depth in TAPS:
                taps.append(functional.layer_norm(x[:, 1:], (WIDTH,)))
        return torch.cat(taps, -1).reshape(batch, rows, columns, WIDTH * len(TAPS))


def _folded(checkpoint: Mapping[str, Tensor]) -> dict[str, Tensor]:
    source = {name: value.float() for name, value in checkpoint.items()}
    mean, std = torch.tensor(_MEAN), torch.tensor(_STD)
    kernel = source["embeddings.patch_embeddings.projection.weight"].permute(0, 2, 3, 1) / std
    state = {
        "embed.weight": kernel.flatten(1),
        "embed.bias": source["embeddings.patch_embeddings.projection.bias"] + (kernel * (0.5 - mean)).sum((1, 2, 3)),
    }
    for index in range(max(TAPS)):
        theirs, ours = f"encoder.layer.{index}.", f"blocks.{index}."
        for kind in ("weight", "bias"):
            state[f"{ours}qkv.{kind}"] = torch.cat(
                [source[f"{theirs}attention.attention.{name}.{kind}"] for name in ("query", "key", "value")]
            )
            for our, their in (("norm1", "norm1"), ("norm2", "norm2"), ("expand", "mlp.fc1")):
                state[f"{ours}{our}.{kind}"] = source[f"{theirs}{their}.{kind}"]
            for our, their, scale in (("mix", "attention.output.dense", 1), ("reduce", "mlp.fc2", 2)):
                gain = source[f"{theirs}layer_scale{scale}.lambda1"]
                state[f"{ours}{our}.{kind}"] = source[f"{theirs}{their}.{kind}"] * (
                    gain[:, None] if kind == "weight" else gain
                )
    return state
