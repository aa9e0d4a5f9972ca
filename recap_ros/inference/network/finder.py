"""The finder's head: for each token, whether it lies on one of its kind, and that one's box."""

from __future__ import annotations

import torch
from torch import Tensor, nn

from recap_ros.inference.network.layers import Block, LocalBlock
from recap_ros.inference.tokens import TOKEN_WIDTH


class FinderNet(nn.Module):
    """A one-class detector on a token grid of any size."""

    def __init__(self, width: int) -> None:
        super().__init__()
        self.embed = nn.Linear(TOKEN_WIDTH, width)
        self.near = nn.Sequential(LocalBlock(width, 5), LocalBlock(width, 5, dilation=2))
        self.context = Block(width, heads=width // 32)
        self.far = LocalBlock(width, 7, dilation=2)
        self.norm = nn.LayerNorm(width)
        self.output = nn.Linear(width, 5)
        with torch.no_grad():
            self.output.bias.copy_(torch.tensor([-4.0, 1.0, 1.0, 1.0, 1.0]))

    def forward(self, tokens: Tensor) -> tuple[Tensor, Tensor]:
        """Logits (B, H, W), and the distances (B, H, W, 4) in cells to the box's left, top, right and bottom."""
        grid = self.near(self.embed(tokens))
        grid = self.far(self.context(grid.flatten(1, 2)).reshape(grid.shape))
        output = self.output(self.norm(grid)).float()
        return output[..., 0], output[..., 1:].clamp(max=5.0).exp()
