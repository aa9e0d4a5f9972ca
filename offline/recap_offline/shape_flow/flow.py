"""The multi-image subspace flow of Garg, Roussos and Agapito between SVS images: Eqs. 2-4 of the paper.

For a linearised data term, the free flow u that minimises Eqs. 2 and 3 is known in closed form, and what is left is a
Huber cost of the low-rank flow. So each warp sums one small quadratic for each pixel over the shapes, and the
primal-dual steps that add Eq. 4 never see a shape again.
"""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass, replace

import torch
from torch import Tensor
from torch.nn import functional

from recap_offline.shape_flow.fields import blur, look_up, pixel_grid, resize
from recap_offline.shape_flow.shapes import batches
from recap_offline.shape_flow.svs import Windows

_ALPHA = 1.5
"""The weight of the L1 data term. A bent curve's image is not quite its image bent, so the authors' 30 misleads."""
_BETA = 2.0
"""The weight that couples the flow to its low-rank part."""
_SMOOTHNESS = 2.0
"""The weight of the total variation, for coefficients that are scaled to pixels whatever the number of shapes."""
_HUBER = 0.3
"""Slopes below this are penalised quadratically, so that smooth flows do not turn into steps."""

_TREND = 4.0
"""The blur, in pixels, that leaves the trend of the first coefficients."""

_PYRAMID = (0.56, 0.75, 1.0)
_WARPS = 2
_TV_STEPS = 20
_TV_RATE = 0.5
_BAND = 0.15
"""Where the reference's image is fainter than this, it says nothing, and there is no data term."""
_FLAT = 1e-4
"""The squared slope at which an image starts to count."""


@dataclass(frozen=True, eq=False)
class _Band:
    """A channel's data term at one scale: flat `indices` (P,) of pixels, their `places` (P, 2) and `values` (P,)."""

    windows: Windows
    indices: Tensor
    places: Tensor
    values: Tensor
    step: float


def correspondence_basis(displacements: Tensor, rank: int) -> Tensor:
    """The (N, 2, R) leading directions of complex displacements (N, V), each with a mean square of 1 per shape.

    The SVD is uncentred, since the flow model has no mean.
    """
    matrix = torch.view_as_real(displacements).mT.flatten(0, 1).double()
    directions = torch.linalg.svd(matrix, full_matrices=False).U[:, :rank]
    return (directions * len(displacements) ** 0.5).float().unflatten(0, (-1, 2))


def subspace_flow(reference: Sequence[Windows], shapes: Sequence[Windows], basis: Tensor, start: Tensor) -> Tensor:
    """The coefficient images (R, H, W) of the flows from the reference's SVS images to the shapes', coarse to fine.

    A missing channel has no data term. The total variation is that of the departure from the trend of the first
    coefficients `start`: on the coefficients themselves it flattens every stretch along a curve, where the images
    have nothing to say against it.
    """
    trend = blur(start, _TREND)
    change = start - trend
    for scale in _PYRAMID:
        # Flows stay in pixels of the finest level throughout. A level hands on only what it changes.
        coarse, places = resize(trend[None], scale)[0], resize(pixel_grid(start)[None], scale)[0]
        fine, before = change, resize(change[None], scale)[0].contiguous()
        change = before
        bands = [_band(ours, theirs, places, scale) for ours, theirs in zip(reference, shapes, strict=True)]
        pixels, slots = torch.cat([band.indices for band in bands]).unique(return_inverse=True)
        dual = change.new_zeros(2, *change.shape)
        for _ in range(_WARPS):
            terms = zip(*(_quadratics(band, basis, coarse + change) for band in bands), strict=True)
            hessians, gradients = (
                x.new_zeros(len(pixels), *x.shape[1:]).index_add(0, slots, x) for x in map(torch.cat, terms)
            )
            change, dual = _minimise(change, dual, pixels, hessians, gradients, _SMOOTHNESS * scale**2)
        change = fine + resize((change - before)[None], fine.shape[1:])[0]
    return trend + change


def _band(reference: Windows, shapes: Windows, places: Tensor, scale: float) -> _Band:
    reference, shapes = (replace(x, images=resize(x.images, scale)) for x in (reference, shapes))
    places, step = places.flatten(1).T, 0.5 / scale
    values = _probe(reference, slice(None), places[None], step)[0][0]
    indices = torch.nonzero(values > _BAND * values.max())[:, 0]
    return _Band(shapes, indices, places[indices], values[indices], step)


