import subprocess
import sys

import numpy as np

from hand_built import picture
from recap_ros.io.overlay import AXIS_COLOUR, OUTLINE_COLOURS
from recap_ros.io.sources import open_source
from recap_ros.ros.demo import merge_overlays


def demo(*arguments):
    command = [sys.executable, "-c", "from recap_ros.ros.main import recap_demo; recap_demo()", *map(str, arguments)]
    return subprocess.run(command, capture_output=True, text=True, timeout=400, check=False)


def test_the_demo_prints_results_and_records_both_overlays(tmp_path):
    result = demo("--overlay", tmp_path / "demo.mp4")
    assert result.returncode == 0, result.stderr
    for text in ("laptop_1/hinge = ", "laptop_1/base at ", "29 points around "):
        assert text in result.stdout
    images = [shot.image for shot in open_source(str(tmp_path / "demo.mp4")).shots()]
    assert len(images) == sum(1 for _ in open_source("demo").shots())
    for colour in (AXIS_COLOUR, OUTLINE_COLOURS["left_arm"]):
        assert (np.abs(images[90].astype(int) - colour).max(-1) < 50).sum() > 50


def test_an_unreadable_source_fails_the_demo(tmp_path):
    (tmp_path / "a.mp4").write_text("text")
    result = demo("--source", tmp_path / "a.mp4", "--overlay", tmp_path / "demo.mp4")
    assert result.returncode == 1
    assert "cannot read" in result.stderr
    assert "Traceback" not in result.stderr


def test_merging_keeps_what_each_overlay_drew():
    image = picture()
    lower, upper, both = image.copy(), image.copy(), image.copy()
    lower[:9] = both[:9] = 255
    upper[5:20] = both[5:20] = 0
    np.testing.assert_array_equal(merge_overlays(image, lower, upper), both)
