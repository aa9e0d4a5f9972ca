"""The frozen DINOv2 image encoder as a torch module."""

from __future__ import annotations

from collections.abc import Mapping

import torch
from torch import Tensor, nn
from torch.nn import functional

from recap_ros.inference.network.layers import HEAD_WIDTH, Block
from recap_ros.inference.tokens import PATCH, TAPS

_MEAN = (0.485, 0.456, 0.406)
_STD = (0.229, 0.224, 0.225)


class Dinov2(nn.Module):
    """DINOv2 up to its last tapped layer. Input normalisation and layer scales are folded into the weights."""

    positions: Tensor
    specials: Tensor

    def __init__(self, checkpoint: Mapping[str, Tensor], taps: tuple[int, ...] | None = TAPS) -> None:
        """Take the weights of a checkpoint in the hub's `Dinov2Model` naming. Without `taps`, tap its last layer."""
        super().__init__()
        self.width = checkpoint["embeddings.cls_token"].shape[-1]
        self.taps = taps or (sum(name.endswith("layer_scale1.lambda1") for name in checkpoint),)
        self.embed = nn.Linear(PATCH * PATCH * 3, self.width)
        with torch.device("meta"):
            self.blocks = nn.ModuleList(Block(self.width, self.width // HEAD_WIDTH, 4) for _ in range(max(self.taps)))
        self.load_state_dict(_folded(checkpoint, max(self.taps)), assign=True)
        table = checkpoint["embeddings.position_embeddings"].float()
        side = round((table.shape[1] - 1) ** 0.5)
        self.register_buffer(
            "positions", table[:, 1:].reshape(1, side, side, self.width).permute(0, 3, 1, 2).contiguous()
        )
        registers = checkpoint.get("embeddings.register_tokens", table[:, :0]).float()
        self.register_buffer("specials", torch.cat([checkpoint["embeddings.cls_token"] + table[:, :1], registers], 1))
        self.requires_grad_(False).eval()

    def forward(self, pixels: Tensor, positions: Tensor | None = None) -> Tensor:
        """Map (B, H, W, 3) RGB bytes to (B, H / 14, W / 14, width * taps) tokens.

        `positions` is the position table resized to this grid, (rows, columns, width), for callers that keep it.
        """
        batch, rows, columns = pixels.shape[0], pixels.shape[1] // PATCH, pixels.shape[2] // PATCH
        if positions is None:
            positions = functional.interpolate(self.positions, (rows, columns), mode="bicubic")[0].permute(1, 2, 0)
        patches = pixels.reshape(batch, rows, PATCH, columns, PATCH * 3).transpose(2, 3)
        patches = patches.reshape(batch, rows * columns, PATCH * PATCH * 3).float() / 255 - 0.5
        x = self.embed(patches) + positions.reshape(1, -1, self.width)
        count = int(self.specials.shape[1])
        x = torch.cat([self.specials.expand(batch, count, self.width), x], 1)
        taps = []
        for depth, block in enumerate(self.blocks, 1):
            x = block(x)
            if depth in self.taps:
                taps.append(functional.layer_norm(x[:, count:], (self.width,)))
        return torch.cat(taps, -1).reshape(batch, rows, columns, self.width * len(self.taps))


def _folded(checkpoint: Mapping[str, Tensor], layers: int) -> dict[str, Tensor]:
    source = {name: value.float() for name, value in checkpoint.items()}
    mean, std = torch.tensor(_MEAN), torch.tensor(_STD)
    kernel = source["embeddings.patch_embeddings.projection.weight"].permute(0, 2, 3, 1) / std
    state = {
        "embed.weight": kernel.flatten(1),
        "embed.bias": source["embeddings.patch_embeddings.projection.bias"] + (kernel * (0.5 - mean)).sum((1, 2, 3)),
    }
    for index in range(layers):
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
