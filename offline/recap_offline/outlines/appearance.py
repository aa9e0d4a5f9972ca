"""The appearance of an AAM's scales, from features sampled a little off each example's true place."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np
from sklearn.utils.extmath import randomized_svd

from recap_offline.outlines.examples import SIMILARITY_SIGMAS, Example, jolted, spread
from recap_offline.outlines.subspaces import fit_subspace
from recap_ros.arrays import Array, Image
from recap_ros.inference.encoder import Encoder
from recap_ros.outlines.features import Lens
from recap_ros.outlines.model import Sampler, Scale
from recap_ros.outlines.points import as_complex
from recap_ros.outlines.shape import Placement, ShapeModel
from recap_ros.outlines.subspaces import Subspaces

_LEAST_VIEWS = 200
"""A small set's examples are each cropped several times."""
_PAIRS = 2
_MODE_ERROR = 0.6
_LEARNED_CHANNELS = 16
_PROJECTION_VIEWS = 32
_UNEXPLAINED = 3.0
"""The least noise, in mean variances of a feature: modes explain their own samples far better than new ones."""
_CAUTION = 2.0
"""Unseen images, and the errors that regions share, are worse than the training images show."""


@dataclass(frozen=True)
class Level:
    """The settings of one scale.

    Attributes:
        feature: One of `FEATURES`.
        resolution: Pixels per size.
        side: The samples along a patch's side; 1 for a dense model.
        stride: The pixels between samples.
        shape_modes: How many of the shape's modes the scale moves.
        appearance_modes: How many modes each region's appearance has.
        error: The error that the scale is to correct, in sizes.
    """

    feature: str
    resolution: float
    side: int
    stride: float
    shape_modes: int
    appearance_modes: int
    error: float


@dataclass(frozen=True, eq=False)
class Draws:
    """One scale's features (G, N, D) under known `shifts` (G, N, Q), and the example (N,) that each is of."""

    level: Level
    sampler: Sampler
    features: Array
    shifts: Array
    owners: Array

    def scale(self, used: Array) -> Scale:
        """The appearance model of the examples with these numbers."""
        rows = np.isin(self.owners, used)
        regions = [
            _calibrated(features[rows].astype(np.float32), shifts[rows], self.level.appearance_modes)
            for features, shifts in zip(self.features, self.shifts, strict=True)
        ]
        return Scale(self.sampler, Subspaces(*(np.array(values, np.float32) for values in zip(*regions, strict=True))))


def sampler_for(level: Level, shape: ShapeModel, examples: Sequence[Example], encoder: Encoder | None) -> Sampler:
    """The sampler of a level whose patches' centres, or dense points, are `shape`."""
    lens = Lens(level.feature, level.resolution, shape)
    if level.feature == "learned" and encoder is not None:
        lens = replace(lens, projection=_projection(lens, spread(examples, _PROJECTION_VIEWS), encoder))
    return Sampler(lens, level.side, level.stride, min(level.shape_modes, len(shape.modes)))


def draw(
    examples: Sequence[Example], levels: Sequence[Level], samplers: Sequence[Sampler], encoder: Encoder | None
) -> list[Draws]:
    """Sample every scale of every example, reading each image once."""
    rng, views = np.random.default_rng(0), -(-_LEAST_VIEWS // len(examples))
    owners = np.arange(len(examples)).repeat(views * 2 * _PAIRS)
    draws: dict[int, Draws] = {}
    for index, example in enumerate(examples):
        image = example.read()
        for number, (level, sampler) in enumerate(zip(levels, samplers, strict=True)):
            seen = [_view(sampler, level.error, image, example.placement, encoder, rng) for _ in range(views)]
            features, shifts = (np.concatenate(values, 1) for values in zip(*seen, strict=True))
            if number not in draws:
                room = [np.empty((len(x), len(owners), x.shape[2]), np.float16) for x in (features, shifts)]
                draws[number] = Draws(level, sampler, room[0], room[1], owners)
            draws[number].features[:, owners == index], draws[number].shifts[:, owners == index] = features, shifts
    return list(draws.values())


def _view(
    sampler: Sampler, error: float, image: Image, truth: Placement, encoder: Encoder | None, rng: np.random.Generator
) -> tuple[Array, Array]:
    """Features (G, N, D) and shifts (G, N, Q) from one crop. Opposite shifts cancel the looks out of the slopes."""
    truth = replace(truth, weights=truth.weights * (np.arange(len(truth.weights)) < sampler.modes))
    maps = sampler.lens(image, jolted(truth, error, rng), encoder)
    if sampler.dense:
        reaches = np.abs(sampler.lens.shape.modes[: sampler.modes]).mean(1) + 1e-9
        sigmas = np.append(error * SIMILARITY_SIGMAS, np.minimum(_MODE_ERROR * error / reaches, 1))
        shifts = rng.normal(0, sigmas, (1, _PAIRS, len(sigmas)))
        shifts = np.concatenate([shifts, -shifts], 1)
        return np.stack([sampler.features(maps, truth.composed(step)) for step in shifts[0]], 1), shifts
    centres = sampler.centres(truth)
    shifts = rng.normal(0, error, (len(centres), _PAIRS, 2))
    shifts = np.concatenate([shifts, -shifts], 1)
    moved = (centres + truth.factor * as_complex(shifts)).reshape(-1, 1)
    return maps.under(moved, truth.factor * sampler.grid).reshape(*shifts.shape[:2], -1), shifts


def _calibrated(features: Array, shifts: Array, modes: int) -> tuple[Array, Array, Array, float]:
    """`fit_subspace`, with the variances widened until the region is as sure of its place as it has reason to be.

    What the modes leave is far from independent between neighbouring samples, as the model takes it to be.
    """
    mean, slopes, basis, noise = fit_subspace(features, shifts.astype(np.float32), modes)
    noise = max(noise, _UNEXPLAINED * (noise + float((basis**2).sum()) / len(mean)))
    region = Subspaces(mean[None], slopes[None], basis[None], np.array([noise], np.float32))
    descent, hessian = region.descent[0], region.hessians[0].astype(float)
    misses = features @ descent.T - descent @ mean - shifts @ hessian
    excess = _CAUTION * max(float((misses @ np.linalg.pinv(hessian) * misses).mean()), 1.0)
    return mean, slopes, basis * excess**0.5, noise * excess


def _projection(lens: Lens, examples: Sequence[Example], encoder: Encoder) -> Array:
    """The directions in which the tokens of aligned crops differ from place to place, whatever the example."""
    mean = np.mean([encoder(lens.crop(example.read(), example.placement)[0])[0] for example in examples], 0)
    rows = mean.reshape(-1, mean.shape[-1])
    _, lengths, directions = randomized_svd(rows - rows.mean(0), _LEARNED_CHANNELS, random_state=0)
    return np.ascontiguousarray(directions.T / np.sqrt(lengths * lengths[0] / len(rows)), np.float32)
