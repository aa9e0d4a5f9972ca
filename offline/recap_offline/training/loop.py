"""The optimisation loop that every trainer shares."""

from __future__ import annotations

import math
import signal
import threading
import time
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import torch
from safetensors import SafetensorError
from safetensors.torch import load_file, save_file
from torch import Tensor, nn
from torch.nn.attention import SDPBackend, sdpa_kernel
from torch.utils.tensorboard import SummaryWriter
from tqdm import tqdm

from recap_offline.training.team import Team
from recap_ros.errors import RecapError
from recap_ros.files import atomic_path

Losses = Callable[[np.random.Generator, float], dict[str, Tensor]]
"""Draws a batch and returns its weighted loss terms by name, given the share of the training that is done."""

_WARM_UP = 0.04
_SAVE_SECONDS = 30.0
_REPORT_STEPS = 10


@dataclass(frozen=True)
class Schedule:
    """How long and how fast to train: AdamW with a warm-up, then a cosine decay. `batch` is that of each process."""

    steps: int
    batch: int
    rate: float = 1e-3
    decay: float = 0.05
    seed: int = 0

    def rate_at(self, step: int) -> float:
        """The learning rate of a step."""
        warm = min((step + 1) / (_WARM_UP * self.steps), 1.0)
        return self.rate * warm * (1 + math.cos(math.pi * step / self.steps)) / 2


def fit(model: nn.Module, losses: Losses, schedule: Schedule, checkpoint: Path) -> None:
    """Train the model's unfrozen parameters on their device, resuming from `checkpoint` if it exists.

    A step's randomness depends only on the seed, its number and the process's rank, so a resumed run ends with the
    weights of one that never stopped. Ctrl-C and SIGTERM save the step at hand first. TensorBoard's events go to
    `tensorboard/<checkpoint's name>` beside the checkpoint. Under torchrun, the processes' gradients are averaged.
    """
    parameters = [parameter for parameter in model.parameters() if parameter.requires_grad]
    device = parameters[0].device
    groups = [
        {"params": [parameter for parameter in parameters if parameter.ndim > 1], "weight_decay": schedule.decay},
        {"params": [parameter for parameter in parameters if parameter.ndim <= 1], "weight_decay": 0.0},
    ]
    optimiser = torch.optim.AdamW(groups, betas=(0.9, 0.98), fused=True)
    team = Team.join()
    # Only the leader reads and writes the checkpoint, since other machines need not share its disk.
    state = _state(model, optimiser, 0) if not (team.leads and checkpoint.exists()) else _read(checkpoint, model)
    start = _restore(team.from_leader(state), model, optimiser)
    mixed = device.type == "cuda" or torch.cpu._is_avx512_bf16_supported()
    saved = time.monotonic()
    model.train()
    with ExitStack() as stack:
        signals = stack.enter_context(_deferred_signals())
        if device.type == "cpu":
            stack.enter_context(_plain_attention())
        steps = range(start, schedule.steps)
        bar = tqdm(steps, checkpoint.stem, schedule.steps, initial=start, mininterval=10, disable=not team.leads)
        stack.enter_context(bar)
        events = checkpoint.parent / "tensorboard" / checkpoint.stem
        board = stack.enter_context(SummaryWriter(events, purge_step=start)) if team.leads and steps else None
        for step in bar:
            for group in optimiser.param_groups:
                group["lr"] = schedule.rate_at(step)
            rng = np.random.default_rng([schedule.seed, step, team.rank])
            torch.manual_seed(int(rng.integers(2**62)))
            with torch.autocast(device.type, torch.bfloat16, enabled=mixed):
                terms = losses(rng, step / schedule.steps)
            optimiser.zero_grad()
            torch.stack([term.float() for term in terms.values()]).sum().backward()
            team.average_gradients(parameters)
            norm = nn.utils.clip_grad_norm_(parameters, 1.0)
            optimiser.step()
            stopping = team.any(bool(signals))
            due = stopping or step + 1 == schedule.steps
            if due or step % _REPORT_STEPS == 0:
                values = {name: term.item() for name, term in terms.items()}
                if not all(map(math.isfinite, (norm.item(), *values.values()))):
                    raise RecapError(f"training diverged at step {step}: {values}")
                bar.set_postfix(values, refresh=False)
                if board:
                    _record(board, step, values, norm.item(), schedule.rate_at(step))
                if team.leads and (due or time.monotonic() - saved > _SAVE_SECONDS):
                    with atomic_path(checkpoint) as partial:
                        save_file(_state(model, optimiser, step + 1), partial)
                    saved = time.monotonic()
            if stopping:
                signals.append(signal.SIGTERM)
                break
    model.eval()


