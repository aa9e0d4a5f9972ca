import numpy as np
import pytest
import shapely

from recap_ros.outlines.points import as_pixels
from recap_ros.people.limb import Pose
from recap_ros.people.polygon import SHARPEST, corners, dragged, shortened, tidy

CIRCLE = 50 + 50j + 20 * np.exp(2j * np.pi * np.arange(29) / 29)


def test_a_clean_outline_is_untouched():
    np.testing.assert_array_equal(tidy(CIRCLE, 5, 100, 100), CIRCLE)


def test_clipping_keeps_the_landmarks_that_are_in_view():
    clipped = tidy(CIRCLE, 5, 100, 61)
    np.testing.assert_allclose(clipped[CIRCLE.imag < 60], CIRCLE[CIRCLE.imag < 60])
    np.testing.assert_allclose(clipped[CIRCLE.imag > 60].imag, 60)
    assert tidy(CIRCLE, 5, 20, 20) is None


def test_shortening_cuts_both_sides_at_a_station():
    stations = np.array([0, 1, 2, 3, 4, 3, 2, 1, 0.0])
    outline = stations + 1j * np.array([-1, -1, -1, -1, 0, 1, 1, 1, 1])
    np.testing.assert_allclose(shortened(outline, stations, np.array([0.5, 2.5])).real, stations.clip(0.5, 2.5))


@pytest.mark.parametrize("seed", range(3))
def test_any_pose_gives_a_simple_polygon_without_spikes(drawn_model, seed):
    random, shape = np.random.default_rng(seed), drawn_model.shape
    for _ in range(200):
        bones = random.uniform(0, (50, 45, 15)) * np.exp(1j * random.uniform(-np.pi, np.pi, 3))
        pose = Pose(np.append(60 + 60j, bones).cumsum(), 8.0, random.normal(size=6), bool(random.integers(2)))
        seen = np.array([0, random.uniform(3, 20)])
        outline = tidy(shortened(shape.outline(pose), shape.stations, seen), pose.size, 120, 120)
        if outline is None:
            assert np.abs(bones).min() < pose.size * 2
            continue
        assert len(outline) == 29
        assert shapely.Polygon(as_pixels(outline)).is_valid
        assert corners(outline).min() > SHARPEST - 1e-6
        assert -1e-6 <= as_pixels(outline).min() <= as_pixels(outline).max() <= 119 + 1e-6


def test_a_dragged_polygon_stays_on_the_edge_that_cuts_it_and_is_refused_when_it_folds():
    square = np.array([10 + 50j, 40 + 50j, 40 + 99j, 10 + 99j])
    np.testing.assert_allclose(dragged(square, np.full(4, 2 - 3j), 100, 100), [12 + 47j, 42 + 47j, 42 + 99j, 12 + 99j])
    assert dragged(square, np.array([50, 0, 0, 0j]), 100, 100) is None
