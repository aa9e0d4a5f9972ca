import threading
import time
from dataclasses import replace

import numpy as np
import pytest

from recap_offline.training.finder import finder_targets
from recap_ros.frame import Frame
from recap_ros.geometry.camera import Camera
from recap_ros.geometry.transforms import rigid, rotation_matrix
from recap_ros.inference.finder import Detection, decode
from recap_ros.inference.search import LEISURELY, PROMPT, Search, search_size
from recap_ros.inference.tokens import PATCH, SEARCH_CELLS


def frame(stamp, level=0):
    image = np.zeros((480, 640, 3), np.uint8)
    image[100:200, 100:200] = level
    return Frame(image, Camera.guess(640, 480), stamp)


def whole_image(image):
    return [Detection(np.array([0, 0, *image.shape[1::-1]]) - 0.5, 1.0)]


def searched(levels, tracked=()):
    search = Search(lambda image: image, {"all": whole_image})
    return [index for index, level in enumerate(levels) if search.update(frame(index / 8, level), tracked)]


def test_training_targets_decode_to_their_boxes():
    truth = np.array([[20.0, 30, 120, 100], [130, 90, 160, 200]])
    targets = finder_targets(truth, np.zeros((0, 4)), 16, 16)
    found = decode((targets["finder_label"] == 1) * 0.9, targets["finder_box"].astype(float), 0.5)
    np.testing.assert_allclose([detection.box for detection in found], truth, atol=0.2)


@pytest.mark.parametrize("size", [(640, 480), (1080, 1920), (1, 1), (8000, 3), (3, 8000)])
def test_any_image_is_searched_within_the_budget(size):
    width, height = search_size(*size)
    assert width % PATCH == height % PATCH == 0
    assert 0.9 * SEARCH_CELLS < width * height / PATCH**2 <= SEARCH_CELLS


def test_findings_are_in_the_frames_pixels():
    (found,) = Search(lambda image: image, {"all": whole_image}).update(frame(0))["all"]
    np.testing.assert_allclose(found.box, (-0.5, -0.5, 639.5, 479.5))


def test_a_still_view_is_searched_rarely_and_a_changing_one_often():
    assert searched([0] * 35) == [0, 32]
    assert searched(range(0, 250, 15)) == [0, 6, 12]
    assert searched(range(0, 250, 15), tracked=[np.array([100, 100, 200, 200])]) == [0]


def test_a_large_change_spends_the_searches_that_quiet_times_saved():
    def flooded(step):
        return replace(frame(step / 8), image=np.full((480, 640, 3), 15 * step, np.uint8))

    for period, expected in ((PROMPT, [0, 2, 4, 6, 12]), (LEISURELY, [0, 12])):
        search = Search(lambda image: image, {"all": whole_image}, period=period)
        assert [step for step in range(14) if search.update(flooded(step))] == expected


def test_after_a_loss_the_search_is_quicker_and_looks_behind_tracks():
    search = Search(lambda image: image, {"all": whole_image}, period=LEISURELY)
    search.update(frame(0))
    search.hurry(0.0)
    tracked = [np.array([100, 100, 200, 200])]
    assert [step for step in range(1, 13) if search.update(frame(step / 8, 20 * step), tracked)] == [4, 8, 12]
    assert [step for step in range(13) if search.update(frame(10 + step / 8, 20 * step))] == [0, 6, 12]
    assert [step for step in range(13) if search.update(frame(70 + step / 8, 20 * step))] == [0, 12]


def test_what_a_track_uncovers_again_is_no_change():
    search = Search(lambda image: image, {"all": whole_image})
    search.update(frame(0))
    assert search.update(frame(4, 200), [np.array([100, 100, 200, 200])])
    assert not search.update(frame(5))


@pytest.mark.parametrize(("left", "top"), [(0, 0), (300, 200), (560, 400)])
def test_only_a_window_round_the_change_is_encoded(left, top):
    shapes = []

    def bright(image):
        shapes.append(image.shape[:2])
        pixels = np.argwhere(image[..., 0] > 128)[:, ::-1]
        return [Detection(np.r_[pixels.min(0) - 0.5, pixels.max(0) + 0.5], 1.0)] if len(pixels) else []

    search, later = Search(lambda image: image, {"all": bright}), frame(1)
    search.update(frame(0))
    later.image[top : top + 80, left : left + 80] = 255
    (found,) = search.update(later)["all"]
    np.testing.assert_allclose(found.box, np.array([left, top, left + 80, top + 80]) - 0.5, atol=2)
    assert np.prod(shapes[1]) < 0.45 * np.prod(shapes[0])


@pytest.mark.parametrize("turns", range(4))
def test_a_rolled_camera_is_searched_upright(turns):
    def bright_at_the_top_left(image):
        pixels = np.argwhere(image[..., 0] > 128)[:, ::-1]
        assert (pixels < np.array(image.shape[1::-1]) / 2).all()
        return [Detection(np.r_[pixels.min(0) - 0.5, pixels.max(0) + 0.5], 1.0)]

    image = np.rot90(frame(0, 255).image, -turns).copy()
    pose = rigid([[0, 0, 1], [-1, 0, 0], [0, -1, 0]]) @ rigid(rotation_matrix((0, 0, -turns * np.pi / 2)))
    rolled = Frame(image, Camera.guess(*image.shape[1::-1]), 0.0, None, pose)
    (found,) = Search(lambda image: image, {"all": bright_at_the_top_left}).update(rolled)["all"]
    pixels = np.argwhere(image[..., 0])[:, ::-1]
    np.testing.assert_allclose(found.box, np.r_[pixels.min(0) - 0.5, pixels.max(0) + 0.5], atol=2)


def test_a_background_search_does_not_hold_up_frames():
    gate = threading.Event()
    search = Search(lambda image: gate.wait(10) and image, {"all": whole_image}, background=True)
    gate.set()
    assert search.update(frame(0))
    gate.clear()
    assert search.update(frame(1, 200)) == search.update(frame(2, 200)) == {}
    gate.set()
    assert any(time.sleep(0.01) or search.update(frame(2.1, 200)) for _ in range(1000))
