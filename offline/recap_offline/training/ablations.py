"""The ReCAP paper's ablations: variants of the network, and their scores on samples that were not trained on."""

from __future__ import annotations

import copy
from collections.abc import Callable
from functools import partial

import numpy as np
import torch
from torch import Tensor, nn

from recap_offline.evaluation.table import Row
from recap_offline.training.cache import TokenCache
from recap_offline.training.render_losses import point_loss, rendered_cloud
from recap_ros.inference.network.layers import mlp
from recap_ros.objects.network.recap import Recap

_PREPENDED = 16
_STACKED = 4
_BATCH = 50


class _NoPrompt(nn.Module):
    def forward(self, grid: Tensor) -> tuple[Tensor, Tensor]:
        return grid, grid.new_zeros(())


class _Prepended(nn.Module):
    """Shallow prompt tuning: learned tokens go through the frozen blocks before the image's."""

    def __init__(self, blocks: nn.Module, width: int) -> None:
        super().__init__()
        self.blocks, self.tokens = blocks, nn.Parameter(torch.randn(1, _PREPENDED, width))

    def forward(self, x: Tensor) -> Tensor:
        return self.blocks(torch.cat([self.tokens.expand(len(x), -1, -1), x], 1))[:, _PREPENDED:]


class _Fixed(nn.Module):
    """Stands in for a layer with a function that has no parameters."""

    def __init__(self, function: Callable[..., Tensor]) -> None:
        super().__init__()
        self.function = function

    def forward(self, *inputs: Tensor) -> Tensor:
        return self.function(*inputs)


class _Concatenation(nn.Module):
    def __init__(self, width: int) -> None:
        super().__init__()
        self.mix = mlp(2 * width, width, width)

    def forward(self, geometry: Tensor, semantics: Tensor) -> Tensor:
        return self.mix(torch.cat([geometry, semantics], -1))


def _without(network: Recap, *prompts: str) -> None:
    for name in prompts:
        setattr(network.own, f"{name}_prompt", _NoPrompt())


def _prepend(network: Recap) -> None:
    _without(network, "input", "output")
    network.backbone.add_module("blocks", _Prepended(network.backbone.blocks, network.backbone.width))


def _set_rounds(network: Recap, rounds: int) -> None:
    network.own.input_prompt.rounds = network.own.output_prompt.rounds = rounds


def _stack(network: Recap) -> None:
    """Layers with weights of their own, run once, in place of the tied recursion."""
    _set_rounds(network, 1)
    for prompt in (network.own.input_prompt, network.own.output_prompt):
        prompt.operator = nn.Sequential(*(copy.deepcopy(prompt.operator) for _ in range(_STACKED)))


def _geometry_only(network: Recap) -> None:
    network.own.add_module("fusion", _Fixed(lambda geometry, _: geometry))
    network.own.add_module("semantics", nn.Identity())


VARIANTS: dict[str, Callable[[Recap], None]] = {
    "full": lambda _: None,
    "no prompt": lambda network: _without(network, "input", "output"),
    "input prompt only": lambda network: _without(network, "output"),
    "output prompt only": lambda network: _without(network, "input"),
    "prepended prompts": _prepend,
    "stacked layers": _stack,
    "1 round": partial(_set_rounds, rounds=1),
    "4 rounds": partial(_set_rounds, rounds=4),
    "geometry only": _geometry_only,
    "concatenation": lambda network: network.own.add_module("fusion", _Concatenation(network.backbone.width)),
    "no FiLM": lambda network: network.own.fusion.add_module("film", _Fixed(lambda x: 0 * torch.cat([x, x], -1))),
    "no pyramid": lambda network: network.own.fusion.add_module("pyramid", _Fixed(torch.zeros_like)),
}
"""Each changes a fresh network in place."""


@torch.no_grad()
def held_out_scores(network: Recap, cache: TokenCache) -> Row:
    """Part mIoU inside the mask, the regressed pose's median errors, and the point map's mean error."""
    overlaps, joints, turns, clouds = [], [], [], []
    for indices in np.array_split(np.arange(len(cache)), -(-len(cache) // _BATCH)):
        batch = cache.batch(indices)
        points, dense, candidates, _ = network.eval().predict(batch["tokens"].float())
        aligned = network.own.head.align(candidates, candidates.scores.argmax(1))
        parts = torch.arange(1, dense.logits.shape[-1], device=points.device)[:, None, None, None]
        true = batch["labels"] == parts
        found = (dense.logits[..., 1:].argmax(-1) + 1 == parts) & (batch["labels"] > 0)
        overlaps.append(((true & found).sum((2, 3)) / (true | found).sum((2, 3))).nanmean(0))
        joints.append((aligned.states - batch["states"]).abs().mean(1))
        traces = torch.einsum("bij,btji->bt", aligned.rotation, batch["lens_from_base"][..., :3, :3]).amax(1)
        turns.append(((traces - 1) / 2).clamp(-1, 1).acos())
        clouds.append(point_loss(points, rendered_cloud(batch)))
    return {
        "trained parameters": sum(x.numel() for x in network.parameters() if x.requires_grad),
        "part mIoU": 100 * torch.cat(overlaps).mean().item(),
        "joint °": torch.cat(joints).median().rad2deg().item(),
        "rotation °": torch.cat(turns).median().rad2deg().item(),
        "cloud error": torch.stack(clouds).mean().item(),
    }
