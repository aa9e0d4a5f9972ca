import numpy as np
import pytest

from hand_built import CAMERA, picture
from recap_ros.frame import Frame
from recap_ros.io.playback import HOLD_FRAMES, limit_size, steady_clock, time_images

FRAME = Frame(picture(640, 480), CAMERA)


def test_a_shrunk_frame_keeps_its_corner_on_the_same_ray():
    small = limit_size(FRAME, 160)
    assert small.image.shape == (120, 160, 3)
    np.testing.assert_allclose(small.camera.rays(np.array([159.5, -0.5])), CAMERA.rays(np.array([639.5, -0.5])))
    assert limit_size(FRAME, 640) is FRAME


def test_a_new_photo_is_held_but_a_sequence_runs_at_its_rate():
    stamps = [frame.stamp for frame in time_images([FRAME, FRAME, FRAME, Frame(255 - FRAME.image, CAMERA)], 20)]
    assert len(stamps) == 2 * HOLD_FRAMES + 2
    assert np.diff(stamps)[HOLD_FRAMES : HOLD_FRAMES + 2] == pytest.approx([0.05, 0.05])


def test_the_clock_advances_through_loops_and_repeats():
    frames = [Frame(FRAME.image, CAMERA, stamp) for stamp in (100, 100.1, 100.1, 100, 900)]
    assert [frame.stamp * 30 for frame in steady_clock(frames)] == pytest.approx([0, 3, 4, 5, 6])
