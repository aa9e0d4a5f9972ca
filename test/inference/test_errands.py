"""When a keyframe is waited for, and what a late one is given."""

import threading
import time

import numpy as np
import pytest

from recap_ros.frame import Frame
from recap_ros.geometry.camera import Camera
from recap_ros.inference.errands import Errand, Errands


def frame(step):
    return Frame(np.zeros((4, 4, 3), np.uint8), Camera.guess(4, 4), step)


def after_a_slow_one(background=True):
    errands = Errands(background)
    errands.run(Errand("", lambda _: time.sleep(0.05), lambda *_: None), frame(0))
    return errands


def noting(applied, read=lambda _: "result"):
    return Errand("track", read, lambda result, first, later: applied.append((result, first.stamp, len(later))))


@pytest.mark.parametrize("case", ["quick", "not live", "slow camera"])
def test_a_keyframe_that_holds_no_frame_up_is_waited_for(case):
    errands, applied = Errands(True) if case == "quick" else after_a_slow_one(case != "not live"), []
    errands.idle = 60.0 if case == "slow camera" else 0.0
    errands.start(noting(applied), frame(1))
    assert (applied, errands.subject) == ([("result", 1, 0)], None)


def test_a_slow_one_lets_frames_pass_and_gets_them_all():
    errands, gate, applied = after_a_slow_one(), threading.Event(), []
    errands.start(noting(applied, lambda _: gate.wait(10)), frame(1))
    for step in (2, 3, 4):
        errands.advance(frame(step))
    assert (applied, errands.subject) == ([], "track")
    gate.set()
    errands.finish()
    assert (applied, errands.subject) == ([(True, 1, 3)], None)


def test_the_frames_that_are_kept_for_one_are_bounded():
    errands, applied = after_a_slow_one(), []
    errands.start(noting(applied, lambda _: time.sleep(0.1)), frame(1))
    for step in range(2, 100):
        errands.advance(frame(step))
    assert len(applied) == 1
    assert applied[0][2] <= 10


def test_a_reset_drops_one_and_a_failure_is_raised_once():
    errands, applied = after_a_slow_one(), []
    errands.start(noting(applied, lambda _: time.sleep(0.05)), frame(1))
    errands.reset()
    errands.start(noting(applied, lambda _: 1 / 0), frame(2))
    with pytest.raises(ZeroDivisionError):
        errands.finish()
    errands.finish()
    assert applied == []
