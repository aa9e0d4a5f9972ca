"""What crops with a mask say about an object's shape, in the few numbers that fitting reads."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass

import cv2
import numpy as np
import torch
from scipy import ndimage

from recap_offline.training.cache import Batch
from recap_ros.arrays import Array
from recap_ros.inference.model_file import read_model
from recap_ros.inference.network.weights import load_weights
from recap_ros.objects.estimate import MAP_CELLS, SUBCELLS
from recap_ros.objects.network.backbone import CompactBackbone

_OUTLINE_POINTS, _SURFACE_POINTS = 48, 64
_FEATURES = 96
_PRINCIPAL_VIEWS = 128
_BATCH = 16
_PREDICTED_SIGMA, _MEASURED_SIGMA = 0.6, 0.08
_LEAST_MEASURED = 0.3
"""The share of a mask that needs a measured depth for that to be used."""


@dataclass(frozen=True, eq=False)
class Evidence:
    """N views. Rays are given at depth 1, and lengths are in radii of each view's mask.

    `outlines` (N, P, 2) are rays along the mask's border, and `surfaces` (N, Q, 3) are rays within it with their depth,
    good to `depth_sigma`. `features` (N, Q, F) are the tokens there. `outside` (N, cells, cells) is the signed distance
    from the mask, in cells. `radii` (N,) are those radii in the measured depth's unit, or NaN. `lenses` (N, 3, 3) are
    the rotations `camera_from_lens`.
    """

    outlines: Array
    surfaces: Array
    outside: Array
    reaches: Array
    radii: Array
    lenses: Array
    features: Array
    depth_sigma: float

    def __len__(self) -> int:
        return len(self.reaches)


def frozen_backbone() -> CompactBackbone:
    """The shipped `compact`, which has seen no category and no part."""
    return load_weights(CompactBackbone(), read_model("compact", "backbone").group("backbone"))


def cell_rays(reach: float) -> Array:
    """The rays (cells, cells, 2) through the centres of a crop's map."""
    along = ((np.arange(MAP_CELLS) + 0.5) / MAP_CELLS * 2 - 1) * reach
    return np.stack(np.meshgrid(along, along), -1)


def predicted_depth(points: Array, rays: Array) -> Array:
    """Depths (N,) of mean 1 that put the backbone's normalised points (N, 3) on their rays (N, 2)."""
    points, rays = points - points.mean(0), rays - rays.mean(0)
    scale = np.sqrt(np.square(rays).sum() / max(np.square(points[:, :2]).sum(), 1e-9))
    return np.exp(scale * points[:, 2])


def gather_evidence(read: Callable[[Array], Batch], count: int, backbone: CompactBackbone, measured: bool) -> Evidence:
    """Read `count` crops' `tokens`, `reach` and `mask`. Depth is the backbone's, or if `measured`, their `depth`.

    A sample may have a map `hidden` of the cells that the camera did not see, and its `camera_from_lens`.
    """
    basis = _principal_axes(read, count)
    views, features = [], []
    for start in range(0, count, _BATCH):
        batch = read(np.arange(start, min(start + _BATCH, count)))
        tokens = batch.pop("tokens").float()
        with torch.no_grad():
            clouds, grids = backbone(tokens)[0].cpu().numpy(), (tokens @ basis).cpu().numpy()
        for index, (cloud, grid) in enumerate(zip(clouds, grids, strict=True)):
            sample = {name: field[index].cpu().numpy() for name, field in batch.items()}
            view, cells = _view(sample, cloud, measured)
            views.append(view)
            features.append(grid[tuple(cells.T // SUBCELLS)])
    outlines, surfaces, outside, reaches, radii, lenses = map(np.array, zip(*views, strict=True))
    sigma = _MEASURED_SIGMA if np.isfinite(radii).mean() > 0.5 else _PREDICTED_SIGMA
    return Evidence(outlines, surfaces, outside, reaches, radii, lenses, np.array(features), sigma)


def _principal_axes(read: Callable[[Array], Batch], count: int) -> torch.Tensor:
    batch = read(np.unique(np.linspace(0, count - 1, _PRINCIPAL_VIEWS).astype(int)))
    on_object = torch.nn.functional.max_pool2d(batch["mask"].float(), SUBCELLS) > 0
    return torch.linalg.eigh(torch.cov(batch["tokens"][on_object].float().T)).eigenvectors[:, -_FEATURES:]


def _view(sample: dict[str, Array], cloud: Array, measured: bool) -> tuple[tuple[Array | float, ...], Array]:
    """One view's entries of `Evidence`, and the cells (Q, 2) of its surface points."""
    mask, reach = sample["mask"] > 0, float(sample["reach"])
    hidden = sample.get("hidden", np.zeros_like(mask)) > 0
    rays = cell_rays(reach)
    radius = float(np.sqrt(rays[mask].var(0).sum()))
    known = mask & (sample["depth"] > 0) if measured else np.zeros_like(mask)
    if known.sum() >= _LEAST_MEASURED * mask.sum():
        depths = sample["depth"][known].astype(float)
        length = float(np.median(depths)) * radius
    else:
        known, depths, length = mask, predicted_depth(cloud[mask], rays[mask]), np.nan
    chosen = _spread(len(depths), _SURFACE_POINTS)
    surface = np.c_[rays[known], depths / np.median(depths) / radius][chosen]

    filled = ndimage.binary_fill_holes(mask)
    allowed = filled | hidden
    outside = np.where(allowed, 0.5 - _distances(allowed), _distances(~allowed) - 0.5)
    lens = sample.get("camera_from_lens", np.eye(3))
    return (_outline(filled, hidden, rays), surface, outside, reach, length, lens), np.argwhere(known)[chosen]


def _outline(mask: Array, hidden: Array, rays: Array) -> Array:
    """Rays between the mask's cells and their neighbours that show something else."""
    other = ~mask & ~hidden
    across = (mask[:, 1:] & other[:, :-1]) | (mask[:, :-1] & other[:, 1:])
    down = (mask[1:] & other[:-1]) | (mask[:-1] & other[1:])
    points = np.concatenate([(rays[:, 1:] + rays[:, :-1])[across], (rays[1:] + rays[:-1])[down]]) / 2
    points = points if len(points) else rays[0]
    offsets = points - points.mean(0)
    return points[np.argsort(np.arctan2(*offsets.T))][np.arange(_OUTLINE_POINTS) * len(points) // _OUTLINE_POINTS]


def _distances(mask: Array) -> Array:
    return cv2.distanceTransform(mask.astype(np.uint8), cv2.DIST_L2, cv2.DIST_MASK_PRECISE).clip(max=MAP_CELLS)


def _spread(count: int, wanted: int) -> Array:
    """Indices that cover a range evenly, in no pattern of the map's rows."""
    return ((np.arange(wanted) + np.random.default_rng(0).random(wanted)) * count / wanted).astype(int)
