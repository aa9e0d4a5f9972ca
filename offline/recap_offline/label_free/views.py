"""A user's pictures with their masks, and the training samples that are cut from them."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

import cv2
import numpy as np
import torch
from numpy.random import Generator

from recap_offline.evaluation.examples import mask_box
from recap_offline.label_free.lessons import Lesson
from recap_offline.label_free.masks import cover, lens_on
from recap_offline.synthetic.catalogue import GENERATORS
from recap_offline.synthetic.textures import PhotoPool, any_texture
from recap_offline.training.cache import Batch, Sample
from recap_offline.training.finder import VIEW, BoxedImage, finder_sample
from recap_offline.training.photometric import degrade
from recap_offline.training.renders import object_crop, shape_sample
from recap_offline.training.shots import obstruct
from recap_ros.arrays import Array, Image
from recap_ros.frame import Frame
from recap_ros.geometry.resample import shrink
from recap_ros.geometry.transforms import apply, rotation_matrix
from recap_ros.inference.encoder import Encoder
from recap_ros.inference.tokens import CROP
from recap_ros.objects.category import Category
from recap_ros.objects.estimate import MAP_CELLS
from recap_ros.objects.lens import MARGIN, Lens, cell_centres

_NO_BOXES = np.zeros((0, 4))
_CHANGED_BACKGROUND = 0.7
_SHEET_COLUMNS, _TILE = 16, 112


@dataclass(frozen=True, eq=False)
class View:
    """A frame with the object's mask."""

    frame: Frame
    mask: Array

    @cached_property
    def box(self) -> Array:
        """The mask's box."""
        return mask_box(self.mask)

    @cached_property
    def lens(self) -> Lens:
        """The lens in whose frame the view is fitted."""
        return lens_on(self.frame, self.mask, MARGIN)

    def measured(self, encoder: Encoder) -> Sample:
        """What `gather_evidence` reads."""
        frame, lens = self.frame, self.lens
        rays = lens.rays(cell_centres(MAP_CELLS)).reshape(-1, 3)
        depth = np.nan_to_num(frame.depth_at(frame.camera.project(rays)) / rays[:, 2])
        return {
            "tokens": encoder(lens.crop(frame.image, frame.camera))[0].astype(np.float16),
            "mask": cover(lens, frame, self.mask, MAP_CELLS) > 0.5,
            "hidden": cover(lens, frame, np.ones_like(self.mask), MAP_CELLS) < 0.5,
            "depth": depth.reshape(MAP_CELLS, MAP_CELLS),
            "reach": np.array(lens.reach),
            "camera_from_lens": lens.camera_from_lens,
        }


def stacked(samples: Sequence[Sample], indices: Array) -> Batch:
    """Some samples as a batch."""
    return {name: torch.from_numpy(np.stack([samples[index][name] for index in indices])) for name in samples[0]}


def mask_sheet(views: Sequence[View]) -> Image:
    """All views side by side, with what lies off their masks darkened."""
    rows = -(-len(views) // _SHEET_COLUMNS)
    tiles = np.zeros((rows * _SHEET_COLUMNS, _TILE, _TILE, 3), np.uint8)
    for tile, view in zip(tiles, views, strict=False):
        crop = shrink(view.lens.crop(view.frame.image, view.frame.camera), _TILE, _TILE)
        tile[:] = crop * (0.3 + 0.7 * cover(view.lens, view.frame, view.mask, _TILE)[..., None])
    return tiles.reshape(rows, -1, _TILE, _TILE, 3).swapaxes(1, 2).reshape(rows * _TILE, -1, 3)


def taught_sample(
    taught: Sequence[tuple[View, Lesson]], category: Category, photos: PhotoPool, rng: Generator
) -> Sample:
    """A crop of a random view, framed about as well as a tracker would, with its lesson."""
    view, lesson = taught[int(rng.integers(len(taught)))]
    corners = apply(lesson.lens_from_base, lesson.posed.corners()) @ view.lens.camera_from_lens.T
    framed = Lens.around(corners, category.margin * rng.triangular(0.76, 1, 1.4))
    slip = rotation_matrix(np.r_[rng.normal(0, 0.08, 2) * framed.reach, 0]) @ rotation_matrix(
        (0, 0, rng.normal(0, 0.2))
    )
    lens = Lens(framed.camera_from_lens @ slip, framed.reach)
    image = lens.crop(view.frame.image, view.frame.camera)
    if rng.random() < _CHANGED_BACKGROUND:
        image = _pasted(image, cover(lens, view.frame, view.mask, CROP), _background(rng, photos, CROP, CROP))
    mask = cover(lens, view.frame, view.mask, MAP_CELLS) > 0.5
    obstruct(rng, photos, image, mask)
    turn = lens.camera_from_lens.T @ view.lens.camera_from_lens
    return {"pixels": degrade(image, rng), **lesson.sample(category, mask, lens.reach, turn)}


def finder_view(views: Sequence[View], photos: PhotoPool, side: int, rng: Generator) -> Sample:
    """A wide view or a close-up for the finder: of the object, of its place without it, or of something else."""
    view, kind = views[int(rng.integers(len(views)))], rng.random()
    image, mask, box = view.frame.image, view.mask.astype(np.float32), view.box[None]
    height, width = mask.shape
    if kind < 0.35:
        return finder_sample(BoxedImage(_something_else(rng, photos), _NO_BOXES), rng, side)
    if kind < 0.42:
        left, top, right, bottom = view.box.astype(int).tolist()
        image = image.copy()
        image[top : bottom + 1, left : right + 1] = _background(rng, photos, right + 1 - left, bottom + 1 - top)
        return finder_sample(BoxedImage(image, _NO_BOXES), rng, side)
    if kind > 0.55:
        background = _background(rng, photos, width, height)
        # A cut-out of another picture keeps the finder from learning the seam, or the outline alone.
        shift = rng.integers((height, width))
        decoy = np.roll(np.ascontiguousarray(mask[::-1]), shift, (0, 1))
        image = _pasted(image, mask, _pasted(_background(rng, photos, width, height), decoy, background))
    return finder_sample(BoxedImage(image, box), rng, side)


def _something_else(rng: Generator, photos: PhotoPool) -> Image:
    """An object of a shipped category, a shape of none, or a bare backdrop."""
    kind = rng.random()
    if kind < 0.55:
        return object_crop(list(GENERATORS.values())[rng.integers(len(GENERATORS))], photos, rng)[1].image
    return shape_sample(photos, rng)["pixels"] if kind < 0.85 else photos.patch(rng, VIEW, VIEW)


def _background(rng: Generator, photos: PhotoPool, width: int, height: int) -> Image:
    if rng.random() < 0.6:
        return photos.patch(rng, width, height, least=0.2)
    return np.asarray(cv2.resize(any_texture(rng, photos), (width, height)))


def _pasted(image: Image, shares: Array, background: Image) -> Image:
    weights = cv2.GaussianBlur(shares.astype(np.float32), (3, 3), 0.7)
    return np.asarray(cv2.blendLinear(image, background, weights, 1 - weights))
