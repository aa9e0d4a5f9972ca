"""Published joints against the labels of YouTube Pose and COCO, beside MediaPipe Pose's."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING

import numpy as np
from scipy.optimize import linear_sum_assignment

from recap_offline.datasets.coco import Photo, read_split
from recap_offline.datasets.people import ELBOWS, SHOULDERS, WRISTS, people_of, read_joints
from recap_offline.datasets.splits import Split
from recap_offline.evaluation.ced import plot_ced
from recap_offline.evaluation.mediapipe_peer import mediapipe_joints
from recap_offline.evaluation.stills import still_scene
from recap_offline.evaluation.table import Row
from recap_ros.arrays import Array, Image
from recap_ros.io.images import read_image
from recap_ros.people.initialiser import SEEN
from recap_ros.people.result import COCO_JOINTS, MIRRORED

if TYPE_CHECKING:
    from recap_ros.pipeline import Pipeline

_SCORED = {"shoulders": SHOULDERS, "elbows": ELBOWS, "wrists": WRISTS}
_SHORTEST = 100
_SIDE_REACH = 0.1
_SIDE_MARGIN = 0.5
"""Sides count as swapped when the exchange puts half a joint more within that reach of its label."""
_PEER_MARGIN = 0.25
"""What the peer's crop of a COCO person adds to each side of their box, in its longer sides."""


@dataclass(frozen=True, eq=False)
class Subjects:
    """A photo's scored people: (N, 17, 2) joints, NaN without a label; (N,) units of error; the peer's (N, 4) crops."""

    photo: Photo
    joints: Array
    units: Array
    crops: Array


def youtube_subjects(photo: Photo) -> Subjects:
    """The one labelled person, measured in shoulder widths. The peer gets the whole frame."""
    joints = read_joints(people_of(photo)[0])
    frame = np.array([[0, 0, photo.record["width"], photo.record["height"]]])
    return Subjects(photo, joints[None], np.linalg.norm(np.diff(joints[SHOULDERS], axis=0), axis=1), frame)


def coco_subjects(photo: Photo) -> Subjects:
    """The tall people with a labelled elbow or wrist, measured in their box's longer side. The peer gets crops."""
    joints = np.array([read_joints(person) for person in people_of(photo)]).reshape(-1, len(COCO_JOINTS), 2)
    found = photo.boxes("person")
    sizes = found[:, 2:] - found[:, :2]
    chosen = (sizes[:, 1] > _SHORTEST) & np.isfinite(joints[:, ELBOWS + WRISTS]).any((1, 2))
    crops = (found + _PEER_MARGIN * sizes.max(1, keepdims=True) * (-1, -1, 1, 1)).clip(0).astype(int)
    return Subjects(photo, joints[chosen], sizes.max(1)[chosen], crops[chosen])


BENCHMARKS = {
    "youtube_pose": (youtube_subjects, "shoulder widths", (0.1, 0.2)),
    "coco_keypoints": (coco_subjects, "box sides", (0.05, 0.1)),
}


def found_joints(pipeline: Pipeline, image: Image) -> Array:
    """The (2, M, 17, 2) joints of everyone in a still, as published and as the initialiser read them; NaN if unseen."""
    people = still_scene(pipeline, image).people
    joints = [[p.keypoints[n].pixel if n in p.keypoints else np.full(2, np.nan) for n in COCO_JOINTS] for p in people]
    readings = [track.reading for track in pipeline.people_tracker.tracks] if pipeline.people_tracker else []
    read = [np.where(item.joint_scores[:, None] >= SEEN, item.joints, np.nan) for item in readings]
    return np.array([joints, read]).reshape(2, -1, len(COCO_JOINTS), 2)


def matched(found: Array, subjects: Subjects, reach: float) -> Array:
    """For each subject the closest of the found (M, 17, 2) people, none of them twice; NaN if none is left."""
    gaps = np.linalg.norm(subjects.joints[:, None] - found, axis=-1) / subjects.units[:, None, None]
    rows, columns = linear_sum_assignment(np.nansum(np.exp(-((gaps / reach) ** 2)), -1), maximize=True)
    joints = np.full_like(subjects.joints, np.nan)
    joints[rows] = found[columns]
    return joints


