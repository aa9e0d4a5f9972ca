"""Training the two networks of an object model from cached samples, and storing them."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import asdict, dataclass
from pathlib import Path

import torch
from torch import nn

from recap_offline.training.backbones import COMPACT, Backbone
from recap_offline.training.cache import TokenCache
from recap_offline.training.finder import train_finder
from recap_offline.training.loop import Schedule, fit
from recap_offline.training.recap import RecapObjective
from recap_ros.arrays import Array
from recap_ros.inference.model_file import ModelFile, write_model
from recap_ros.inference.network.finder import FinderNet
from recap_ros.inference.network.weights import stored_weights
from recap_ros.objects.category import Category
from recap_ros.objects.layout import LayoutSpace
from recap_ros.objects.network.recap import Recap

_FINDER_WIDTH = 64


@dataclass(frozen=True, eq=False)
class Trained:
    """A category's ReCAP network and proportions, and what its file says of the `backbone`."""

    category: Category
    network: Recap
    space: LayoutSpace
    backbone: dict[str, str]

    def write(self, path: Path, finder: FinderNet, *, data: str, terms: str) -> None:
        """Store it with its finder, and a description of the training `data` and their `terms`."""
        tensors = stored_weights(self.network.own, "recap") | stored_weights(finder, "finder")
        tensors |= {"layout.mean": self.space.mean, "layout.modes": self.space.modes}
        extra = {"category": asdict(self.category), "backbone": self.backbone}
        write_model(path, "object", tensors, data=data, terms=terms, **extra)


def train_recap(
    category: Category,
    cache: TokenCache,
    schedule: Schedule,
    checkpoint: Path,
    start: ModelFile | None = None,
    backbone: Backbone = COMPACT,
) -> Trained:
    """Train on a cache of samples like `object_sample`'s, from scratch or from whatever of `start` fits."""
    module, digest = backbone.load()
    torch.manual_seed(schedule.seed)
    network = Recap(module, category)
    if start and start.metadata["backbone"]["name"] == backbone.name:
        _take_over(network.own, start.group("recap"))
    space = teach(network, category, cache, schedule, checkpoint)
    return Trained(category, network, space, {"name": backbone.name, "digest": digest})


def teach(network: Recap, category: Category, cache: TokenCache, schedule: Schedule, checkpoint: Path) -> LayoutSpace:
    """Train a network on the cache's device. Its shapes are then those of the space that is returned."""
    space = LayoutSpace.of(cache.field("layout"))
    objective = RecapObjective(network, category, space).to(cache.device)
    fit(objective, lambda rng, done: objective(cache.draw(rng, schedule.batch), rng, done), schedule, checkpoint)
    return space


def train_object_finder(
    caches: Sequence[tuple[TokenCache, float]],
    schedule: Schedule,
    checkpoint: Path,
    start: ModelFile | None = None,
    column: int | None = None,
) -> FinderNet:
    """A finder from `train_finder`, from scratch or from that of `start`."""
    torch.manual_seed(schedule.seed)
    finder = FinderNet(_FINDER_WIDTH)
    if start:
        _take_over(finder, start.group("finder"))
    train_finder(finder.to(caches[0][0].device), caches, schedule, checkpoint, column)
    return finder


def _take_over(module: nn.Module, weights: Mapping[str, Array]) -> None:
    shapes = {name: tuple(value.shape) for name, value in module.state_dict().items()}
    fitting = {name: torch.tensor(value) for name, value in weights.items() if shapes.get(name) == value.shape}
    module.load_state_dict(fitting, strict=False)
