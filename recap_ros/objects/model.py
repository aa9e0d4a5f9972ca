"""One category's model, ready to run."""

from __future__ import annotations

import math
from dataclasses import dataclass, replace
from pathlib import Path
from typing import TYPE_CHECKING

import numpy as np
from numpy.typing import ArrayLike

from recap_ros.arrays import Array
from recap_ros.errors import RecapError
from recap_ros.frame import Frame
from recap_ros.geometry import boxes
from recap_ros.geometry.camera import Camera
from recap_ros.geometry.kinematics import SIZE
from recap_ros.inference.encoder import Encoder
from recap_ros.inference.finder import Finder
from recap_ros.inference.model_file import read_model
from recap_ros.objects.category import Category
from recap_ros.objects.estimate import Estimate
from recap_ros.objects.layout import LayoutSpace
from recap_ros.objects.lens import DOWN, Lens
from recap_ros.objects.pose import Pose
from recap_ros.objects.reading import Reading
from recap_ros.objects.solver import Fit, Solver
from recap_ros.objects.vggt_files import VGGT, VGGT_CELLS, vggt_files

if TYPE_CHECKING:
    from recap_ros.inference.network.deploy import Deployable

_LEAST_CELLS = 40
_LEAST_SCORE = 0.05
_SAME_OBJECT = 0.3
_DOUBTFUL_ERROR = 0.06
_LOOKS_CLOSED = 0.2
_LEAST_BASE_SHARE = 0.08
_BEYOND_BOX = 0.2
"""Points further outside their part's box than this many base widths say little about it."""


@dataclass(frozen=True, eq=False)
class Sighting:
    """What one crop shows: ReCAP's estimate, the fit to it, and a score that it is an object of the category.

    The score is the finder's for that same object, lowered as far as ReCAP expects its own points to be wrong. It
    includes the model's `gain`.
    """

    lens: Lens
    estimate: Estimate
    fit: Fit
    score: float
    gain: float = 1.0


class ObjectModel:
    """A category with its finder, ReCAP network and solver."""

    def __init__(self, name: str, encoder: Encoder) -> None:
        model = read_model(name, "object")
        self.category = Category.from_dict(model.metadata["category"])
        self.solver = Solver(self.category, LayoutSpace(**model.group("layout")))
        self.finder = Finder(model, encoder.runtime)
        self._encoder = encoder
        self._gain = float(model.metadata.get("score_gain", 1.0))
        self._model, trained_on = model, model.metadata["backbone"]
        self._vggt: list[Path] = []
        if trained_on["name"] == VGGT:
            self._vggt, digest = vggt_files()
        else:
            self._backbone = read_model(trained_on["name"], "backbone")
            digest = self._backbone.digest
        if digest != trained_on["digest"]:
            raise RecapError(f"{model.path} was trained on another backbone than this '{trained_on['name']}'")
        self.network = encoder.runtime.load(self.torch_network, None if self._vggt else model.digest + digest)

    def torch_network(self) -> Deployable:
        """ReCAP as the torch module from which `network` is made."""
        from recap_ros.objects.network.recap import deployable, vggt_deployable

        if self._vggt:
            return vggt_deployable(self._vggt, self._model.group("recap"), self.category)
        return deployable(self._backbone.group("backbone"), self._model.group("recap"), self.category)

    def lens(self, pose: Pose, down: ArrayLike = DOWN) -> Lens:
        """The lens that frames an object at this pose."""
        return Lens.around(self.solver.extent(pose), self.category.margin, down)

    def lens_on(self, box: Array, camera: Camera, down: ArrayLike = DOWN) -> Lens:
        """The lens that frames an object in this box of the image."""
        return Lens.around(camera.rays(boxes.corners(box)), self.category.margin, down)

    def read(self, crop: Array) -> Reading:
        """The network's outputs for a crop's tokens; on the `vggt` backbone, for its pixels."""
        return Reading(*(output[0] for output in self.network(crop)))

    def look(
        self, frame: Frame, lens: Lens, expected: Array | None = None, mirrored: bool | None = None
    ) -> Sighting | None:
        """Read the object that the lens frames; None if hardly any of one is seen.

        If it is closed and looks the same turned round, it gets the rotation nearer to the `expected` one, or
        without that, the one that faces the camera. It stays `mirrored`, or not, unless it is seen open the other way.
        """
        tokens = self._encoder(lens.crop(frame.image, frame.camera))
        reading = self.read(lens.crop(frame.image, frame.camera, VGGT_CELLS)[None] if self._vggt else tokens)
        seen = reading.on_parts() & self._near_its_box(reading)
        if seen.sum() < _LEAST_CELLS or (error := float(np.median(reading.errors[seen]))) > 2 * _DOUBTFUL_ERROR:
            return None
        estimate = reading.estimate(lens, seen)
        if estimate.states.max() < _LOOKS_CLOSED:
            turned = estimate.turned(self.category.half_turn())
            # Only the front, the first column, is compared when nothing is expected.
            wanted = np.outer(-lens.camera_from_lens[:, 2], (1, 0, 0)) if expected is None else expected
            estimate = max(estimate, turned, key=lambda option: float((option.rotation * wanted).sum()))
            if mirrored is not None:
                estimate = replace(estimate, mirror_odds=math.inf if mirrored else -math.inf)
        fit = self.solver.fit_dense(estimate)
        # The furniture around a recessed object is seen too, so only the fit bounds it.
        outline = self.solver.extent(fit.belief.pose) if self.category.recessed else estimate.rays
        box = boxes.bounds(lens.camera.project(outline @ lens.camera_from_lens))
        scores = [x.score for x in self.finder(tokens, _LEAST_SCORE) if boxes.iou(x.box, box) > _SAME_OBJECT]
        score = self._gain * max(scores, default=0.0) / (1 + (error / _DOUBTFUL_ERROR) ** 4)
        # Any flat card looks like an open lid or door that hides all the rest.
        if estimate.states.max() > _LOOKS_CLOSED and np.mean(estimate.parts == 0) < _LEAST_BASE_SHARE:
            score = 0.0
        return Sighting(lens, estimate, fit, min(score, 1.0), self._gain)

    def _near_its_box(self, reading: Reading) -> Array:
        sizes = self.solver.space.layout(reading.shape.astype(float))[reading.parts.astype(int), SIZE]
        return ((np.abs(reading.coordinates) - 0.5) * sizes).max(-1) < _BEYOND_BOX
