"""AAMs that are built from curves alone against menpofit's, on LFPW (section 4.1 of the shape flow paper)."""

from __future__ import annotations

import json
import time
from collections.abc import Iterator, Sequence
from dataclasses import asdict, dataclass
from functools import partial
from pathlib import Path

import cv2
import numpy as np

from recap_offline.curves.read import Sample
from recap_offline.evaluation.peer import ask_peer
from recap_offline.evaluation.table import Row
from recap_offline.outlines.aam import build_aam
from recap_offline.outlines.appearance import Level
from recap_offline.outlines.examples import Example
from recap_offline.outlines.presets import preset
from recap_offline.outlines.registered import Registered
from recap_offline.outlines.shapes import build_shape
from recap_ros.arrays import Array
from recap_ros.inference.encoder import Encoder
from recap_ros.io.images import read_image
from recap_ros.outlines.fitter import ITERATIONS, fit
from recap_ros.outlines.model import Aam
from recap_ros.outlines.points import as_complex, as_pixels
from recap_ros.outlines.shape import ShapeModel

MENPOFIT = "menpofit==0.7.1 cyvlfeat opencv-python-headless 'numpy<2' 'scipy<1.14'"
ADEQUATE = 0.06

_STEPS = 10
_ERRORS = (0.04, 0.01)
_PATCH_FACES = 250, 80
"""menpofit's patch AAM needs gigabytes to train and a second to fit, so both sides get this many faces for each."""
_SOLVERS = ("Wiberg", "project-out")
_MARKINGS = 6


@dataclass(frozen=True)
class Size:
    """The size of two models that are compared, in menpofit's terms. A `patch` side of 1 is a holistic model."""

    diagonal: int
    shape_modes: tuple[int, int]
    modes: tuple[int, int]
    patch: int
    scales: tuple[float, float] = (0.5, 1.0)
    iterations: tuple[int, int] = (_STEPS, _STEPS)


HOLISTIC = Size(100, (3, 12), (75, 150), patch=1)
"""The size at which menpofit did best on the validation split."""
PATCHES = Size(150, (5, 20), (30, 150), patch=17)


@dataclass(frozen=True, eq=False)
class Trial:
    """One method's `errors` (N,) in face sizes, and its CPU `seconds` (N,)."""

    name: str
    errors: Array
    seconds: Array

    def row(self) -> Row:
        """The table's row."""
        return {
            "model": self.name,
            "faces": len(self.errors),
            "median error": float(np.median(self.errors)),
            "mean error": float(self.errors.mean()),
            f"% under {ADEQUATE}": 100 * float((self.errors < ADEQUATE).mean()),
            "CPU ms": 1000 * float(self.seconds.mean()),
        }


