from types import SimpleNamespace

import numpy as np
import pytest

from recap_offline.evaluation import outlines
from recap_ros.people.initialiser import PARTS
from recap_ros.people.result import Outline, Person


def person(**rectangles):
    corners = {name: np.array([(a, b), (c, b), (c, d), (a, d)]) - 0.5 for name, (a, b, c, d) in rectangles.items()}
    return Person("abcde", 1, np.zeros(4), 1, {}, {name: Outline(xy, xy, 1) for name, xy in corners.items()})


def test_the_mask_is_the_union_of_arms_alone():
    people = [person(left_arm=(0, 0, 4, 4), torso=(0, 0, 10, 10)), person(right_arm=(2, 2, 12, 6))]
    assert outlines.arm_mask(people, 10, 10).sum() == 16 + 32 - 4


def test_start_and_fit_are_scored_on_pooled_pixels(monkeypatch, tmp_path):
    photos = [SimpleNamespace(path=rows) for rows in (2, 8)]
    monkeypatch.setattr(outlines, "read_split", lambda *_: photos)
    monkeypatch.setattr(outlines, "read_image", lambda _: np.zeros((10, 10, 3), np.uint8))
    labels = lambda photo: (np.indices((10, 10))[0] < photo.path) * PARTS.index("lower_arm")  # noqa: E731
    monkeypatch.setattr(outlines, "read_parts", labels)
    tracker = SimpleNamespace(iterations=4)
    pipeline = SimpleNamespace(
        people_tracker=tracker,
        reset=lambda: None,
        process=lambda _: SimpleNamespace(people=[person(left_arm=(0, 0, 10, 1 + tracker.iterations))]),
    )
    start, fitted = outlines.evaluate_outlines(tmp_path, "validation", pipeline)
    assert (start["IoU"], fitted["IoU"]) == pytest.approx((2 / 10, 7 / 13))
    assert tracker.iterations == 4