@contextmanager
def _plain_attention() -> Iterator[None]:
    """On a CPU, the backward pass of flash attention is slower than that of plain products in half precision."""
    allowed = torch.backends.cuda.fp16_bf16_reduction_math_sdp_allowed()
    torch.backends.cuda.allow_fp16_bf16_reduction_math_sdp(True)
    try:
        with sdpa_kernel(SDPBackend.MATH):
            yield
    finally:
        torch.backends.cuda.allow_fp16_bf16_reduction_math_sdp(allowed)


@contextmanager
def _deferred_signals() -> Iterator[list[int]]:
    """Collect SIGINT and SIGTERM in a list, and deliver the first of them after the block."""
    received: list[int] = []
    numbers = (signal.SIGINT, signal.SIGTERM) if threading.current_thread() is threading.main_thread() else ()
    handlers = {
        number: signal.signal(number, lambda number, _: received.append(number))
        for number in numbers
        if signal.getsignal(number) != signal.SIG_IGN
    }
    try:
        yield received
    finally:
        for number, handler in handlers.items():
            signal.signal(number, handler)
    if received:
        signal.raise_signal(received[0])
        # A handler that returns must not let half a training pass for a whole one.
        raise SystemExit(128 + received[0])


def _record(board: SummaryWriter, step: int, losses: dict[str, float], norm: float, rate: float) -> None:
    scalars = {f"loss/{name}": value for name, value in {"total": sum(losses.values()), **losses}.items()}
    for name, value in (scalars | {"optimiser/gradient": norm, "optimiser/rate": rate}).items():
        board.add_scalar(name, value, step)


def _state(model: nn.Module, optimiser: torch.optim.Optimizer, step: int) -> dict[str, Tensor]:
    tensors = {f"model/{name}": value for name, value in model.state_dict().items()}
    for index, state in optimiser.state_dict()["state"].items():
        tensors |= {f"{index}/{name}": value for name, value in state.items()}
    return {name: value.cpu().contiguous() for name, value in tensors.items()} | {"step": torch.tensor(step)}


def _read(path: Path, model: nn.Module) -> dict[str, Tensor]:
    try:
        tensors = load_file(path)
    except (OSError, SafetensorError) as error:
        raise RecapError(f"the checkpoint {path} is damaged; delete it to start again ({error})") from error
    shapes = {name: value.shape for name, value in tensors.items() if name.startswith("model/")}
    if shapes != {f"model/{name}": value.shape for name, value in model.state_dict().items()}:
        raise RecapError(f"the checkpoint {path} is of another network; delete it to start again")
    return tensors


def _restore(tensors: dict[str, Tensor], model: nn.Module, optimiser: torch.optim.Optimizer) -> int:
    step = int(tensors.pop("step"))
    owners: dict[str, dict[str, Tensor]] = {}
    for key, value in tensors.items():
        owner, name = key.split("/")
        owners.setdefault(owner, {})[name] = value
    model.load_state_dict(owners.pop("model"))
    state = {int(index): values for index, values in owners.items()}
    optimiser.load_state_dict({**optimiser.state_dict(), "state": state})
    return step