class Faces:
    """Fits start from the mean of the training landmarks, scaled and moved onto the true box."""

    def __init__(self, train: Sequence[Sample], test: Sequence[Sample]) -> None:
        self.train, self.test = train, test
        self.known, self.truths = (as_complex(np.array([x.landmarks for x in part])) for part in (train, test))
        mean = build_shape(self.known, 1)[0].mean
        (middle, size), (middles, sizes) = box_of(mean), box_of(self.truths)
        self.starts = (mean - middle) * (sizes / size)[:, None] + middles[:, None]
        self._diagonal = float(np.hypot(*np.ptp(as_pixels(mean), axis=0)))

    def trial(self, name: str, found: Array, seconds: Array) -> Trial:
        """Score the landmarks (N, 68) that were found in the first N faces."""
        truths = self.truths[: len(found)]
        return Trial(name, np.abs(found - truths).mean(1) / box_of(truths)[1], seconds)

    def fitted(self, name: str, aam: Aam, marks: ShapeModel, encoder: Encoder | None, steps: int, count: int) -> Trial:
        """Fit the first `count` faces, and read the landmarks off through `marks`."""
        images = [read_image(sample.image) for sample in self.test[:count]]
        fit(aam, images[0], marks.rigid(self.starts[0]), encoder, 1)  # Computes the terms that every fit shares.
        found, seconds = [], []
        for image, start in zip(images, self.starts, strict=False):
            began = time.process_time()
            found.append(marks.points(fit(aam, image, marks.rigid(start), encoder, steps).placement))
            seconds.append(time.process_time() - began)
        return self.trial(name, np.array(found), np.array(seconds))

    def levels(self, feature: str, size: Size) -> list[Level]:
        """Our levels of a size."""
        scales = zip(size.scales, size.shape_modes, size.modes, _ERRORS, strict=True)
        return [
            Level(feature, size.diagonal * scale / self._diagonal, size.patch, 1, shape_modes, modes, error)
            for scale, shape_modes, modes, error in scales
        ]

    def from_curves(self, registered: Registered, encoder: Encoder) -> Iterator[Trial]:
        """The dense AAM at menpofit's size, then the models of `recap build`. None has seen a landmark."""
        marks = registered.model_of(marked(registered))
        models = {"dense, intensity, menpofit's size": (self.levels("intensity", HOLISTIC), _STEPS)}
        for kind in ("dense", "patch"):
            for features in (["intensity"], ["sift"], ["learned", "sift", "sift"]):
                models[f"{kind}, {' then '.join(dict.fromkeys(features))}"] = preset(kind, features), ITERATIONS
        for name, (levels, steps) in models.items():
            scales = [(level, registered.points_for(level)) for level in levels]
            aam = build_aam(registered.shape, registered.examples, scales, encoder, judged=False)[0]
            yield self.fitted(f"curves only: {name}", aam, marks, encoder, steps, len(self.test))

    def from_landmarks(self) -> Trial:
        """The patch AAM on the 68 landmarks, at menpofit's size."""
        known, count = _PATCH_FACES
        shape, placements = build_shape(self.known[:known], PATCHES.shape_modes[-1])
        examples = [Example(partial(read_image, x.image), own) for x, own in zip(self.train, placements, strict=False)]
        aam = build_aam(shape, examples, [(level, shape) for level in self.levels("sift", PATCHES)], judged=False)[0]
        return self.fitted("landmarks: patch, sift, menpofit's size", aam, shape, None, _STEPS, count)

    def menpofit(self, peer_python: Path, patch: bool) -> Iterator[Trial]:
        """menpofit's patch AAM with dense SIFT, or its holistic one, under its default solver and its fastest."""
        known, count = _PATCH_FACES if patch else (len(self.train), len(self.test))
        greys = [
            cv2.cvtColor(read_image(x.image), cv2.COLOR_RGB2GRAY) for x in (*self.train[:known], *self.test[:count])
        ]
        arrays = [as_pixels(self.known[:known]), as_pixels(self.starts[:count]), *greys]
        results = ask_peer(
            "menpofit", MENPOFIT, peer_python, json.dumps(asdict(PATCHES if patch else HOLISTIC)), arrays
        )
        for solver, result in zip(_SOLVERS, results, strict=True):
            name = f"menpofit: {'patch, sift' if patch else 'holistic, intensity'}, {solver}"
            yield self.trial(name, as_complex(result[:, :-1].reshape(len(result), -1, 2)), result[:, -1])


def marked(registered: Registered) -> Array:
    """The points (L,) of the reference that the flow carries nearest to the samples' L landmarks, on average.

    This stands for marking the landmarks once on the reference, and changes no model.
    """
    landmarks = as_complex(np.array([sample.landmarks for sample in registered.samples]))
    frame = registered.shape.rigid(registered.marks)
    factors = np.array([example.placement.factor for example in registered.examples])[:, None] / frame.factor
    points = np.full(landmarks.shape[1], frame.shift)
    for _ in range(_MARKINGS):
        points = points + ((landmarks - as_complex(registered.flow.carry(as_pixels(points)))) / factors).mean(0)
    return points


def box_of(points: Array) -> tuple[Array, Array]:
    """The middle of the box of points (..., L), and the mean of its sides: Zhu and Ramanan's face size."""
    low, high = as_pixels(points).min(-2), as_pixels(points).max(-2)
    return as_complex(low + high) / 2, (high - low).mean(-1)
