import json

import numpy as np
import pytest
from drawn_fish import draw, outline, random_fish, water
from scipy.spatial import KDTree

from recap_offline.cli.main import main
from recap_offline.outlines import appearance, judge, locator
from recap_offline.training import backdrops
from recap_ros.errors import RecapError
from recap_ros.frame import Frame
from recap_ros.geometry.camera import Camera
from recap_ros.io.images import read_image, write_image
from recap_ros.outlines.points import as_pixels
from recap_ros.pipeline import Pipeline

CAMERA = Camera.from_fov(320, 240, 1.0)
WATER = water(np.random.default_rng(9), 320, 240)


def write_fish(folder, count):
    """LabelMe polygons that start anywhere and run either way."""
    folder.mkdir()
    rng = np.random.default_rng(0)
    for index in range(count):
        image, points = random_fish(rng)
        write_image(folder / f"{index}.png", image)
        drawn = as_pixels(np.roll(points, rng.integers(32))[:: rng.choice([-1, 1])]) + 0.5
        shapes = [{"label": "fish", "shape_type": "polygon", "points": drawn.tolist()}]
        (folder / f"{index}.json").write_text(json.dumps({"imagePath": f"{index}.png", "shapes": shapes}))
    return folder


@pytest.fixture(scope="module")
def built(tmp_path_factory):
    folder = tmp_path_factory.mktemp("build")
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(appearance, "_LEAST_VIEWS", 36)
        patch.setattr(judge, "_TRIALS", 24)
        patch.setattr(locator, "VIEWS", 60)
        patch.setattr(backdrops, "_GENERATED", 9)
        options = ["--output", str(folder), "--width", "0.2", "--landmarks", "30", "--threads", "1"]
        main(["build", str(write_fish(folder / "fish", 12)), *options])
    return folder / "fish.safetensors"


@pytest.fixture
def pipeline(built):
    return Pipeline([], people=False, outlines=[str(built)], threads=1)


def scene_of(pipeline, places, stamp=0.0, depth=None):
    image = WATER.copy()
    for place in places:
        draw(image, 90 * outline(0.5, -0.5) + place, 90)
    return pipeline.process(Frame(image, CAMERA, stamp, depth))


def gap(found, place):
    """The mean distance in pixels from the landmarks to the true outline."""
    ring = 90 * outline(0.5, -0.5) + place
    fine = np.interp(np.arange(0, 32, 0.02), np.arange(32), ring, period=32)
    return KDTree(as_pixels(fine)).query(found.pixels)[0].mean()


def test_build_ends_with_three_pictures(built):
    for name in ("grids", "modes", "landmarks"):
        assert read_image(built.with_name(f"fish_{name}.png")).std() > 10


def test_two_objects_are_found_with_no_box_and_measured_in_metres(pipeline):
    found = sorted(scene_of(pipeline, [80 + 60j, 230 + 170j]).outlines, key=lambda item: item.box[0])
    assert sorted(item.id for item in found) == ["fish_1", "fish_2"]
    for item, place in zip(found, [80 + 60j, 230 + 170j], strict=True):
        assert gap(item, place) < 1
        assert [(span.name, span.stop, span.closed) for span in item.curves] == [("fish", 30, True)]
        assert item.scale == "prior"
        assert np.ptp(item.points[:, 0]) == pytest.approx(0.2, rel=0.05)
    assert found[0].pixels - (80, 60) == pytest.approx(found[1].pixels - (230, 170), abs=2)


def test_a_track_keeps_its_id_through_a_jump_and_a_short_absence(pipeline):
    for index, place in enumerate([100 + 100j, 104 + 101j, 111 + 103j, 120 + 105j, 150 + 125j, 151 + 125j]):
        (item,) = scene_of(pipeline, [place], index / 30).outlines
        assert item.id == "fish_1"
        assert gap(item, place) < 1
    assert scene_of(pipeline, [], 0.2).outlines == ()
    (item,) = scene_of(pipeline, [155 + 120j], 0.38).outlines
    assert item.id == "fish_1"
    assert gap(item, 155 + 120j) < 1


def test_depth_gives_the_scale(pipeline):
    (item,) = scene_of(pipeline, [160 + 120j], depth=np.full((240, 320), 1500, np.uint16)).outlines
    assert item.scale == "depth"
    assert item.points[:, 2] == pytest.approx(1.5)


def test_run_loads_the_model(built, tmp_path):
    lines = tmp_path / "out.jsonl"
    options = ["--outlines", str(built), "--objects", "none", "--no-people", "--json", str(lines), "--threads", "1"]
    main(["run", str(built.with_name("fish") / "0.png"), *options])
    (item,) = json.loads(lines.read_text())["outlines"]
    assert len(item["curves"]["fish"]) == 30


def test_one_name_cannot_be_loaded_twice(built):
    with pytest.raises(RecapError, match="two outline models are named 'fish'"):
        Pipeline([], people=False, outlines=[str(built)] * 2)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ([], "4 usable shapes, and at least 8 are needed"),
        (["--features", "sift,hog,sift"], "--features takes one of"),
        (["--features", "sift,sift"], "--features takes one of"),
        (["--landmarks", "2"], "--landmarks must be from 3"),
        (["--name", "My Fish"], "try --name my_fish"),
        (["--name", "kept"], "kept.safetensors exists"),
    ],
)
def test_faults_are_named_before_the_work(tmp_path, options, message):
    kept = tmp_path / "kept.safetensors"
    kept.write_text("mine")
    with pytest.raises(SystemExit, match=message):
        main(["build", str(write_fish(tmp_path / "fish", 4)), "--output", str(tmp_path), *options])
    assert list(tmp_path.glob("*.*")) == [kept]
    assert kept.read_text() == "mine"
