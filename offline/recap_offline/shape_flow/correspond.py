"""Shape flow (Zhou et al., CVPR 2016): from curves to dense correspondences."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np
import torch
from scipy.interpolate import RBFInterpolator
from torch import Tensor

from recap_offline.shape_flow import flow, icp
from recap_offline.shape_flow.shapes import MIN_SHAPES, Clouds, Shape, sample
from recap_offline.shape_flow.svs import svs_images
from recap_ros.arrays import Array
from recap_ros.errors import RecapError


_BORDER = 12
_SPLINE_SMOOTHING = 30.0


@dataclass(frozen=True, eq=False)
class Correspondences:
    """Where every pixel of a reference frame lies in each of N shapes.

    `curves` (C, M, 2) and `anchors` (K, 2) are the reference in that frame. A pixel z = x + iy lies at
    `factor * (z + flow(z)) + shift` in a shape's own coordinates, with `flows` (N, 2, H, W).
    `matches` (N, C, M, 2) is where the non-rigid ICP alone puts the curves, in the shapes' coordinates.
    """

    curves: Array
    anchors: Array
    flows: Tensor
    factors: Tensor
    shifts: Tensor
    matches: Array

    def carry(self, pixels: Array) -> Array:
        """The (N, P, 2) places in each shape of reference pixels (P, 2)."""
        points = self.flows.new_tensor(pixels).expand(len(self.flows), 1, -1, -1)
        moved = torch.view_as_complex((points[:, 0] + flow.look_up(self.flows, points)[:, :, 0].mT).contiguous())
        return _pairs(moved * self.factors[:, None] + self.shifts[:, None])


def correspond(
    shapes: Sequence[Shape],
    reference: Shape | None = None,
    *,
    size: int = 96,
    points: int = 128,
    rank: int = 16,
    device: str = "cpu",
) -> Correspondences:
    """Put shapes in dense correspondence. Their order does not matter.

    Args:
        shapes: The samples, which may lack channels.
        reference: A shape with every channel. By default it is the samples' mean.
        size: The reference's longer side in pixels.
        points: The points that are sampled from each channel.
        rank: The size of the correspondence basis.
        device: `cpu`, `cuda` or `cuda:N`.
    """
    if len(shapes) < MIN_SHAPES:
        raise RecapError(f"shape flow needs at least {MIN_SHAPES} shapes, got {len(shapes)}")
    clouds = sample([*shapes, reference] if reference else shapes, points, device)
    template, clouds = (clouds[-1:], clouds[:-1]) if reference else (_mean(clouds, size), clouds)
    if not template.present.all():
        raise RecapError("the reference shape lacks a channel")
    template, height, width = _framed(template, size)
    aligned, factors, shifts = _aligned(template, clouds)

    curves = template.points.flatten()
    displacements = icp.nicp(template, aligned)[:, : len(curves)]
    basis = flow.correspondence_basis(displacements, rank)
    sparse = torch.einsum("ndr,nvd->vr", basis, torch.view_as_real(displacements)) / len(basis)
    target, images = svs_images(template, height, width), svs_images(aligned, height, width)
    flows = flow.subspace_flow(target, images, clouds.present, basis, _interpolate(curves, sparse, target))

    matches = ((curves + displacements) * factors[:, None] + shifts[:, None]).view_as(clouds.points)
    anchors = np.where(template.anchored[0, :, None].cpu().numpy(), _pairs(template.anchors[0]), np.nan)
    return Correspondences(_pairs(template.points[0]), anchors, flow.unfold(flows), factors, shifts, _pairs(matches))


def _pairs(points: Tensor) -> Array:
    return torch.view_as_real(points).double().cpu().numpy()


def _aligned(reference: Clouds, clouds: Clouds) -> tuple[Clouds, Tensor, Tensor]:
    """The shapes in the reference's frame, and the similarities that take them back."""
    factors, shifts = icp.align(reference, clouds)
    return clouds.moved(1 / factors, -shifts / factors), factors, shifts


def _framed(reference: Clouds, size: int) -> tuple[Clouds, int, int]:
    """The reference scaled and moved into an image, with that image's height and width."""
    pixels = torch.view_as_real(reference.points).flatten(0, -2)
    low, extent = pixels.amin(0), pixels.amax(0) - pixels.amin(0)
    scale = size / extent.max()
    width, height = ((extent * scale).round().int() + 2 * _BORDER + 1).tolist()
    return reference.moved(scale[None] + 0j, torch.view_as_complex(_BORDER - low * scale)[None]), height, width


def _mean(clouds: Clouds, size: int) -> Clouds:
    """The most typical complete shape, deformed by its mean non-rigid match to all shapes."""
    complete = clouds[clouds.present.all(1)]
    if not len(complete):
        raise RecapError("no shape has every channel, so none can serve as the reference")
    complete = complete[complete.anchored.sum(1) == complete.anchored.sum(1).max()]
    radii = (complete.points - complete.points.mean((1, 2), keepdim=True)).abs().sort().values.flatten(1)
    profiles = radii / radii.mean(1, keepdim=True)
    index = int((profiles - profiles.median(0).values).abs().sum(1).argmin())
    typical = _framed(complete[index : index + 1], size)[0]

    moves = icp.nicp(typical, _aligned(typical, clouds)[0]).mean(0)
    before = typical.points
    after = before + moves[: before.numel()].view_as(before)
    # Tangents turn as the chord between a point's neighbours does.
    turn = (after.roll(-1, -1) - after.roll(1, -1)) * (before.roll(-1, -1) - before.roll(1, -1)).conj()
    tangents = typical.tangents * torch.exp(1j * turn.angle())
    return replace(typical, points=after, tangents=tangents, anchors=typical.anchors + moves[before.numel() :])


def _interpolate(points: Tensor, values: Tensor, like: Tensor) -> Tensor:
    """Images (R, H, W) of the size of `like`, from values (V, R) at complex points (V,), by a thin-plate spline."""
    grid = flow.pixel_grid(like).flatten(1).T.cpu().numpy()
    # Three far corners that hold still keep the spline defined when the points lie on one line.
    corners = grid.mean(0) + 100 * max(like.shape) * np.array([(1, 0), (-0.5, 0.9), (-0.5, -0.9)])
    known = np.concatenate([values.cpu().numpy(), np.zeros((len(corners), values.shape[1]))])
    spline = RBFInterpolator(np.concatenate([_pairs(points), corners]), known, smoothing=_SPLINE_SMOOTHING)
    return values.new_tensor(spline(grid)).T.unflatten(1, like.shape[-2:])
