"""What tracking between keyframes costs in accuracy, on rendered arms whose joints are known."""

from __future__ import annotations

from collections.abc import Iterator, Sequence

import numpy as np

from recap_offline.evaluation.crossings import tracked
from recap_offline.evaluation.speed import on_every_frame
from recap_offline.evaluation.table import Row
from recap_offline.synthetic.people_clips import Clip
from recap_offline.synthetic.sensor import CAMERA
from recap_ros.arrays import Array
from recap_ros.people.initialiser import inside
from recap_ros.people.result import KEYPOINTS
from recap_ros.pipeline import Pipeline

_JOINTS = [f"{side}_{name}" for side in ("left", "right") for name in ("elbow", "wrist")]
_SHOULDER_METRES = 0.35
_THRESHOLDS = (0.1, 0.2)
_SPEEDS = (1, 2)


def tracking_gaps(pipeline: Pipeline, clips: Sequence[Clip]) -> Iterator[Row]:
    """The elbows and wrists in view that are within each share of a shoulder width, tracked and read on every frame."""
    for speed in _SPEEDS:
        ours = np.concatenate([_errors(pipeline, clip, speed) for clip in clips])
        with on_every_frame(pipeline):
            best = np.concatenate([_errors(pipeline, clip, speed) for clip in clips])
        for threshold in _THRESHOLDS:
            shares = [100 * float(np.mean(errors < threshold)) for errors in (ours, best)]
            row: Row = {"speed": f"{speed}x", "joints": len(ours), "within": threshold}
            yield row | {"tracked %": shares[0], "every frame %": shares[1], "points lost": shares[1] - shares[0]}


def _errors(pipeline: Pipeline, clip: Clip, speed: int) -> Array:
    """A joint that is left out has an infinite error."""
    order = range(0, len(clip.points), speed)
    found = np.full((len(order), len(_JOINTS), 2), np.inf)
    for pixels, people in zip(found, tracked(pipeline, clip.frames(order), depth=False), strict=True):
        for index, name in enumerate(_JOINTS):
            if people and name in people[0].keypoints:
                pixels[index] = people[0].keypoints[name].pixel
    points = clip.points[::speed, 0, [KEYPOINTS.index(name) for name in _JOINTS]]
    truth = CAMERA.project(points)
    metres = np.linalg.norm(found - truth, axis=2) * points[..., 2] / CAMERA.fx
    return np.asarray(metres[inside(truth, CAMERA.width, CAMERA.height)] / _SHOULDER_METRES)
