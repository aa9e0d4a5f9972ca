import math

import pytest
import torch

from recap_offline.training import alignment_losses as losses
from recap_offline.training.alignment_losses import Jointed
from recap_ros.objects.network.clouds import icosahedral_anchors, rotation_matrices
from recap_ros.objects.network.pose_head import Candidates


def jointed(points, pivot=(0, 0, 0), direction=(0, 0, 1), state=0.0, labels=(0.5, 0.5)):
    def tensor(value):
        return torch.as_tensor(value, dtype=torch.float32)[None]

    return Jointed(
        tensor(points), tensor([labels] * len(points)), tensor([pivot]), tensor([direction]), tensor([state])
    )


def test_the_chamfer_term_saturates_at_its_weights():
    origin = torch.zeros(1, 1, 3)
    near = losses.saturating_chamfer(origin, torch.tensor([[[0.1, 0, 0]]]))
    assert near.item() == pytest.approx(1 - math.exp(-0.3) + (1 - math.exp(-1.2)) / 4)
    assert losses.saturating_chamfer(origin, origin + 9, 0.5, 0.2).item() == pytest.approx(0.55)


@pytest.mark.parametrize(("kind", "expected"), [("revolute", (5, 1, 0)), ("prismatic", (6, 0, math.pi / 2))])
def test_a_part_is_carried_to_the_templates_joint_and_state(kind, expected):
    observed = jointed([(2, 1, 1)], pivot=(1, 1, 1), direction=(0, 1, 0))
    base, part = losses.part_copies(observed, jointed([(0, 0, 0)], pivot=(5, 0, 0), state=math.pi / 2), 0, kind)
    assert base.flatten().tolist() == pytest.approx((6, 0, 0), abs=1e-5)
    assert part.flatten().tolist() == pytest.approx(expected, abs=1e-5)


def test_the_anchor_that_undoes_a_rotation_fits_best():
    template, anchors = torch.randn(64, 3, generator=torch.Generator().manual_seed(0)), icosahedral_anchors()
    candidates = Candidates(None, None, anchors[None], torch.zeros(1, 60, 3), None, None)
    assert losses.best_fitting_anchor(candidates, (template @ anchors[23])[None], template).item() == 23


def test_only_an_uneven_cloud_has_a_density_cost():
    turns = rotation_matrices(torch.arange(80)[:, None] * torch.tensor([0, 0, math.tau / 80]))
    ring = turns[:, :, 0]
    assert losses.density_spread(ring).item() == pytest.approx(0, abs=1e-8)
    assert losses.density_spread(ring * torch.tensor([1, 0.1, 1])).item() > 1e-3


def test_a_pivot_pays_for_its_distance_and_a_part_for_vanishing():
    even, lopsided = jointed([(0.2, 0, 0)] * 8), jointed([(0.2, 0, 0)] * 8, labels=(1, 0))
    assert losses.pivot_distance(even).item() == pytest.approx(1 - math.exp(-30 * 0.04))
    assert losses.imbalance(even, even).item() == 0
    assert losses.imbalance(lopsided, lopsided).item() == pytest.approx(0.05 + 2 * 0.01)
