import math
import pickle
from dataclasses import replace
from pathlib import Path
from types import SimpleNamespace

import numpy as np
import pytest

from recap_offline.cli.main import main
from recap_offline.datasets.op_align import read_scan
from recap_offline.evaluation import pose_metrics as metrics
from recap_offline.evaluation.asset_views import CAMERA, PROTOCOL, Viewing, views
from recap_offline.evaluation.assets import asset_examples, read_asset
from recap_offline.evaluation.pose_scores import score
from recap_offline.evaluation.pose_tables import Scores, findings, precisions
from recap_offline.evaluation.real_examples import scan_examples
from recap_offline.synthetic.textures import PhotoPool
from recap_offline.synthetic.urdf_object import read_object
from recap_ros.errors import RecapError
from recap_ros.geometry.transforms import apply, invert, rigid, rotation_matrix
from recap_ros.io.images import write_image
from recap_ros.objects.category import Category
from recap_ros.objects.result import ArticulatedObject, Joint, Part

ROOT = Path(__file__).parents[2]
DATA = ROOT.parent / "shared/data"
STAPLER = ROOT / "examples/stapler/stapler.urdf"
LAPTOP = Category.shipped("laptop")
needs_assets = pytest.mark.skipif(not (DATA / "objects/assets").is_dir(), reason="../shared is absent")


@pytest.fixture(scope="module")
def pair(tmp_path_factory):
    write_image(path := tmp_path_factory.mktemp("photos") / "wall.png", np.full((8, 8, 3), 90, np.uint8))
    return views("stapler", read_object(STAPLER), Viewing(), PhotoPool([path]), 0)


def cloud_of(example):
    pixels = np.indices((CAMERA.height, CAMERA.width))[::-1].transpose(1, 2, 0)
    depth = np.nan_to_num(example.frame.depth_at(pixels.reshape(-1, 2)))
    return CAMERA.rays(pixels) * depth.reshape(CAMERA.height, CAMERA.width, 1)


def perfect(example, error=None, opened=0.0):
    """The result that equals the truth, but for a rigid error of the whole and one of the joint's reading."""
    truth, error = example.truth, np.eye(4) if error is None else error
    parts = tuple(
        Part(name, error @ box, np.ones(3), np.zeros(3), apply(invert(box), cloud_of(example)[example.labels == label]))
        for label, (name, box) in enumerate(zip(LAPTOP.parts, truth.boxes, strict=True), 1)
    )
    line = error[:3, :3] @ truth.axes[0], apply(error, truth.pivots[0])
    hinge = Joint("hinge", "revolute", "base", "lid", truth.states[0] + opened, 0.0, *line)
    return ArticulatedObject("laptop_1", "laptop", 1.0, example.box, "configured", parts, (hinge,))


def test_part_iou_counts_only_the_objects_points():
    truth, predicted = np.array([0, 0, 1, 1, 1, 2, 2]), np.array([1, 2, 1, 1, 2, 2, 2])
    np.testing.assert_allclose(metrics.part_iou(predicted, truth, 3), [2 / 3, 2 / 3, np.nan])


def test_labels_spread_to_the_nearest_pixels_of_the_mask():
    mask = np.array([[1, 1, 0, 1, 1]], bool)
    assert metrics.spread_labels(np.array([[0.2, 0], [5, 0]]), np.array([2, 1]), mask).tolist() == [[2, 2, 0, 1, 1]]


def test_geometric_errors_have_their_known_values():
    pose = rigid(rotation_matrix((0.3, -1, 0.5)), (1, 2, 3))
    moved = pose @ rigid(rotation_matrix((0, 0.12, 0.16)), (0.03, 0, 0.04))
    assert metrics.rotation_errors(moved, pose) == pytest.approx(0.2)
    assert metrics.translation_errors(moved, pose) == pytest.approx(0.05)
    axes = np.array([(0, 2, 2), (0, 0, -1)])
    np.testing.assert_allclose(metrics.axis_errors(axes, np.array([0, 0, 1])), [np.pi / 4, np.pi])
    assert metrics.pivot_errors(np.array([4, 5, 90]), np.ones(3), np.array([0, 0, 2])) == pytest.approx(5)
    assert metrics.chamfer(np.zeros((1, 3)), np.array([(1, 0, 0), (0, 3, 0)])) == pytest.approx((1 + 2) / 2)
    assert metrics.precision([4, 6, 4, math.inf], [4, 4, 6, math.inf], 5) == 25


def test_a_views_truth_holds_its_pixels_and_its_occluder_hides_the_stated_share(pair):
    clear, occluded = pair
    sizes = read_object(STAPLER).closed.articulation.layout[:, 0]
    for label, (box, size) in enumerate(zip(clear.truth.boxes, sizes, strict=True), 1):
        assert (np.abs(apply(invert(box), cloud_of(clear)[clear.labels == label])) < size / 2 + 1e-4).all()
    low, high = PROTOCOL["hidden"]
    assert low - 0.01 < 1 - np.count_nonzero(occluded.labels) / np.count_nonzero(clear.labels) < high + 0.01


