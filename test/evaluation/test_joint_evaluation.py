import sys
from pathlib import Path

import numpy as np
import pytest

from recap_offline.datasets.coco import Photo
from recap_offline.evaluation.joints import Subjects, coco_subjects, hit_rates, matched, swapped_share
from recap_offline.evaluation.mediapipe_peer import mediapipe_joints
from recap_ros.errors import RecapError
from recap_ros.people.result import MIRRORED


def subjects_at(*places):
    joints = np.array([np.full((17, 2), float(place)) for place in places])
    return Subjects(Photo(Path("a.jpg"), {}, []), joints, np.full(len(places), 100.0), np.zeros((len(places), 4)))


def test_a_joint_left_out_is_a_miss_and_one_without_a_label_does_not_count():
    subjects = subjects_at(0)
    found = subjects.joints + np.array([9, 0])
    subjects.joints[0, 5] = np.nan
    found[0, 7], found[0, 9:11] = np.nan, (11, 0)
    rates = {"shoulders %": 100, "elbows %": 50, "wrists %": 0, "elbow and wrist misses": 3}
    assert hit_rates(found, [subjects], 0.1) == rates


def test_one_found_person_answers_for_one_subject_only():
    subjects = subjects_at(0, 5)
    joints = matched(np.full((1, 17, 2), 4.0), subjects, 0.1)
    assert np.isnan(joints[0]).all()
    assert (joints[1] == 4).all()
    assert np.isnan(matched(np.zeros((0, 17, 2)), subjects, 0.1)).all()


def test_swapped_sides_are_counted_among_the_people_who_are_found():
    subjects = subjects_at(0, 0, 0, 0)
    subjects.joints[:, 1::2, 0] += 40
    right, _, _, _ = found = subjects.joints + 2
    found[1], found[2], found[3] = right[MIRRORED], right + 500, np.nan
    assert swapped_share(found, [subjects]) == pytest.approx(1 / 3)


def test_only_tall_coco_people_with_arm_labels_are_scored():
    people = [
        {"category": "person", "bbox": [0, 0, 50, height], "keypoints": [5, 5, flag] * 17}
        for height, flag in ((90, 2), (120, 2), (130, 0))
    ]
    assert coco_subjects(Photo(Path("a.jpg"), {}, people)).units.tolist() == [120]


@pytest.mark.parametrize(("python", "cause"), [("absent/python", "cannot run"), (sys.executable, "needs mediapipe")])
def test_a_peer_that_cannot_run_is_named_in_one_line(python, cause):
    with pytest.raises(RecapError, match=cause) as error:
        mediapipe_joints(Path(python), [np.zeros((8, 8, 3), np.uint8)])
    assert "\n" not in str(error.value)
