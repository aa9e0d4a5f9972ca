import torch

from recap_offline.shape_flow.flow import cell_areas, correspondence_basis, pixel_grid, subspace_flow, unfold

GRID = pixel_grid(torch.zeros(40, 40))


def spot(centre):
    return torch.exp(-(GRID - centre[:, None, None]).square().sum(0) / 40)


def test_the_flow_finds_shifts_from_nothing_and_ignores_a_masked_channel():
    shifts = torch.tensor([[2.0, 0.0], [0.0, -3.0], [-1.5, 1.0], [1.0, 2.0]])
    images = torch.stack([torch.stack([spot(20 + shift), spot(20 - shift)]) for shift in shifts])
    present = torch.tensor([True, False]).expand(4, 2)
    basis = correspondence_basis(torch.view_as_complex(shifts)[:, None], 1)
    reference = spot(torch.tensor([20.0, 20.0])).expand(1, 2, -1, -1)
    flows = subspace_flow(reference, images, present, basis, torch.zeros(1, 40, 40))
    torch.testing.assert_close(flows[..., 20, 20], shifts, atol=0.15, rtol=0)


def test_unfolding_mends_a_fold_and_leaves_the_rest():
    flows = torch.zeros(2, 2, 40, 40)
    flows[0, 0, 18:22, 18:22] = 4
    assert cell_areas(flows).min() < 0
    mended = unfold(flows)
    assert cell_areas(mended).min() > 0
    assert not mended[1].any()
    assert not mended[0, :, :8].any()
