"""The outline patch AAM: a limb's shape model, and at each scale an appearance model of every landmark's patch."""

from __future__ import annotations

from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

import numpy as np

from recap_ros.arrays import Array
from recap_ros.errors import RecapError
from recap_ros.inference.model_file import read_model, write_model
from recap_ros.outlines.points import as_complex, as_pixels, patch_grid
from recap_ros.outlines.subspaces import Subspaces
from recap_ros.people.features import CHANNELS
from recap_ros.people.limb import LimbShape

KIND = "outline"
_APPEARANCE = ("mean", "slopes", "modes", "noise")


@dataclass(frozen=True, eq=False)
class Appearance(Subspaces):
    """The subspaces of L patches at one scale, whose slopes are per size along and across the limb.

    `channels` names the features, and `reach` is half a patch's side in sizes.
    """

    channels: tuple[str, ...]
    reach: float

    @cached_property
    def grid(self) -> Array:
        """A patch's offsets from its landmark."""
        return patch_grid(round((self.mean.shape[1] / len(self.channels)) ** 0.5), self.reach)

    def of_the_map(self) -> Appearance:
        """The same model of the `limb` feature alone."""
        mean, slopes, modes = (
            np.split(values, len(self.channels), -1)[self.channels.index("limb")]
            for values in (self.mean, self.slopes, self.modes)
        )
        _, lengths, directions = np.linalg.svd(modes, full_matrices=False)
        return Appearance(mean, slopes, lengths[..., None] * directions, self.noise, ("limb",), self.reach)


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
                **{key: tensors[f"scale{index}.{key}"] for key in _APPEARANCE},
                channels=tuple(scale["channels"]),
                reach=scale["reach"],
            )
            for index, scale in enumerate(settings["scales"])
        )
        return cls(tuple(settings["joints"]), tuple(settings["parts"]), shape, scales)
