"""The file that `recap build` writes: an AAM, its curves and its locator."""

from __future__ import annotations

from dataclasses import asdict, dataclass
from pathlib import Path
from typing import Any

import numpy as np

from recap_ros.arrays import Array
from recap_ros.errors import RecapError
from recap_ros.inference.model_file import read_model, write_model
from recap_ros.outlines.features import FEATURES, Lens
from recap_ros.outlines.locator import Locator
from recap_ros.outlines.model import Aam, Sampler, Scale
from recap_ros.outlines.points import as_complex, as_pixels
from recap_ros.outlines.result import Span
from recap_ros.outlines.shape import ShapeModel
from recap_ros.outlines.subspaces import Subspaces

KIND = "aam"
_APPEARANCE = ("mean", "slopes", "modes", "noise")


@dataclass(frozen=True, eq=False)
class BuiltModel:
    """Everything needed to find and fit one kind of object. `width` is the typical size in metres, if known."""

    name: str
    aam: Aam
    curves: tuple[Span, ...]
    locator: Locator
    width: float | None = None

    def write(self, path: Path, *, data: str, terms: str) -> None:
        """Store the model, with a description of its training data and their terms."""
        tensors = {"shape": _packed(self.aam.shape), "judge": self.aam.judge, "locator": self.locator.weights}
        scales = []
        for index, scale in enumerate(self.aam.scales):
            sampler, lens = scale.sampler, scale.sampler.lens
            own = {name: getattr(scale.appearance, name) for name in _APPEARANCE} | {"shape": _packed(lens.shape)}
            own["modes"] = own["modes"].astype(np.float16)
            own |= {} if lens.projection is None else {"projection": lens.projection}
            tensors |= {f"scale{index}.{name}": value for name, value in own.items()}
            view = {"feature": lens.feature, "resolution": lens.resolution}
            scales.append(view | {"side": sampler.side, "stride": sampler.stride, "modes": sampler.modes})
        region = as_pixels(self.locator.moments).tolist()
        settings = {"curves": [asdict(span) for span in self.curves], "scales": scales, "region": region}
        write_model(path, KIND, tensors, data=data, terms=terms, name=self.name, width=self.width, **settings)

    @classmethod
    def read(cls, name: str | Path) -> BuiltModel:
        """Load a model by path, or by name from the search path."""
        file = read_model(name, KIND)
        settings, shape = file.metadata, _unpacked(file.tensors["shape"])
        if unknown := {scale["feature"] for scale in settings["scales"]} - set(FEATURES):
            raise RecapError(f"{file.path} needs the features {', '.join(sorted(unknown))}; upgrade recap_ros")
        scales = tuple(_scale(scale, file.group(f"scale{index}")) for index, scale in enumerate(settings["scales"]))
        locator = Locator(file.tensors["locator"], shape.mean, as_complex(np.array(settings["region"])))
        curves = tuple(Span(**span) for span in settings["curves"])
        return cls(settings["name"], Aam(shape, scales, file.tensors["judge"]), curves, locator, settings["width"])


def _packed(shape: ShapeModel) -> Array:
    return np.vstack([shape.mean, shape.modes]).astype(np.complex64).view(np.float32)


def _unpacked(rows: Array) -> ShapeModel:
    points = rows.view(np.complex64)
    return ShapeModel(points[0], points[1:])


def _scale(settings: dict[str, Any], tensors: dict[str, Array]) -> Scale:
    lens = Lens(settings["feature"], settings["resolution"], _unpacked(tensors["shape"]), tensors.get("projection"))
    appearance = Subspaces(*(tensors[name].astype(np.float32) for name in _APPEARANCE))
    return Scale(Sampler(lens, settings["side"], settings["stride"], settings["modes"]), appearance)
