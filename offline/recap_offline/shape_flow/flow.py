"""The multi-image subspace flow of Garg, Roussos and Agapito, between SVS images. Flows are (N, 2, H, W) pixels."""

from __future__ import annotations

import torch
from torch import Tensor
from torch.nn import functional

_ALPHA = 30.0
"""The weight of the L1 data term."""
_BETA = 2.0
"""The weight that couples the flow to its low-rank part."""
_SMOOTHNESS = 4.0
"""The weight of the total variation, for coefficients that are scaled to pixels whatever the number of shapes."""
_HUBER = 0.3
"""Slopes below this are penalised quadratically, so that smooth flows do not turn into steps."""

_PYRAMID = (0.56, 0.75, 1.0)
_WARPS = 4
_ALTERNATIONS = 5
_TV_STEPS = 10
_CHANNEL_SWEEPS = 2
_CHUNK = 32

_LEAST_AREA = 0.05
_UNFOLD_STEPS = 500


def correspondence_basis(displacements: Tensor, rank: int) -> Tensor:
    """The (N, 2, R) leading directions of complex displacements (N, V), each with a mean square of 1 per shape.

    The SVD is uncentred, since the flow model has no mean.
    """
    matrix = torch.view_as_real(displacements).mT.flatten(0, 1).double()
    directions = torch.linalg.svd(matrix, full_matrices=False).U[:, :rank]
    return (directions * len(displacements) ** 0.5).float().unflatten(0, (-1, 2))


def subspace_flow(reference: Tensor, images: Tensor, present: Tensor, basis: Tensor, start: Tensor) -> Tensor:
    """The flows from the SVS image `reference` (1, C, H, W) to `images` (N, C, H, W).

    Channels that are not `present` (N, C) have no data term. `start` (R, H, W) holds the first coefficients.
    The total variation is that of the change from them: on the coefficients themselves, as in the paper, it flattens
    every stretch along a curve, where the images have nothing to say against it.
    """
    full = images.shape[-2:]
    change = torch.zeros_like(start)
    for scale in _PYRAMID:
        size = round(full[0] * scale), round(full[1] * scale)
        target = _resize(reference, size)
        # Flows stay in pixels of the finest level throughout.
        pixel = start.new_tensor([(full[1] - 1) / (size[1] - 1), (full[0] - 1) / (size[0] - 1)])[:, None, None]
        levels = [_resize(chunk, size) for chunk in images.split(_CHUNK)]
        chunks = list(zip(levels, present.split(_CHUNK), basis.split(_CHUNK), strict=True))
        coarse = _resize(start[None], size)[0]
        coefficients = coarse + _resize(change[None], size)[0]
        dual = coefficients.new_zeros(2, *coefficients.shape)
        for _ in range(_WARPS):
            terms = [_linearise(target, level, seen, expand(part, coefficients), pixel) for level, seen, part in chunks]
            for _ in range(_ALTERNATIONS):
                projected = coefficients.clone()
                for (slopes, offsets), (_, _, part) in zip(terms, chunks, strict=True):
                    step = _data_step(slopes, offsets, expand(part, coefficients))
                    projected += torch.einsum("ndr,ndhw->rhw", part, step) / len(basis)
                change, dual = _denoise(projected - coarse, dual, _SMOOTHNESS * scale**2 / (2 * _BETA))
                coefficients = coarse + change
    return expand(basis, coefficients)


def expand(basis: Tensor, coefficients: Tensor) -> Tensor:
    """The flows that coefficient images (R, H, W) stand for."""
    return torch.einsum("ndr,rhw->ndhw", basis, coefficients)


def pixel_grid(like: Tensor) -> Tensor:
    """The (2, H, W) x and y of every pixel of images (..., H, W)."""
    rows, columns = (torch.arange(side, device=like.device, dtype=like.dtype) for side in like.shape[-2:])
    return torch.stack(torch.meshgrid(columns, rows, indexing="xy"))


def look_up(images: Tensor, pixels: Tensor) -> Tensor:
    """Bilinear samples (N, C, A, B) of images (N, C, H, W) at pixels (N, A, B, 2)."""
    extent = pixels.new_tensor([images.shape[-1] - 1, images.shape[-2] - 1])
    return functional.grid_sample(images, 2 * pixels / extent - 1, padding_mode="border", align_corners=True)


