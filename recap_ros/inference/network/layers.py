"""Torch building blocks that the encoder and the heads share. Token grids are (B, rows, columns, channels)."""

from __future__ import annotations

from torch import Tensor, nn
from torch.nn import functional

HEAD_WIDTH = 64
"""Of an attention head in DINOv2 and VGGT."""


def attend(query: Tensor, key: Tensor, value: Tensor, heads: int, bias: Tensor | None = None) -> Tensor:
    """Multi-head attention of (B, N, D) queries over (B, M, D) keys and values; `bias` (N, M) adds to the logits."""
    batch, width = query.shape[0], int(query.shape[2])
    query, key, value = (x.reshape(batch, -1, heads, width // heads).transpose(1, 2) for x in (query, key, value))
    return functional.scaled_dot_product_attention(query, key, value, bias).transpose(1, 2).reshape(batch, -1, width)


def mlp(inputs: int, hidden: int, outputs: int) -> nn.Sequential:
    """Two linear layers with a GELU between them."""
    return nn.Sequential(nn.Linear(inputs, hidden), nn.GELU(), nn.Linear(hidden, outputs))


def zeroed(layer: nn.Module) -> nn.Module:
    """The layer with all its parameters set to zero."""
    for parameter in layer.parameters():
        nn.init.zeros_(parameter)
    return layer


def subdivide(grid: Tensor, factor: int) -> Tensor:
    """Spread each cell's channels over factor x factor cells: (B, H, W, f * f * C) to (B, f * H, f * W, C)."""
    batch, rows, columns = grid.shape[:3]
    cells = grid.reshape(batch, rows, columns, factor, -1).transpose(2, 3)
    return cells.reshape(batch, rows * factor, columns * factor, int(grid.shape[3]) // factor**2)


class Block(nn.Module):
    """A pre-norm transformer block on (B, N, width) tokens."""

    def __init__(self, width: int, heads: int, expansion: int = 2) -> None:
        super().__init__()
        self.heads = heads
        self.norm1 = nn.LayerNorm(width, eps=1e-6)
        self.qkv = nn.Linear(width, 3 * width)
        self.mix = nn.Linear(width, width)
        self.norm2 = nn.LayerNorm(width, eps=1e-6)
        self.expand = nn.Linear(width, expansion * width)
        self.reduce = nn.Linear(expansion * width, width)

    def forward(self, x: Tensor) -> Tensor:
        query, key, value = self.qkv(self.norm1(x)).split(self.mix.in_features, -1)
        x = x + self.mix(attend(query, key, value, self.heads))
        return x + self.reduce(functional.gelu(self.expand(self.norm2(x))))


class LocalBlock(nn.Module):
    """A residual depthwise convolution and pointwise MLP on a token grid of any size."""

    def __init__(self, width: int, kernel: int = 3, dilation: int = 1, expansion: int = 2) -> None:
        super().__init__()
        self.spread = nn.Conv2d(width, width, kernel, padding=dilation * (kernel // 2), dilation=dilation, groups=width)
        self.norm = nn.LayerNorm(width)
        self.mlp = mlp(width, expansion * width, width)

    def forward(self, grid: Tensor) -> Tensor:
        return grid + self.mlp(self.norm(self.spread(grid.permute(0, 3, 1, 2)).permute(0, 2, 3, 1)))
