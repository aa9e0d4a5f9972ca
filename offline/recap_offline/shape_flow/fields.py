"""Flow fields (N, 2, H, W) in pixels: sampling, smoothing, interpolation and folds."""

from __future__ import annotations

import torch
from torch import Tensor
from torch.nn import functional

from recap_offline.shape_flow.shapes import batches, squared

_SPLINE_SMOOTHING = 3.0
_LEAST_AREA = 0.02
_FIRST_BLUR = 1.0
_BLUR_GROWTH = 1.05
_UNFOLD_STEPS = 200
"""By then the blur is far wider than any image, which leaves a plain shift."""


def pixel_grid(like: Tensor) -> Tensor:
    """The (2, H, W) x and y of every pixel of images (..., H, W)."""
    rows, columns = (torch.arange(side, device=like.device, dtype=like.dtype) for side in like.shape[-2:])
    return torch.stack(torch.meshgrid(columns, rows, indexing="xy"))


def look_up(images: Tensor, places: Tensor) -> Tensor:
    """Bilinear samples (N, C, A, B) of images (N, C, H, W) at places (N, A, B, 2); corner pixels are at -1 and 1."""
    return functional.grid_sample(images, places, padding_mode="border", align_corners=True)


def carried(flows: Tensor, points: Tensor) -> Tensor:
    """Where flows take the complex pixels (P,), as (N, P)."""
    places = torch.stack([points.real / (flows.shape[3] - 1), points.imag / (flows.shape[2] - 1)], -1) * 2 - 1
    return points + torch.complex(*look_up(flows, places.expand(len(flows), 1, -1, -1))[:, :, 0].unbind(1))


def resize(images: Tensor, scale: float | tuple[int, ...]) -> Tensor:
    """Images (N, C, H, W) at another scale or size, with their corner pixels in place."""
    size = scale if isinstance(scale, tuple) else tuple(round(side * scale) for side in images.shape[-2:])
    if size == images.shape[-2:]:
        return images
    return functional.interpolate(images, size, mode="bilinear", align_corners=True)


def blur(images: Tensor, sigma: float) -> Tensor:
    """Images (..., H, W) under a Gaussian, at a cost that does not depend on its width."""

    def matrix(side: int) -> Tensor:
        steps = torch.arange(side, device=images.device)
        return (((steps - steps[:, None]) / sigma).square() / -2).clamp(min=-20).softmax(1)

    return matrix(images.shape[-2]) @ (images @ matrix(images.shape[-1]).T)


def spline_weights(points: Tensor, height: int, width: int) -> Tensor:
    """The (V, H, W) share of each complex point's value in every pixel, under a thin-plate spline."""
    points = points.to(torch.complex128)
    grid = torch.complex(*pixel_grid(points.real.new_empty(height, width))).flatten()

    def terms(places: Tensor) -> Tensor:
        distances = squared(places[:, None] - points)
        affine = torch.stack([torch.ones_like(places.real), places.real, places.imag], 1)
        return torch.cat([distances * distances.clamp(min=1e-12).log() / 2, affine], 1)

    upper = terms(points)
    system = torch.cat([upper, functional.pad(upper[:, -3:].T, (0, 3))])
    system.diagonal()[:-3] += _SPLINE_SMOOTHING
    # This keeps the spline defined when the points lie on one line.
    system.diagonal()[-2:] -= 1e-4
    return (torch.linalg.inv(system)[:-3] @ terms(grid).T).float().unflatten(1, (height, width))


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


def unfold(flows: Tensor) -> None:
    """Smooth flows in place, ever more widely round their folded cells, until there are none: Eqs. 2-4 allow them."""
    for rows in batches(flows, 4 * flows[0].numel()):
        chunk = flows[rows]
        left = torch.arange(len(chunk), device=flows.device)
        for step in range(_UNFOLD_STEPS):
            folded = cell_areas(chunk[left]) < _LEAST_AREA
            still = folded.flatten(1).any(1)
            left, sigma = left[still], _FIRST_BLUR * _BLUR_GROWTH**step
            if not len(left):
                break
            near = blur(functional.max_pool2d(folded[still, None].float(), 2, 1, 1), sigma)
            chunk[left] = chunk[left].lerp(blur(chunk[left], sigma), (near * 4 * sigma**2).clamp(max=1))
