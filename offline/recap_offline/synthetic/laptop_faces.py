"""Textures for a laptop's keyboard deck, screen, cover and sides."""

from __future__ import annotations

import cv2
import numpy as np
from numpy.random import Generator

from recap_offline.synthetic.textures import (
    PhotoPool,
    any_colour,
    contrasting,
    fill,
    flat,
    grey,
    mottled,
    stickers,
    write,
)
from recap_ros.arrays import Array, Image

_WIDTH, _HEIGHT = 320, 224
EXTRA_COLUMNS = (0, 0, 0, 1, 4, 4)
_COLUMNS, _KEY_PITCH, _WIDEST_KEYBOARD = 15, (0.018, 0.0191), 0.97
_KEY_ROWS = (
    (1,) * _COLUMNS,
    (*(1,) * 13, 2),
    (1.5, *(1,) * 12, 1.5),
    (1.8, *(1,) * 11, 2.2),
    (2.3, *(1,) * 10, 2.7),
    (1.2, 1, 1, 1.2, 5.4, 1.2, 1, 1, 1, 1),
)


def case_colour(rng: Generator) -> Array:
    """Black, grey, silver or white, and now and then a colour."""
    if rng.random() < 0.17:
        return any_colour(rng)
    return grey(rng, *((8, 45), (8, 45), (45, 120), (130, 205), (130, 205), (205, 245))[rng.integers(6)])


def _sheet(rng: Generator, colour: Array) -> Image:
    return mottled(rng, colour, _WIDTH, _HEIGHT, rng.uniform(0, 0.05), (int(rng.integers(2, 9)),) * 2)


def keyboard(rng: Generator, image: Image, box: Array, case: Array, extra: int) -> None:
    """Draw keys, with `extra` columns of them on the right, into a box that is given in shares of the image."""
    cap = grey(rng, 8, 50) if rng.random() < 0.6 else (case * rng.uniform(0.85, 1.15)).clip(0, 255)
    cap = grey(rng, 150, 245) if rng.random() < 0.1 else cap
    well = case * rng.uniform(0.8, 1) if rng.random() < 0.4 else cap * rng.uniform(0.2, 0.7)
    ink = cap + (contrasting(rng, cap) if rng.random() < 0.9 else any_colour(rng)) - cap
    ink = cap + (ink - cap) * rng.uniform(0.1, 0.9)
    fill(image, box + np.array([-0.006, -0.008, 0.006, 0.008]), well)
    left, top, right, bottom = box * np.tile(image.shape[1::-1], 2)
    pad = (1,) * extra
    levels = np.r_[0, np.cumsum([rng.uniform(0.5, 1), 1, 1, 1, 1, 1])]
    rows = (top + levels / levels[-1] * (bottom - top)).astype(int).tolist()
    gap, inset = int(rng.integers(2, 5)), rng.uniform(0.2, 0.45)
    face, edge, legend = cap.tolist(), (cap * rng.uniform(0.5, 1.2) + rng.uniform(0, 25)).tolist(), ink.tolist()
    for keys, upper, lower in zip(_KEY_ROWS, rows, rows[1:], strict=False):
        stops = np.r_[0, np.cumsum(keys + pad)]
        columns = (left + stops / stops[-1] * (right - left)).astype(int).tolist()
        marks = rng.integers(0, 4, (len(columns), 2)).tolist()
        for start, end, (wide, tall) in zip(columns, columns[1:], marks, strict=False):
            cv2.rectangle(image, (start, upper), (end - gap, lower - gap), edge, -1)
            cv2.rectangle(image, (start + 1, upper + 1), (end - gap - 1, lower - gap - 2), face, -1)
            x, y = int(start + inset * 14), int(upper + inset * (lower - upper - 4))
            cv2.rectangle(image, (x, y), (x + wide, y + tall), legend, 1)


def deck(rng: Generator, case: Array, width: float) -> Image:
    """The top of a base that is this many metres wide, hinge side up. Its keys are full-sized if they fit."""
    image, top = _sheet(rng, case), rng.uniform(0.05, 0.24)
    key = min(rng.uniform(*_KEY_PITCH) / width, _WIDEST_KEYBOARD / _COLUMNS)
    extra = int(rng.choice([x for x in EXTRA_COLUMNS if not x or (_COLUMNS + x) * key < _WIDEST_KEYBOARD]))
    margin = (1 - (_COLUMNS + extra) * key) / 2
    bottom = top + rng.uniform(0.38, 0.5)
    if rng.random() < 0.25:
        fill(image, (0, 0, 1, float(rng.choice([0.8 * top, bottom + 0.02]))), case_colour(rng))
    if rng.random() < 0.4:
        grille = case * rng.uniform(0.4, 0.9)
        beside = (0.015, top, margin - 0.015, bottom), (1.015 - margin, top, 0.985, bottom)
        for box in (
            beside if margin > 0.07 else [(rng.uniform(0.03, 0.3), 0.4 * top, rng.uniform(0.7, 0.97), 0.7 * top)]
        ):
            fill(image, box, grille)
    keyboard(rng, image, np.array([margin, top, 1 - margin, bottom]), case, extra)
    centre, half = 0.5 - rng.choice([0, rng.uniform(0, 0.12)]), rng.uniform(0.09, 0.22)
    pad = np.array([centre - half, bottom + rng.uniform(0.03, 0.07), centre + half, rng.uniform(0.9, 0.98)])
    tint = case * rng.uniform(0.8, 1.15) if rng.random() < 0.75 else case_colour(rng)
    fill(image, pad, tint)
    fill(image, pad, case * rng.uniform(0.5, 0.9) + 10, line=1)
    if rng.random() < 0.45:
        for box in (pad[0], pad[3] - 0.06, centre, pad[3]), (centre, pad[3] - 0.06, pad[2], pad[3]):
            fill(image, box, tint * 0.6 + 12, line=1)
    for _ in range(rng.integers(4)):
        x = rng.uniform(0.05, 0.95)
        fill(image, (x, 0.35 * top, x + rng.uniform(0.01, 0.04), 0.6 * top), any_colour(rng))
    stickers(rng, image, int(rng.choice([0, 0, 1, 2, 3])), float(rng.choice([0.08, 0.08, 0.25])), top=bottom + 0.1)
    return image