def cell_areas(flows: Tensor) -> Tensor:
    """The (N, H - 1, W - 1) signed area of each warped cell, at its worst corner; not positive where it is folded."""
    warped = flows + pixel_grid(flows)
    right, down = warped.diff(dim=-1), warped.diff(dim=-2)
    corners = [
        across[:, 0] * along[:, 1] - across[:, 1] * along[:, 0]
        for across in (right[..., :-1, :], right[..., 1:, :])
        for along in (down[..., :-1], down[..., 1:])
    ]
    return torch.stack(corners).amin(0)


def unfold(flows: Tensor) -> Tensor:
    """Smooth flows around their folded cells until there are none; the energy itself does not forbid them."""
    flows = flows.clone()
    for chunk in flows.split(_CHUNK):
        for _ in range(_UNFOLD_STEPS):
            folded = cell_areas(chunk) < _LEAST_AREA
            rows = folded.flatten(1).any(1)
            if not rows.any():
                break
            near = functional.max_pool2d(functional.pad(folded[rows, None].float(), (3, 3, 3, 3)), 6, 1) > 0
            smooth = functional.avg_pool2d(chunk[rows], 3, 1, 1, count_include_pad=False)
            chunk[rows] = torch.where(near, smooth, chunk[rows])
    return flows


def _resize(images: Tensor, size: tuple[int, int]) -> Tensor:
    return functional.interpolate(images, size, mode="bilinear", align_corners=True, antialias=True)


def _linearise(target: Tensor, images: Tensor, present: Tensor, flows: Tensor, pixel: Tensor) -> tuple[Tensor, Tensor]:
    """Slopes (C, N, 2, H, W) and offsets (C, N, 1, H, W) with which the residual is `offset + slope . flow`."""
    down, right = torch.gradient(images, dim=(-2, -1))
    pixels = (pixel_grid(flows) + flows / pixel).permute(0, 2, 3, 1)
    warped = look_up(torch.cat([images, right, down], 1), pixels).unflatten(1, (3, -1)).permute(2, 0, 1, 3, 4)
    slopes = warped[:, :, 1:] / pixel * present.T[..., None, None, None]
    return slopes, warped[:, :, :1] - target[0, :, None, None] - (slopes * flows).sum(2, keepdim=True)


def _data_step(slopes: Tensor, offsets: Tensor, flows: Tensor) -> Tensor:
    """The change of each pixel's flow that minimises the L1 data term plus the coupling term.

    This is coordinate ascent on the dual, whose first step is the exact answer for one channel.
    """
    limit = _ALPHA / (2 * _BETA)
    step, duals = torch.zeros_like(flows), torch.zeros_like(offsets)
    for _ in range(1 if len(slopes) == 1 else _CHANNEL_SWEEPS):
        for slope, offset, dual in zip(slopes, offsets, duals, strict=True):
            residual = offset + (slope * (flows + step)).sum(1, keepdim=True)
            change = (dual + residual / (slope.square().sum(1, keepdim=True) + 1e-9)).clamp(-limit, limit) - dual
            dual += change
            step -= change * slope
    return step


def _denoise(noisy: Tensor, dual: Tensor, weight: float) -> tuple[Tensor, Tensor]:
    """Huber-TV denoising of images (R, H, W) by projected ascent on the dual (2, R, H, W), which is carried over."""
    rate = 1 / (8 * weight)
    for _ in range(_TV_STEPS):
        smooth = noisy + weight * _divergence(dual)
        slopes = torch.stack([smooth.diff(dim=-1, append=smooth[..., -1:]), smooth.diff(dim=-2, append=smooth[:, -1:])])
        dual = (dual + rate * slopes) / (1 + rate * _HUBER)
        dual = dual / dual.square().sum(0).sqrt().clamp(min=1)
    return noisy + weight * _divergence(dual), dual


def _divergence(field: Tensor) -> Tensor:
    return functional.pad(field[0], (1, 0)).diff(dim=-1) + functional.pad(field[1], (0, 0, 1, 0)).diff(dim=-2)
