from itertools import islice

import pytest

from recap_offline.cli.main import main
from recap_offline.evaluation.speed import time_clips
from recap_ros.io.sources import open_source
from recap_ros.pipeline import Pipeline


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["evaluate", "toasters"], "unknown table 'toasters'"),
        (["evaluate", "--data", "nowhere"], "no data folder nowhere"),
        (["evaluate", "laptops", "--data", "."], "cannot read objects/rgbd/frames.json"),
        (["bench", "nothing.mp4"], "cannot read 'nothing.mp4'"),
    ],
)
def test_a_fault_gets_one_line(arguments, message):
    with pytest.raises(SystemExit, match=message):
        main(arguments)


def test_the_benchmark_compares_tracking_with_the_network_on_every_frame():
    pipeline, frames = Pipeline(["laptop"]), [shot.frame() for shot in islice(open_source("demo").shots(), 60, 68)]
    period = pipeline.people_tracker.keyframe_period
    row = time_clips("small", pipeline, [frames.copy])
    assert row["frames"] == 7
    assert row["first frame, ms"] > 0
    assert 0 < row["joint gap °"] < 3
    assert 0 < row["arm gap px"] < 8
    assert 0.7 < row["outline IoU"] < 1
    assert pipeline.people_tracker.keyframe_period == period
