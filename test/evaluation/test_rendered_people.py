from dataclasses import replace

import numpy as np
import pytest

from posed import ANGLES, person_at, points_of
from recap_offline.evaluation.arm_poses import arm_errors
from recap_offline.evaluation.crossings import score_crossing
from recap_offline.synthetic.sensor import CAMERA
from recap_ros.people.result import MIRRORED

FIRST, SECOND = points_of() - (0.6, 0, 0), points_of() + (0.6, 0, -0.5)


def track(points, name):
    person = person_at(points, name=name)
    keypoints = {joint: replace(item, pixel=CAMERA.project(item.point)) for joint, item in person.keypoints.items()}
    return replace(person, keypoints=keypoints, distance=points[5, 2])


def score(*frames):
    return score_crossing(frames, np.array([[FIRST, SECOND]] * len(frames)))


def test_good_tracks_have_no_fault():
    row = score([track(FIRST, "a")], *[[track(SECOND, "b"), track(FIRST, "a")]] * 2)
    assert (row["id switches"], row["side swaps"], row["stray tracks, frames"]) == (0, 0, 0)
    assert (row["passer-by tracked, frames"], row["selection holds"]) == (2, "yes")


def test_switches_swaps_strays_and_a_stolen_selection_are_counted():
    mirrored = track(FIRST[[*MIRRORED, 18, 17]], "b")
    before = [track(FIRST, "a")], [track(FIRST, "a"), track(SECOND, "b"), track(FIRST + (0, 0.5, 0), "c")]
    row = score(*before, *[[mirrored, track(SECOND, "a")]] * 2)
    assert (row["id switches"], row["side swaps"], row["stray tracks, frames"]) == (2, 1, 1)
    assert (row["passer-by selected, frames"], row["selection holds"]) == (2, "no")


def test_arm_errors_are_in_metres_and_degrees():
    found = person_at(points_of({**ANGLES, "r_elbow": ANGLES["r_elbow"] + 0.2}))
    errors = dict(arm_errors([found], points_of()))
    assert errors["elbow"] == pytest.approx(np.degrees(0.2))
    assert errors["wrist"] == pytest.approx(errors["frame"]) == pytest.approx(0.5 * np.sin(0.1))
    assert list(arm_errors([], points_of())) == [("found", False)] * 2
