"""X-SGP, the cross semantic-geometry pyramid (Eqs. 7 to 9 of the ReCAP paper)."""

from __future__ import annotations

import torch
from torch import Tensor, nn
from torch.nn import functional

from recap_ros.inference.network.layers import attend, mlp, zeroed

_HEADS = 3
_DILATIONS = (1, 2, 4)
_OWN_CELL_BIAS = 6.0


class SemanticGeometryPyramid(nn.Module):
    """Geometry attends to semantics, is modulated by their mean, and is refined by dilated convolutions.

    Both streams lie on one grid, so attention favours a token's own cell, and the pyramid is two-dimensional.
    """

    def __init__(self, width: int) -> None:
        super().__init__()
        self.semantic_norm = nn.LayerNorm(width)
        self.query = nn.Linear(width, width)
        self.key_value = nn.Linear(width, 2 * width)
        self.mix = nn.Linear(width, width)
        self.film = nn.Sequential(nn.LayerNorm(width), *mlp(width, width // 3, 2 * width))
        zeroed(self.film[-1])
        self.pyramid = nn.Sequential(*(_separable(width, dilation) for dilation in _DILATIONS))

    def forward(self, geometry: Tensor, semantics: Tensor) -> Tensor:
        """Fuse two (B, H, W, width) grids into one."""
        queries, context = geometry.flatten(1, 2), self.semantic_norm(semantics.flatten(1, 2))
        key, value = self.key_value(context).chunk(2, -1)
        own_cell = _OWN_CELL_BIAS * torch.eye(int(queries.shape[1]), device=key.device, dtype=key.dtype)
        attended = queries + self.mix(attend(self.query(queries), key, value, _HEADS, own_cell))
        scale, shift = self.film(context.mean(1, keepdim=True)).chunk(2, -1)
        raw = functional.relu(attended * (1 + scale) + shift).reshape(geometry.shape)
        return functional.gelu(raw + self.pyramid(raw.permute(0, 3, 1, 2)).permute(0, 2, 3, 1))


def _separable(width: int, dilation: int) -> nn.Sequential:
    return nn.Sequential(
        nn.Conv2d(width, width, 3, padding=dilation, dilation=dilation, groups=width, bias=False),
        nn.Conv2d(width, width, 1, bias=False),
        nn.BatchNorm2d(width),
        nn.GELU(),
    )
