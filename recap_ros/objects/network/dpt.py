"""VGGT's point head, a dense prediction transformer. Its modules are named as in the released checkpoint."""

from __future__ import annotations

from collections.abc import Sequence

import torch
from torch import Tensor, nn
from torch.nn import functional

from recap_ros.inference.tokens import PATCH

_POSITION_GAIN = 0.1
_POSITION_BASE = 100.0


class PointHead(nn.Module):
    """Decodes four square token grids (B, side, side, width) into a point and a confidence for every pixel."""

    def __init__(self, width: int, channels: Sequence[int], features: int) -> None:
        super().__init__()
        self.norm = nn.LayerNorm(width)
        self.projects = nn.ModuleList(nn.Conv2d(width, count, 1) for count in channels)
        first, second, _, last = channels
        self.resize_layers = nn.ModuleList(
            [
                nn.ConvTranspose2d(first, first, 4, 4),
                nn.ConvTranspose2d(second, second, 2, 2),
                nn.Identity(),
                nn.Conv2d(last, last, 3, 2, 1),
            ]
        )
        self.scratch = nn.ModuleDict()
        for level, count in enumerate(channels, 1):
            self.scratch[f"layer{level}_rn"] = nn.Conv2d(count, features, 3, padding=1, bias=False)
            self.scratch[f"refinenet{level}"] = _fusion(features, coarsest=level == len(channels))
        self.scratch["output_conv1"] = nn.Conv2d(features, features // 2, 3, padding=1)
        self.scratch["output_conv2"] = nn.Sequential(
            nn.Conv2d(features // 2, 32, 3, padding=1), nn.ReLU(), nn.Conv2d(32, 4, 1)
        )

    def forward(self, taps: Sequence[Tensor]) -> tuple[Tensor, Tensor]:
        """Points (B, H, W, 3), and the logarithm (B, H, W) of their confidence less one."""
        levels = []
        for level, (tap, project, resize) in enumerate(zip(taps, self.projects, self.resize_layers, strict=True), 1):
            grid = resize(_positioned(project(self.norm(tap).permute(0, 3, 1, 2))))
            levels.append(self.scratch[f"layer{level}_rn"](grid))
        sides = [2 * levels[0].shape[-1], *(level.shape[-1] for level in levels[:-1])]
        fused = levels[-1]
        for index in reversed(range(len(levels))):
            block = self.scratch[f"refinenet{index + 1}"].get_submodule
            if index + 1 < len(levels):
                fused = fused + block("resConfUnit1")(levels[index])
            # A pointwise convolution and bilinear resizing commute, and this order has a quarter of the work.
            fused = _resized(block("out_conv")(block("resConfUnit2")(fused)), sides[index])
        fused = _positioned(_resized(self.scratch["output_conv1"](fused), taps[0].shape[1] * PATCH))
        maps = self.scratch["output_conv2"](fused).float().permute(0, 2, 3, 1)
        return maps[..., :3].sign() * maps[..., :3].abs().expm1(), maps[..., 3]


class _Residual(nn.Module):
    def __init__(self, features: int) -> None:
        super().__init__()
        self.conv1, self.conv2 = (nn.Conv2d(features, features, 3, padding=1) for _ in range(2))

    def forward(self, grid: Tensor) -> Tensor:
        # The checkpoint was trained with a ReLU in place, which so acts on the skip connection too.
        grid = grid.relu()
        return grid + self.conv2(self.conv1(grid).relu())


def _fusion(features: int, coarsest: bool) -> nn.ModuleDict:
    units = {f"resConfUnit{number}": _Residual(features) for number in ((2,) if coarsest else (1, 2))}
    return nn.ModuleDict({**units, "out_conv": nn.Conv2d(features, features, 1)})


def _resized(grid: Tensor, side: int) -> Tensor:
    return functional.interpolate(grid, (side, side), mode="bilinear", align_corners=True)


def _positioned(grid: Tensor) -> Tensor:
    """Add sines and cosines of the column to one half of the channels, and of the row to the other."""
    channels, side = grid.shape[1:3]
    along = (2 * torch.arange(side, device=grid.device) + 1 - side) / side / 2**0.5
    angles = _POSITION_BASE ** -(torch.arange(channels // 4, device=grid.device)[:, None] / (channels // 4)) * along
    waves = (_POSITION_GAIN * torch.cat([angles.sin(), angles.cos()])).to(grid.dtype)
    return grid + torch.cat([waves[:, None].expand(-1, side, -1), waves[..., None].expand(-1, -1, side)])
