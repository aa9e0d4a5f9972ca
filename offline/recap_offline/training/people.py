"""Training the initialiser's head."""

from __future__ import annotations

from collections.abc import Sequence
from pathlib import Path

import numpy as np
import torch
from torch import Tensor
from torch.nn import functional

from recap_offline.datasets.people import ELBOWS, WRISTS
from recap_offline.training.cache import Batch, TokenCache, drop_channels
from recap_offline.training.loop import Schedule, fit
from recap_offline.training.people_shots import UNKNOWN
from recap_ros.people.initialiser import JOINT_CELLS, PART_CELLS, PARTS
from recap_ros.people.network.body import BodyNet
from recap_ros.people.result import COCO_JOINTS

_SPREAD = 0.7
"""The standard deviation of a joint's target, in cells."""
_JOINT_WEIGHTS = [2.0 if index in ELBOWS + WRISTS else 0.4 if index < 5 else 1.0 for index in range(len(COCO_JOINTS))]
_ABSENT_WEIGHT = 0.7
_PART_WEIGHTS = [0.8 if name == "background" else 1.0 if name == "head" else 1.2 for name in PARTS]
_OUTLINED = [[float(kind in name) for kind in ("arm", "leg", "torso")] for name in PARTS]
_OVERLAP_WEIGHT = 1.0
_PARTS_WEIGHT = 2.0
_FIELDS = ("tokens", "detail", "shape", "joints", "known", "parts")
_CHANNEL_DROP = 0.15
_TOKEN_DROP = 0.08


def joint_loss(logits: Tensor, joints: Tensor, known: Tensor) -> Tensor:
    """Cross entropy towards a Gaussian at each joint (B, 17, 2), or towards "not in view" where it is NaN."""
    absent = joints[..., 0].isnan()
    cells = torch.arange(JOINT_CELLS, device=joints.device)[:, None, None]
    along = (-((cells - joints.nan_to_num()[:, None]) ** 2) / (2 * _SPREAD**2)).softmax(1)
    target = (along[:, :, None, :, 1] * along[:, None, :, :, 0]).flatten(1, 2)
    log = logits.log_softmax(1)
    losses = -torch.where(absent, _ABSENT_WEIGHT * log[:, -1], (target * log[:, :-1]).sum(1))
    weights = known * logits.new_tensor(_JOINT_WEIGHTS)
    return (weights * losses).sum() / weights.sum().clamp(min=1)


def part_loss(logits: Tensor, parts: Tensor) -> Tensor:
    """Cross entropy over the pixels (B, S, S) that have a label."""
    weights = logits.new_tensor(_PART_WEIGHTS)
    labels = parts.flatten().long()
    total = functional.cross_entropy(logits.flatten(0, 2), labels, weights, ignore_index=UNKNOWN, reduction="sum")
    return total / (labels != UNKNOWN).sum().clamp(min=2 * parts[0].numel())


def overlap_loss(logits: Tensor, parts: Tensor) -> Tensor:
    """One minus the soft Dice overlap of arms, legs and torsos, pooled over the pixels (B, S, S) that have a label."""
    labelled, outlined = parts != UNKNOWN, logits.new_tensor(_OUTLINED)
    found, truth = (logits[labelled].softmax(-1) @ outlined).float(), outlined[parts[labelled].long()]
    return 1 - ((2 * (found * truth).sum(0) + PART_CELLS) / ((found + truth).sum(0) + PART_CELLS)).mean()


def _thinned(batch: Batch) -> Tensor:
    """The tokens without some channels and cells, so that the head cannot learn the few people by heart."""
    tokens = drop_channels(batch["tokens"], _CHANNEL_DROP)
    tokens *= torch.rand_like(tokens[..., :1]) > _TOKEN_DROP * 2 * torch.rand_like(tokens[:, :1, :1, :1])
    return tokens


def train_body(
    network: BodyNet, groups: Sequence[tuple[Sequence[TokenCache], float]], schedule: Schedule, checkpoint: Path
) -> None:
    """Train on groups of cached crops, each with its share of a batch. An output learns from those with its labels."""

    def losses(rng: np.random.Generator, _done: float) -> dict[str, Tensor]:
        drawn = [caches[rng.choice(len(caches))].draw(rng, round(share * schedule.batch)) for caches, share in groups]
        batch = {name: torch.cat([some[name] for some in drawn]) for name in _FIELDS}
        joints, parts = network(_thinned(batch), batch["detail"], batch["shape"])
        return {
            "joints": joint_loss(joints, batch["joints"], batch["known"]),
            "parts": _PARTS_WEIGHT * part_loss(parts, batch["parts"]),
            "overlap": _OVERLAP_WEIGHT * overlap_loss(parts, batch["parts"]),
        }

    fit(network, losses, schedule, checkpoint)
