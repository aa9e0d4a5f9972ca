"""Shape flow (Zhou et al., CVPR 2016): from curves to dense correspondences."""

from __future__ import annotations

import math
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import torch
from torch import Tensor

from recap_offline.shape_flow import fields, flow, icp
from recap_offline.shape_flow.nicp import register
from recap_offline.shape_flow.shapes import (
    MIN_SHAPES,
    Clouds,
    Shape,
    batches,
    check_shapes,
    count_channels,
    redrawn,
    sample,
    squared,
)
from recap_offline.shape_flow.svs import Kernels, support_vectors, svs_images
from recap_ros.arrays import Array
from recap_ros.errors import RecapError

_BORDER = 12
_WINDOW = 2
"""A shape's SVS image is at most this many times as large as the reference frame."""
_POINTS = 128
_RANKS = (8, 32)
_MEAN_SHAPES = 128
_MEAN_ROUNDS = 2
_SETTLING_STEPS = 2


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
        points = self.factors.new_tensor(np.asarray(pixels) @ (1, 1j))
        return _pairs(fields.carried(self.flows, points) * self.factors[:, None] + self.shifts[:, None])


def correspond(
    shapes: Sequence[Shape],
    reference: Shape | None = None,
    *,
    size: int = 96,
    points: int | None = None,
    rank: int | None = None,
    device: str = "cpu",
    kernels: Kernels = support_vectors,
) -> Correspondences:
    """Put shapes in dense correspondence. Their order does not matter.

    Args:
        shapes: The samples, which may lack channels.
        reference: A shape with every channel. By default it is the samples' mean.
        size: The reference's longer side in pixels.
        points: The points that are sampled from each channel; by default 128 over the root of the number of channels.
        rank: The size of the correspondence basis; by default two thirds of the number of shapes, from 8 to 32.
        device: `cpu`, `cuda` or `cuda:N`.
        kernels: What draws a curve as an image.
    """
    if len(shapes) < MIN_SHAPES:
        raise RecapError(f"shape flow needs at least {MIN_SHAPES} shapes, got {len(shapes)}")
    if device != "cpu" and (torch.device(device).index or 0) >= torch.cuda.device_count():
        raise RecapError(f"device '{device}' is not available to this torch build; use 'cpu'")
    given = [*shapes, reference] if reference else shapes
    check_shapes(given)
    points = points or round(_POINTS / count_channels(given) ** 0.5)
    rank = rank or int(np.clip(2 * len(shapes) // 3, *_RANKS))
    clouds = sample(given, points)
    if reference and not clouds.present[-1].all():
        raise RecapError("the reference shape lacks a channel")
    # In an order of their own, even the rounding errors are the same however the shapes came.
    order = np.lexsort(clouds[: len(shapes)].vertices.numpy().T)
    clouds = clouds[torch.from_numpy(order)].to(device)
    reference = reference or _mean([shapes[index] for index in order], clouds)
    template, height, width = _framed(sample([reference], points).to(device), size)

    factors, shifts, displacements = register(template, clouds)
    curves = template.points.flatten()
    displacements = displacements[:, : len(curves)]
    flows = _flows(template, icp.undone(clouds, factors, shifts), displacements, (height, width), rank, kernels)

    back = torch.from_numpy(order.argsort()).to(device)
    matches = ((curves + displacements) * factors[:, None] + shifts[:, None]).view_as(clouds.points)
    anchors = np.where(template.anchored[0, :, None].cpu().numpy(), _pairs(template.anchors[0]), np.nan)
    return Correspondences(
        _pairs(template.points[0]), anchors, flows[back], factors[back], shifts[back], _pairs(matches[back])
    )


def _flows(
    reference: Clouds, clouds: Clouds, displacements: Tensor, frame: tuple[int, int], rank: int, kernels: Kernels
) -> Tensor:
    """The flows (N, 2, H, W) onto aligned shapes, given the non-rigid ICP's displacements (N, C M)."""
    curves = reference.points.flatten()
    spline = fields.spline_weights(curves, *frame)
    basis = flow.correspondence_basis(displacements, rank)
    sparse = torch.einsum("ndr,nvd->rv", basis, torch.view_as_real(displacements)) / len(basis)
    target, images = (svs_images(x, _WINDOW * max(frame), kernels) for x in (reference, clouds))
    coefficients = flow.subspace_flow(target, images, basis, torch.tensordot(sparse, spline, 1))
    del images
    flows = torch.tensordot(basis, coefficients, 1)
    # The flow u of Eq. 2 also follows what is a shape's own, outside the basis. An SVS image is flat on its very
    # curve, so that last fraction of a pixel is measured on the curves themselves.
    for rows in batches(flows, max(flows[0].numel(), len(curves) * reference.points.shape[-1])):
        for _ in range(_SETTLING_STEPS):
            points = fields.carried(flows[rows], curves).view_as(clouds.points[rows])
            gaps = icp.gaps_across(points, reference, clouds[rows]).flatten(1)
            flows[rows] += torch.tensordot(torch.view_as_real(gaps).mT, spline, 1)
    fields.unfold(flows)
    return flows


def _pairs(points: Tensor) -> Array:
    return torch.view_as_real(points).double().cpu().numpy()


def _framed(reference: Clouds, size: int) -> tuple[Clouds, int, int]:
    """The reference scaled and moved into an image, with that image's height and width."""
    low, high = torch.view_as_real(reference.points).flatten(0, -2).aminmax(dim=0)
    scale = size / (high - low).max()
    width, height = (((high - low) * scale).round().int() + 2 * _BORDER + 1).tolist()
    return reference.moved(scale[None] + 0j, torch.view_as_complex(_BORDER - low * scale)[None]), height, width


def _mean(shapes: Sequence[Shape], clouds: Clouds) -> Shape:
    """The most typical complete shape, deformed by its mean non-rigid match to an even selection of the shapes."""
    complete = torch.nonzero(clouds.present.all(1))[:, 0]
    if not len(complete):
        raise RecapError("no shape has every channel, so none can serve as the reference")
    known = clouds.anchored[complete].sum(1)
    complete = complete[known == known.max()]
    points = clouds.points[complete]
    radii = squared(points - points.mean((1, 2), keepdim=True)).sqrt().sort().values.flatten(1)
    profiles = radii / radii.mean(1, keepdim=True)
    mean = shapes[int(complete[(profiles - profiles.median(0).values).abs().sum(1).argmin()])]
    for _ in range(_MEAN_ROUNDS):
        current = sample([mean], points.shape[-1]).to(points.device)
        moves = register(current, clouds[:: math.ceil(len(clouds) / _MEAN_SHAPES)])[2]
        moved = _pairs(current.vertices[0] + moves.mean(0))
        count = current.points.numel()
        mean = redrawn(mean, moved[:count].reshape(*points.shape[1:], 2), moved[count:])
    return mean
