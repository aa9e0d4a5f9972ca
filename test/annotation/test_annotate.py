import json

import cv2
import numpy as np
import pytest

from recap_offline.cli.main import main
from recap_offline.curves.masks import filled
from recap_offline.curves.read import read_samples
from recap_ros.io.images import write_image

ARM = np.array([[40, 30], [70, 100], [140, 110]])


def photo(folder, name, mask):
    folder.mkdir(exist_ok=True)
    noise = np.random.default_rng(0).integers(0, 12, (*mask.shape, 3))
    write_image(folder / name, (np.where(mask[..., None], (210, 140, 110), (40, 70, 120)) + noise).astype(np.uint8))


def blob():
    return cv2.ellipse(np.zeros((160, 200), np.uint8), (110, 70), (50, 28), 20, 0, 360, 1, -1) > 0


def overlap(folder, mask):
    (sample,) = read_samples([folder], least=1).samples
    traced = filled([sample.shape.curves[0].points], mask.shape)
    return (traced & mask).sum() / (traced | mask).sum()


def annotate(*arguments):
    main(["annotate", *map(str, arguments), "--threads", "1"])


@pytest.mark.parametrize("prompt", [("--box", "58,36,104,68"), ("--click", "110,70", "--off", "10,10")])
def test_a_box_or_a_click_becomes_a_curve_that_build_reads(tmp_path, prompt):
    photo(tmp_path / "photos", "a.png", blob())
    annotate(tmp_path / "photos", *prompt, "-o", tmp_path / "out")
    assert overlap(tmp_path / "out", blob()) > 0.93
    assert ((cv2.imread(str(tmp_path / "out/masks/a.1.png"), 0) > 0) != blob()).mean() < 0.01
    assert (tmp_path / "out/overlays/a.jpg").is_file()


def test_joints_become_a_limb_with_anchors(tmp_path):
    mask = cv2.polylines(np.zeros((160, 200), np.uint8), [np.vstack([ARM, [160, 113]])], False, 1, 26) > 0
    photo(tmp_path / "images", "a.png", mask)
    person = {"id": 1, "image_id": 1, "category_id": 1, "keypoints": np.c_[ARM, [2] * 3].ravel().tolist()}
    category = {"id": 1, "name": "person", "keypoints": ["shoulder", "elbow", "wrist"]}
    content = {"images": [{"id": 1, "file_name": "a.png"}], "annotations": [person], "categories": [category]}
    (tmp_path / "people.json").write_text(json.dumps(content))
    annotate(tmp_path / "people.json", "--joints", "shoulder,elbow,wrist", "--name", "arm", "-o", tmp_path / "out")
    assert overlap(tmp_path / "out", mask) > 0.85
    found = read_samples([tmp_path / "out"], least=1)
    assert (found.channels, found.anchors) == (["arm"], ["elbow", "shoulder", "wrist"])


def test_parts_that_touch_become_one_object_and_no_folder_is_overwritten(tmp_path):
    labels = np.zeros((160, 200), np.uint8)
    labels[20:50, 20:80], labels[20:50, 80:150], labels[100:140, 20:70], labels[50:90, 20:80] = 1, 2, 2, 3
    photo(tmp_path / "images", "a.jpg", labels > 0)
    (tmp_path / "masks").mkdir()
    write_image(tmp_path / "masks/a.png", labels)
    annotate(tmp_path, "--parts", "1,2", "-o", tmp_path / "out")
    assert overlap(tmp_path / "out", (labels > 0) & (np.arange(160)[:, None] < 50)) > 0.98
    anchors = read_samples([tmp_path / "out"], least=1).samples[0].shape.anchors
    np.testing.assert_allclose(anchors, [[49.5, 34.5], [114.5, 34.5]], atol=0.2)
    with pytest.raises(SystemExit, match="not overwritten"):
        annotate(tmp_path / "masks", "--parts", "1,2", "-o", tmp_path / "out")
    with pytest.raises(SystemExit, match="no label '7'; choose from 1, 2, 3"):
        annotate(tmp_path / "masks", "--parts", "7", "-o", tmp_path / "other")
