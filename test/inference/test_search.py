import threading
import time

import numpy as np
import pytest

from recap_offline.training.finder import finder_targets
from recap_ros.frame import Frame
from recap_ros.geometry.camera import Camera
from recap_ros.inference.finder import Detection, decode
from recap_ros.inference.search import Search, search_size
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
    assert searched([0] * 30) == [0, 24]
    assert searched(range(0, 250, 25)) == [0, 4, 8]
    assert searched(range(0, 250, 25), tracked=[np.array([100, 100, 200, 200])]) == [0]


def test_a_background_search_does_not_hold_up_frames():
    gate = threading.Event()
    search = Search(lambda image: gate.wait(10) and image, {"all": whole_image}, background=True)
    gate.set()
    assert search.update(frame(0))
    gate.clear()
    assert search.update(frame(1, 200)) == search.update(frame(2, 200)) == {}
    gate.set()
    assert any(time.sleep(0.01) or search.update(frame(2.1, 200)) for _ in range(1000))
