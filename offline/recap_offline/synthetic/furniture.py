"""Random chests, cupboards, kitchen units, desks and tables, around one door or drawer."""

from __future__ import annotations

from dataclasses import dataclass, replace

import numpy as np
from numpy.random import Generator

from recap_offline.synthetic import fronts
from recap_offline.synthetic.fronts import CABINET, DRAWER, Style
from recap_offline.synthetic.mesh import Mesh, between, joined
from recap_offline.synthetic.props import block, clutter, contents
from recap_offline.synthetic.render import Material, Surface, placed
from recap_offline.synthetic.specimen import ShapeGenerator, Specimen
from recap_offline.synthetic.stage import Views
from recap_offline.synthetic.textures import PhotoPool, any_finish, any_texture
from recap_ros.arrays import Array
from recap_ros.geometry.transforms import apply, invert, rigid

FROM_THE_FRONT = Views(front=1.0, spread=0.62, widest=1.4, elevations=(-18.0, 20.0, 62.0), overhead=0.0)
_BOARD = 0.016


@dataclass(frozen=True)
class _Cell:
    """A `drawer`, `cabinet`, `shelf` or `gap` in the piece's front, which lies at x = 0."""

    kind: str
    left: float
    right: float
    bottom: float
    top: float


def built_in(rng: Generator, photos: PhotoPool, kind: str) -> Specimen:
    """One `drawer` or `cabinet` of a piece of furniture, all the rest of which is its base."""
    style, (cells, depth) = Style.any(rng, photos), _plan(rng, kind)
    inset = rng.random() < 0.45
    margin = rng.uniform(0.004, 0.035) if inset or rng.random() < 0.25 else rng.uniform(0.001, 0.004)
    carcass = _carcass(rng, photos, style, cells, depth, 0.0 if inset else -style.thickness, margin, inset)
    target = cells[rng.choice([index for index, cell in enumerate(cells) if cell.kind == kind])]
    others_closed = float(rng.choice([1.0, 0.85, 0.5], p=(0.55, 0.33, 0.12)))
    made: dict[_Cell, tuple[Specimen, Array]] = {}
    seam, seams = rng.uniform(0.001, 0.004), []
    for cell in cells:
        size = np.array([depth - _BOARD, cell.right - cell.left - 2 * margin, cell.top - cell.bottom - 2 * margin])
        centre = np.array([-size[0] / 2, (cell.left + cell.right) / 2, (cell.bottom + cell.top) / 2])
        closed = 0.22 if cell is target else others_closed
        if cell.kind == DRAWER.name:
            made[cell] = fronts.drawer(rng, photos, style, size, closed), rigid(None, centre)
        elif cell.kind == CABINET.name:
            column = len({other.left for other in cells if other.left < cell.left})
            mirrored = (
                bool(column % 2) if cells[0].left != cells[-1].left and rng.random() < 0.8 else rng.random() < 0.5
            )
            made[cell] = fronts.door(rng, style, size, closed, mirrored), rigid(None, centre)
        if cell in made:
            seams.append(
                fronts.border(size[1] + 2 * seam, size[2] + 2 * seam, seam, -0.002, 0.0002).moved(
                    rigid(None, centre * (0, 1, 1))
                )
            )
        if cell.kind == "shelf" or (cell.kind == CABINET.name and made[cell][0].articulation.states[0]):
            carcass += shelves(rng, photos, style.inside, centre - size / 2, centre + size / 2 - (0.04, 0, 0))
    # The renderer's shadows are too coarse to darken the gaps round the fronts.
    carcass.append(Surface(joined(seams), Material((style.front.texture * rng.uniform(0.1, 1.0)).astype(np.uint8))))
    chosen, piece_from_base = made.pop(target)
    base, neighbours = placed(carcass, invert(piece_from_base)), []
    for cell, (other, pose) in made.items():
        base_from_other = invert(piece_from_base) @ pose
        base += other.surfaces(base_from_other)
        extent = (DRAWER if cell.kind == DRAWER.name else CABINET).extent(other.articulation)
        neighbours.append((cell.kind, apply(base_from_other, extent)))
    rest = rigid(None, (0, 0, piece_from_base[2, 3]))
    return replace(chosen, parts=[base, chosen.parts[1]], rest=rest, neighbours=neighbours)


