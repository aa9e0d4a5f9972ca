from itertools import islice

import numpy as np
import pytest

from recap_ros.io.sources import open_source
from recap_ros.pipeline import Pipeline
from recap_ros.ros import lockstep


def test_each_sequence_starts_afresh_and_its_frames_compose_to_the_pipelines_poses():
    frames = [shot.frame() for shot in islice(open_source("demo").shots(), 90, 93)]
    (laptop,) = Pipeline(["laptop"], people=False).process(frames[0]).objects
    with lockstep.Lockstep("object_node", objects="laptop") as node:
        for results in (node.play(frames), node.play(frames)):
            assert [list(result.status) for result in results] == [["laptop_1"]] * 3
            assert results[0].joints["laptop_1/hinge"] == pytest.approx(laptop.joints[0].position, abs=1e-3)
            np.testing.assert_allclose(results[0].poses["laptop_1/lid"], laptop.parts[1].camera_from_part, atol=1e-3)
