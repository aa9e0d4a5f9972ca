"""Arms that reach into view with no body, and robot arms, which must yield no person."""

from __future__ import annotations

from collections.abc import Sequence
from pathlib import Path
from typing import TYPE_CHECKING

import numpy as np

from recap_offline.datasets.coco import read_split
from recap_offline.datasets.splits import Split
from recap_offline.evaluation.outlines import overlap, polygon_mask
from recap_offline.evaluation.stills import still_scene
from recap_offline.evaluation.table import Row
from recap_offline.synthetic.textures import PhotoPool
from recap_offline.synthetic.workcell import LOWER_ARM, UPPER_ARM, workcell
from recap_ros.arrays import Array
from recap_ros.io.images import read_image
from recap_ros.people.initialiser import inside
from recap_ros.people.result import Person

if TYPE_CHECKING:
    from recap_ros.pipeline import Pipeline

_SIZE = (480, 360)
_RENDERS = 40
_SEEDS = {"train": 1000, "validation": 1001, "test": 1002}
_LEAST_PIXELS = 1000


def evaluate_workcells(data: Path, split: Split, pipeline: Pipeline) -> list[Row]:
    """Stills: renders over rooms of this split, then the frames of the RBO clips, which have no labels of arms."""
    rooms = PhotoPool([photo.path for photo in read_split(data / "people/indoor_backgrounds", split)])
    rows: list[Row] = []
    for name, arm in {"rendered arm": True, "rendered robot": False}.items():
        rng, found, counts = np.random.default_rng([_SEEDS[split], arm]), list[Sequence[Person]](), np.zeros(3)
        while len(found) < _RENDERS:
            cell = workcell(rng, rooms, _SIZE, arm=arm, robot=not arm)
            if np.count_nonzero(cell.rendering.labels) < _LEAST_PIXELS or inside(cell.joints[0], *_SIZE):
                continue
            found.append(still_scene(pipeline, cell.rendering.image).people)
            mask = polygon_mask(_arms(found[-1]), *_SIZE[::-1])
            truth = np.isin(cell.rendering.labels, (UPPER_ARM, LOWER_ARM))
            counts += (mask & truth).sum(), mask.sum(), truth.sum()
        rows.append(tally(name, found) | ({"IoU": overlap(*counts.tolist())["IoU"]} if arm else {}))
    for folder in sorted((data / "objects/video").glob("*/rbo_*")):
        frames = sorted(folder.rglob("*.jpg"))
        rows.append(tally(folder.name, [still_scene(pipeline, read_image(path)).people for path in frames[::2]]))
    return rows


def tally(name: str, found: Sequence[Sequence[Person]]) -> Row:
    """In how many stills, given the people of each, there is anybody, an arm, and a leg or torso."""
    return {
        "stills of": name,
        "stills": len(found),
        "with a person": sum(bool(people) for people in found),
        "with an arm": sum(bool(_arms(people)) for people in found),
        "with a leg or torso": sum(sum(len(p.outlines) for p in people) > len(_arms(people)) for people in found),
    }


def _arms(people: Sequence[Person]) -> list[Array]:
    return [outline.pixels for person in people for name, outline in person.outlines.items() if name.endswith("arm")]
