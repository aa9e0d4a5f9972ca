"""The initialiser's head: a crop's tokens and pixels in, joint and part maps out."""

from __future__ import annotations

import torch
from torch import Tensor, nn
from torch.nn import functional

from recap_ros.inference.network.layers import Block, LocalBlock, mlp, subdivide
from recap_ros.inference.tokens import CROP_CELLS, TOKEN_WIDTH
from recap_ros.people.initialiser import JOINT_CELLS, PARTS
from recap_ros.people.result import COCO_JOINTS

_WIDTH = 192
_HEADS = 4
_STAGES = 2
_MIDDLE = 64
_FINE = 16


class BodyNet(nn.Module):
    """Attention on the token grid decides what is where; two finer levels that see the pixels sharpen it."""

    places: Tensor

    def __init__(self) -> None:
        super().__init__()
        steps = torch.linspace(-1, 1, CROP_CELLS)
        self.register_buffer("places", torch.stack(torch.meshgrid(steps, steps, indexing="xy"), -1), persistent=False)
        self.embed = nn.Linear(TOKEN_WIDTH, _WIDTH)
        self.prompt = mlp(6, 32, _WIDTH)
        self.near = nn.ModuleList(LocalBlock(_WIDTH, 3) for _ in range(_STAGES))
        self.far = nn.ModuleList(nn.Sequential(Block(_WIDTH, _HEADS), Block(_WIDTH, _HEADS)) for _ in range(_STAGES))
        self.norm = nn.LayerNorm(_WIDTH)
        self.fine_stem = nn.Conv2d(3, _FINE, 4, stride=2, padding=1)
        self.middle_stem = nn.Conv2d(_FINE, _MIDDLE, 4, stride=2, padding=1)
        self.to_middle = nn.Linear(_WIDTH, 4 * _MIDDLE)
        self.middle = LocalBlock(_MIDDLE, 3)
        self.to_fine = nn.Linear(_MIDDLE, 4 * _FINE)
        self.fine = nn.Conv2d(_FINE, _FINE, 3, padding=1)
        self.joint_output = nn.Linear(_MIDDLE, len(COCO_JOINTS))
        self.absent_output = nn.Linear(_WIDTH, len(COCO_JOINTS))
        self.part_output = nn.Linear(_FINE, len(PARTS))

    def forward(self, tokens: Tensor, detail: Tensor, shape: Tensor) -> tuple[Tensor, Tensor]:
        """Map tokens, the (B, DETAIL, DETAIL, 3) bytes of the crop and the (B, 2) shape of the box to logits.

        Joints are (B, JOINT_CELLS ** 2 + 1, 17), over the cells and a last class for "not in view".
        Parts are (B, PART_CELLS, PART_CELLS, len(PARTS)).
        """
        in_box = self.places / shape[:, None, None].clamp(min=0.1)
        prompt = torch.cat([self.places.expand_as(in_box), in_box.tanh(), (-in_box * in_box).exp()], -1)
        grid = self.embed(tokens) + self.prompt(2 * prompt)
        for near, far in zip(self.near, self.far, strict=True):
            grid = far(near(grid).flatten(1, 2)).reshape(grid.shape)
        grid = self.norm(grid)

        edges = functional.relu(self.fine_stem((detail.float() / 64 - 2).permute(0, 3, 1, 2)))
        middle = self.middle(subdivide(self.to_middle(grid), 2) + self.middle_stem(edges).permute(0, 2, 3, 1))
        fine = subdivide(self.to_fine(middle), 2).permute(0, 3, 1, 2)
        fine = fine + self.fine(functional.relu(fine + edges))
        joints = torch.cat([self.joint_output(middle).flatten(1, 2), self.absent_output(grid.mean((1, 2)))[:, None]], 1)
        return joints.float(), self.part_output(fine.permute(0, 2, 3, 1)).float()


class Probabilities(nn.Module):
    """A `BodyNet` as deployed: joint maps (B, JOINT_CELLS, JOINT_CELLS, 17) and part maps, as probabilities."""

    def __init__(self, body: BodyNet) -> None:
        super().__init__()
        self.body = body

    def forward(self, tokens: Tensor, detail: Tensor, shape: Tensor) -> tuple[Tensor, Tensor]:
        joints, parts = self.body(tokens, detail, shape)
        heat = joints.softmax(1)[:, :-1].reshape(-1, JOINT_CELLS, JOINT_CELLS, len(COCO_JOINTS))
        return heat, parts.softmax(-1)
