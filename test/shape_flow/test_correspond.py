import numpy as np
import pytest
import torch

from recap_offline.shape_flow import nicp
from recap_offline.shape_flow.correspond import correspond
from recap_offline.shape_flow.fields import cell_areas
from recap_offline.shape_flow.shapes import Curve, Shape, sample
from recap_offline.synthetic.warped_outlines import drawn
from recap_ros.errors import RecapError

ANGLES = np.linspace(0, 2 * np.pi, 200, endpoint=False)
RADII = 35 + 9 * np.sin(3 * ANGLES) + 6 * np.cos(5 * ANGLES + 1) + 4 * np.sin(2 * ANGLES)
BLOB = RADII[:, None] * np.c_[np.cos(ANGLES), np.sin(ANGLES)]
SIZE = np.ptp(BLOB, axis=0).max()
WAVE = np.c_[np.linspace(-15, 15, 40), 5 * np.sin(np.linspace(0, 5, 40))]
DOTS = np.array([[-8.0, 15.0], [10.0, -16.0]])
SMALL = {"size": 64, "points": 64, "rank": 8}


def known_warp(seed):
    random = np.random.default_rng(seed)
    weights, shift = random.normal(size=(4, 2)) * 4, random.normal(size=2) * 50
    factor = np.exp(1j * random.uniform(-3, 3))

    def warp(points):
        x, y = points.T / 50
        turned = (points + np.c_[x * x, x * y, y, np.sin(3 * x) / 2] @ weights) @ (1, 1j) * factor
        return np.c_[turned.real, turned.imag] + shift

    return warp


def blob(warp=lambda points: points):
    return Shape([Curve(warp(BLOB), closed=True)], warp(BLOB[[0, 100]]))


def face(warp=lambda points: points, wave=True):
    dots = [Curve(warp(dot[None]), channel=1) for dot in DOTS]
    return Shape([Curve(warp(BLOB), closed=True), *dots, *([Curve(warp(WAVE), channel=2)] if wave else [])])


def reference_points(shape, count):
    return torch.view_as_real(sample([shape], count).points[0]).numpy()


def test_flow_recovers_known_warps_better_than_nicp_and_never_folds():
    warps = [known_warp(seed) for seed in range(40)]
    rng = np.random.default_rng(0)
    shapes = [Shape([Curve(drawn(warp(BLOB), rng.integers(60, 160), rng), closed=True)]) for warp in warps]
    result = correspond(shapes, Shape(blob().curves), rank=16)
    truth = np.array([warp(reference_points(blob(), 128)[0]) for warp in warps])
    flow = np.linalg.norm(result.carry(result.curves[0]) - truth, axis=-1).mean()
    assert flow < 0.01 * SIZE
    assert flow < np.linalg.norm(result.matches[:, 0] - truth, axis=-1).mean()
    assert cell_areas(result.flows).min() > 0


def test_open_curves_lone_landmarks_and_a_missing_channel_without_anchors():
    warps = [known_warp(seed) for seed in range(12)]
    result = correspond([face(warp, wave=index % 3 > 0) for index, warp in enumerate(warps)], face(), **SMALL)
    for channel, points in enumerate(reference_points(face(), 64)):
        errors = np.linalg.norm(result.carry(result.curves[channel]) - [warp(points) for warp in warps], axis=-1)
        assert errors.mean(1).max() < 0.035 * SIZE


def test_neither_order_nor_direction_nor_starting_point_matters():
    shapes = [blob(known_warp(seed)) for seed in range(10)]
    redrawn = [Shape([Curve(np.roll(s.curves[0].points[::-1], 37, 0), closed=True)], s.anchors) for s in shapes[::-1]]
    first, second = correspond(shapes, **SMALL), correspond(redrawn, **SMALL)
    np.testing.assert_allclose(first.carry(first.curves[0]), second.carry(second.curves[0])[::-1], atol=1e-4)


def test_straight_lines_correspond_end_to_end():
    ends = [np.array([[0.0, 0.0], [length, 0.0]]) for length in (10, 20, 30)]
    result = correspond([Shape([Curve(line)], line) for line in ends], **SMALL)
    np.testing.assert_allclose(result.carry(result.anchors), ends, atol=0.3)


@pytest.mark.skipif(not torch.cuda.is_available(), reason="needs a GPU")
def test_cuda_agrees_with_the_cpu():
    shapes = [blob(known_warp(seed)) for seed in range(10)]
    cpu, cuda = (correspond(shapes, blob(), device=device, **SMALL) for device in ("cpu", "cuda"))
    np.testing.assert_allclose(cuda.carry(cuda.curves[0]), cpu.carry(cpu.curves[0]), atol=0.3)


@pytest.mark.parametrize(
    ("shapes", "message"),
    [
        ([blob()] * 2, "at least 3"),
        ([blob(), blob(), Shape([Curve(BLOB * np.nan)])], "shape 2 .* not a number"),
        ([blob(), Shape([Curve(BLOB * 0)]), blob()], "shape 1 has no extent"),
        ([blob(), blob(), Shape([Curve(BLOB)])], "0 anchors"),
        ([Shape([Curve(BLOB, channel=index)]) for index in range(3)], "every channel"),
    ],
)
def test_unusable_shapes_are_named(shapes, message):
    with pytest.raises(RecapError, match=message):
        correspond(shapes)


def test_no_tensor_is_made_off_the_chosen_device(monkeypatch):
    modes = nicp.stiffness_modes

    def modes_on_the_cpu(reference):
        with torch.device("cpu"):
            return modes(reference)

    monkeypatch.setattr(nicp, "stiffness_modes", modes_on_the_cpu)
    with torch.device("meta"):
        result = correspond([face(known_warp(seed), wave=seed > 0) for seed in range(4)], size=40, points=24)
        assert np.isfinite(result.carry(result.curves[0])).all()


def test_any_size_and_place_gives_the_same_answer():
    shapes = [blob(known_warp(seed)) for seed in range(4)]
    tiny = [Shape([Curve(x.curves[0].points / 1e4, closed=True)], x.anchors / 1e4) for x in shapes]
    first, second = correspond(shapes, blob(), **SMALL), correspond(tiny, blob(), **SMALL)
    np.testing.assert_allclose(1e4 * second.carry(second.curves[0]), first.carry(first.curves[0]), atol=0.1)


def test_identical_circles_stay_put():
    circle = 20 * np.c_[np.cos(ANGLES), np.sin(ANGLES)]
    result = correspond([Shape([Curve(circle, closed=True)])] * 3, **SMALL)
    carried = result.carry(result.curves[0])
    np.testing.assert_allclose(np.linalg.norm(carried, axis=-1), 20, atol=0.1)
    np.testing.assert_allclose(carried[0], carried[2], atol=0.01)
