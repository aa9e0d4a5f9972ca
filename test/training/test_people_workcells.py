import cv2
import numpy as np
import pytest

from recap_offline.datasets.limbs import LimbSample
from recap_offline.synthetic.textures import PhotoPool
from recap_offline.synthetic.workcell import LOWER_ARM, ROBOT, UPPER_ARM, workcell
from recap_offline.training.people_workcells import WorkcellSampler
from recap_ros.people.features import View
from recap_ros.people.initialiser import PARTS, inside
from recap_ros.people.limb import Pose


@pytest.fixture
def backdrops(tmp_path):
    cv2.imwrite(str(tmp_path / "room.png"), np.full((60, 80, 3), 90, np.uint8))
    return PhotoPool([tmp_path / "room.png"])


def test_a_rendered_arm_s_joints_lie_on_it_and_a_robot_has_none(backdrops):
    hits = []
    for seed in range(8):
        cell = workcell(np.random.default_rng(seed), backdrops, (160, 120), arm=True, robot=False, boxed=False)
        x, y = cell.joints[inside(cell.joints, 160, 120)].round().astype(int).T
        hits += np.isin(cell.rendering.labels[y, x], (UPPER_ARM, LOWER_ARM)).tolist()
    assert len(hits) >= 8
    assert np.mean(hits) > 0.8
    cell = workcell(np.random.default_rng(0), backdrops, (160, 120), arm=False, robot=True)
    assert np.isnan(cell.joints).all()
    assert set(np.unique(cell.rendering.labels)) == {0, ROBOT}


def test_a_staged_arm_has_its_wrist_on_its_map_and_no_other_joints_and_a_robot_is_background(backdrops):
    mask = np.zeros((60, 160), np.uint8)
    mask[22:38, 10:70], mask[22:38, 70:150] = 1, 2
    pose = Pose(np.array([15, 70, 120, 135]) + 30j, 8.0, np.zeros(0), False)
    view = View(np.full((60, 160, 3), 200, np.uint8), np.zeros((4, 4, 3)), 0, 1)
    sampler, wrists, robots = WorkcellSampler([LimbSample(pose, mask, view, 100)], backdrops), [], 0
    for seed in range(24):
        sample = sampler.crop(np.random.default_rng(seed))
        placed = np.flatnonzero(np.isfinite(sample["joints"][:, 0]))
        assert sample["known"].all()
        assert set(placed) <= {7, 9} or set(placed) <= {8, 10}
        if not sample["parts"].any():
            robots += 1
            assert not len(placed)
            assert (sample["finder_label"] == 0).all()
        for x, y in (2 * sample["joints"][placed[placed > 8]] + 1).astype(int):
            wrists.append(sample["parts"][y, x] == PARTS.index("lower_arm"))
    assert robots >= 3
    assert np.mean(wrists) > 0.8
