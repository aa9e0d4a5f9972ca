import json
import shutil
import subprocess
import sys

import cv2
import numpy as np
import pytest

from hand_built import depth_of, write_bag
from recap_offline.cli.main import main
from recap_ros import demo
from recap_ros.io.images import read_image, write_image
from recap_ros.io.sources import open_source
from recap_ros.pipeline import Pipeline

TRUTH = json.loads(demo.TRUTH.read_text())
INTRINSICS = ",".join(str(TRUTH["camera"][name]) for name in ("fx", "fy", "cx", "cy"))
INDEX = 90
STILL = next(shot for shot in open_source("demo").shots() if shot.index == INDEX).frame()


@pytest.fixture(autouse=True)
def photo(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    write_image(tmp_path / "desk.png", STILL.image)
    return tmp_path / "desk.png"


@pytest.fixture
def run(capfd):
    def run(*arguments):
        main(["run", "--objects", "laptop", *arguments, "--json", "-", "--threads", "1"])
        output = capfd.readouterr()
        assert output.err == ""
        return [json.loads(line) for line in output.out.splitlines()]

    return run


def test_a_still_gives_its_record_and_overlay(run, tmp_path):
    (record,) = run("desk.png", "--intrinsics", INTRINSICS, "--overlay", "out/desk.png")
    assert (record["source"], record["frame"], record["stamp"], record["camera"]) == ("desk.png", 0, 0, "calibrated")
    (laptop,), (person,) = record["objects"], record["people"]
    assert laptop["joints"][0]["position"] == pytest.approx(TRUTH["frames"][INDEX]["hinge"], abs=np.radians(8))
    assert {name: len(points) for name, points in person["outlines"].items()}.items() >= {
        ("left_arm", 29),
        ("right_arm", 29),
    }
    assert 0.01 < (read_image(tmp_path / "out/desk.png") != STILL.image).any(-1).mean() < 0.5


def test_stills_are_independent_and_track_makes_them_a_sequence(run):
    first, second = run("desk.png", "desk.png", "--no-people")
    assert first["objects"] == second["objects"] != []
    assert (first["camera"], first["people"], second["stamp"]) == ("assumed", [], 0)
    records = run("desk.png", "desk.png", "--objects", "none", "--track", "--fps", "10")
    assert [(record["frame"], record["stamp"], record["objects"]) for record in records] == [(0, 0, []), (1, 0.1, [])]
    assert records[0]["people"][0]["id"] == records[1]["people"][0]["id"]


def test_a_bag_brings_its_calibration_and_a_size_sets_the_scale(run, tmp_path):
    write_bag(tmp_path / "bag", {"/cam/image_raw": [("rgb8", STILL.image)] * 2}, STILL.camera)
    records = run("bag", "--no-people", "--size", "laptop=0.5")
    assert [(record["camera"], record["stamp"]) for record in records] == [("calibrated", 100), ("calibrated", 100.05)]
    (laptop,) = records[1]["objects"]
    assert (laptop["scale"], laptop["parts"][0]["size"][1]) == ("configured", pytest.approx(0.5, rel=0.02))


def test_depth_from_a_bag_or_a_file_gives_the_scale(run, tmp_path):
    (laptop,) = Pipeline(["laptop"], people=False, threads=1).process(STILL).objects
    millimetres = (800 * depth_of(laptop, STILL.camera)[::2, ::2]).astype(np.uint16)
    write_bag(tmp_path / "bag", {"/cam/rgb": [("rgb8", STILL.image)], "/cam/z": [("16UC1", millimetres)]}, STILL.camera)
    cv2.imwrite("depth.png", millimetres)
    for arguments in (["bag"], ["desk.png", "--depth", "depth.png", "--intrinsics", INTRINSICS]):
        (found,) = run(*arguments, "--no-people")[0]["objects"]
        assert found["scale"] == "depth"
        assert found["parts"][0]["position"] == pytest.approx(0.8 * laptop.parts[0].camera_from_part[:3, 3], abs=0.02)
    assert run("bag", "--no-people", "--depth-topic", "none")[0]["objects"][0]["scale"] == "prior"
    with pytest.raises(SystemExit, match="is an input"):
        main(["run", "desk.png", "--depth", "depth.png", "--overlay", "depth.png"])


def test_a_damaged_photo_is_named_and_the_rest_are_processed(capfd, photo):
    photo.with_name("broken.jpg").write_text("")
    with pytest.raises(SystemExit, match="1"):
        main(["run", ".", "--no-people"])
    output = capfd.readouterr()
    assert output.err == "recap: cannot read broken.jpg: not an image, or damaged\n"
    assert output.out.startswith("desk.png [0]: laptop_1 (hinge ")


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        ("", "required: VERB"),
        ("fly", "invalid choice"),
        ("run absent.png", "no such file"),
        ("run desk.png --frobnicate", "unrecognized"),
        ("run desk.png --intrinsics 1,2,3", "four numbers"),
        ("run desk.png --intrinsics 500,nan,3,4", "'nan' is not a positive number"),
        ("run desk.png --camera-info desk.png", "not UTF-8 text"),
        ("run desk.png --objects teapot", "no object model 'teapot'"),
        ("run desk.png --objects none --no-people", "nothing to look for"),
        ("run desk.png --size laptop", "CATEGORY=METRES"),
        ("run desk.png --size teapot=0.2", "teapot"),
        ("run desk.png --outlines teapot", "model 'teapot'"),
        ("run demo --depth desk.png", "depth files go with image files"),
        ("run desk.png --device tpu", "unknown device"),
        ("run desk.png --threads 0", "at least 1"),
        ("run desk.png --json desk.png", "is an input"),
        ("run desk.png --json .", "cannot write"),
        ("run desk.png --json a.mp4 --overlay ./a.mp4", "the same file"),
    ],
)
def test_a_fault_gets_one_line(capfd, photo, arguments, cause):
    before = photo.read_bytes()
    with pytest.raises(SystemExit) as raised:
        main(arguments.split())
    status = raised.value.code
    (line,) = (capfd.readouterr().err + (status if isinstance(status, str) else "")).splitlines()
    assert status
    assert cause in line
    assert photo.read_bytes() == before


def test_a_warm_run_imports_neither_torch_nor_ros(run, photo):
    run("desk.png")
    shutil.copy(photo, "other.png")
    script = "from recap_offline.cli.main import main; import sys; main(['run', 'other.png']); print(*sys.modules)"
    modules = subprocess.run([sys.executable, "-c", script], capture_output=True, text=True, check=True).stdout.split()
    assert "onnxruntime" in modules
    assert not {"torch", "rclpy", "numba"} & set(modules)
