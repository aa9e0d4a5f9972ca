"""The processes that train one model together under torchrun. Without torchrun, the team is this process alone."""

from __future__ import annotations

import atexit
import os
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from datetime import timedelta

import torch
from torch import Tensor, distributed

_PATIENCE = timedelta(hours=24)
"""The others wait while one process fills a cache."""


@dataclass(frozen=True)
class Team:
    """This process's `rank` among all, its `local_rank` on its machine, and the team's `size`."""

    rank: int = 0
    local_rank: int = 0
    size: int = 1

    @classmethod
    def join(cls) -> Team:
        """The team that torchrun's variables describe. From then on, `cuda` is this process's own GPU."""
        team = cls(*(int(os.environ.get(name, 0)) for name in ("RANK", "LOCAL_RANK", "WORLD_SIZE")))
        if team.size < 2:
            return cls()
        if not distributed.is_initialized():
            if gpus := torch.cuda.device_count():
                torch.cuda.set_device(team.local_rank % gpus)
            distributed.init_process_group("cpu:gloo,cuda:nccl" if gpus else "gloo", timeout=_PATIENCE)
            atexit.register(distributed.destroy_process_group)
        return team

    @property
    def leads(self) -> bool:
        """Whether this is the one process that writes checkpoints, logs and the model."""
        return self.rank == 0

    @contextmanager
    def in_turn(self) -> Iterator[None]:
        """Run the block first on the leader, then on each other machine's first process, then on the rest.

        So a cache is filled once on each disk, whether or not the machines share one.
        """
        turn = 0 if self.leads else 1 if self.local_rank == 0 else 2
        for _ in range(turn):
            self.any(False)
        yield
        for _ in range(2 - turn):
            self.any(False)

    def any(self, flag: bool) -> bool:
        """Wait for all processes, and tell whether the flag is set in any."""
        if self.size == 1:
            return flag
        count = torch.tensor(int(flag))
        distributed.all_reduce(count)
        return bool(count)

    def from_leader(self, tensors: dict[str, Tensor]) -> dict[str, Tensor]:
        """The leader's tensors, in every process."""
        parcel = [tensors]
        if self.size > 1:
            distributed.broadcast_object_list(parcel, device=torch.device("cpu"))
        return parcel[0]

    def average_gradients(self, parameters: Sequence[Tensor]) -> None:
        """Give every process the mean gradient. A parameter that none of them has used keeps none."""
        if self.size == 1:
            return
        used = parameters[0].new_tensor([parameter.grad is not None for parameter in parameters])
        gradients = [torch.zeros_like(x) if x.grad is None else x.grad for x in parameters]
        flat = torch.cat([*(gradient.flatten() for gradient in gradients), used]) / self.size
        distributed.all_reduce(flat)
        *means, used = flat.split([*(parameter.numel() for parameter in parameters), len(parameters)])
        for parameter, mean, share in zip(parameters, means, used.tolist(), strict=True):
            parameter.grad = torch.empty_like(parameter).copy_(mean.view(parameter.shape)) if share else None
