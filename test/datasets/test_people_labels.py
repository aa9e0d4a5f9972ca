import json

import numpy as np
import pytest
from PIL import Image

from recap_offline.datasets.coco import Photo
from recap_offline.datasets.people import read_joints, read_parts
from recap_ros.errors import RecapError
from recap_ros.people.initialiser import PARTS


def test_joints_move_to_pixel_centres_and_unlabelled_ones_are_nan():
    joints = read_joints({"keypoints": [10, 20, 2, 3, 4, 1] + [0] * 45})
    np.testing.assert_array_equal(joints[:2], [[9.5, 19.5], [2.5, 3.5]])
    assert np.isnan(joints[2:]).all()
    assert np.isnan(read_joints({})).sum() == 34


def test_parts_are_read_by_palette_index_and_name(tmp_path):
    (tmp_path / "labels.json").write_text(json.dumps({0: "background", 1: "lower_arm_and_hand", 2: "head"}))
    mask = Image.frombytes("P", (3, 1), bytes([2, 0, 1]))
    mask.putpalette([0, 0, 0, 255, 0, 0, 0, 200, 0])
    mask.save(tmp_path / "a.png")
    parts = read_parts(Photo(tmp_path / "images/a.jpg", {"parts_file": "a.png"}, []))
    assert [PARTS[index] for index in parts[0]] == ["head", "background", "lower_arm"]
    with pytest.raises(RecapError, match=r"b\.png"):
        read_parts(Photo(tmp_path / "images/b.jpg", {"parts_file": "b.png"}, []))
