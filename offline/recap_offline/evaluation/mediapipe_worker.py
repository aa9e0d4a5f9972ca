"""Runs in MediaPipe's own environment: `python -I mediapipe_worker.py joints|time IMAGES.npz RESULT.npy`."""

import sys
import time
from collections.abc import Sequence
from typing import Any

import mediapipe
import numpy as np

_COCO_LANDMARKS = (0, 2, 5, 7, 8, 11, 12, 13, 14, 15, 16, 23, 24, 25, 26, 27, 28)
_FULL_MODEL = 1


def find_joints(images: Sequence[Any]) -> Any:
    """The (N, 17, 2) joints of N RGB stills, however visible MediaPipe thinks them; NaN if it finds nobody."""
    joints = np.full((len(images), len(_COCO_LANDMARKS), 2), np.nan)
    with mediapipe.solutions.pose.Pose(static_image_mode=True, model_complexity=_FULL_MODEL) as pose:
        for row, image in zip(joints, images, strict=True):
            if found := pose.process(image).pose_landmarks:
                shares = np.array([(found.landmark[i].x, found.landmark[i].y) for i in _COCO_LANDMARKS])
                row[:] = shares * image.shape[1::-1] - 0.5
    return joints


def time_clips(clips: Sequence[Any]) -> Any:
    """The (N, 2) wall and CPU seconds of each tracked frame, leaving out each clip's first, which loads the graph."""
    times = []
    for clip in clips:
        with mediapipe.solutions.pose.Pose(model_complexity=_FULL_MODEL) as pose:
            pose.process(clip[0])
            for image in clip[1:]:
                start = np.array([time.perf_counter(), time.process_time()])
                pose.process(image)
                times.append(np.array([time.perf_counter(), time.process_time()]) - start)
    return np.array(times)


if __name__ == "__main__":
    job, source, target = sys.argv[1:]
    np.save(target, {"joints": find_joints, "time": time_clips}[job](list(np.load(source).values())))
