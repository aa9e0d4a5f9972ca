import json
from dataclasses import replace
from pathlib import Path

import cv2
import numpy as np
import pytest
import torch

from hand_built import depth_of
from recap_offline.evaluation.real_objects import evaluate_real_frames
from recap_offline.synthetic.render import look_at
from recap_ros import demo
from recap_ros.errors import RecapError
from recap_ros.frame import Frame
from recap_ros.geometry.camera import Camera
from recap_ros.geometry.transforms import angle_between, apply, invert, rigid, rotation_matrix
from recap_ros.io.videos import read_video
from recap_ros.pipeline import Pipeline

TRUTH = json.loads(demo.TRUTH.read_text())
CAMERA = Camera(**TRUTH["camera"])
SHARED = Path(__file__).resolve().parents[3] / "shared/data"
NEEDS_GPU = pytest.mark.skipif(not torch.cuda.is_available(), reason="no GPU")


@pytest.fixture(scope="module")
def frames():
    return [Frame(shot.image, CAMERA, shot.stamp) for shot in read_video(demo.CLIP)]


@pytest.fixture(scope="module")
def laptops():
    return Pipeline(["laptop"], people=False)


@pytest.fixture
def pipeline(laptops):
    laptops.reset()
    return laptops


def ids(pipeline, images, start=0.0):
    frames = (Frame(image, CAMERA, start + index / 30) for index, image in enumerate(images))
    return [sorted(item.id for item in pipeline.process(frame).objects) for frame in frames]


def moved(image, shift):
    return np.roll(image, shift, axis=1)


@pytest.mark.parametrize("device", ["cpu", pytest.param("cuda", marks=NEEDS_GPU)])
def test_the_clips_laptop_is_followed(frames, device):
    pipeline = Pipeline(["laptop"], people=False, device=device)
    hinges, velocities = np.array([truth["hinge"] for truth in TRUTH["frames"]]), []
    for frame, truth in zip(frames, TRUTH["frames"], strict=True):
        (laptop,) = pipeline.process(frame).objects
        (hinge,), (base, lid), true_base = laptop.joints, laptop.parts, np.array(truth["camera_from_base"])
        assert (laptop.id, laptop.scale) == ("laptop_1", "prior")
        assert abs(hinge.position - truth["hinge"]) < np.radians(6)
        assert angle_between(hinge.axis, -true_base[:3, 1]) < np.radians(4)
        assert angle_between(base.camera_from_part[:3, 3], true_base[:3, 3]) < np.radians(0.7)
        opening = (invert(base.camera_from_part) @ lid.camera_from_part)[:3, :3]
        np.testing.assert_allclose(opening, rotation_matrix((0, -hinge.position, 0)), atol=1e-9)
        velocities.append(hinge.velocity)
    assert np.median(np.abs(velocities - np.gradient(hinges) * 30)) < 0.15


def test_a_still_laptop_holds_still_under_noise(pipeline, frames):
    rng = np.random.default_rng(0)
    noisy = ((frames[80].image + rng.normal(0, 3, (480, 640, 1))).clip(0, 255).astype(np.uint8) for _ in range(75))
    hinges = [
        pipeline.process(Frame(image, CAMERA, i / 30)).objects[0].joints[0].position for i, image in enumerate(noisy)
    ]
    assert np.std(hinges[30:]) < np.radians(0.3)


def test_a_hidden_laptop_is_dropped_at_once_and_gets_its_id_back(pipeline, frames):
    seen, hidden = frames[80].image, frames[80].image.copy()
    hidden[270:] = 128
    result = ids(pipeline, [seen] * 3 + [hidden] * 20 + [seen] * 20)
    assert (result[2], result[3:23], result[-1]) == (["laptop_1"], [[]] * 20, ["laptop_1"])


def test_a_lost_id_is_kept_from_others_until_it_expires(pipeline, frames):
    here, blank = moved(frames[80].image, -130), np.full((480, 640, 3), 128, np.uint8)
    assert ids(pipeline, [here, blank] + [moved(here, 440)] * 16)[-1] == ["laptop_2"]
    assert ids(pipeline, [blank] + [here] * 16, start=20)[-1] == ["laptop_1"]


def test_two_laptops_get_two_tracks(pipeline, frames):
    image = frames[80].image.copy()
    image[270:, 380:] = frames[30].image[270:, 100:360]
    assert ids(pipeline, [image] * 3) == [["laptop_1", "laptop_2"]] * 3


