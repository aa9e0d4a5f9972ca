"""Real frames as examples: the shared RGB-D frames, and OP-Align's data set."""

from __future__ import annotations

import itertools
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, replace
from pathlib import Path
from typing import TypeVar

import numpy as np
from scipy.spatial.transform import Rotation

from recap_offline.datasets.op_align import read_scan, scan_paths
from recap_offline.evaluation import pose_metrics as metrics
from recap_offline.evaluation.asset_views import PROTOCOL
from recap_offline.evaluation.examples import Example, Posed, box_mask, mask_box, patched
from recap_offline.evaluation.pose_scores import predicted_labels, read_boxed
from recap_offline.evaluation.real_objects import labelled_frames
from recap_ros.arrays import Array
from recap_ros.errors import RecapError
from recap_ros.geometry import boxes
from recap_ros.geometry.transforms import rigid
from recap_ros.objects.tracker import ObjectTracker

Item = TypeVar("Item")

_CALIBRATION_FILES = 200
_AGREEING = np.radians(20)


def frame_examples(data: Path, category: str, most: int | None = None) -> Iterator[Example]:
    """The shared frames that have depth, or the `most` of each object, evenly spread. Only joints are labelled."""
    objects: dict[str, list[Example]] = {}
    for record, frame in labelled_frames(data, category):
        if frame.depth is not None:
            pivot, axis = (np.array([record[key] or [np.nan] * 3]) for key in ("joint_origin", "joint_axis"))
            truth = Posed(np.full((2, 4, 4), np.nan), pivot, axis, np.array([record["joint_position"]]))
            name, box = record["instance"], boxes.from_xywh(np.array(record["bbox"], float))
            objects.setdefault(name, []).append(Example(name, frame, box, truth))
    for examples in objects.values():
        yield from _spread(examples, most)


def scan_examples(root: Path, tracker: ObjectTracker, most: int | None = None) -> Iterator[Example]:
    """OP-Align's test files of a model's category, or the `most` of each object, calibrated on its training files."""
    category = tracker.model.category.name
    if not (tests := scan_paths(root, category, "test")):
        return
    training = _spread(scan_paths(root, category, "train"), _CALIBRATION_FILES)
    calibration = Calibration.of(tracker, map(scan_example, training))
    for _, paths in itertools.groupby(tests, lambda path: path.parents[2]):
        yield from (calibration.applied(scan_example(path)) for path in _spread(list(paths), most))


def _spread(items: list[Item], most: int | None) -> list[Item]:
    count = min(most or len(items), len(items))
    return [items[index * len(items) // count] for index in range(count)]


def scan_example(path: Path) -> Example:
    """A file of OP-Align's, with its parts in that data set's own order and frames."""
    scan = read_scan(path)
    truth = Posed(scan.parts, scan.pivots, scan.axes, np.full(len(scan.axes), np.nan))
    return Example(path.parents[2].name, scan.frame, mask_box(scan.detection), truth, scan.labels, signed=False)


def with_occluded(examples: Iterable[Example]) -> Iterator[tuple[Example, Example]]:
    """Each example with a copy in which the assets' share of it is behind a piece of the frame's own corner."""
    for index, example in enumerate(examples):
        rng, frame = np.random.default_rng([PROTOCOL["seed"], index]), example.frame
        region = box_mask(example.box, frame.camera) if example.labels is None else example.labels > 0
        corner = frame.image[: frame.camera.height // 4, : frame.camera.width // 4]
        yield example, patched(example, region, rng.uniform(*PROTOCOL["hidden"]), corner, rng)


@dataclass(frozen=True, eq=False)
class Calibration:
    """Another data set's conventions: which of its parts each of ours is, and (P, 4, 4) `theirs_from_ours`."""

    order: Array
    theirs_from_ours: Array

    @classmethod
    def of(cls, tracker: ObjectTracker, examples: Iterable[Example]) -> Calibration:
        """The one calibration that best fits a model's results on training examples."""
        category, count = tracker.model.category, len(tracker.model.category.parts)
        overlap, ours, theirs = np.zeros((count, count)), [], []
        for example in examples:
            if len(example.truth.boxes) != count:
                raise RecapError(f"{example.name} has {len(example.truth.boxes)} parts, and '{category.name}' {count}")
            if example.labels is not None and (item := read_boxed(tracker, example)):
                mask = example.labels > 0
                pairs = predicted_labels(item, category, example, mask)[mask] - 1, example.labels[mask] - 1
                np.add.at(overlap, pairs, 1 / mask.sum())
                ours.append(Posed.of(item, category.parts).boxes)
                theirs.append(example.truth.boxes)
        if not ours:
            raise RecapError(f"there is no training file of '{category.name}' that its model can read, to calibrate on")
        order = np.array(max(itertools.permutations(range(count)), key=lambda x: overlap[range(count), x].sum()))
        offsets = np.linalg.inv(np.array(theirs)[:, order]) @ np.array(ours)
        return cls(order, np.array([typical_transform(offsets[:, part]) for part in range(count)]))

    def applied(self, example: Example) -> Example:
        """The example with its truth in our conventions."""
        labels = None if example.labels is None else np.r_[0, np.argsort(self.order) + 1][example.labels]
        truth, joints = example.truth, np.argsort(np.argsort(self.order[1:]))
        frames = truth.boxes[self.order] @ self.theirs_from_ours
        posed = Posed(frames, truth.pivots[joints], truth.axes[joints], truth.states[joints])
        return replace(example, labels=labels, truth=posed)


def typical_transform(transforms: Array) -> Array:
    """The mean of the largest group of (N, 4, 4) transforms whose rotations agree."""
    agree = metrics.rotation_errors(transforms[:, None], transforms) < _AGREEING
    group = transforms[agree[agree.sum(1).argmax()]]
    return rigid(Rotation.from_matrix(group[:, :3, :3]).mean().as_matrix(), np.median(group[:, :3, 3], 0))
