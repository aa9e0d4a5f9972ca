import pytest
import torch
from scipy.spatial.transform import Rotation
from torch import nn

from recap_ros.inference.tokens import TOKEN_WIDTH
from recap_ros.objects.category import Category
from recap_ros.objects.network.backbone import CompactBackbone
from recap_ros.objects.network.clouds import icosahedral_anchors, normalisation, rotation_matrices
from recap_ros.objects.network.pose_head import MAX_RESIDUAL
from recap_ros.objects.network.prompts import LATENT, ROUNDS, RecursivePrompt
from recap_ros.objects.network.recap import Recap


@pytest.fixture
def network():
    torch.manual_seed(0)
    return Recap(CompactBackbone(), Category.shipped("eyeglasses")).eval()


def test_fresh_modules_leave_the_backbones_points_unchanged(network):
    tokens = torch.randn(2, 4, 4, TOKEN_WIDTH)
    torch.testing.assert_close(network.predict(tokens).points, network.backbone(tokens)[0])


def test_turning_the_cloud_by_an_anchor_only_reorders_the_proposals(network):
    tokens, turn = torch.randn(1, 4, 4, TOKEN_WIDTH), icosahedral_anchors()[17]
    plain, turned = network.predict(tokens).candidates, network.predict(tokens, turn[None]).candidates
    order = torch.cdist((turned.rotations[0] @ turn).flatten(1), plain.rotations[0].flatten(1)).argmin(1)
    assert len(order.unique()) == 60
    torch.testing.assert_close(turned.rotations[0] @ turn, plain.rotations[0, order], atol=1e-4, rtol=0)
    torch.testing.assert_close(turned.scores[0], plain.scores[0, order], atol=1e-4, rtol=0)


def test_a_contraction_is_iterated_to_its_fixed_point():
    halve = nn.Linear(LATENT, LATENT, bias=False)
    halve.weight.data = torch.eye(LATENT) / 2
    prompt = RecursivePrompt(LATENT, halve)
    prompt.adapter = prompt.projection = nn.Identity()
    nn.init.zeros_(prompt.gate[-1].weight), nn.init.zeros_(prompt.gate[-1].bias)
    blended, drift = prompt(torch.ones(1, 2, 2, LATENT))
    # The latent sums 1 + 1/2 + 1/4 + ..., and the gate is half open.
    torch.testing.assert_close(blended, torch.full_like(blended, 1 + (2 - 0.5**ROUNDS) / 2))
    assert drift.item() == pytest.approx(0.25 ** (ROUNDS + 1))


def test_every_rotation_is_within_a_residual_of_an_anchor():
    turns = Rotation.from_quat(torch.randn(2000, 4, generator=torch.Generator().manual_seed(0)).numpy())
    assert turns.reduce(Rotation.from_matrix(icosahedral_anchors().numpy())).magnitude().max() < MAX_RESIDUAL


def test_rotations_and_normalisation_have_their_known_values():
    vectors = torch.tensor([[0.3, -1.0, 2.0], [0.0, 0.0, 0.0]])
    torch.testing.assert_close(
        rotation_matrices(vectors), torch.tensor(Rotation.from_rotvec(vectors).as_matrix()).float()
    )
    points, weights = torch.tensor([[[1.0, 0, 0], [5, 0, 0], [99, 9, 9]]]), torch.tensor([[[0.5], [0.5], [0]]])
    centre, scale = normalisation(points, weights)
    assert (centre.flatten().tolist(), scale.item()) == ([3, 0, 0], pytest.approx(0.25))