def bezel(rng: Generator, colour: Array) -> Image:
    """The inside of the lid without its screen, hinge side down."""
    image = _sheet(rng, colour)
    if rng.random() < 0.7:
        write(
            rng, image, (float(rng.choice([0.5, 0.5, 0.12])), 0.96), rng.uniform(0.04, 0.12), contrasting(rng, colour)
        )
    fill(image, (0.495, 0.015, 0.505, 0.03), grey(rng, 0, 60))
    return image


def picture(rng: Generator, photos: PhotoPool) -> Image:
    """What a lit screen shows: a wallpaper, windows and lines of text."""
    if rng.random() < 0.55:
        image = photos.patch(rng, _WIDTH, _HEIGHT, least=0.15)
    else:
        corners = any_colour(rng) + rng.normal(0, rng.uniform(0, 60), (3, 3, 3))
        image = np.asarray(cv2.resize(corners.clip(0, 255).astype(np.uint8), (_WIDTH, _HEIGHT)))
    for _ in range(rng.choice([0, 0, 1, 1, 2, 3])):
        left, top, right, bottom = np.r_[rng.uniform(-0.2, 0.45, 2), rng.uniform(0.55, 1.2, 2)].clip(0, 1)
        paper = grey(rng, 215, 255) if rng.random() < 0.7 else grey(rng, 5, 50)
        fill(image, (left, top, right, bottom), paper)
        fill(image, (left, top, right, top + 0.05), any_colour(rng))
        ink = (paper + contrasting(rng, paper)) / 2
        for y in np.arange(top + 0.1, bottom - 0.03, rng.uniform(0.025, 0.08)):
            fill(image, (left + 0.03, y, rng.uniform(left + 0.04, right), y + 0.004), ink)
    if rng.random() < 0.5:
        fill(image, (0, 0.95, 1, 1), any_colour(rng))
        for y in np.arange(0.04, rng.random(), 0.1):
            fill(image, (0.02, y, 0.05, y + 0.045), any_colour(rng))
    return image


def cover(rng: Generator, photos: PhotoPool, case: Array) -> Image:
    """The outside of the lid."""
    image = photos.patch(rng, _WIDTH, _HEIGHT) if rng.random() < 0.03 else _sheet(rng, case)
    if rng.random() < 0.15:
        margin = rng.uniform(0.02, 0.15)
        fill(image, (margin, margin, 1 - margin, 1 - margin), case * rng.uniform(0.6, 1.3), int(rng.choice([-1, 2])))
    ink, kind = contrasting(rng, case), rng.random()
    if kind < 0.45:
        radius, line = int(rng.integers(10, 26)), int(rng.choice([-1, -1, 2]))
        cv2.circle(image, (_WIDTH // 2, _HEIGHT // 2), radius, ink.tolist(), line, cv2.LINE_AA)
        write(rng, image, (0.5, 0.5), 0.08, case if line < 0 else ink)
    elif kind < 0.9:
        write(rng, image, (0.5, 0.5) if kind < 0.7 else tuple(rng.choice([0.15, 0.85], 2)), rng.uniform(0.1, 0.25), ink)
    stickers(rng, image, int(rng.choice([0, 0, 0, 0, 1, 2, 8])), 0.25)
    return np.ascontiguousarray(image[::-1, ::-1]) if rng.random() < 0.5 else image


def ports(rng: Generator, case: Array) -> Image:
    """The base's sides, once round."""
    image = flat(case, 512, 16)
    if rng.random() < 0.4:
        fill(image, (0, rng.uniform(0.2, 0.6), 1, 1), case_colour(rng))
    for x in rng.uniform(0, 0.72 if rng.random() < 0.7 else 1, rng.integers(2, 18)):
        fill(image, (x, rng.uniform(0.2, 0.4), x + rng.uniform(0.004, 0.025), rng.uniform(0.55, 0.8)), grey(rng, 0, 70))
    return image
