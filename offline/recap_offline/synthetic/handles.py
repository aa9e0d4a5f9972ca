"""Knobs, bars and pulls, on a front that faces x."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np
from numpy.random import Generator

from recap_offline.synthetic.mesh import Mesh, between, cuboid, joined, lathe, tube
from recap_offline.synthetic.render import Material, Surface
from recap_offline.synthetic.textures import any_finish, flat, grey, metal
from recap_ros.geometry.transforms import rigid, rotation_matrix

Z_TO_X = rigid(rotation_matrix((0, np.pi / 2, 0)))
_UPRIGHT = rigid(rotation_matrix((np.pi / 2, 0, 0)))


@dataclass(frozen=True, eq=False)
class HandleStyle:
    """The handles of one piece of furniture. The `kind` is knob, bar, bow, cup, slot, rail or none."""

    kind: str
    material: Material
    length: float
    reach: float
    radius: float

    @classmethod
    def any(
        cls, rng: Generator, body: Material, kinds: str = "knob knob bar bar bow cup slot rail none"
    ) -> HandleStyle:
        """One of the named kinds, in metal, black or the body's own material."""
        kind = str(rng.choice(kinds.split()))
        dark = any_finish(rng, flat(grey(rng, 5, 70)))
        material = dark if kind == "slot" else (metal(rng), metal(rng), dark, body)[rng.integers(4)]
        return cls(
            kind,
            material,
            rng.uniform(0.07, 0.14) * rng.choice([1, 1, 2.2]),
            *rng.uniform((0.02, 0.003), (0.04, 0.009)),
        )

    def at(self, y: float, z: float, room: float, upright: bool = False) -> list[Surface]:
        """A handle in the plane x = 0, at most `room` long."""
        if self.kind == "none":
            return []
        mesh = self._mesh(room if self.kind == "rail" else min(self.length, 0.8 * room))
        return [Surface(mesh.moved(rigid(None, (0, y, z)) @ (_UPRIGHT if upright else np.eye(4))), self.material)]

    def _mesh(self, length: float) -> Mesh:
        half, reach, radius = length / 2, self.reach, self.radius
        if self.kind == "knob":
            radii = np.array([0.4, 0.4, 1, 0.9, 0]) * (0.008 + 1.6 * radius)
            return lathe(radii, np.array([0, 0.4, 0.65, 0.9, 1]) * reach, 8).moved(Z_TO_X)
        if self.kind == "bar":
            posts = [cuboid((reach, 2 * radius, 1.6 * radius), (reach / 2, side * 0.8 * half, 0)) for side in (-1, 1)]
            return joined([tube(np.array([(reach, -half, 0), (reach, half, 0)]), radius, radius), *posts])
        if self.kind == "bow":
            arc = np.linspace(0, np.pi, 8)
            path = np.c_[reach * np.abs(np.sin(arc)) ** 0.6, half * np.cos(arc), 2 * (radius - 0.006) * np.sin(arc)]
            return tube(path, 0.7 * radius, radius)
        depth = {"cup": 0.6 * reach, "slot": 0.001, "rail": 0.3 * reach}[self.kind]
        return between((0, -half, -0.006 - radius), (depth, half, 0.006 + radius))
