"""Turning public photo sets, as their authors lay them out, into the COCO folders that the recipes read."""

from __future__ import annotations

import hashlib
import json
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import cv2
import numpy as np
from scipy.io import loadmat

from recap_offline.datasets.coco import read_photos
from recap_ros.arrays import Array, Image
from recap_ros.files import atomic_path
from recap_ros.geometry.boxes import bounds, to_xywh
from recap_ros.io.images import read_image

LONGEST_SIDE = 480
_QUALITY = 85
_TALL, _FLAT = 0.8, 1.9
_LSP_TO_COCO = [16, 14, 12, 11, 13, 15, 10, 8, 6, 5, 7, 9]
_LSP_EXTRA = {"neck": 12, "head_top": 13}
_LSP_LEAST_JOINTS = 6
_LSP_MARGIN = 0.1


@dataclass(frozen=True, eq=False)
class Entry:
    """A photo under its new name, and its COCO annotations, with `category` by name, in its pixels."""

    name: str
    image: Image
    annotations: list[dict[str, Any]] = field(default_factory=list)


def _shrunk(path: Path) -> tuple[Image, Array]:
    """A photo within the size limit, and the (2,) factors by which it was resized."""
    image = read_image(path)
    size = np.array(image.shape[1::-1])
    new = (size * min(LONGEST_SIDE / size.max(), 1)).round().astype(int)
    return cv2.resize(image, new.tolist(), interpolation=cv2.INTER_AREA), new / size


def _listed(values: Array) -> list[Any]:
    return list(values.round(1).ravel().tolist())


def from_yolo(pairs: Iterable[tuple[Path, Path]], names: Mapping[int, str], prefix: str = "") -> Iterator[Entry]:
    """Photos with their YOLO label files. Copies, and those whose file is missing, are dropped.

    They are numbered in order, or given a `prefix`, keep their names after it.
    """
    seen: set[bytes] = set()
    for photo, labels in pairs:
        digest = hashlib.sha256(photo.read_bytes()).digest()
        if digest in seen or not labels.exists():
            continue
        seen.add(digest)
        entry = Entry(prefix + photo.stem if prefix else f"{len(seen):06d}", _shrunk(photo)[0])
        for line in labels.read_text().splitlines():
            values = np.array(line.split(), float)
            if len(values) >= 5 and int(values[0]) in names:
                # Four numbers are a centre and a size; more are a polygon.
                points = values[1:].reshape(-1, 2)
                points = points[0] + np.outer((-0.5, 0.5), points[1]) if len(points) == 2 else points
                box = bounds(points.clip(0, 1) * entry.image.shape[1::-1])
                entry.annotations.append({"category": names[int(values[0])], "bbox": _listed(to_xywh(box))})
        yield entry


def with_fronts_sorted(entry: Entry) -> Entry:
    """Tell the boxes of category `front` apart by their shape: a tall one is a `cabinet`, a flat one a `drawer`.

    Where the shape leaves doubt, and on a `refrigerator`'s doors, the box is a region that counts neither way.
    """
    annotations = []
    for annotation in entry.annotations:
        flatness = annotation["bbox"][2] / max(annotation["bbox"][3], 1)
        kind = "cabinet" if flatness < _TALL else "drawer" if flatness > _FLAT else None
        sure = kind if annotation["category"] == "front" else None
        unsure = {"front": ("cabinet", "drawer"), "refrigerator": ("cabinet",)}.get(annotation["category"], ())
        clear = flatness < _TALL / 2 or flatness > _FLAT
        annotations += [
            {**annotation, "category": name, "iscrowd": int(name != sure)}
            for name in unsure
            if name == sure or not (sure and clear)
        ]
    return Entry(entry.name, entry.image, annotations)


def from_coco(folder: Path, images: str, annotations: str) -> Iterator[Entry]:
    """A COCO set's boxes and polygons. Crowds keep only their boxes."""
    for photo in read_photos(folder, images, annotations):
        image, factors = _shrunk(photo.path)
        entry = Entry(photo.path.stem, image)
        for old in photo.annotations:
            polygons = [] if old["iscrowd"] else old["segmentation"]
            box, *polygons = (_listed(np.reshape(values, (-1, 2)) * factors) for values in (old["bbox"], *polygons))
            entry.annotations.append(
                {"category": old["category"], "bbox": box, "iscrowd": old["iscrowd"], "segmentation": polygons}
            )
        yield entry


def from_lsp(folder: Path, count: int) -> Iterator[Entry]:
    """The first `count` photos of Leeds Sports Pose Extended, with boxes that are estimated from the joints."""
    for number, joints in enumerate(loadmat(folder / "joints.mat")["joints"].transpose(2, 0, 1)[:count], 1):
        image, factors = _shrunk(folder / "images" / f"im{number:05d}.jpg")
        size, points = image.shape[1::-1], (joints[:, :2] - 0.5) * factors
        shown = (joints[:, 2] > 0) & (joints[:, :2] > 0).all(1) & (joints[:, :2] * factors <= size).all(1)
        labelled = np.c_[points, np.full(len(points), 2)] * shown[:, None]
        keypoints = np.zeros((17, 3))
        keypoints[_LSP_TO_COCO] = labelled[: len(_LSP_TO_COCO)]
        if np.count_nonzero(keypoints[:, 2]) >= _LSP_LEAST_JOINTS:
            margin = _LSP_MARGIN * np.ptp(points[shown], axis=0).max() * np.array([-1, -1, 1, 1])
            box = (bounds(points[shown]) + margin).clip(0, size * 2)
            extra = {name: _listed(labelled[index]) for name, index in _LSP_EXTRA.items() if shown[index]}
            person = {"bbox": _listed(to_xywh(box)), "keypoints": _listed(keypoints), "extra_keypoints": extra}
            yield Entry(f"im{number:05d}", image, [{"category": "person", **person}])


def write_set(folder: Path, entries: Iterable[Entry]) -> None:
    """Write the photos, and last of all `annotations.json`."""
    (folder / "images").mkdir(parents=True, exist_ok=True)
    images: list[dict[str, Any]] = []
    annotations: list[dict[str, Any]] = []
    categories: dict[str, int] = {}
    for number, entry in enumerate(entries, 1):
        encoded = cv2.imencode(".jpg", entry.image[..., ::-1], [cv2.IMWRITE_JPEG_QUALITY, _QUALITY])[1]
        (folder / "images" / f"{entry.name}.jpg").write_bytes(encoded.tobytes())
        height, width = entry.image.shape[:2]
        images.append({"id": number, "file_name": f"{entry.name}.jpg", "width": width, "height": height})
        for annotation in entry.annotations:
            category = categories.setdefault(annotation["category"], len(categories) + 1)
            ids = {"id": len(annotations) + 1, "image_id": number, "category_id": category}
            annotations.append({"iscrowd": 0, "segmentation": [], **annotation, **ids})
    listed = [{"id": number, "name": name} for name, number in categories.items()]
    with atomic_path(folder / "annotations.json") as partial:
        partial.write_text(json.dumps({"images": images, "annotations": annotations, "categories": listed}))
