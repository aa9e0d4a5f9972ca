"""Rendered examples: the shared assets as `assets.yaml` lays them down, which are cached, and any other URDF."""

from __future__ import annotations

import hashlib
from collections.abc import Iterator
from dataclasses import asdict, replace
from pathlib import Path

import cv2
import numpy as np

from recap_offline.datasets.coco import read_photos
from recap_offline.evaluation.asset_views import CAMERA, PROTOCOL, PROTOCOL_FILE, Viewing, views
from recap_offline.evaluation.examples import Example, Posed
from recap_offline.synthetic.textures import PhotoPool
from recap_offline.synthetic.urdf_object import Framing, UrdfObject, read_object
from recap_offline.training.backdrops import backdrop_paths
from recap_ros.errors import RecapError
from recap_ros.files import atomic_path
from recap_ros.frame import Frame
from recap_ros.inference.runtime import cache_folder
from recap_ros.objects.category import Category

CATEGORIES = tuple(PROTOCOL["categories"])
_JPEG = [cv2.IMWRITE_JPEG_QUALITY, 92]


def read_asset(data: Path, category: str, name: str) -> UrdfObject:
    """One asset in metres and in its category's frame."""
    entry = PROTOCOL["categories"][category]
    framing = Framing(**entry.get("framing", {}) | entry["assets"][name])
    return read_object(data / "objects/assets" / name / "mobility.urdf", framing)


def asset_examples(data: Path, category: str, count: int = PROTOCOL["views"]) -> Iterator[tuple[Example, Example]]:
    """The first `count` views of each asset of a category, clear and occluded."""
    if (entry := PROTOCOL["categories"].get(category)) is None:
        return
    rooms = [photo.path for photo in read_photos(data / "people/indoor_backgrounds") if photo.split != "train"]
    folder = cache_folder() / "views" / hashlib.sha256(PROTOCOL_FILE.read_bytes()).hexdigest()[:16]
    for name in entry["assets"]:
        item = None
        for index in range(count):
            paths = [folder / name / f"{index}_{kind}.npz" for kind in ("clear", "occluded")]
            if not all(path.exists() for path in paths):
                item = item or read_asset(data, category, name)
                pair = views(name, item, Viewing(**entry["viewing"]), PhotoPool(sorted(rooms)), index)
                for path, example in zip(paths, pair, strict=True):
                    _store(path, example)
            yield _load(paths[0], name), _load(paths[1], name)


def urdf_examples(path: Path, framing: Framing, category: Category, count: int) -> Iterator[tuple[Example, Example]]:
    """Views of any URDF as an object of this category, before generated backdrops."""
    # The category's own conventions for its boxes hold, as they do for the shared assets.
    entry = PROTOCOL["categories"].get(category.name, {})
    boxing = {key: value for key, value in entry.get("framing", {}).items() if key in ("handles", "inset")}
    item = read_object(path, replace(framing, **boxing))
    has, needs = item.closed.articulation.types, tuple(joint.type for joint in category.joints)
    if has != needs:
        raise RecapError(f"the joints of {path} are {', '.join(has)}, but '{category.name}' has {', '.join(needs)}")
    photos = PhotoPool(backdrop_paths(None, cache_folder() / "views", seed=1))
    return (views(path.stem, item, Viewing(**entry.get("viewing", {})), photos, index) for index in range(count))


def _store(path: Path, example: Example) -> None:
    fields = {name: getattr(example, name) for name in ("box", "labels", "size", "travel")} | asdict(example.truth)
    image = cv2.imencode(".jpg", example.frame.image[..., ::-1], _JPEG)[1]
    millimetres = np.round(1000 * np.where(fields["labels"], example.frame.depth, 0)).astype(np.uint16)  # type: ignore
    with atomic_path(path) as partial:
        np.savez_compressed(partial, image=image, depth=millimetres, **fields)


def _load(path: Path, name: str) -> Example:
    with np.load(path) as file:
        image = cv2.cvtColor(cv2.imdecode(file["image"], cv2.IMREAD_COLOR), cv2.COLOR_BGR2RGB)
        truth = Posed(file["boxes"], file["pivots"], file["axes"], file["states"])
        frame = Frame(image, CAMERA, depth=file["depth"])
        return Example(name, frame, file["box"], truth, file["labels"], file["size"], file["travel"])
