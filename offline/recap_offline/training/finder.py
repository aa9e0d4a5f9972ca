"""Training a finder from boxes."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import TypeVar

import numpy as np
import torch
from scipy.ndimage import binary_dilation
from torch import Tensor
from torch.nn import functional

from recap_offline.training.cache import Batch, Sample, TokenCache, drop_channels
from recap_offline.training.loop import Schedule, fit
from recap_offline.training.photometric import degrade
from recap_ros.arrays import Array, Image
from recap_ros.geometry import boxes
from recap_ros.geometry.resample import warp
from recap_ros.inference.network.finder import FinderNet
from recap_ros.inference.tokens import CROP, PATCH

VIEW = 20 * PATCH
"""The side of a training view: about the search's own number of tokens."""

Values = TypeVar("Values", Array, Tensor)

_CORE = 0.6
"""Tokens in this middle share of a box vote for it."""
_SMALLEST = 1.5 * PATCH
_LEAST_VISIBLE = 0.4
_SHOWN_ODDS, _MOST_REPEATS = 0.6, 6.0


@dataclass(frozen=True, eq=False)
class BoxedImage:
    """An image, the (N, 4) boxes to find in it, and the (M, 4) regions that count neither way."""

    image: Image
    boxes: Array
    ignored: Array = field(default_factory=lambda: np.zeros((0, 4)))


def finder_targets(found: Array, ignored: Array, rows: int, columns: int) -> Sample:
    """Per token: `finder_label` (1 votes, 0 is background, -1 does not count) and `finder_box`, distances in cells."""
    centres = np.stack(np.meshgrid(np.arange(columns), np.arange(rows)), -1) + 0.5
    label = np.zeros((rows, columns), np.int8)
    distances = np.ones((rows, columns, 4), np.float16)
    for box in (ignored + 0.5) / PATCH:
        label[((centres > box[:2] - 0.5) & (centres < box[2:] + 0.5)).all(-1)] = -1
    nearest = np.full((rows, columns), 1.0)
    for box in (found + 0.5) / PATCH:
        reach = np.maximum((box[2:] - box[:2]) / 2 * _CORE, 0.71)
        offset = np.abs((centres - (box[:2] + box[2:]) / 2) / reach).max(-1)
        mine = offset < nearest
        label[(offset < 1 / _CORE) & (label != 1)] = 0
        nearest[mine], label[mine] = offset[mine], 1
        distances[mine] = np.concatenate([centres - box[:2], box[2:] - centres], -1)[mine].clip(0.05)
    # Only the voters' neighbours are spared: a token further out would learn to vote for a part as an object.
    label[binary_dilation(label == 1) & (label != 1)] = -1
    return {"finder_label": label, "finder_box": distances}


