import numpy as np
import pytest
import torch

from recap_offline.evaluation.unordered_parts import Labelled, calibrated_ious, clustered, order_ious
from recap_offline.label_free.descent import PaperObjective
from recap_offline.label_free.experiment import fresh_network, masked_sample
from recap_offline.synthetic.catalogue import GENERATORS
from recap_offline.synthetic.textures import PhotoPool, flat
from recap_ros.inference.tokens import TOKEN_WIDTH
from recap_ros.io.images import write_image
from recap_ros.objects.category import Category


def test_training_is_given_no_part_and_no_pose(tmp_path):
    write_image(tmp_path / "wall.png", flat((90, 90, 90), 8, 8))
    sample = masked_sample(GENERATORS["drawer"], PhotoPool([tmp_path / "wall.png"]), np.random.default_rng(0))
    assert set(sample) == {"pixels", "mask", "reach"}
    assert sample["mask"].dtype == bool
    assert sample["mask"].any()


def test_the_papers_loss_reaches_the_labels_and_the_template_and_holds_the_cloud():
    torch.manual_seed(0)
    category = Category.shipped("eyeglasses")
    objective = PaperObjective(fresh_network(category), category)
    batch = {"tokens": torch.randn(2, 16, 16, TOKEN_WIDTH), "mask": torch.rand(2, 64, 64) < 0.5}
    terms = objective(batch, np.random.default_rng(0), 0.0)
    assert terms["hold"].item() == pytest.approx(0, abs=1e-4)
    terms["part"].backward()
    assert objective.network.own.head.dense.weight.grad[1:4].abs().min(1).values.min() > 0
    assert objective.template.points.grad.abs().sum() > 0
    with torch.no_grad():
        objective.network.own.adapter[-1].bias.normal_()
        assert objective(batch, np.random.default_rng(0), 0.0)["hold"].item() > 0.1


def test_the_references_fix_one_order_for_all_views():
    truth = Labelled(None, None, np.array([1, 1, 2, 2]))
    swapped, straight = np.array([1, 1, 0, 0]), np.array([0, 0, 1, 1])
    on_views = order_ious([swapped, straight, straight, straight], [truth] * 4, 2)
    assert calibrated_ious(order_ious([swapped], [truth], 2), on_views) == (25, 100)


def test_clusters_are_numbered_from_the_top():
    cloud = np.array([[0, 1, 0], [0.1, 1, 0], [0, -1, 0], [0.1, -1, 0], [9, 9, 9]])
    assert clustered(cloud, np.array([0, 1, 2, 3, 3]), 2).tolist() == [1, 1, 0, 0, 0]
