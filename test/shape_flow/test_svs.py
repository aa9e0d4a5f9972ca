import numpy as np
import torch
from scipy.optimize import minimize

from recap_offline.shape_flow.shapes import Curve, Shape, sample
from recap_offline.shape_flow.svs import support_vectors, svs_images, train_svm


def test_the_svm_matches_a_general_solver_of_its_dual():
    labels = np.repeat([1.0, -1.0], (8, 16))
    points = np.random.default_rng(0).normal(size=(24, 2)) + labels[:, None] / 2
    kernel, costs = np.exp(-((points[:, None] - points) ** 2).sum(-1)), np.where(labels > 0, 2.0, 1.0)
    exact = minimize(
        lambda weights: weights @ kernel @ weights / 2 - labels @ weights,
        np.zeros(24),
        bounds=np.sort(np.c_[0 * costs, costs * labels]),
        constraints={"type": "eq", "fun": np.sum},
        tol=1e-12,
    )
    weights, bias = train_svm(torch.tensor(kernel)[None], torch.tensor(labels), torch.tensor(costs)[None])
    np.testing.assert_allclose(kernel @ weights[0].numpy(), kernel @ exact.x, atol=0.02)
    on_margin = (np.abs(exact.x) > 0.01) & (np.abs(exact.x) < costs - 0.01)
    np.testing.assert_allclose((kernel @ exact.x + bias.item())[on_margin], labels[on_margin], atol=0.02)


def test_an_image_peaks_on_its_curve_and_a_missing_channel_is_blank():
    line = Curve(np.array([[10.0, 20.0], [70.0, 20.0]]))
    shapes = [Shape([line]), Shape([line, Curve(np.array([[30.0, 25.0]]), channel=1)])]
    lines, dots = svs_images(sample(shapes, 64), 200)
    np.testing.assert_allclose(lines.centres, [[40, 20]] * 2)
    line, dot = lines.images[0, 0].numpy(), dots.images[1, 0].numpy()
    assert line.shape == (25, 85)
    assert (line[:, 14:70].argmax(0) == 12).all()
    assert line[12, 42] > 0.7
    assert line[0].max() < 0.01
    assert not dots.images[0].any()
    assert np.unravel_index(dot.argmax(), dot.shape) == (12, 12)


def test_both_classes_weigh_the_same_though_there_are_twice_as_many_negatives():
    ring = torch.polar(torch.tensor(20.0), torch.arange(32) * torch.pi / 16)[None]
    places, weights = support_vectors(ring, 1j * ring / 20)
    radii = places[0].norm(dim=1)
    assert (weights[0, radii.sub(20).abs() < 0.1] > 0).sum() == 32
    assert (weights < 0).sum() == 64
    assert weights.sum().abs() < 0.02 * weights.abs().sum()
