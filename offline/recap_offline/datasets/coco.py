"""Photo sets in COCO form: `annotations.json` beside an `images` folder."""

from __future__ import annotations

import json
from collections import defaultdict
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np

from recap_offline.datasets.splits import Split, split_of
from recap_ros.arrays import Array
from recap_ros.errors import RecapError
from recap_ros.geometry.boxes import from_xywh


@dataclass(frozen=True, eq=False)
class Photo:
    """A photo with its COCO image `record` and its `annotations`, whose `category` is given by name."""

    path: Path
    record: dict[str, Any]
    annotations: list[dict[str, Any]]

    @property
    def split(self) -> Split:
        """By video where there is one, else by file name, so that a photo in two sets has one split."""
        return split_of(self.record.get("video", self.path.stem))

    def boxes(self, category: str, crowd: bool = False) -> Array:
        """The (N, 4) boxes of a category, with (0, 0) at the centre of the first pixel."""
        chosen = [a["bbox"] for a in self.annotations if a["category"] == category and bool(a.get("iscrowd")) == crowd]
        return from_xywh(np.array(chosen, float).reshape(-1, 4)) - 0.5


def read_photos(folder: Path, images: str = "images", index: str = "annotations.json") -> list[Photo]:
    """Every photo that the folder's index lists."""
    path = folder / index
    try:
        content = json.loads(path.read_bytes())
    except (OSError, ValueError) as error:
        raise RecapError(f"cannot read {path}: {error}") from error
    names = {category["id"]: category["name"] for category in content.get("categories", [])}
    annotations = defaultdict(list)
    for annotation in content.get("annotations", []):
        annotations[annotation["image_id"]].append({**annotation, "category": names[annotation["category_id"]]})
    return [Photo(folder / images / image["file_name"], image, annotations[image["id"]]) for image in content["images"]]


def read_split(folder: Path, split: Split) -> list[Photo]:
    """The photos of one split of a set."""
    return [photo for photo in read_photos(folder) if photo.split == split]