def test_scores_and_tables_of_known_results(pair):
    clear = pair[0]
    exact = score(perfect(clear), LAPTOP, clear)
    assert exact.iou == 100
    assert max(exact.rotation, exact.translation, exact.axis, exact.pivot, exact.state, exact.chamfer) < 0.1
    aside = 0.07 * clear.truth.boxes[0, :3, 2]
    off = score(perfect(clear, rigid(None, aside), opened=math.radians(3)), LAPTOP, clear)
    assert (off.translation, off.pivot, off.state) == pytest.approx((7, 7, 3))
    scores = [exact, off, score(None, LAPTOP, clear), exact]
    assert [precisions(scores)[key] for key in ("part 5", "part 10", "joint 5", "joint 15")] == [50, 75, 50, 75]
    assert findings(scores)["found %"] == 75
    groups = {("laptop", "clear"): scores, ("drawer", "clear"): [replace(exact, name="other")]}
    cells = [line.replace(" ", "").split("|") for line in Scores(groups, groups).tables("").splitlines()]
    mean = dict(zip(cells[2], next(row for row in cells if "mean" in row), strict=True))
    assert (mean["objects"], mean["views"], mean["part5"]) == ("2", "5", "75")


def write_scan(path, example, unit=1.0, flips=(1, 1, 1)):
    """As OP-Align stores it, with the parts in the other order, in other frames, and the axis reversed."""
    theirs = rigid(np.diag(flips)) @ example.truth.boxes[::-1] @ rigid(rotation_matrix((1, 2, 0)), (0.1, 0, 0))
    fields = {
        "pc": (cloud_of(example) * flips / unit).reshape(-1, 3),
        "color": example.frame.image.reshape(-1, 3) / np.float32(255),
        "detection": example.labels.ravel() > 0,
        "segmentation": np.array([0, 2, 1])[example.labels.ravel()],
        "part": np.c_[theirs[:, :3, :3].reshape(-1, 9), theirs[:, :3, 3] / unit, np.ones((2, 3))],
        "joint": np.c_[example.truth.pivots * flips / unit, -example.truth.axes * flips],
    }
    path.parent.mkdir(parents=True, exist_ok=True)
    np.savez(path, fields)
    return path


@pytest.mark.parametrize(("unit", "flips"), [(1.0, (1, 1, 1)), (0.001, (1, -1, -1))])
def test_op_aligns_conventions_are_calibrated_away(pair, tmp_path, unit, flips):
    clear = pair[0]
    for split in ("train", "test"):
        write_scan(tmp_path / "laptop_output" / split / "a/0/input_2/0.npz", clear, unit, flips)
    tracker = SimpleNamespace(model=SimpleNamespace(category=LAPTOP), read=lambda frame, box: perfect(clear))
    (example,) = scan_examples(tmp_path, tracker)
    np.testing.assert_allclose(example.frame.camera.matrix, CAMERA.matrix, atol=0.01)
    np.testing.assert_array_equal(example.frame.image, clear.frame.image)
    result = score(perfect(clear), LAPTOP, example)
    assert result.iou == 100
    assert max(result.rotation, result.translation, result.axis, result.pivot, result.chamfer) < 0.1


def test_a_scan_may_hold_nothing_but_arrays(tmp_path):
    np.savez(tmp_path / "odd.npz", {"pc": Path("anything")})
    with pytest.raises(RecapError, match="only arrays"):
        read_scan(tmp_path / "odd.npz")
    np.savez(tmp_path / "short.npz", {"pc": np.zeros((307200, 3), np.float16)})
    with pytest.raises(RecapError, match="lacks 'color'"):
        read_scan(tmp_path / "short.npz")
    (tmp_path / "bare.npz").write_bytes(pickle.dumps({}))
    with pytest.raises(RecapError, match="not a zip file"):
        read_scan(tmp_path / "bare.npz")


@needs_assets
@pytest.mark.parametrize("name", PROTOCOL["categories"])
def test_the_protocol_brings_an_asset_into_its_categorys_frame(name):
    category = Category.shipped(name)
    closed = read_asset(DATA, name, list(PROTOCOL["categories"][name]["assets"])[-1]).closed.articulation
    axes = (closed.mirrored() if category.mirrors and closed.axes[0, 2] > 0 else closed).axes
    np.testing.assert_allclose(axes, [joint.axis for joint in category.joints], atol=1e-6)
    assert 0.5 < category.width_of(closed.layout) / category.width < 2


@needs_assets
def test_the_shipped_laptop_is_read_from_a_file_in_op_aligns_layout(tmp_path, capsys):
    for split, (clear, _) in zip(("train", "test"), asset_examples(DATA, "laptop", 1), strict=False):
        write_scan(tmp_path / "laptop_output" / split / "a/0/input_2/0.npz", clear)
    main(["evaluate", "op_align", "--op-align", str(tmp_path), "--models", "laptop", "--data", str(DATA)])
    head, _, row, *_ = (line.split("|") for line in capsys.readouterr().out.replace(" ", "").splitlines()[2:])
    assert float(row[head.index("mIoU")]) > 80
    assert float(row[head.index("part15")]) == 100