def test_repeated_stamps_are_tracked_and_earlier_ones_start_afresh(pipeline, frames):
    hinges = [pipeline.process(replace(frame, stamp=5.0)).objects[0].joints[0] for frame in frames[30:45]]
    assert abs(hinges[-1].position - TRUTH["frames"][44]["hinge"]) < np.radians(6)
    assert pipeline.process(replace(frames[90], stamp=1.0)).objects[0].joints[0].velocity == 0


def test_a_configured_width_scales_all_lengths(pipeline, frames):
    (usual,) = pipeline.process(frames[80]).objects
    (double,) = (
        Pipeline(["laptop"], people=False, sizes={"laptop": 2 * usual.parts[0].size[1]}).process(frames[80]).objects
    )
    assert double.scale == "configured"
    np.testing.assert_allclose(double.parts[1].corners, 2 * usual.parts[1].corners)


@pytest.mark.parametrize(("dtype", "unit", "step"), [("f4", 1, 1), (">u2", 1000, 2)])
def test_depth_sets_the_scale_and_a_dropout_keeps_it(pipeline, frames, dtype, unit, step):
    (usual,) = pipeline.process(frames[80]).objects
    depth = (1.2 * unit * depth_of(usual, CAMERA))[::step, ::step].astype(dtype)
    depth[::3] = 0
    pipeline.reset()
    for stamp, given in enumerate([depth, None, np.full((48, 64), np.nan), np.full((48, 64), 9.0)]):
        (laptop,) = pipeline.process(replace(frames[80], stamp=stamp, depth=given)).objects
        assert laptop.scale == "depth"
        assert laptop.parts[0].size[1] == pytest.approx(1.2 * usual.parts[0].size[1], rel=0.01)


@pytest.mark.parametrize("depth", [np.ones((36, 64)), np.ones((48, 64), np.uint8), np.ones((0, 0))])
def test_depth_that_cannot_belong_to_the_image_is_refused(frames, depth):
    with pytest.raises(RecapError, match="depth"):
        replace(frames[0], depth=depth)


@pytest.mark.parametrize("size", [(1, 1), (3, 2000), (480, 640)])
def test_noise_of_any_size_yields_nothing(pipeline, size):
    image = np.random.default_rng(0).integers(256, size=(*size, 3), dtype=np.uint8)
    assert pipeline.process(Frame(image, Camera.guess(*size[::-1]))).objects == ()


def test_the_grip_is_the_middle_of_the_lids_free_edge(pipeline, frames):
    (laptop,) = pipeline.process(frames[80]).objects
    lid = laptop.parts[1]
    assert (laptop.grip.parent, laptop.grip.handle, laptop.joints[0].limits) == ("lid", False, (0, 3.2))
    in_lid = invert(lid.camera_from_part) @ laptop.grip.camera_from_grip
    np.testing.assert_allclose(in_lid, rigid(None, lid.centre + (lid.size[0] / 2, 0, 0)), atol=1e-9)
    assert np.median(np.abs(apply(invert(lid.camera_from_part), lid.points)[:, 2] - lid.centre[2])) < 0.01


def test_sigma_follows_the_source_of_scale_which_can_change_on_a_running_track(frames):
    pipeline = Pipeline(["laptop"], people=False)
    (prior,) = pipeline.process(frames[80]).objects
    pipeline.configure({"laptop": 0.3}, keep_lost=5.0)
    (configured,) = pipeline.process(frames[80]).objects
    (measured,) = pipeline.process(replace(frames[80], depth=depth_of(configured, CAMERA))).objects
    assert [(x.id, x.scale) for x in (configured, measured)] == [("laptop_1", "configured"), ("laptop_1", "depth")]
    assert prior.sigma / np.linalg.norm(prior.parts[0].camera_from_part[:3, 3]) == pytest.approx(0.04, abs=0.01)
    assert prior.sigma / 2 > configured.sigma > measured.sigma > 0.002


def test_depth_corrects_the_hinge(pipeline, frames):
    (usual,) = pipeline.process(frames[80]).objects
    base, lid = usual.parts
    wider = replace(lid, camera_from_part=lid.camera_from_part @ rigid(rotation_matrix((0, -0.07, 0))))
    pipeline.reset()
    (laptop,) = pipeline.process(
        replace(frames[80], depth=depth_of(replace(usual, parts=(base, wider)), CAMERA))
    ).objects
    assert laptop.joints[0].position - usual.joints[0].position == pytest.approx(0.07, abs=0.025)


