"""A model as `recap build` makes it by default, on photos with no box given."""

from __future__ import annotations

import tempfile
from collections.abc import Sequence
from pathlib import Path

import numpy as np

from recap_offline.curves.read import Sample
from recap_offline.evaluation.faces import box_of, marked
from recap_offline.evaluation.stills import still_scene
from recap_offline.evaluation.table import Row
from recap_offline.outlines.examples import jolted, spread
from recap_offline.outlines.model import build_model
from recap_offline.outlines.presets import preset
from recap_offline.outlines.registered import Registered
from recap_offline.training.backdrops import backdrop_paths
from recap_ros.arrays import Array
from recap_ros.inference.encoder import Encoder
from recap_ros.inference.model_file import SUFFIX
from recap_ros.io.images import read_image
from recap_ros.outlines.fitter import fit
from recap_ros.outlines.model import Aam
from recap_ros.outlines.points import as_complex
from recap_ros.outlines.shape import ShapeModel
from recap_ros.outlines.tracker import GOOD
from recap_ros.pipeline import Pipeline

_ROOMS = 60
_EXACT = 1e-3
_STARTS = (0.05, 0.15, 0.3)
_LOST = 2.0
"""A fit counts as lost at this many times the adequate error."""


def evaluate_unboxed(
    registered: Registered, test: Sequence[Sample], data: Path, encoder: Encoder, adequate: float
) -> tuple[Row, Array]:
    """The table's row, and each test photo's landmark error in sizes, which is infinite if nothing is found."""
    with tempfile.TemporaryDirectory() as work:
        path = Path(work, f"own{SUFFIX}")
        model = build_model("own", registered, preset("patch", ["sift"]), backdrop_paths(None, Path(work)), encoder)[0]
        model.write(path, data="", terms="")
        runtime = encoder.runtime
        pipeline = Pipeline([], people=False, outlines=[str(path)], device=runtime.device, threads=runtime.threads)
    marks, errors = registered.model_of(marked(registered)), []
    for sample in test:
        found = still_scene(pipeline, read_image(sample.image)).outlines
        placements = [model.aam.shape.nearest(as_complex(item.pixels), _EXACT) for item in found]
        errors.append(min((_error(marks.points(placement), sample) for placement in placements), default=np.inf))
    rooms = spread(sorted((data / "people/indoor_backgrounds").rglob("*.jpg")), _ROOMS)
    fitted, scores = _scored(model.aam, marks, test).T
    row: Row = {
        "trained on": len(registered.examples),
        "photos": len(test),
        "found %": 100 * float(np.isfinite(errors).mean()),
        "median error": float(np.median(errors)),
        f"% under {adequate}": 100 * float(np.less(errors, adequate).mean()),
        f"outlines in {len(rooms)} rooms": sum(len(still_scene(pipeline, read_image(x)).outlines) for x in rooms),
        "good fits kept %": 100 * float((scores[fitted < adequate] >= GOOD).mean()),
        "lost fits kept %": 100 * float((scores[fitted > _LOST * adequate] >= GOOD).mean()),
    }
    return row, np.array(errors)


def _scored(aam: Aam, marks: ShapeModel, test: Sequence[Sample]) -> Array:
    """The (N, 2) errors and scores of fits that start near the truth and far from it."""
    rng, rows = np.random.default_rng(0), []
    for sample in test:
        image, truth = read_image(sample.image), marks.rigid(as_complex(np.asarray(sample.landmarks)))
        fits = [fit(aam, image, jolted(truth, error, rng)) for error in _STARTS]
        rows += [(_error(marks.points(fitted.placement), sample), fitted.score) for fitted in fits]
    return np.array(rows)


def _error(points: Array, sample: Sample) -> float:
    truth = as_complex(np.asarray(sample.landmarks))
    return float(np.abs(points - truth).mean() / box_of(truth)[1])
