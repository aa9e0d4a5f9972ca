import json

import numpy as np

from recap_ros import demo
from recap_ros.io.sources import open_source
from recap_ros.pipeline import Pipeline


def test_tracked_elbows_and_wrists_stay_on_the_arms_beside_their_moving_shadows():
    pipeline, misses = Pipeline(objects=[], threads=1), []
    for shot, truth in zip(open_source("demo").shots(), json.loads(demo.TRUTH.read_text())["frames"], strict=True):
        frame = shot.frame()
        keypoints = pipeline.process(frame).people[0].keypoints
        for side in ("left", "right"):
            for joint in ("elbow", "wrist"):
                true = frame.camera.project(np.array(truth[f"{side}_arm"][joint]))
                misses.append(np.linalg.norm(keypoints[f"{side}_{joint}"].pixel - true))
    assert np.mean(misses) < 10
    assert max(misses) < 40
