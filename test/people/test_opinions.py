from dataclasses import replace

import numpy as np

from recap_ros.people.focus import focus, within
from recap_ros.people.initialiser import Reading, crop_around, crop_from_map
from recap_ros.people.opinions import halves, merged, sharpened


def reading(x, score, part, origin=0, cell=1.0):
    """The shoulders at these two x, on a map that shows one part."""
    joints, parts, scores = np.zeros((17, 2)), np.zeros((64, 64, 7), np.float32), np.zeros(17)
    joints[5:7, 0], parts[..., part], scores[5:7] = x, 1, score
    return Reading(0.5, np.zeros(4), joints, scores, parts, np.array([[cell, 0, origin], [0, cell, 0]]))


def test_merged_readings_meet_where_they_agree_and_follow_the_surer_one_where_not():
    both = merged(reading((10, 10), 0.8, 1), reading((15, 50), 0.4, 2, 32))
    np.testing.assert_allclose(both.joints[5:7, 0], (11, 10))
    np.testing.assert_allclose(both.parts[9, [9, 50], 2], (0.5, 1))


def test_crossed_readings_take_the_sides_of_the_surer_one():
    pair = reading((10, 40), 0.8, 1), reading((40, 10), 0.6, 1)
    for first, second in pair, pair[::-1]:
        np.testing.assert_allclose(merged(first, second, crossed=True).joints[5:7, 0], (10, 40))


def test_halves_overlap_along_the_longer_side():
    np.testing.assert_allclose(halves(np.array([0.0, 0, 40, 100])), [[0, 0, 40, 62], [0, 38, 40, 100]])
    np.testing.assert_allclose(halves(np.array([0.0, 0, 100, 40])), [[0, 0, 62, 40], [38, 0, 100, 40]])


def test_a_closer_reading_adjusts_the_joints_whichever_sides_it_names_but_moves_none_far():
    whole = reading((10, 40), 1, 1)
    for x in (15, 25), (25, 15):
        sharp = sharpened(whole, [reading((0, 0), 0, 2, 100), reading(x, 1, 2, cell=0.5)])
        np.testing.assert_allclose(sharp.joints[5:7, 0], (12, 40))
    assert sharp.parts.shape == (128, 128, 7)
    np.testing.assert_allclose(sharp.image_from_map @ (63.5, 63.5, 1), (31.5, 31.5))
    np.testing.assert_allclose(sharp.parts[30, [30, 100], 2], (0.5, 0), atol=1e-6)


def test_sides_change_only_if_every_closer_reading_has_them_the_other_way():
    whole, crossed = reading((10, 40), 1, 1), reading((40, 10), 0.6, 1)
    np.testing.assert_allclose(sharpened(whole, [crossed, crossed]).joints[5:7, 0], (40, 10))
    np.testing.assert_allclose(sharpened(whole, [crossed, whole]).joints[5:7, 0], (10, 40))


def test_in_a_crowd_a_keyframe_looks_at_the_box_and_a_little_round_it():
    cells = within(np.array([0.0, 0, 50, 100]))
    assert cells[:, 4:12].all()
    assert cells.sum() == 16 * 8


def test_a_keyframe_looks_where_the_person_was_and_where_something_has_changed():
    box, then = np.array([20.0, 20, 200, 200]), np.full((224, 224), 90, np.uint8)
    last = replace(reading((0, 0), 0, 0), image_from_map=(crop_around(box) @ crop_from_map(64))[:2])
    last.parts[8:24, 8:24] = np.eye(7)[2]
    now = then + np.random.default_rng(0).integers(8, size=then.shape, dtype=np.uint8)
    expected = np.zeros((16, 16), bool)
    expected[1:7, 1:7] = True
    np.testing.assert_array_equal(focus(box, last, then, now), expected)
    now[170:180, 170:180] = 200
    np.testing.assert_array_equal(focus(box, last, then, now), expected, "a change that lies apart")
    now[80:180, 80:90] = now[170:180, 80:180] = 200
    cells = focus(box, last, then, now)
    assert cells[12, 12]
    expected[4:14, 5:7] = expected[11:14, 5:14] = True
    assert not (cells & ~expected).any()
