from dataclasses import replace

import numpy as np
import pytest
from drawn_fish import outline, random_fish, water

from recap_offline.outlines import appearance, judge
from recap_offline.outlines.aam import build_aam
from recap_offline.outlines.examples import Example
from recap_offline.outlines.landmarks import choose_landmarks, lattice, region
from recap_offline.outlines.presets import preset
from recap_offline.outlines.shapes import build_shape, follower
from recap_offline.outlines.subspaces import fit_subspace
from recap_offline.shape_flow.shapes import Curve, Shape
from recap_ros.inference.encoder import Encoder
from recap_ros.inference.runtime import Runtime
from recap_ros.outlines.features import dense_sift
from recap_ros.outlines.fitter import fit
from recap_ros.outlines.points import as_pixels
from recap_ros.outlines.result import Span
from recap_ros.outlines.shape import Placement
from recap_ros.outlines.subspaces import Subspaces

OFF = np.array([0.07, -0.1, 0.06, 0.04])


@pytest.fixture(autouse=True)
def small_builds(monkeypatch):
    monkeypatch.setattr(appearance, "_LEAST_VIEWS", 24)
    monkeypatch.setattr(appearance, "_PROJECTION_VIEWS", 4)
    monkeypatch.setattr(judge, "_TRIALS", 24)


def fish_aam(kind, features, encoder=None, judged=False):
    rng = np.random.default_rng(0)
    images, outlines = zip(*(random_fish(rng) for _ in range(24)), strict=True)
    outlines = np.array(outlines)
    shape, placements = build_shape(outlines, 5)
    examples = [Example(image.copy, placement) for image, placement in zip(images, placements, strict=True)]
    middles = outlines.mean(1, keepdims=True)
    rings = np.hstack([middles + share * (outlines - middles) for share in np.linspace(0.2, 1.2, 16)])
    points = follower(placements, rings) if kind == "dense" else shape
    return build_aam(shape, examples, [(level, points) for level in preset(kind, features)], encoder, judged)[0]


def error(aam, placement, truth):
    return np.abs(aam.shape.points(placement) - truth).mean() / abs(placement.factor)


@pytest.mark.parametrize(
    ("kind", "features"),
    [
        ("patch", ["sift"]),
        ("patch", ["intensity"]),
        ("dense", ["sift"]),
        ("dense", ["intensity"]),
        ("dense", ["learned", "sift", "sift"]),
    ],
)
def test_a_fit_finds_an_unseen_outline(kind, features):
    encoder = Encoder(Runtime(threads=1)) if "learned" in features else None
    aam, rng = fish_aam(kind, features, encoder), np.random.default_rng(1)
    before, after = [], []
    for _ in range(5):
        image, truth = random_fish(rng)
        start = aam.shape.rigid(truth).composed(OFF)
        before.append(error(aam, start, truth))
        after.append(error(aam, fit(aam, image, start, encoder).placement, truth))
    assert min(before) > 0.06
    assert np.median(after) < 0.01


def test_the_score_tells_a_good_fit_from_a_lost_one_and_a_cut_off_object_still_fits():
    aam, rng = fish_aam("patch", ["sift"], judged=True), np.random.default_rng(2)
    image, truth = random_fish(rng)
    start = aam.shape.rigid(truth).composed(OFF)
    assert fit(aam, image, start).score > 0.8
    assert fit(aam, water(rng), start).score < 0.1
    assert fit(aam, np.zeros_like(image), start).score < 0.1
    assert fit(aam, image, replace(start, shift=5000 + 0j)).score == 0
    cut = image[:, : int(np.quantile(truth.real, 0.8))].copy()
    assert error(aam, fit(aam, cut, start).placement, truth) < 0.02


def test_a_step_is_undone_by_its_inverse():
    placement, step = Placement(30 - 10j, 5 + 7j, np.array([1.0, -1.0])), np.array([0.1, -0.2, 0.3, 0.4, 0.5])
    back = placement.composed(step).undone(step)
    assert (back.factor, back.shift, *back.weights) == pytest.approx((30 - 10j, 5 + 7j, 1, -1))