def shelves(rng: Generator, photos: PhotoPool, material: Material, low: Array, high: Array) -> list[Surface]:
    """Boards across a compartment, with things on them."""
    levels = np.linspace(low[2], high[2], int((high[2] - low[2]) / rng.uniform(0.22, 0.6)) + 2)
    surfaces = [Surface(between((*low[:2], z - _BOARD), (*high[:2], z)), material) for z in levels[1:-1]]
    for level in levels[:-1]:
        surfaces += contents(rng, photos, np.r_[low[:2], level], np.r_[high[:2], level + 0.8 * (levels[1] - levels[0])])
    return surfaces


def _plan(rng: Generator, kind: str) -> tuple[list[_Cell], float]:
    """The cells of a piece that has one of this kind, and its depth."""
    while True:
        form = str(rng.choice(["chest", "table", "desk", "cupboard", "mixed"], p=(0.22, 0.18, 0.1, 0.22, 0.28)))
        count = {"table": rng.integers(1, 4), "desk": rng.integers(2, 4)}.get(form, rng.choice([1, 1, 1, 2, 2, 3, 4]))
        table = form == "table"
        floor = rng.uniform(0.3, 0.68) if table else rng.choice([0.01, 0.06, 0.1, rng.uniform(0.1, 0.35)])
        floor += 1.0 * (form == "cupboard" and rng.random() < 0.3)
        height = rng.uniform(0.1, 0.2) if table else rng.triangular(0.3, 0.7, 1.2 if form == "desk" else 1.6)
        even, usual = rng.random() < 0.65, rng.triangular(0.26, 0.42, 0.65 if kind == CABINET.name else 1.0)
        cells, left = [], 0.0
        stack = _stack(rng, form, height)
        for column in range(count):
            width = usual if even else rng.uniform(0.28, 0.7)
            if form == "desk" and column == 1:
                width, stack = rng.uniform(0.5, 0.8), [("gap", 0.85), (DRAWER.name, 0.15)]
            elif form in ("desk", "mixed") or (not even and not table):
                stack = _stack(rng, form, height)
            levels = floor + height * np.cumsum([0, *(share for _, share in stack)]) / sum(s for _, s in stack)
            cells += [_Cell(name, left, left + width, *levels[row : row + 2]) for row, (name, _) in enumerate(stack)]
            left += width
        if any(cell.kind == kind for cell in cells) and all(_usable(cell) for cell in cells):
            return cells, rng.triangular(0.25, 0.36, 0.68)


def _usable(cell: _Cell) -> bool:
    width, height = cell.right - cell.left, cell.top - cell.bottom
    low, high = (0.6, 3.3) if cell.kind == CABINET.name else (0.11, 1.05) if cell.kind == DRAWER.name else (0, 99)
    return low < height / width < high and height > 0.095


def _stack(rng: Generator, form: str, height: float) -> list[tuple[str, float]]:
    """The cells of one column from the bottom up, with their relative heights."""
    door, drawer = CABINET.name, DRAWER.name
    if form == "table":
        return [(drawer, 1.0)]
    rows, growth = max(round(height / rng.uniform(0.12, 0.38)), 1), rng.choice([1, 1, rng.uniform(0.65, 1)])
    drawers = [(drawer, float(growth) ** min(row, 2)) for row in range(rows)]
    doors = [(door, 1.0)] * (1 + (height > 0.9 and rng.random() < 0.5))
    mixed = [[(door, 1.0), (drawer, 0.27)], [("shelf", 1.0), (drawer, 0.45)], [(drawer, 0.35), (door, 1.0)]]
    forms: dict[str, list[list[tuple[str, float]]]] = {"chest": [drawers], "cupboard": [doors]}
    options = forms.get(form, [drawers, drawers, doors, [("shelf", 1.0)], *mixed])
    return options[rng.integers(len(options))]


