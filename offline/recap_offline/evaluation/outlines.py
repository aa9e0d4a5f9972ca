"""Published outlines against the part labels of PASCAL-Person-Part."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING

import numpy as np
import shapely

from recap_offline.datasets.coco import read_split
from recap_offline.datasets.limbs import ARM, LEG, TORSO
from recap_offline.datasets.people import read_parts
from recap_offline.datasets.splits import Split
from recap_offline.evaluation.stills import still_scene
from recap_offline.evaluation.table import Row
from recap_ros.arrays import Array, Image
from recap_ros.errors import RecapError
from recap_ros.io.images import read_image
from recap_ros.people.anatomy import Limbs
from recap_ros.people.body import measure
from recap_ros.people.initialiser import Reading
from recap_ros.people.report import Reporter
from recap_ros.people.twins import without_twin_limbs

if TYPE_CHECKING:
    from recap_ros.pipeline import Pipeline

KINDS = {"arm": ARM, "leg": LEG, "torso": TORSO}

Outlines = list[tuple[str, Array]]
"""Each one's name and (N, 2) pixels."""


def polygon_mask(polygons: Iterable[Array], height: int, width: int) -> Array:
    """The (height, width) pixels whose centres lie in any of the (N, 2) polygons."""
    mask = np.zeros((height, width), bool)
    for pixels in polygons:
        (left, top), (right, bottom) = pixels.min(0).astype(int), pixels.max(0).astype(int)
        rows, columns = np.ogrid[max(top, 0) : min(bottom + 1, height), max(left, 0) : min(right + 1, width)]
        mask[rows, columns] |= shapely.intersects_xy(shapely.polygons(pixels), columns, rows)
    return mask


def pixel_counts(outlines: Outlines, labels: Array) -> Array:
    """For each of the `KINDS`, the pixels in both, in its outlines and in its labels. The torso ignores the arms'."""
    counts = []
    for name, kind in KINDS.items():
        mask = polygon_mask((pixels for key, pixels in outlines if key.endswith(name)), *labels.shape)
        if kind is TORSO:
            mask &= ~np.isin(labels, ARM.labels)
        truth = np.isin(labels, kind.labels)
        counts.append([(mask & truth).sum(), mask.sum(), truth.sum()])
    return np.array(counts)


def on_the_map(limbs: Limbs) -> Limbs:
    """The same models with the part map as their only feature."""
    models = {limb.model for limb in limbs.values()}
    blind = {model: replace(model, scales=tuple(scale.of_the_map() for scale in model.scales)) for model in models}
    return {name: replace(limb, model=blind[limb.model]) for name, limb in limbs.items()}


def untrimmed(limbs: Limbs, image: Image, readings: Sequence[Reading], iterations: int) -> Outlines:
    """The outlines of these readings when the fit ends before the trimming."""
    bodies = without_twin_limbs(limbs, [measure(limbs, image, item, iterations, trim=False) for item in readings])
    sightings = [Reporter(limbs, "")(body, *image.shape[1::-1]) for body in bodies]
    return [(name, pixels) for sighting in sightings for name, (pixels, _) in sighting.outlines.items()]


def evaluate_outlines(data: Path, split: Split, pipeline: Pipeline) -> list[Row]:
    """The overlap after each step of the fit: no box given, hands and feet included, pixels pooled over the photos."""
    tracker = pipeline.people_tracker
    if tracker is None:
        raise RecapError("the outline evaluation needs a pipeline that looks for people")
    baselines = {
        "start: the mean shape on the joints": (tracker.limbs, 0),
        "shape model fitted to the part map alone": (on_the_map(tracker.limbs), tracker.iterations),
        "AAM": (tracker.limbs, tracker.iterations),
    }
    counts: dict[str, Array] = defaultdict(lambda: np.zeros((len(KINDS), 3)))
    photos = read_split(data / "people/pascal_person_part", split)
    for photo in photos:
        image, labels = read_image(photo.path), read_parts(photo)
        people = still_scene(pipeline, image).people
        readings = [track.reading for track in tracker.tracks]
        for stage, (limbs, iterations) in baselines.items():
            counts[stage] += pixel_counts(untrimmed(limbs, image, readings, iterations), labels)
        published = [(name, outline.pixels) for person in people for name, outline in person.outlines.items()]
        counts["published: AAM, trimmed"] += pixel_counts(published, labels)
    return [
        {"outline": name, "photos": len(photos), "stage": stage, **overlap(*totals[index].tolist())}
        for index, name in enumerate(KINDS)
        for stage, totals in counts.items()
    ]


def overlap(both: float, published: float, labelled: float) -> Row:
    """The scores of one row of `pixel_counts`."""
    return {
        "IoU": both / max(published + labelled - both, 1),
        "precision": both / max(published, 1),
        "recall": both / max(labelled, 1),
    }
