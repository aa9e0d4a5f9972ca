"""Moving weights between torch modules and model files."""

from __future__ import annotations

from collections.abc import Mapping
from typing import TypeVar

import torch
from torch import nn

from recap_ros.arrays import Array

Module = TypeVar("Module", bound=nn.Module)


def load_weights(module: Module, tensors: Mapping[str, Array]) -> Module:
    """Fill a module from a model file's tensors and put it in evaluation mode."""
    module.load_state_dict({name: torch.tensor(value) for name, value in tensors.items()})
    return module.eval()


def stored_weights(module: nn.Module, prefix: str) -> dict[str, Array]:
    """A module's weights in half precision, named `<prefix>.<name>`."""
    return {
        f"{prefix}.{name}": (value.half() if value.is_floating_point() else value).cpu().numpy()
        for name, value in module.state_dict().items()
    }
