"""The optimisation loop that every trainer shares."""

from __future__ import annotations

import math
import time
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import torch
from safetensors.torch import load_file, save_file
from torch import Tensor, nn
from tqdm import tqdm

from recap_ros.errors import RecapError
from recap_ros.files import atomic_path

Losses = Callable[[np.random.Generator, float], dict[str, Tensor]]
"""Draws a batch and returns its weighted loss terms by name, given the share of the training that is done."""

_WARM_UP = 0.04
_SAVE_SECONDS = 30.0
_REPORT_STEPS = 50


@dataclass(frozen=True)
class Schedule:
    """How long and how fast to train: AdamW with a warm-up, then a cosine decay."""

    steps: int
    batch: int
    rate: float = 1e-3
    decay: float = 0.05
    seed: int = 0


def fit(model: nn.Module, losses: Losses, schedule: Schedule, checkpoint: Path) -> None:
    """Train the model's unfrozen parameters on their device, resuming from `checkpoint` if it exists."""
    parameters = [parameter for parameter in model.parameters() if parameter.requires_grad]
    device = parameters[0].device.type
    groups = [
        {"params": [parameter for parameter in parameters if parameter.ndim > 1], "weight_decay": schedule.decay},
        {"params": [parameter for parameter in parameters if parameter.ndim <= 1], "weight_decay": 0.0},
    ]
    optimiser = torch.optim.AdamW(groups, betas=(0.9, 0.98), fused=True)
    start = _restore(checkpoint, model, optimiser) if checkpoint.exists() else 0
    mixed = device == "cuda" or torch.cpu._is_avx512_bf16_supported()
    saved = time.monotonic()
    model.train()
    bar = tqdm(range(start, schedule.steps), checkpoint.stem, schedule.steps, initial=start, mininterval=10)
    for step in bar:
        done = step / schedule.steps
        for group in optimiser.param_groups:
            warm = min((step + 1) / (_WARM_UP * schedule.steps), 1.0)
            group["lr"] = schedule.rate * warm * (1 + math.cos(math.pi * done)) / 2
        rng = np.random.default_rng([schedule.seed, step])
        torch.manual_seed(int(rng.integers(2**62)))
        with torch.autocast(device, torch.bfloat16, enabled=mixed):
            terms = losses(rng, done)
        optimiser.zero_grad()
        torch.stack([term.float() for term in terms.values()]).sum().backward()
        nn.utils.clip_grad_norm_(parameters, 1.0)
        optimiser.step()
        last = step + 1 == schedule.steps
        if last or step % _REPORT_STEPS == 0:
            values = {name: term.item() for name, term in terms.items()}
            if not all(map(math.isfinite, values.values())):
                raise RecapError(f"training diverged at step {step}: {values}")
            bar.set_postfix(values, refresh=False)
            if last or time.monotonic() - saved > _SAVE_SECONDS:
                _save(checkpoint, model, optimiser, step + 1)
                saved = time.monotonic()
    model.eval()


def _save(path: Path, model: nn.Module, optimiser: torch.optim.Optimizer, step: int) -> None:
    tensors = {f"model/{name}": value for name, value in model.state_dict().items()}
    for index, state in optimiser.state_dict()["state"].items():
        tensors |= {f"{index}/{name}": value for name, value in state.items()}
    with atomic_path(path) as partial:
        save_file({name: value.contiguous() for name, value in tensors.items()} | {"step": torch.tensor(step)}, partial)


def _restore(path: Path, model: nn.Module, optimiser: torch.optim.Optimizer) -> int:
    tensors = load_file(path)
    step = int(tensors.pop("step"))
    owners: dict[str, dict[str, Tensor]] = {}
    for key, value in tensors.items():
        owner, name = key.split("/")
        owners.setdefault(owner, {})[name] = value
    model.load_state_dict(owners.pop("model"))
    state = {int(index): values for index, values in owners.items()}
    optimiser.load_state_dict({**optimiser.state_dict(), "state": state})
    return step
