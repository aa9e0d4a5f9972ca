"""Training samples of rendered people from all sides. Photos seldom show who is walking out of the frame."""

from __future__ import annotations

import numpy as np

from recap_offline.synthetic import figure
from recap_offline.synthetic.gestures import gesturing, walking
from recap_offline.synthetic.people_clips import any_look, keypoints
from recap_offline.synthetic.render import Light, look_at, render
from recap_offline.synthetic.stage import direction
from recap_offline.synthetic.textures import PhotoPool
from recap_offline.training.cache import Sample
from recap_offline.training.people_samples import crop_sample
from recap_offline.training.people_shots import UNKNOWN, Figure, Shot, cut, random_frame
from recap_ros.geometry.camera import Camera
from recap_ros.geometry.transforms import apply, invert
from recap_ros.people.result import COCO_JOINTS

_FIGURES = 60
_SIZE = (240, 320)
_WALKING, _LEAVING, _CUT = 0.65, 0.4, 0.4
_LEAST_POINTS = 60
_HIDDEN = np.array([0.2 if name.endswith(("elbow", "wrist")) else 0.05 if "eye" in name else 1 for name in COCO_JOINTS])
"""A joint that is this many metres behind what the camera sees there has no label."""


class WalkerSampler:
    """Renders adults who walk or gesture, before `backdrops`. It needs the `anny` package."""

    def __init__(self, backdrops: PhotoPool) -> None:
        self._backdrops = backdrops
        self._figures = [figure.Figure(any_look(np.random.default_rng(seed))) for seed in range(_FIGURES)]

    def crop(self, rng: np.random.Generator) -> Sample:
        """A crop with joints, but no parts."""
        shot = self._shot(rng)
        if rng.random() < _LEAVING:
            frame = np.array([0.0, 0.0, *shot.size])
            frame[rng.choice([0, 2])] = np.quantile(shot.figures[0].points[:, 0], rng.uniform(0.15, 0.85))
            shot = _framed(shot, cut(shot, frame))
        if rng.random() < _CUT:
            shot = _framed(shot, cut(shot, random_frame(shot, shot.figures[0], rng)))
        return crop_sample(shot, shot.figures[0], self._backdrops.patch(rng, *_SIZE), rng)

    def _shot(self, rng: np.random.Generator) -> Shot:
        walks, time = rng.random() < _WALKING, rng.uniform(0, 3)
        arms, legs = walking(rng.uniform(0.5, 1.4) * walks)
        arms = arms if walks else gesturing(rng, time)
        body, sides = self._figures[rng.integers(_FIGURES)].pose(arms(time), {"left": 1, "right": 2}, legs(time))
        azimuth = rng.choice([-1, 1]) * rng.normal(np.pi / 2, 0.6) if walks else rng.normal(0, 0.9)
        distance, middle = rng.uniform(1.6, 4), np.array([0, 0, 1.0])
        world_from_camera = look_at(distance * direction(azimuth, 0) + (0, 0, rng.uniform(0.7, 2)), middle)
        camera = Camera.from_fov(*_SIZE, 2 * np.arctan(0.85 / distance))
        lights = [
            Light(7 * direction(rng.normal(azimuth, 0.9), rng.uniform(0.3, 1.2)), np.full(3, power), 0.4, 3.0)
            for power in rng.uniform((0.5, 0.2), (1.0, 0.6))
        ]
        seen = render(body, lights, camera, world_from_camera, self._backdrops.patch(rng, *_SIZE), 1.1, middle)

        points = apply(invert(world_from_camera), keypoints(sides)[: len(COCO_JOINTS)])
        joints = camera.project(points)
        x, y = np.nan_to_num(joints).round().astype(int).clip(0, np.array(_SIZE) - 1).T
        joints[(seen.depth[y, x] > 0) & (points[:, 2] - seen.depth[y, x] > _HIDDEN)] = np.nan
        person = Figure(joints, np.isfinite(points[:, 0]), np.argwhere(seen.depth > 0)[::7, ::-1].astype(float))
        return Shot(seen.image, [person], np.full(seen.depth.shape, UNKNOWN, np.uint8), np.zeros((0, 4)))


def _framed(whole: Shot, part: Shot) -> Shot:
    return part if len(part.figures[0].points) >= _LEAST_POINTS else whole
