import json
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest
import torch

from hand_built import depth_of
from recap_offline.evaluation.real_objects import evaluate_real_frames
from recap_ros import demo
from recap_ros.errors import RecapError
from recap_ros.frame import Frame
from recap_ros.geometry.camera import Camera
from recap_ros.geometry.transforms import angle_between, invert, rotation_matrix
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
    assert ids(pipeline, [here, blank] + [moved(here, 440)] * 14)[-1] == ["laptop_2"]
    assert ids(pipeline, [blank] + [here] * 14, start=20)[-1] == ["laptop_1"]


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
