"""Pictures to put behind an object, for a user who has no photo sets."""

from __future__ import annotations

from pathlib import Path

import cv2
import numpy as np
from numpy.random import Generator

from recap_offline.synthetic.props import block, clutter
from recap_offline.synthetic.render import look_at, placed, render
from recap_offline.synthetic.stage import direction, lamps, standing
from recap_offline.synthetic.textures import PhotoPool, any_colour, grey, mottled, stickers
from recap_ros.arrays import Image
from recap_ros.errors import RecapError
from recap_ros.files import atomic_path
from recap_ros.geometry.camera import Camera
from recap_ros.geometry.transforms import rigid
from recap_ros.io.images import IMAGE_SUFFIXES, read_image, write_image

MOST_BACKDROPS = 2000
_SIDE = 384
_GENERATED = 96
_LEAVES = 400


def backdrop_paths(folder: Path | None, work: Path, seed: int = 0) -> list[Path]:
    """Generated pictures, and as many draws from a `folder` of photos without the object. They are kept in `work`."""
    made = [work / "backdrops" / f"generated_{seed}_{index}.jpg" for index in range(_GENERATED)]
    photos = _small_copies(folder, work / "backdrops") if folder else []
    collages = made[: _GENERATED // 3]
    for index, path in enumerate(made):
        if not path.exists():
            rng = np.random.default_rng([index, seed])
            with atomic_path(path) as partial:
                write_image(partial, _collage(rng) if path in collages else _room(rng, PhotoPool(collages)))
    return made + photos * max(_GENERATED // max(len(photos), 1), 1)


def _small_copies(folder: Path, target: Path) -> list[Path]:
    """A backdrop is read for every sample, so a large photo is shrunk once."""
    paths = sorted(path for path in folder.rglob("[!.]*") if path.suffix.lower() in IMAGE_SUFFIXES)
    if not paths:
        raise RecapError(f"there are no pictures in {folder}")
    paths = paths[:: -(-len(paths) // MOST_BACKDROPS)]
    copies = [target / f"photo_{index}.jpg" for index in range(len(paths))]
    for path, copy in zip(paths, copies, strict=True):
        photo = read_image(path)
        size = np.round(np.array(photo.shape[1::-1]) * min(_SIDE / min(photo.shape[:2]), 1)).astype(int).clip(2)
        with atomic_path(copy) as partial:
            write_image(partial, np.asarray(cv2.resize(photo, size.tolist(), interpolation=cv2.INTER_AREA)))
    return copies


def _collage(rng: Generator) -> Image:
    """Dead leaves: overlapping shapes of all sizes, whose edges and contrasts are distributed like a photo's."""
    image = mottled(rng, any_colour(rng), _SIDE, _SIDE, 0.3, (4, 4))
    palette = [any_colour(rng) if rng.random() < 0.5 else grey(rng, 10, 250) for _ in range(6)]
    slant = rng.uniform(0, 180)
    for size in np.sort(rng.pareto(1.1, _LEAVES) * 6 + 3).clip(max=_SIDE)[::-1]:
        turn = slant if rng.random() < 0.6 else rng.uniform(0, 180)
        shape = rng.uniform(0, _SIDE, 2).tolist(), (size * np.exp(rng.normal(0, 0.7, 2))).tolist(), turn
        colour = (palette[rng.integers(len(palette))] * np.exp(rng.normal(0, 0.2))).tolist()
        if rng.random() < 0.65:
            cv2.fillConvexPoly(image, cv2.boxPoints(shape).astype(np.int32), colour, cv2.LINE_AA)
        else:
            cv2.ellipse(image, shape, colour, -1, cv2.LINE_AA)
    stickers(rng, image, int(rng.integers(6)), 0.25)
    return np.asarray(cv2.GaussianBlur(image, (0, 0), rng.uniform(0.4, 1.5)))


def _room(rng: Generator, prints: PhotoPool) -> Image:
    """Furniture and clutter on a floor."""
    scene = placed(block(rng, prints, np.array([3.0, 3.0, 0.01])), rigid(None, (0, 0, -0.01)))
    for _ in range(rng.integers(3, 10)):
        place = direction(rng.uniform(1.5, 4.8), 0) * rng.uniform(0.6, 1.3)
        scene += placed(block(rng, prints, rng.uniform(0.05, 0.9, 3)), standing(rng, place))
    for _ in range(rng.integers(5, 25)):
        scene += placed(clutter(rng, prints), standing(rng, np.r_[rng.normal(0, 0.35, 2), 0]))
    pose = look_at(direction(rng.normal(0, 0.4), rng.uniform(0.15, 1.0)) * rng.uniform(0.6, 1.4), np.array([0, 0, 0.1]))
    camera = Camera.from_fov(_SIDE, _SIDE, 1.1)
    image = render(scene, lamps(rng), camera, pose, prints.patch(rng, _SIDE, _SIDE), shadow_reach=1.2).image
    return np.asarray(cv2.GaussianBlur(image, (0, 0), rng.uniform(0.6, 1.2)))
