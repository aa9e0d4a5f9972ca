"""Runs in MediaPipe's own environment: `python -I mediapipe_worker.py IMAGES.npz JOINTS.npy`."""

import sys

import mediapipe
import numpy as np

_COCO_LANDMARKS = (0, 2, 5, 7, 8, 11, 12, 13, 14, 15, 16, 23, 24, 25, 26, 27, 28)
_FULL_MODEL = 1


def main(source: str, target: str) -> None:
    """Write the (N, 17, 2) joints of N RGB stills, however visible MediaPipe thinks them; NaN if it finds nobody."""
    images = np.load(source)
    joints = np.full((len(images), len(_COCO_LANDMARKS), 2), np.nan)
    with mediapipe.solutions.pose.Pose(static_image_mode=True, model_complexity=_FULL_MODEL) as pose:
        for row, image in zip(joints, images.values(), strict=True):
            if found := pose.process(image).pose_landmarks:
                shares = np.array([(found.landmark[i].x, found.landmark[i].y) for i in _COCO_LANDMARKS])
                row[:] = shares * image.shape[1::-1] - 0.5
    np.save(target, joints)


if __name__ == "__main__":
    main(*sys.argv[1:])