def test_a_joint_is_left_out_while_its_part_is_hidden(pipeline, frames):
    (whole,) = pipeline.process(frames[90]).objects
    card = CAMERA.project(whole.parts[1].at(np.array([[-0.5, -0.8, 0], [-0.5, 0.8, 0], [1, 0.8, 0], [1, -0.8, 0]])))
    covered = cv2.fillConvexPoly(frames[90].image.copy(), card.astype(int), (150, 120, 80))
    (hidden,) = pipeline.process(replace(frames[91], image=covered)).objects
    assert (hidden.id, hidden.joints, hidden.grip, len(hidden.parts)) == ("laptop_1", (), None, 1)
    assert [(joint.name, part.name) for joint, part in hidden.unobserved] == [("hinge", "lid")]
    *_, (again,) = (pipeline.process(replace(frame, image=frames[90].image)).objects for frame in frames[92:112])
    assert again.joints[0].position == pytest.approx(whole.joints[0].position, abs=0.05)


@pytest.mark.parametrize(("quarters", "fixed"), [(1, False), (2, False), (2, True)])
def test_a_rolled_camera_reads_the_laptop_upright(pipeline, frames, quarters, fixed):
    (upright,) = pipeline.process(frames[80]).objects
    image, roll = np.rot90(frames[80].image, quarters).copy(), rigid(rotation_matrix((0, 0, -quarters * np.pi / 2)))
    height, width = image.shape[:2]
    camera = replace(CAMERA, width=width, height=height, cx=(width - 1) / 2, cy=(height - 1) / 2)
    pose = invert(roll @ upright.parts[0].camera_from_part) if fixed else None
    (rolled,) = pipeline.process(Frame(image, camera, -1.0, None, pose)).objects
    assert abs(rolled.joints[0].position - upright.joints[0].position) < np.radians(3)
    assert angle_between(rolled.joints[0].axis, roll[:3, :3] @ upright.joints[0].axis) < np.radians(3)


def seen_from(frame, turn, stamp):
    """The frame as the same camera sees it after a turn."""
    rotation = rotation_matrix(turn)
    homography = CAMERA.matrix @ rotation.T @ np.linalg.inv(CAMERA.matrix)
    return Frame(cv2.warpPerspective(frame.image, homography, (640, 480)), CAMERA, stamp, None, rigid(rotation))


def test_in_a_fixed_frame_a_jerk_of_the_camera_is_no_motion_and_an_id_waits_in_its_place(pipeline, frames):
    turns = [0, -0.15, 0.1, -0.3] + [0.9] * 5 + [-0.6] * 16
    moving = [seen_from(frames[80], (0, turn, 0), step / 30) for step, turn in enumerate(turns)]
    objects = [pipeline.process(frame).objects for frame in moving]
    assert [[item.id for item in objects[step]] for step in (3, 8, -1)] == [["laptop_1"], [], ["laptop_1"]]
    places = [(moving[step].fixed_from_camera @ objects[step][0].parts[0].camera_from_part)[:3, 3] for step in range(4)]
    assert np.ptp(places, axis=0).max() < 0.01
    assert abs(objects[3][0].joints[0].velocity) < 0.1


def test_an_object_that_overfills_the_view_is_held_until_depth_shows_it_gone(pipeline, frames):
    (usual,) = pipeline.process(frames[90]).objects
    pipeline.reset()
    (far,) = pipeline.process(replace(frames[90], depth=depth_of(usual, CAMERA), fixed_from_camera=np.eye(4))).objects
    lid, blank = far.parts[1], np.zeros_like(frames[90].image)
    pose = look_at(lid.at(np.zeros(3)) - 0.15 * lid.camera_from_part[:3, 2], lid.at(np.zeros(3)))
    opened = replace(lid, camera_from_part=invert(pose) @ lid.camera_from_part @ rigid(rotation_matrix((0, -0.05, 0))))
    depths = [depth_of(replace(far, parts=(opened,)), CAMERA)] * 2 + [np.full((48, 64), 2.0)] * 8
    near = [pipeline.process(Frame(blank, CAMERA, 3.03 + i / 30, x, pose)).objects for i, x in enumerate(depths)]
    np.testing.assert_allclose(pose @ near[1][0].parts[0].camera_from_part, far.parts[0].camera_from_part, atol=1e-6)
    assert near[1][0].joints[0].position - far.joints[0].position == pytest.approx(0.05, abs=0.005)
    assert (near[2][0].joints, near[-1]) == ((), ())


