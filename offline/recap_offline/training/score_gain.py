"""Bringing a model's scores up to the tracker's thresholds, as far as photos without its object allow."""

from __future__ import annotations

from collections.abc import Iterable
from pathlib import Path

import numpy as np

from recap_ros.frame import Frame
from recap_ros.geometry.camera import Camera
from recap_ros.inference.model_file import read_model, write_model
from recap_ros.io.images import read_image
from recap_ros.objects.looks import look_at_box
from recap_ros.objects.tracker import NEW_SCORE
from recap_ros.pipeline import Pipeline

_MOST_GAIN = 2.0
_FALSE_SHARE = 0.005


def safe_gain(false_scores: Iterable[float]) -> float:
    """The gain at which half a percent of photos with these best scores would start a track."""
    high = float(np.quantile(list(false_scores), 1 - _FALSE_SHARE))
    return round(NEW_SCORE / max(high, NEW_SCORE / _MOST_GAIN), 2)


def calibrate(path: Path, negatives: Iterable[Path], threads: int) -> None:
    """Give a model file that has no `score_gain` yet the one that photos without its object allow."""
    pipeline = Pipeline([str(path)], people=False, threads=threads)
    ((name, tracker),) = pipeline.object_trackers.items()

    def best_score(photo: Path) -> float:
        image = read_image(photo)
        frame = Frame(image, Camera.guess(image.shape[1], image.shape[0]))
        sightings = (look_at_box(tracker.model, frame, found.box) for found in pipeline.search.run(image)[name])
        return max((sighting.score for sighting in sightings if sighting), default=0.0)

    model = read_model(path, "object")
    kept = {key: model.metadata[key] for key in ("data", "terms", "category", "backbone")}
    write_model(path, "object", model.tensors, **kept, score_gain=safe_gain(map(best_score, negatives)))
