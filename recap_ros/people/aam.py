"""The outline patch AAM: a limb's shape model, and at each scale an appearance model of every landmark's patch."""

from __future__ import annotations

from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

import numpy as np

from recap_ros.arrays import Array
from recap_ros.errors import RecapError
from recap_ros.inference.model_file import read_model, write_model
from recap_ros.people.features import CHANNELS, patch_grid
from recap_ros.people.limb import LimbShape, as_complex, as_pixels

KIND = "outline"
_APPEARANCE = ("mean", "slopes", "modes", "noise")


@dataclass(frozen=True, eq=False)
class Appearance:
    """A probabilistic PCA of each of L patches with D features, at one scale.

    Attributes:
        channels: The names of the features.
        reach: Half a patch's side, in sizes.
        mean: (L, D).
        slopes: (L, 2, D) the steepest-descent images: the change as a patch moves one size along and across the limb.
        modes: (L, M, D) orthogonal variations, each one standard deviation long.
        noise: (L,) the variance that the modes leave in each feature.
    """

    channels: tuple[str, ...]
    reach: float
    mean: Array
    slopes: Array
    modes: Array
    noise: Array

    @cached_property
    def grid(self) -> Array:
        """A patch's offsets from its landmark."""
        return patch_grid(round((self.mean.shape[1] / len(self.channels)) ** 0.5), self.reach)

    @cached_property
    def descent(self) -> Array:
        """The (L, 2, D) slopes with the appearance projected out, each mode as far as its variance warrants."""
        noise = self.noise[:, None, None]
        shrunk = self.modes / ((self.modes**2).sum(2, keepdims=True) + noise)
        return (self.slopes - self.slopes @ self.modes.swapaxes(1, 2) @ shrunk) / noise

    @cached_property
    def hessians(self) -> Array:
        """The (L, 2, 2) information that each patch holds on its landmark's place."""
        return self.descent @ self.slopes.swapaxes(1, 2)


@dataclass(frozen=True, eq=False)
class OutlineModel:
    """A limb's shape and its `scales` from coarse to fine. `joints` and `parts` are their names, without a side."""

    joints: tuple[str, ...]
    parts: tuple[str, ...]
    shape: LimbShape
    scales: tuple[Appearance, ...]

    def write(self, path: Path, *, data: str, terms: str) -> None:
        """Store the model, with a description of its training data and their terms."""
        shape = self.shape
        tensors = {"rest": shape.rest, "stations": shape.stations}
        tensors |= {"mean": as_pixels(shape.mean), "modes": as_pixels(shape.modes)}
        for index, scale in enumerate(self.scales):
            tensors |= {f"scale{index}.{name}": getattr(scale, name) for name in _APPEARANCE}
        halves = {name: value.astype(np.float16) for name, value in tensors.items()}
        scales = [{"channels": scale.channels, "reach": scale.reach} for scale in self.scales]
        settings = {"joints": self.joints, "parts": self.parts, "radius": shape.radius, "scales": scales}
        write_model(path, KIND, halves, data=data, terms=terms, **settings)

    @classmethod
    def read(cls, name: str | Path) -> OutlineModel:
        """Load a model by path, or by name from the search path."""
        file = read_model(name, KIND)
        settings, tensors = file.metadata, {key: value.astype(float) for key, value in file.tensors.items()}
        if unknown := {channel for scale in settings["scales"] for channel in scale["channels"]} - set(CHANNELS):
            raise RecapError(f"{file.path} needs the features {', '.join(sorted(unknown))}; upgrade recap_ros")
        mean, modes = as_complex(tensors["mean"]), as_complex(tensors["modes"])
        shape = LimbShape(tensors["rest"], tensors["stations"], mean, modes, settings["radius"])
        scales = tuple(
            Appearance(
                tuple(scale["channels"]), scale["reach"], *(tensors[f"scale{index}.{key}"] for key in _APPEARANCE)
            )
            for index, scale in enumerate(settings["scales"])
        )
        return cls(tuple(settings["joints"]), tuple(settings["parts"]), shape, scales)
