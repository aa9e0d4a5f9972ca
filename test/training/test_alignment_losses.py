import math

import pytest
import torch

from recap_offline.training import alignment_losses as losses
from recap_offline.training.alignment_losses import Jointed
from recap_ros.objects.category import Category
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
    assert losses.anchor_distances(candidates, (template @ anchors[23])[None], template).argmin().item() == 23


def test_only_an_uneven_cloud_has_a_density_cost():
    turns = rotation_matrices(torch.arange(80)[:, None] * torch.tensor([0, 0, math.tau / 80]))
    ring = turns[:, :, 0]
    assert losses.density_spread(ring).item() == pytest.approx(0, abs=1e-8)
    assert losses.density_spread(ring * torch.tensor([1, 0.1, 1])).item() > 1e-3


def test_a_pivot_pays_for_its_distance_and_a_part_for_vanishing():
    even, lopsided = jointed([(0.2, 0, 0)] * 8), jointed([(0.2, 0, 0)] * 8, labels=(1, 0))
    assert losses.pivot_distance(even).item() == pytest.approx(1 - math.exp(-30 * 0.04))
    assert losses.imbalance(even, even).item() == 0
    assert losses.imbalance(lopsided, lopsided).item() == pytest.approx(0.05 / 2 + 2 * 0.01)


def test_the_anchor_scores_pay_the_distance_that_they_expect():
    scores, distances = torch.tensor([[0.0, math.log(3)]]), torch.tensor([[0.4, 0.2]])
    assert losses.anchor_score_loss(scores, distances).item() == pytest.approx(0.25 * 0.4 + 0.75 * 0.2)


def test_the_density_cost_is_the_variance_of_each_neighbours_distance():
    line = torch.tensor([[0.0, 0, 0], [1, 0, 0], [3, 0, 0]])
    # The nearest neighbours are 1, 1 and 2 away, the second ones 3, 2 and 3.
    assert losses.density_spread(line).item() == pytest.approx(1 / 3)


def template_at(name, point, offset=(0, 0, 0)):
    """All its points are one point, its labels are even, and its pivots are at the origin."""
    template = losses.Template(Category.shipped(name), summary_width=1, count=8).requires_grad_(False)
    template.points[:] = torch.tensor(point)
    template.offset[-1].bias[:] = torch.tensor(offset)
    template.label[-1].weight[:] = template.label[-1].bias[:] = 0
    return template


def terms_of(name, observed, template, translation=(0.0, 0.0, 0.0)):
    terms = losses.alignment_losses(
        observed, torch.tensor([translation]), torch.zeros(1, 1), template, Category.shipped(name), 0.25
    )
    return {key: value.item() for key, value in terms.items()}


def test_every_weighted_term_of_two_parts():
    template = template_at("laptop", (0.1, 0, 0), offset=(0.1, 0, 0))
    template.states += 0.3
    # Half a turn about the hinge carries the observed point onto the template's, so only the base's copy misses it.
    observed = jointed([(-0.2, 0, 0)] * 8, direction=(0, -1, 0), state=2.2 - math.pi, labels=(0.005, 0.995))
    forth, back = 1 - math.exp(-30 * 0.16), (1 - math.exp(-120 * 0.16)) / 4
    expected = {
        "object": 10 * 0.25 * (forth + back),
        "part": 10 * 0.75 * (0.005 * forth + 0.5 * back),
        "offset": 10 * (1 - math.exp(-60 * 0.01)),
        "density": 0,
        "balance": 10 * 0.005,
        "rest": 10 * 0.09,
        "pivot": 0.1 * 2 * (1 - math.exp(-30 * 0.04)),
        "shared_part": 0,
        "axes": 0,
        "centre": 0.01,
        "translation": 0.25,
    }
    assert terms_of("laptop", observed, template, (0.3, 0.4, 0.0)) == pytest.approx(expected, abs=1e-4)


def test_two_joints_pay_for_placing_the_base_differently():
    template, points = template_at("eyeglasses", (0.0, 0, 0)), torch.zeros(1, 8, 3)
    pivots, directions = torch.tensor([[[0.0, 0, 0], [0.2, 0, 0]]]), torch.tensor([[[0.0, 0, -1], [0, 1, 0]]])
    terms = terms_of("eyeglasses", Jointed(points, points + 1 / 3, pivots, directions, torch.zeros(1, 2)), template)
    assert terms["shared_part"] == pytest.approx(10 * 0.2**2)
    # A quarter turn differs from none by one in four of its nine entries.
    assert terms["axes"] == pytest.approx(4 / 9)
