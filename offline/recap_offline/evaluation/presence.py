"""How often photos yield an object or a person: those that show one, and those that show none."""

from __future__ import annotations

from collections import Counter
from pathlib import Path

from recap_offline.datasets.coco import read_photos
from recap_offline.datasets.splits import Split, split_of
from recap_offline.evaluation.real_objects import CATEGORY_OF
from recap_offline.evaluation.stills import still_scene
from recap_offline.evaluation.table import Row
from recap_ros.io.images import read_image
from recap_ros.pipeline import Pipeline


def evaluate_presence(data: Path, split: Split, pipeline: Pipeline) -> list[Row]:
    """For the rooms and each folder of object photos, the number of photos in which each kind is found."""
    groups = {"rooms without people": [photo.path for photo in read_photos(data / "people/indoor_backgrounds")]}
    for path in sorted((data / "objects/photos").glob("*/*.jpg")):
        groups.setdefault(CATEGORY_OF.get(path.parent.name, path.parent.name), []).append(path)
    rows: list[Row] = []
    for name, paths in groups.items():
        chosen = [path for path in paths if split_of(path.stem) == split]
        counts: Counter[str] = Counter()
        for path in chosen:
            scene = still_scene(pipeline, read_image(path))
            counts.update({item.category for item in scene.objects} | {"person" for _ in scene.people})
        found = {kind: counts[kind] for kind in (*pipeline.object_trackers, "person")}
        rows += [{"photos of": name, "photos": len(chosen), **found}] if chosen else []
    return rows