def test_the_shape_model_keeps_only_modes_that_vary_and_gives_its_samples_back():
    rng = np.random.default_rng(0)
    outlines = np.array([(60 + 9j * k) * outline(*rng.normal(size=2)) + 10 * k for k in range(-5, 6)])
    shape, placements = build_shape(outlines, 20)
    assert len(shape.modes) in (2, 3)
    assert np.ptp(shape.mean.real) == pytest.approx(1, abs=0.02)
    assert np.std([placement.weights for placement in placements], 0) == pytest.approx(1)
    assert np.array([shape.points(placement) for placement in placements]) == pytest.approx(outlines, abs=0.02)
    assert shape.points(shape.nearest(outlines[0], 1e-3)) == pytest.approx(outlines[0], abs=0.05)


def test_projecting_out_is_the_inverse_covariance_and_recovers_a_shift():
    rng = np.random.default_rng(0)
    slopes, looks, shifts = rng.normal(size=(2, 30)), 5 * rng.normal(size=(3, 30)), rng.normal(size=(400, 2))
    features = 7 + shifts @ slopes + rng.normal(size=(400, 3)) @ looks + rng.normal(0, 0.1, (400, 30))
    model = Subspaces(*(np.array([value]) for value in fit_subspace(features, shifts, 3)))
    assert model.noise[0] == pytest.approx(0.01, rel=0.1)
    covariance = model.modes[0].T @ model.modes[0] + model.noise[0] * np.eye(30)
    assert model.descent[0] @ covariance == pytest.approx(model.slopes[0], abs=1e-6)
    seen = 7 + np.array([0.5, -1]) @ slopes + 2 * looks[0] - model.mean[0]
    assert np.linalg.solve(model.hessians[0], model.descent[0] @ seen) == pytest.approx([0.5, -1], abs=0.05)


@pytest.mark.parametrize("direction", range(8))
def test_sift_puts_a_ramp_in_the_bin_of_its_direction(direction):
    rows, columns = np.mgrid[:21, :21]
    ramp = 20 * (np.cos(direction * np.pi / 4) * columns + np.sin(direction * np.pi / 4) * rows)
    cell = np.dstack(dense_sift(ramp.astype(np.float32)))[10, 10]
    assert cell == pytest.approx(0.6 * np.eye(8)[direction], abs=1e-4)


def test_landmarks_follow_rings_lines_pieces_and_lone_points():
    ring, line = 50 * np.exp(2j * np.pi * np.arange(64) / 64), np.linspace(-20, 20, 32) + 0j
    channels = np.array([ring, np.append(line - 10j, line + 10j), np.repeat([-30, 30 + 0j], 32)])
    two = np.zeros((2, 2))
    drawn = [Curve(two, True), *[Curve(two, False, 1)] * 2, *[Curve(two[:1], False, 2)] * 2]
    points, spans = choose_landmarks(as_pixels(channels), ["rim", "slot", "hole"], [Shape(drawn)], 40)
    assert [(span.name, span.stop - span.start, span.closed) for span in spans] == [
        ("rim", 32, True),
        ("slot_1", 4, False),
        ("slot_2", 4, False),
        ("hole_1", 1, False),
        ("hole_2", 1, False),
    ]
    assert points[:32] == pytest.approx(ring[::2])
    assert points[[32, 35, 40, 41]] == pytest.approx([-20 - 10j, 20 - 10j, -30, 30])


def test_a_region_is_a_ring_itself_but_the_hull_of_open_curves():
    corner = np.array([0, 10, 10 + 2j, 2 + 2j, 2 + 10j, 10j])
    assert len(lattice(region(corner, [Span("a", 0, 6, True)], 1e-6), 1)) == 36
    assert region(corner, [Span("a", 0, 6, False)], 1e-6).area == pytest.approx(68, abs=0.01)