def view_targets(found: Sequence[Array], ignored: Sequence[Array], side: int) -> Sample:
    """The stacked `finder_targets` of several categories in a square view. Tiny and cut-off boxes do not count."""
    targets = []
    for whole, regions in zip(found, ignored, strict=True):
        seen = boxes.clip(whole, side, side)
        clear = (boxes.area(seen) > _LEAST_VISIBLE * boxes.area(whole)) & (boxes.area(seen) > _SMALLEST**2)
        targets.append(finder_targets(seen[clear], np.concatenate([regions, whole[~clear]]), *[side // PATCH] * 2))
    return {name: np.stack([target[name] for target in targets]) for name in targets[0]}


def finder_samples(sources: Sequence[BoxedImage], rng: np.random.Generator, side: int) -> Sample:
    """A random square view of an image, from all of it down to a close crop on one box, with its `view_targets`.

    The `sources` hold one category's boxes each, in the same image.
    """
    image, every = sources[0].image, np.concatenate([source.boxes for source in sources])
    size = np.array(image.shape[1::-1], float)
    span = size.min() * np.exp(rng.uniform(-0.6, 0.6))
    centre = size / 2 + rng.uniform(-0.5, 0.5, 2) * np.abs(size - span)
    if len(every) and rng.random() < 0.45:
        box = every[rng.integers(len(every))]
        span = max((box[2:] - box[:2]).max() * rng.uniform(1.05, 2.2), CROP / 4)
        centre = (box[:2] + box[2:]) / 2 + rng.normal(0, 0.1, 2) * span
    scale = span / side * np.exp(rng.normal(0, 0.04, 2)) * (rng.choice([-1, 1]), 1)
    origin = centre - scale * (side - 1) / 2
    pixels = warp(image, np.c_[np.diag(scale), origin], side, side)

    def moved(original: Array) -> Array:
        return np.sort((original.reshape(-1, 2, 2) - origin) / scale, 1).reshape(-1, 4)

    targets = view_targets([moved(x.boxes) for x in sources], [moved(x.ignored) for x in sources], side)
    return {"pixels": degrade(pixels, rng), **targets}


def finder_sample(source: BoxedImage, rng: np.random.Generator, side: int = VIEW) -> Sample:
    """`finder_samples` for one category."""
    return _column(finder_samples([source], rng, side), 0)


def _column(sample: dict[str, Values], index: int | tuple[slice, int]) -> dict[str, Values]:
    return {name: values[index] if name.startswith("finder_") else values for name, values in sample.items()}


def finder_losses(logits: Tensor, distances: Tensor, batch: Batch) -> dict[str, Tensor]:
    """A focal loss towards each voting token's own box overlap, and that overlap."""
    truth, label = batch["finder_box"].float(), batch["finder_label"]

    def area(sides: Tensor) -> Tensor:
        return (sides[..., 0] + sides[..., 2]) * (sides[..., 1] + sides[..., 3])

    shared = area(torch.minimum(distances, truth))
    overlap = shared / (area(distances) + area(truth) - shared)
    # A large box has more voters than a small one, but should not count for that much more.
    weight = (label == 1) * (4 / area(truth).sqrt()).clamp(max=2.0)
    total = weight.sum().clamp(min=len(label))
    quality = (label == 1) * overlap.detach()
    focal = functional.binary_cross_entropy_with_logits(logits, quality, reduction="none")
    focal = focal * (logits.sigmoid() - quality) ** 2
    return {
        "found": 4 * (focal * (weight + (label == 0))).sum() / total,
        "box": -(weight * overlap.clamp(min=1e-4).log()).sum() / total,
    }


def _chances(labels: Array) -> Array:
    shown = (labels == 1).any((1, 2))
    weights = np.where(shown, np.clip(_SHOWN_ODDS * (~shown).sum() / max(shown.sum(), 1), 1, _MOST_REPEATS), 1.0)
    return weights / weights.sum()


def train_finder(
    network: FinderNet,
    caches: Sequence[tuple[TokenCache, float]],
    schedule: Schedule,
    checkpoint: Path,
    column: int | None = None,
) -> None:
    """Train on caches that hold `finder_targets`, each with its share of every batch.

    If they hold those of several categories, `column` is the position of this one. Views that show it are then drawn
    often enough to make up a fair share of each batch.
    """
    chances = [None if column is None else _chances(cache.field("finder_label")[:, column]) for cache, _ in caches]

    def losses(rng: np.random.Generator, _done: float) -> dict[str, Tensor]:
        terms: dict[str, Tensor] = {}
        for (cache, share), chance in zip(caches, chances, strict=True):
            batch = cache.batch(rng.choice(len(cache), max(round(share * schedule.batch), 1), p=chance))
            batch = batch if column is None else _column(batch, (slice(None), column))
            logits, distances = network(drop_channels(batch["tokens"], 0.15))
            for name, term in finder_losses(logits, distances, batch).items():
                terms[name] = terms.get(name, 0.0) + share * term
        return terms

    fit(network, losses, schedule, checkpoint)