@pytest.mark.parametrize("pose", [np.eye(3), np.full((4, 4), np.nan), np.diag([1, 1, -1, 1]), 2 * np.eye(4)])
def test_a_camera_pose_that_is_no_rigid_transform_is_refused(frames, pose):
    with pytest.raises(RecapError, match="fixed_from_camera"):
        replace(frames[0], fixed_from_camera=pose)


def test_a_size_for_an_unknown_category_is_refused():
    with pytest.raises(RecapError, match="a size is given for 'labtop'"):
        Pipeline(["laptop"], people=False, sizes={"labtop": 0.3})


@pytest.mark.skipif(not SHARED.is_dir(), reason="the real frames are in ../shared, which is absent")
def test_real_laptops_are_found_and_measured(pipeline):
    *_, clip, mean = evaluate_real_frames(SHARED, pipeline, "laptop", track=True)
    for row in (clip, mean):
        assert row["found %"] >= 95
        assert row["joint"] < 5
        assert row["axis"] < 4


def test_an_open_lid_with_no_base_in_sight_scores_nothing(pipeline, frames, monkeypatch):
    pipeline.process(frames[80])
    tracker = pipeline.object_trackers["laptop"]
    model, lens, read = tracker.model, tracker.tracks["laptop_1"].sighting.lens, tracker.model.read
    assert model.look(frames[80], lens).score > 0.5

    def lid_alone(tokens):
        reading = read(tokens)
        return reading._replace(probabilities=reading.probabilities * (reading.parts == 1))

    monkeypatch.setattr(model, "read", lid_alone)
    assert model.look(frames[80], lens).score == 0


def test_publishing_first_runs_the_network_after_each_result_and_stays_as_exact(pipeline, frames, monkeypatch):
    pipeline.process(frames[30])
    model, events = pipeline.object_trackers["laptop"].model, []
    read = model.read
    monkeypatch.setattr(model, "read", lambda tokens: events.append("network") or read(tokens))
    for frame, truth in zip(frames[31:80], TRUTH["frames"][31:], strict=False):
        count = len(events)
        scene = pipeline.process(frame, events.append)
        assert events[count] is scene
        assert abs(scene.objects[0].joints[0].position - truth["hinge"]) < np.radians(4)
    assert "network" in events


def test_late_keyframes_keep_the_hinge_as_exact_though_the_image_is_reused(frames, slow_processor):
    pipeline, image = Pipeline(["laptop"], people=False, live=True), frames[0].image.copy()
    for frame, truth in zip(frames[10:90], TRUTH["frames"][10:], strict=False):
        image[:] = frame.image
        (laptop,) = pipeline.process(replace(frame, image=image)).objects
        assert laptop.id == "laptop_1"
        assert abs(laptop.joints[0].position - truth["hinge"]) < np.radians(3)
    assert len(slow_processor) >= 3
    assert pipeline.object_trackers["laptop"].tracks["laptop_1"].key.stamp > 1.5


def test_one_keyframe_cannot_turn_a_followed_base_but_two_can(pipeline, frames):
    pipeline.process(frames[80])
    track = pipeline.object_trackers["laptop"].tracks["laptop_1"]
    start, sighting = track.pose.rotation, track.sighting
    belief = sighting.fit.belief
    turned = replace(belief, pose=replace(belief.pose, rotation=start @ rotation_matrix((0, 0, 0.6))))
    misread, turns = replace(sighting, fit=replace(sighting.fit, belief=turned)), []
    for step in (1, 2):
        frame = replace(frames[80], stamp=track.stamp + step / 30)
        track.advance(frame)
        assert track.correct(frame, misread)
        turns.append(angle_between(track.pose.rotation[:, 0], start[:, 0]))
    assert turns[0] < 0.02
    assert turns[1] > 0.3


def test_a_frame_keeps_opencv_on_one_thread_and_then_gives_the_others_back(pipeline, frames):
    before, during = cv2.getNumThreads(), []
    cv2.setNumThreads(3)
    pipeline.process(frames[0], lambda _: during.append(cv2.getNumThreads()))
    after = cv2.getNumThreads()
    cv2.setNumThreads(before)
    assert (during, after) == ([1], 3)
