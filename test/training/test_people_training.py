from dataclasses import replace

import cv2
import numpy as np
import pytest
import torch

from recap_offline.datasets.coco import Photo
from recap_offline.training.finder import finder_targets
from recap_offline.training.people import joint_loss, overlap_loss, part_loss
from recap_offline.training.people_guesses import guessed_parts
from recap_offline.training.people_samples import PeopleSampler, Source
from recap_offline.training.people_shots import UNKNOWN, cut, passed, read_shot
from recap_ros.people.initialiser import JOINT_CELLS, PARTS, Reading, crop_from_map, moved, peaks

ARMS = {5: (130, 60), 6: (70, 60), 7: (150, 110), 8: (50, 110), 9: (160, 160), 10: (40, 160)}


def photo_of_arms(folder, **labels):
    """A person who faces the camera, with a red left wrist and a green right one."""
    image = np.full((200, 200, 3), 90, np.uint8)
    cv2.circle(image, ARMS[9], 9, (0, 0, 255), -1)
    cv2.circle(image, ARMS[10], 9, (0, 255, 0), -1)
    cv2.imwrite(str(folder / "arms.png"), image)
    keypoints = [value for i in range(17) for value in ((*ARMS[i], 2) if i in ARMS else (0, 0, 0))]
    person = {"category": "person", "bbox": [30, 10, 140, 180], "keypoints": keypoints, **labels}
    return Photo(folder / "arms.png", {}, [person])


def test_a_missing_joint_is_unseen_in_coco_but_unknown_in_youtube_pose(tmp_path):
    assert read_shot(photo_of_arms(tmp_path)).figures[0].known.all()
    (figure,) = read_shot(photo_of_arms(tmp_path, extra_keypoints={"head_centre": [100, 30]})).figures
    assert np.flatnonzero(figure.known).tolist() == list(ARMS)


def test_a_cut_hides_the_joints_beyond_it(tmp_path):
    (figure,) = cut(read_shot(photo_of_arms(tmp_path)), np.array([100, 20, 199, 130])).figures
    assert np.flatnonzero(np.isfinite(figure.joints[:, 0])).tolist() == [5, 7]
    np.testing.assert_allclose(figure.joints[7], (49.5, 89.5))
    assert figure.known.all()


def test_a_passer_by_hides_the_joints_behind_them_and_brings_their_parts(tmp_path):
    shot = read_shot(photo_of_arms(tmp_path))
    other = replace(shot, image=np.full_like(shot.image, 255), parts=np.full_like(shot.parts, 2))
    for seed in range(10):
        result = passed(shot, shot.figures[0], other, np.random.default_rng(seed))
        hidden = np.array([result.parts[y, x] == 2 for x, y in ARMS.values()])
        np.testing.assert_array_equal(np.isnan(result.figures[0].joints[list(ARMS), 0]), hidden)
        assert np.median(result.image[result.parts == 2]) == 255
        assert np.median(result.image[result.parts == UNKNOWN]) == 90


def test_a_labelled_bone_settles_a_doubtful_guess_at_the_parts(tmp_path):
    odds = np.zeros((64, 64, len(PARTS)), np.float32)
    odds[..., [0, PARTS.index("lower_arm")]], odds[:8] = (0.55, 0.45), np.eye(len(PARTS))[0]
    reading = Reading(1.0, np.zeros(4), np.zeros((17, 2)), np.zeros(17), odds, 3.2 * np.eye(3)[:2])
    parts = guessed_parts(read_shot(photo_of_arms(tmp_path)), [reading])
    assert [parts[135, 155], parts[135, 100], parts[5, 100]] == [PARTS.index("lower_arm"), UNKNOWN, 0]


def test_labels_follow_the_pixels_and_change_sides_in_a_mirror(tmp_path):
    cv2.imwrite(str(tmp_path / "room.png"), np.full((60, 80, 3), 90, np.uint8))
    sampler = PeopleSampler([Source([photo_of_arms(tmp_path)], 1)], [Photo(tmp_path / "room.png", {}, [])])
    redness = []
    for seed in range(60):
        sample = sampler.crop(np.random.default_rng(seed))
        left, right = moved(sample["joints"][[9, 10]], crop_from_map(JOINT_CELLS))
        if np.isfinite(left + right).all():
            assert left[0] > right[0]
            red, green, _ = sample["pixels"][int(left[1]), int(left[0])].astype(int)
            redness.append(red - green)
    assert np.mean(np.abs(redness) > 60) > 0.8
    assert 0.25 < np.mean(np.array(redness) > 0) < 0.75


def test_tokens_on_limbs_are_background_but_crowds_stay_ignored():
    targets = finder_targets(np.array([[0.0, 0, 223, 223]]), np.array([[240.0, 0, 279, 223]]), 16, 20)
    label = targets["finder_label"]
    assert (label[0, 0], label[8, 2], label[8, 8], label[8, 19]) == (0, -1, 1, -1)


def test_the_joint_loss_is_least_where_decoding_gives_the_label_back():
    joints = torch.full((1, 17, 2), torch.nan)
    joints[0, 0] = torch.tensor([10.3, 21.8])
    known = torch.arange(17)[None] < 2
    logits = torch.zeros(1, JOINT_CELLS**2 + 1, 17, requires_grad=True)
    optimiser = torch.optim.Adam([logits], 0.3, betas=(0.8, 0.9))
    for _ in range(100):
        optimiser.zero_grad()
        joint_loss(logits, joints, known).backward()
        optimiser.step()
    cells, scores = peaks(logits.detach().softmax(1)[0, :-1].reshape(JOINT_CELLS, JOINT_CELLS, 17).numpy())
    np.testing.assert_allclose(cells[0], (10.3, 21.8), atol=0.08)
    assert scores[:2] == pytest.approx([1, 0], abs=0.02)
    assert not logits[..., 2:].any()


def test_pixels_without_a_part_label_teach_nothing():
    logits = torch.zeros(1, 1, 2, 7, requires_grad=True)
    part_loss(logits, torch.tensor([[[UNKNOWN, 3]]], dtype=torch.uint8)).backward()
    assert not logits.grad[0, 0, 0].any()
    assert logits.grad[0, 0, 1].argmin() == 3


def test_the_overlap_loss_vanishes_for_the_right_limb_whichever_half_and_ignores_unlabelled_pixels():
    parts = torch.tensor([3, 5, 2, UNKNOWN], dtype=torch.uint8).repeat(1, 500, 1)
    right, wrong = (20.0 * torch.eye(7)[row].repeat(1, 500, 1, 1) for row in ([4, 6, 2, 3], [5, 3, 0, 3]))
    assert overlap_loss(right, parts) < 0.01
    assert overlap_loss(wrong, parts) > 0.9
