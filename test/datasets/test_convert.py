import cv2
import numpy as np
from scipy.io import savemat

from recap_offline.datasets.coco import read_photos
from recap_offline.datasets.convert import from_lsp, from_yolo, write_set
from recap_offline.datasets.people import read_joints


def test_yolo_boxes_and_polygons_follow_the_shrunk_photo_and_copies_are_dropped(tmp_path):
    cv2.imwrite(str(tmp_path / "a.png"), np.zeros((480, 960, 3), np.uint8))
    (tmp_path / "a.txt").write_text("0 0.5 0.5 0.5 0.5\n1 0.5 0.5 1 1\n\n0 0 0 0.25 0 0.1 1.5\n")
    write_set(tmp_path / "set", from_yolo([(tmp_path / "a.png", tmp_path / "a.txt")] * 2, {0: "laptop"}))
    (photo,) = read_photos(tmp_path / "set")
    assert cv2.imread(str(photo.path)).shape == (240, 480, 3)
    assert (photo.boxes("laptop") + 0.5).tolist() == [[120, 60, 360, 180], [0, 0, 120, 240]]


def test_lsp_joints_take_cocos_order_and_later_photos_are_not_read(tmp_path):
    (tmp_path / "images").mkdir()
    cv2.imwrite(str(tmp_path / "images/im00001.jpg"), np.zeros((100, 100, 3), np.uint8))
    joints = np.c_[np.arange(1, 15) * 5, np.full(14, 21), np.arange(14) > 0]
    savemat(tmp_path / "joints.mat", {"joints": np.dstack([joints, joints])})
    write_set(tmp_path / "set", from_lsp(tmp_path, 1))
    (photo,) = read_photos(tmp_path / "set")
    converted = read_joints(photo.annotations[0])
    # LSP counts from 1, and starts at the right ankle, then the right knee.
    assert converted[14].tolist() == [9, 20]
    assert np.isnan(converted[16]).all()
