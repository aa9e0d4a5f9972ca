"""Fitting the pose prior to generated skeletons."""

from __future__ import annotations

import itertools
from pathlib import Path

import numpy as np
import torch
from torch import Tensor, nn

from recap_offline.synthetic.skeletons import skeletons
from recap_offline.training.loop import Schedule, fit
from recap_ros.arrays import Array
from recap_ros.people.prior import CHAINS, DISTANCE, INPUTS, SIGMAS, STEPS, UP, describe, forward
from recap_ros.people.result import KEYPOINTS

_WIDTHS = (INPUTS, *(112, 124) * 3, 112, SIGMAS.stop)
_CHUNK = 50_000
_ARMS = [[KEYPOINTS.index(f"{side}_{name}") for name in ("shoulder", "elbow", "wrist")] for side in ("left", "right")]
_UNSEEN_WEIGHT = 0.15
_ARM_WEIGHT = 6.0
_ELBOW_WEIGHT = 3.0
"""The likeliest depths alone would make a doubtful arm flat, whatever its bend. The bend does not tell forwards from
backwards, so it is weighed in only as the depths settle."""


def _samples(rng: np.random.Generator, count: int) -> dict[str, Tensor]:
    drawn = skeletons(rng, count)
    seen = drawn.seen.astype(float)
    inputs, spread, mirror = describe(drawn.rays, seen)
    ranges = np.linalg.norm(drawn.points, axis=2)
    distance = ranges[:, [arm[0] for arm in _ARMS]].mean(1)
    arrays = {
        "inputs": inputs,
        "seen": np.c_[seen, np.ones(len(seen))],
        "targets": np.c_[(ranges - distance[:, None]) @ np.linalg.inv(CHAINS).T, np.log(distance * spread)],
        "up": np.einsum("nij,nj->ni", mirror, drawn.up),
        "rays": drawn.rays[:, _ARMS],
        "spread": spread,
        "bends": _bends(torch.from_numpy(drawn.points[:, _ARMS])).numpy(),
    }
    return {name: torch.from_numpy(values).float() for name, values in arrays.items()}


def _bends(arms: Tensor) -> Tensor:
    upper, lower = arms.diff(dim=-2).unbind(-2)
    return torch.atan2(torch.linalg.cross(upper, lower).norm(dim=-1), (upper * lower).sum(-1))


def _errors(outputs: Tensor, batch: dict[str, Tensor]) -> Tensor:
    """(N, 20), in the stated standard deviations."""
    means = torch.cat([outputs[:, STEPS], outputs[:, DISTANCE, None]], 1)
    return (means - batch["targets"]) * (-outputs[:, SIGMAS]).exp()


def _losses(outputs: Tensor, batch: dict[str, Tensor], done: float) -> dict[str, Tensor]:
    seen = batch["seen"]
    # A Laplace distribution has its 90 % interval where a normal one of the same variance has it.
    surprise = 2**0.5 * _errors(outputs, batch).abs() + outputs[:, SIGMAS]
    chains = torch.from_numpy(CHAINS.T).float()
    offsets, true_offsets = outputs[:, STEPS] @ chains, batch["targets"][:, STEPS] @ chains
    ranges = (outputs[:, DISTANCE].detach().exp() / batch["spread"])[:, None, None] + offsets[:, _ARMS]
    misses = (_bends(batch["rays"] * ranges[..., None]) - batch["bends"]).abs() * seen[:, _ARMS].prod(-1)
    return {
        "steps": (surprise * seen.clamp(min=_UNSEEN_WEIGHT))[:, :-1].mean(),
        "distance": 0.2 * surprise[:, -1].mean(),
        "up": 0.5 * (outputs[:, UP] - batch["up"]).norm(dim=1).mean(),
        "arms": _ARM_WEIGHT * ((offsets - true_offsets).abs() * seen[:, :-1])[:, _ARMS].mean(),
        "elbows": _ELBOW_WEIGHT * min(2 * done, 1) ** 2 * misses.mean(),
    }


def train_prior(count: int, schedule: Schedule, checkpoint: Path) -> dict[str, Array]:
    """The tensors of a prior that is fitted to about `count` skeletons."""
    source = np.random.default_rng(schedule.seed)
    chunks = [_samples(source, min(count, _CHUNK)) for _ in range(-(-count // _CHUNK))]
    data = {name: torch.cat([chunk.pop(name) for chunk in chunks]) for name in list(chunks[0])}
    torch.manual_seed(schedule.seed)
    linears = [nn.Linear(*pair) for pair in itertools.pairwise(_WIDTHS)]
    linears[-1].weight.data *= 0.1
    linears[-1].bias.data[SIGMAS], linears[-1].bias.data[DISTANCE] = -2, -1

    def predict(batch: dict[str, Tensor]) -> Tensor:
        return forward([(linear.weight.T, linear.bias) for linear in linears], batch["inputs"])

    def losses(rng: np.random.Generator, done: float) -> dict[str, Tensor]:
        rows = torch.from_numpy(rng.integers(len(data["seen"]), size=schedule.batch))
        batch = {name: values[rows] for name, values in data.items()}
        with torch.autocast("cpu", enabled=False):
            return _losses(predict(batch), batch, done)

    fit(nn.ModuleList(linears), losses, schedule, checkpoint)
    fresh = _samples(source, min(count, _CHUNK))
    errors = (_errors(predict(fresh), fresh) * fresh["seen"])[:, :-1].detach()
    tensors = {"correlation": errors.T.corrcoef()}
    for at, linear in enumerate(linears):
        tensors |= {f"weight.{at}": linear.weight.T, f"bias.{at}": linear.bias}
    return {name: value.detach().half().numpy() for name, value in tensors.items()}
