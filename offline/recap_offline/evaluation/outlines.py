"""Published arm outlines against the arm labels of PASCAL-Person-Part."""

from __future__ import annotations

from collections.abc import Iterable
from pathlib import Path
from typing import TYPE_CHECKING

import numpy as np
import shapely

from recap_offline.datasets.arms import ARM_PARTS
from recap_offline.datasets.coco import read_split
from recap_offline.datasets.people import read_parts
from recap_offline.datasets.splits import Split
from recap_offline.evaluation.stills import still_scene
from recap_offline.evaluation.table import Row
from recap_ros.arrays import Array
from recap_ros.errors import RecapError
from recap_ros.io.images import read_image
from recap_ros.people.initialiser import PARTS
from recap_ros.people.result import Person

if TYPE_CHECKING:
    from recap_ros.pipeline import Pipeline


def arm_mask(people: Iterable[Person], height: int, width: int) -> Array:
    """The (height, width) pixels whose centres lie in any arm outline."""
    mask = np.zeros((height, width), bool)
    for person in people:
        for name, outline in person.outlines.items():
            if name.endswith("_arm"):
                (left, top), (right, bottom) = outline.pixels.min(0).astype(int), outline.pixels.max(0).astype(int)
                rows, columns = np.ogrid[max(top, 0) : min(bottom + 1, height), max(left, 0) : min(right + 1, width)]
                mask[rows, columns] |= shapely.intersects_xy(shapely.polygons(outline.pixels), columns, rows)
    return mask


def evaluate_outlines(data: Path, split: Split, pipeline: Pipeline) -> list[Row]:
    """The overlap at the fit's start and after it: no box given, hands included, pixels pooled over the photos."""
    tracker = pipeline.people_tracker
    if tracker is None:
        raise RecapError("the outline evaluation needs a pipeline that looks for people")
    photos = read_split(data / "people/pascal_person_part", split)
    stages = {"start": 0, "fitted": tracker.iterations}
    counts = np.zeros((len(stages), 3))
    try:
        for photo in photos:
            image = read_image(photo.path)
            truth = np.isin(read_parts(photo), [PARTS.index(part) for part in ARM_PARTS])
            for row, tracker.iterations in zip(counts, stages.values(), strict=True):
                mask = arm_mask(still_scene(pipeline, image).people, *truth.shape)
                row += (mask & truth).sum(), mask.sum(), truth.sum()
    finally:
        tracker.iterations = stages["fitted"]
    return [
        {
            "arm outlines": stage,
            "photos": len(photos),
            "IoU": both / max(published + labelled - both, 1),
            "precision": both / max(published, 1),
            "recall": both / max(labelled, 1),
        }
        for stage, (both, published, labelled) in zip(stages, counts.tolist(), strict=True)
    ]
