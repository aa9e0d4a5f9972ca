from functools import partial

import numpy as np
import pytest
import torch

from recap_offline.synthetic.catalogue import GENERATORS
from recap_offline.synthetic.laptop import LAPTOPS
from recap_offline.training import render_losses
from recap_offline.training.ablations import VARIANTS, held_out_scores
from recap_offline.training.backbones import COMPACT
from recap_offline.training.cache import TokenCache, fill_cache
from recap_offline.training.loop import Schedule
from recap_offline.training.object_model import teach
from recap_offline.training.recap import RecapObjective
from recap_offline.training.renders import object_sample
from recap_ros.inference.model_file import read_model
from recap_ros.inference.network.weights import load_weights
from recap_ros.inference.tokens import TOKEN_WIDTH
from recap_ros.objects.layout import LayoutSpace
from recap_ros.objects.network.recap import Recap

DEVICE = "cuda" if torch.cuda.is_available() else "cpu"


@pytest.fixture(scope="module")
def cache(tmp_path_factory, photos):
    folder = tmp_path_factory.mktemp("crops")
    fill_cache(folder, partial(object_sample, LAPTOPS, photos), 12, DEVICE)
    return TokenCache(folder, DEVICE)


def objective_of(name, shipped=False):
    torch.manual_seed(0)
    category, model = GENERATORS[name].category, read_model(name, "object")
    network = Recap(COMPACT.load()[0], category)
    if shipped:
        load_weights(network.own, model.group("recap"))
    return RecapObjective(network, category, LayoutSpace(**model.group("layout"))).to(DEVICE)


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


@pytest.mark.parametrize("name", GENERATORS)
def test_the_shipped_models_agree_with_the_training_labels(name, photos, tmp_path):
    fill_cache(tmp_path, partial(object_sample, GENERATORS[name], photos, clear=True), 12, DEVICE)
    terms = measured(objective_of(name, shipped=True).eval(), TokenCache(tmp_path, DEVICE).batch(np.arange(12)))
    assert terms["coordinates"] / render_losses.WEIGHTS["coordinates"] < 0.2
    assert terms["rotation"] < 0.6
    assert terms["state"] < 0.2


def test_training_lowers_the_loss_and_leaves_the_backbone_alone(cache, tmp_path):
    objective, batch = objective_of("laptop"), cache.batch(np.arange(12))
    before, frozen = measured(objective, batch), objective.network.backbone.embed.weight.clone()
    teach(objective.network, LAPTOPS.category, cache, Schedule(steps=16, batch=3, rate=3e-3), tmp_path / "checkpoint")
    assert measured(objective.train(), batch)["labels"] < 0.95 * before["labels"]
    assert torch.equal(objective.network.backbone.embed.weight, frozen)


@pytest.mark.parametrize("variant", [name for name in VARIANTS if name != "full"])
def test_each_ablation_changes_the_trained_network(variant):
    network, tokens = objective_of("laptop", shipped=True).network.cpu().eval(), torch.randn(1, 4, 4, TOKEN_WIDTH)
    full = network.predict(tokens).dense.logits
    VARIANTS[variant](network)
    assert 1e-4 < (network.predict(tokens).dense.logits - full).abs().max() < np.inf


def test_the_ablations_scores_tell_a_trained_network_from_a_fresh_one(cache):
    fresh, trained = (held_out_scores(objective_of("laptop", shipped).network, cache) for shipped in (False, True))
    assert fresh["part mIoU"] < 60 < 80 < trained["part mIoU"]
    assert trained["rotation °"] < 15 < fresh["rotation °"]
    assert trained["joint °"] < 15 < fresh["joint °"]