def _truth(subjects: Sequence[Subjects]) -> tuple[Array, Array]:
    return np.concatenate([s.joints for s in subjects]), np.concatenate([s.units for s in subjects])


def errors(joints: Array, subjects: Sequence[Subjects]) -> Array:
    """The (N, 17) distances of joints (N, 17, 2) from their labels, in the subjects' units; NaN without either."""
    truth, units = _truth(subjects)
    return np.linalg.norm(joints - truth, axis=-1) / units[:, None]


def swapped_share(joints: Array, subjects: Sequence[Subjects]) -> float:
    """Of the people with a published arm joint, the share whose arms lie nearer to the other side's labels."""
    arms = SHOULDERS + ELBOWS + WRISTS
    named, exchanged = (errors(x, subjects)[:, arms] for x in (joints, joints[:, MIRRORED]))
    agreements = [np.nansum(np.exp(-((gaps / _SIDE_REACH) ** 2)), 1) for gaps in (named, exchanged)]
    found = np.isfinite(named).any(1) | np.isfinite(exchanged).any(1)
    return float((agreements[1] > agreements[0] + _SIDE_MARGIN).sum() / max(found.sum(), 1))


def hit_rates(joints: Array, subjects: Sequence[Subjects], tolerance: float) -> Row:
    """The percentage of labelled joints that (N, 17, 2) has within the tolerance. One that is left out is a miss."""
    hits, labelled = errors(joints, subjects) <= tolerance, np.isfinite(_truth(subjects)[0][..., 0])
    row: Row = {f"{name} %": 100 * float(hits[:, at][labelled[:, at]].mean()) for name, at in _SCORED.items()}
    return row | {"elbow and wrist misses": int((labelled & ~hits)[:, ELBOWS + WRISTS].sum())}


def peer_joints(peer_python: Path, subjects: Sequence[Subjects]) -> Array:
    """MediaPipe's (N, 17, 2) joints for all subjects, in their photos' pixels."""
    crops = [read_image(s.photo.path)[top:bottom, left:right] for s in subjects for left, top, right, bottom in s.crops]
    return mediapipe_joints(peer_python, crops) + np.concatenate([s.crops for s in subjects])[:, None, :2]


def evaluate_joints(
    data: Path, split: Split, pipeline: Pipeline, peer_python: Path | None = None, plots: Path | None = None
) -> list[Row]:
    """Hit rates with no box given; with `peer_python`, also MediaPipe's, which is given each COCO person's crop."""
    rows: list[Row] = []
    for name, (subjects_of, unit, tolerances) in BENCHMARKS.items():
        subjects = [s for s in map(subjects_of, read_split(data / "people" / name, split)) if len(s.joints)]
        peer = {"MediaPipe": peer_joints(peer_python, subjects)} if peer_python else {}
        ours = [
            [matched(found, s, tolerances[-1]) for found in found_joints(pipeline, read_image(s.photo.path))]
            for s in subjects
        ]
        methods = dict(zip(("recap", "its initialiser"), np.concatenate(ours, 1), strict=True)) | peer
        for tolerance in tolerances:
            for method, joints in methods.items():
                heading: Row = {"set": name, "people": len(joints), "within": f"{tolerance} {unit}", "method": method}
                swaps: Row = {"sides swapped %": 100 * swapped_share(joints, subjects)}
                rows.append(heading | hit_rates(joints, subjects, tolerance) | swaps)
        if plots:
            labelled = np.isfinite(_truth(subjects)[0][:, ELBOWS + WRISTS, 0])
            curves = {method: errors(x, subjects)[:, ELBOWS + WRISTS][labelled] for method, x in methods.items()}
            plot_ced(plots / f"joints_{name}.png", f"{name}: elbows and wrists", unit, 2 * tolerances[-1], curves)
    return rows
