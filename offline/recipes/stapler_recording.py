"""Renders a recording of the example stapler, as a user would film one, to try `recap train` on pictures."""

from __future__ import annotations

import argparse
import json
from pathlib import Path

import cv2
import numpy as np

from recap_offline.evaluation.asset_views import CAMERA
from recap_offline.synthetic.props import block, clutter, reaching_arm
from recap_offline.synthetic.render import look_at, placed, render
from recap_offline.synthetic.stage import direction, lamps, standing
from recap_offline.synthetic.textures import PhotoPool
from recap_offline.synthetic.urdf_object import read_object
from recap_offline.training.backdrops import backdrop_paths
from recap_ros.geometry.kinematics import SIZE
from recap_ros.geometry.transforms import apply, invert, rigid, rotation_matrix
from recap_ros.io.images import write_image

STAPLER = Path(__file__).parents[2] / "examples/stapler/stapler.urdf"
FRAMES, ORBITS, NODS, OPENINGS, TOUCHES = 240, 3, 4.5, 11, 5


def record(urdf: Path, folder: Path, seed: int) -> None:
    """Walk round the object while it opens and shuts, now and then by a hand. It starts shut, seen from the front."""
    rng, item = np.random.default_rng(seed), read_object(urdf)
    photos, lights = PhotoPool(backdrop_paths(None, folder)), lamps(rng)
    radius = float(np.linalg.norm(item.specimen(item.limits[:, 1]).articulation.corners(), axis=1).max())
    desk = placed(block(rng, photos, np.array([10 * radius, 14 * radius, 0.02])), rigid(None, (0, 0, -0.021)))
    for angle in np.arange(7) * 0.9:
        desk += placed(clutter(rng, photos), standing(rng, direction(angle, 0) * (rng.uniform(3, 4) * radius + 0.1)))
    backdrop, truth = photos.patch(rng, CAMERA.width, CAMERA.height), []
    world_from_base = rigid(None, (0, 0, item.closed.articulation.layout[0, SIZE, 2] / 2))
    for name in ("images", "depth"):
        (folder / name).mkdir(exist_ok=True)
    for index, turn in enumerate(np.arange(FRAMES) * 2 * np.pi / FRAMES):
        specimen = item.specimen(item.limits[:, 1] * (0.5 - 0.55 * np.cos(OPENINGS * turn)).clip(0, 1))
        scene = specimen.surfaces(world_from_base) + desk
        if np.cos(TOUCHES * turn) < -0.75:
            tip = specimen.articulation.points(np.array([1]), np.array([[0.4, 0, 0.5]]))[0]
            scene += reaching_arm(np.random.default_rng(seed), apply(world_from_base, tip), np.array([0.3, 1, 0.6]))
        sight = direction(0.6 + ORBITS * turn, 0.65 - 0.38 * np.sin(NODS * turn))
        pose = look_at(radius * (2.9 + 0.4 * np.sin(7 * turn)) * sight, np.array([0, 0, 0.25 * radius]))
        pose = pose @ rigid(rotation_matrix(0.08 * np.sin(np.array([13, 17, 9]) * turn)))
        drawn = render(scene, lights, CAMERA, pose, backdrop, 3 * radius)
        image = cv2.GaussianBlur(drawn.image, (3, 3), 0.6) + 2 * rng.standard_normal(drawn.image.shape, np.float32)
        write_image(folder / f"images/{index:03}.jpg", image.clip(0, 255).astype(np.uint8))
        depth = drawn.depth * (1000 + 5 * rng.standard_normal(drawn.depth.shape, np.float32))
        cv2.imwrite(str(folder / f"depth/{index:03}.png"), depth.round().astype(np.uint16))
        box = cv2.boundingRect((drawn.labels > 0).astype(np.uint8))
        states, camera_from_base = specimen.articulation.states, invert(pose) @ world_from_base
        truth.append({"box": box, "states": states.tolist(), "camera_from_base": camera_from_base.tolist()})
    (folder / "truth.json").write_text(json.dumps(truth))


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path, help="gets images/, depth/ and truth.json, which training does not read")
    parser.add_argument("--urdf", type=Path, default=STAPLER, help="another object to film")
    parser.add_argument("--seed", type=int, default=0, help="chooses the desk and the lamps")
    record(**vars(parser.parse_args()))