def _carcass(
    rng: Generator,
    photos: PhotoPool,
    style: Style,
    cells: list[_Cell],
    depth: float,
    x: float,
    margin: float,
    inset: bool,
) -> list[Surface]:
    """Boards round every cell up to the plane `x`, then the top, the legs and what stands on the piece."""
    frame, rim = margin - 0.003 if inset else margin + 0.008, rng.triangular(0.01, 0.02, 0.09) if inset else 0.0
    right, bottom, top = cells[-1].right, cells[0].bottom, cells[-1].top
    boards: list[Mesh] = []
    linings: list[Mesh] = []
    for cell in (cell for cell in cells if cell.kind != "gap"):
        size = cell.right - cell.left, cell.top - cell.bottom
        middle = rigid(None, (0, (cell.left + cell.right) / 2, (cell.bottom + cell.top) / 2))
        boards.append(fronts.border(*size, frame, -depth, x).moved(middle))
        linings.append(
            fronts.border(size[0] - frame, size[1] - frame, frame / 2 + 0.001, -depth, x - 0.02).moved(middle)
        )
        linings.append(between((-depth, cell.left + frame, cell.bottom), (0.004 - depth, cell.right - frame, cell.top)))
    left, right = -rim, right + rim
    boards += [between((-depth, y, bottom), (x, y + rim + 0.001, top)) for y in (left, right - rim) if inset]
    over, slab = float(rng.choice([0, 0.01, rng.uniform(0.01, 0.09)])), rng.uniform(0.012, 0.04)
    worktop = between((-depth, left - over, top), (over, right + over, top + slab))
    leg = rng.uniform(0.025, 0.07)
    if bottom < 0.13 and rng.random() < 0.55:
        boards += [between((-depth, c.left, 0), (x - leg / 2, c.right, bottom)) for c in cells if c.kind != "gap"]
    elif bottom < 1:
        corners = [(a, b) for a in (-depth, x - leg) for b in (left, right - leg)]
        boards += [between((a, b, 0), (a + leg, b + leg, bottom)) for a, b in corners]
    material = style.body if rng.random() < 0.65 else any_finish(rng, any_texture(rng, photos))
    dark = replace(style.inside, texture=(style.inside.texture * rng.uniform(0.15, 0.9)).astype(np.uint8))
    surfaces = [Surface(joined(boards), style.body), Surface(joined(linings), dark), Surface(worktop, material)]
    for _ in range(rng.choice([0, 0, 1, 3])):
        place = rng.uniform((0.12 - depth, left + 0.1), (-0.12, right - 0.1))
        surfaces += placed(clutter(rng, photos), rigid(None, (*place, top + slab)))
    return surfaces


def lookalike(rng: Generator, photos: PhotoPool) -> list[Surface]:
    """Open shelves, a table with no drawer, or a stack of plain boxes."""
    style, form = Style.any(rng, photos), rng.integers(3)
    width, depth = rng.uniform(0.4, 0.9), rng.uniform(0.25, 0.5)
    if form == 0:
        sizes = rng.uniform((0.25, 0.3, 0.1), (0.45, 0.6, 0.4), (rng.integers(1, 4), 3))
        lifts = sizes[:, 2].cumsum() - sizes[:, 2]
        return [
            x
            for size, z in zip(sizes, lifts, strict=True)
            for x in placed(block(rng, photos, size), rigid(None, (0, 0, z)))
        ]
    bottom, top = (0.05, rng.uniform(0.4, 1.1)) if form == 1 else (0.6, rng.uniform(0.62, 0.7))
    surfaces = _carcass(rng, photos, style, [_Cell("shelf", 0, width, bottom, top)], depth, 0.0, 0.02, True)
    if form == 1:
        surfaces += shelves(rng, photos, style.body, np.array([-depth, 0, bottom]), np.array([0, width, top]))
    return placed(surfaces, rigid(None, (depth / 2, -width / 2, 0)))


def drawer(rng: Generator, photos: PhotoPool) -> Specimen:
    """One drawer of a piece of furniture."""
    return built_in(rng, photos, DRAWER.name)


DRAWERS = ShapeGenerator(DRAWER, drawer, lookalike, FROM_THE_FRONT)
