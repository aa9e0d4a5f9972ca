import numpy as np
import torch
from scipy.optimize import minimize

from recap_offline.shape_flow.shapes import Curve, Shape, sample
from recap_offline.shape_flow.svs import svs_images, train_svm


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
    images = svs_images(sample(shapes, 64), 48, 80).numpy()
    assert (images[0, 0, :, 12:68].argmax(0) == 20).all()
    assert images[0, 0, 20, 40] > 0.7
    assert images[0, 0, 44].max() < 0.01
    assert not images[0, 1].any()
    assert np.unravel_index(images[1, 1].argmax(), (48, 80)) == (25, 30)
