from functools import partial

import cv2
import numpy as np
import pytest
import torch

from recap_offline.synthetic.laptop import LAPTOPS
from recap_offline.synthetic.textures import PhotoPool
from recap_offline.training import loop, render_losses
from recap_offline.training.cache import TokenCache, fill_cache
from recap_offline.training.loop import Schedule, fit
from recap_offline.training.recap import RecapObjective, train_recap
from recap_offline.training.renders import close_up_sample, object_sample, scene_sample
from recap_ros.inference.model_file import read_model
from recap_ros.inference.network.weights import load_weights
from recap_ros.objects.category import Category
from recap_ros.objects.layout import LayoutSpace
from recap_ros.objects.network.backbone import CompactBackbone
from recap_ros.objects.network.recap import Recap

LAPTOP = Category.shipped("laptop")
DEVICE = "cuda" if torch.cuda.is_available() else "cpu"


@pytest.fixture(scope="module")
def photos(tmp_path_factory):
    path = tmp_path_factory.mktemp("photos") / "clouds.png"
    cv2.imwrite(str(path), cv2.resize(np.random.default_rng(0).integers(256, size=(6, 6, 3), dtype=np.uint8), (99, 99)))
    return PhotoPool([path])


@pytest.fixture(scope="module")
def cache(tmp_path_factory, photos):
    folder = tmp_path_factory.mktemp("crops")
    fill_cache(folder, partial(object_sample, LAPTOPS, photos), 12, DEVICE)
    return TokenCache(folder, DEVICE)


def objective_of(supervised, weights=None):
    torch.manual_seed(0)
    network = Recap(load_weights(CompactBackbone(), read_model("compact", "backbone").group("backbone")), LAPTOP)
    if weights:
        load_weights(network.own, weights)
    space = LayoutSpace(**read_model("laptop", "object").group("layout"))
    return RecapObjective(network, LAPTOP, space, supervised).to(DEVICE)


def measured(objective, batch):
    torch.manual_seed(0)
    batch = batch | {"tokens": batch["tokens"].float()}
    return {name: term.item() for name, term in objective(batch, np.random.default_rng(0), 0.0).items()}


def test_rendered_points_lie_in_their_parts_boxes(cache):
    batch = cache.batch(np.arange(12))
    for points, labels, maps in zip(
        render_losses.rendered_cloud(batch).points, batch["labels"], batch["boxes_from_lens"], strict=True
    ):
        lid = points[labels == 2] @ maps[0, 1, :3, :3].T + maps[0, 1, :3, 3]
        # The screen lies a hair in front of the thin lid.
        assert (lid.abs() < lid.new_tensor([0.501, 0.501, 0.56])).all()


def test_the_shipped_model_agrees_with_the_training_labels(cache):
    shipped = objective_of(True, read_model("laptop", "object").group("recap")).eval()
    terms = measured(shipped, cache.batch(np.arange(12)))
    assert terms["coordinates"] / render_losses.WEIGHTS["coordinates"] < 0.1
    assert terms["rotation"] < 0.5
    assert terms["state"] < 0.2


@pytest.mark.parametrize(("supervised", "term"), [(True, "labels"), (False, "alignment")])
def test_training_lowers_the_loss_and_leaves_the_backbone_alone(cache, tmp_path, supervised, term):
    objective, batch = objective_of(supervised), cache.batch(np.arange(12))
    if not supervised:
        batch = {name: batch[name] for name in ("tokens", "depth", "reach")} | {"labels": batch["labels"] > 0}
    before, frozen = measured(objective, batch), objective.network.backbone.embed.weight.clone()
    train_recap(objective, cache, Schedule(steps=16, batch=3, rate=3e-3), tmp_path / "checkpoint")
    assert measured(objective.train(), batch)[term] < 0.95 * before[term]
    assert torch.equal(objective.network.backbone.embed.weight, frozen)


@pytest.mark.parametrize("sampler", [partial(scene_sample, LAPTOPS), partial(close_up_sample, LAPTOP, LAPTOPS)])
def test_the_finder_sees_views_with_and_without_a_laptop(photos, sampler):
    samples = [sampler(photos, np.random.default_rng(seed)) for seed in range(10)]
    assert {bool((sample["finder_label"] == 1).any()) for sample in samples} == {True, False}


def test_an_interrupted_training_resumes_to_the_same_weights(tmp_path, monkeypatch):
    monkeypatch.setattr(loop, "_SAVE_SECONDS", -1)

    def trained(name, stop=2.0):
        torch.manual_seed(0)
        model = torch.nn.Linear(3, 1)

        def losses(rng, done):
            if done >= stop:
                raise KeyboardInterrupt
            return {"error": (model(torch.randn(4, 3)) - rng.random()).square().mean()}

        fit(model, losses, Schedule(steps=80, batch=4), tmp_path / name)
        return model.weight

    with pytest.raises(KeyboardInterrupt):
        trained("resumed", stop=0.8)
    assert torch.equal(trained("resumed"), trained("straight"))