def _probe(windows: Windows, rows: slice, places: Tensor, step: float) -> tuple[Tensor, Tensor, Tensor]:
    """Images' values and their slopes in x and y, all (N, P), at places (N, P, 2), from the corners of a square."""
    corners = step * places.new_tensor([(-1, -1), (1, -1), (-1, 1), (1, 1)])[:, None]
    scaled = ((places - windows.centres[rows, None]) * (2 / windows.extent))[:, None] + corners * (2 / windows.extent)
    a, b, c, d = look_up(windows.images[rows], scaled)[:, 0].unbind(1)
    return (a + b + c + d) / 4, (b + d - a - c) / (4 * step), (c + d - a - b) / (4 * step)


def _terms(band: _Band, rows: slice, flows: Tensor) -> Tensor:
    """The Hessian (xx, xy, yy) and gradient (x, y), as (N, 5, P), of Eqs. 2 and 3 at low-rank flows (N, P, 2)."""
    values, x, y = _probe(band.windows, rows, band.places + flows, band.step)
    residuals = values - band.values
    weights = band.windows.present[rows, None] / torch.maximum(
        (x * x + y * y + _FLAT) / (2 * _BETA), residuals.abs() / _ALPHA
    )
    return torch.stack([x * x, x * y, y * y, x * residuals, y * residuals], 1) * weights[:, None]


def _quadratics(band: _Band, basis: Tensor, coefficients: Tensor) -> tuple[Tensor, Tensor]:
    """The mean over the shapes of each pixel's Hessian (P, R, R) and gradient (P, R) in its coefficients."""
    own, rank = coefficients.flatten(1)[:, band.indices], len(coefficients)
    hessians, gradients = own.new_zeros(own.shape[1], rank * rank), own.new_zeros(own.shape[1], rank)
    for rows in batches(basis, max(5 * own.shape[1], 3 * rank * rank)):
        part = basis[rows]
        terms = _terms(band, rows, (part @ own).mT)
        outer = part[:, :, None, :, None] * part[:, None, :, None, :]
        products = torch.stack([outer[:, 0, 0], outer[:, 0, 1] + outer[:, 1, 0], outer[:, 1, 1]], 1)
        hessians.addmm_(terms[:, :3].flatten(0, 1).T, products.view(-1, rank * rank))
        gradients.addmm_(terms[:, 3:].flatten(0, 1).T, part.flatten(0, 1))
    return hessians.view(-1, rank, rank) / len(basis), gradients / len(basis)


def _minimise(
    images: Tensor, dual: Tensor, pixels: Tensor, hessians: Tensor, gradients: Tensor, weight: float
) -> tuple[Tensor, Tensor]:
    """Chambolle and Pock's steps on images (R, H, W), for quadratics about them at `pixels` plus their Huber-TV.

    The dual (2, R, H, W) is carried from warp to warp.
    """
    identity = torch.eye(len(images), device=images.device)
    inverses = torch.linalg.inv_ex(identity + _TV_RATE * hessians).inverse
    pulls = _TV_RATE * ((hessians @ images.flatten(1)[:, pixels].T[..., None])[..., 0] - gradients)
    rate, ahead = 1 / (8 * _TV_RATE * weight), images
    for _ in range(_TV_STEPS):
        slopes = torch.stack([ahead.diff(dim=-1, append=ahead[..., -1:]), ahead.diff(dim=-2, append=ahead[:, -1:])])
        dual = (dual + rate * slopes) / (1 + rate * _HUBER)
        dual = dual * (dual[0].square() + dual[1].square()).clamp(min=1).rsqrt()
        divergence = functional.pad(dual[0], (1, 0)).diff(dim=-1) + functional.pad(dual[1], (0, 0, 1, 0)).diff(dim=-2)
        moved = images + _TV_RATE * weight * divergence
        flat = moved.view(len(moved), -1)
        flat[:, pixels] = ((flat[:, pixels].T + pulls)[:, None] @ inverses)[:, 0].T
        images, ahead = moved, 2 * moved - images
    return images, dual
