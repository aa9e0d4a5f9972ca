import torch

from recap_offline.shape_flow import flow
from recap_offline.shape_flow.fields import cell_areas, pixel_grid, spline_weights, unfold
from recap_offline.shape_flow.flow import correspondence_basis, subspace_flow
from recap_offline.shape_flow.svs import Windows

GRID = pixel_grid(torch.zeros(41, 41))


def spots(shifts, present):
    images = torch.exp(-(GRID - 20 - shifts[..., None, None]).square().sum(1, keepdim=True) / 40)
    return Windows(images, torch.full_like(shifts, 20), torch.tensor([40.0, 40.0]), torch.full([len(shifts)], present))


def test_the_flow_finds_shifts_from_nothing_and_ignores_a_masked_channel(monkeypatch):
    monkeypatch.setattr(flow, "_WARPS", 10)
    shifts = torch.tensor([[2.0, 0.0], [0.0, -3.0], [-1.5, 1.0], [1.0, 2.0]])
    basis = correspondence_basis(torch.view_as_complex(shifts)[:, None], 1)
    reference = [spots(torch.zeros(1, 2), True)] * 2
    coefficients = subspace_flow(reference, [spots(shifts, True), spots(-shifts, False)], basis, torch.zeros(1, 41, 41))
    torch.testing.assert_close(basis @ coefficients[:, 20, 20], shifts, atol=0.15, rtol=0)


def test_the_spline_reproduces_an_affine_field():
    points = torch.tensor([3 + 4j, 30 + 5j, 20 + 35j, 12 + 18j])
    field = torch.tensordot(2 * points.real - points.imag, spline_weights(points, 41, 41), 1)
    torch.testing.assert_close(field, 2 * GRID[0] - GRID[1], atol=0.01, rtol=0)


def test_unfolding_mends_a_fold_and_leaves_the_rest():
    flows = torch.zeros(2, 2, 40, 40)
    flows[0, 0, 18:22, 18:22] = 4
    assert cell_areas(flows).min() < 0
    unfold(flows)
    assert cell_areas(flows).min() > 0
    assert not flows[1].any()
    assert flows[0, :, :8].abs().max() < 1e-4


def test_no_field_is_too_wild_to_unfold():
    flows = 30 * torch.randn(3, 2, 24, 40, generator=torch.Generator().manual_seed(0))
    flows[0] = -2 * pixel_grid(flows) * torch.tensor([1, 0])[:, None, None]
    unfold(flows)
    assert cell_areas(flows).min() > 0
