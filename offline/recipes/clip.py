"""Rebuilds the embedded demo clip and its truth. It needs `pip install anny` and ffmpeg, and uses no photo."""

from __future__ import annotations

import argparse
import json
import subprocess
import tempfile
from dataclasses import replace
from pathlib import Path
from typing import Any

import cv2
import numpy as np
from tqdm import trange

from recap_offline.synthetic.figure import Figure
from recap_offline.synthetic.laptop import laptop
from recap_offline.synthetic.mesh import lathe, slab
from recap_offline.synthetic.render import Light, Material, Surface, look_at, placed, render
from recap_offline.synthetic.specimen import Specimen
from recap_offline.synthetic.stage import direction
from recap_offline.synthetic.textures import PhotoPool, flat, mottled
from recap_ros.arrays import Array
from recap_ros.geometry.camera import Camera
from recap_ros.geometry.transforms import apply, invert, rigid, rotation_matrix

FPS, FRAMES = 30, 180
CAMERA = Camera.from_fov(640, 480, np.radians(58))
FINE = 2
LAPTOP_SEED = 7
ARM_LABELS = {"left": 10, "right": 11}
TABLE = 0.78
"""The height of the table's top, whose middle is the world's origin."""


def room() -> list[Surface]:
    """A table with a mug and a book, in front of a wall with a shelf."""
    rng = np.random.default_rng(0)

    def box(size: tuple[float, ...], centre: tuple[float, ...], texture: Any, gloss: float = 0.0) -> list[Surface]:
        material = Material(texture if np.ndim(texture) == 3 else flat(texture), gloss)
        return placed((Surface(mesh, material) for mesh in slab(size, 0.004)), rigid(None, centre))

    mug = lathe((0, 0.038, 0.04, 0.04, 0.035, 0.034, 0), (0, 0, 0.004, 0.095, 0.095, 0.01, 0.01), sides=24)
    surfaces = [
        *box(
            (0.8, 1.7, 0.035),
            (0.1, 0, -0.0175),
            mottled(rng, np.array([196, 152, 108]), 512, 512, 0.05, (160, 5)),
            0.05,
        ),
        *box((6, 8, 0.02), (0, 0, -TABLE), mottled(rng, np.array([128, 124, 120]), 512, 512, 0.04, (200, 200))),
        *box((0.05, 8, 4), (-1.7, 0, 1), mottled(rng, np.array([218, 214, 204]), 64, 64, 0.01, (8, 8))),
        *box((0.04, 8, 0.1), (-1.67, 0, 0.05 - TABLE), (240, 240, 238)),
        *box((0.25, 0.9, 0.03), (-1.55, -1.0, 0.42), (150, 110, 75)),
        *box((0.15, 0.22, 0.025), (0.12, 0.3, 0.0125), (60, 120, 90)),
        Surface(mug.moved(rigid(None, (0.3, 0.12, 0))), Material(flat((200, 70, 55)), 0.3, 30)),
    ]
    for index in range(9):
        height = rng.uniform(0.18, 0.26)
        surfaces += box(
            (0.16, 0.04, height), (-1.55, -1.3 + 0.045 * index, 0.435 + height / 2), rng.uniform(50, 200, 3)
        )
    return surfaces


def demo_laptop() -> Specimen:
    """One of the generator's laptops, with a colour gradient for any photo that it might show."""
    with tempfile.TemporaryDirectory() as folder:
        wallpaper = Path(folder) / "wallpaper.png"
        corners = np.array([[(160, 60, 20), (200, 140, 40)], [(120, 40, 90), (60, 120, 230)]], np.uint8)
        cv2.imwrite(str(wallpaper), cv2.resize(corners, (64, 64)))
        return laptop(np.random.default_rng([2**31, LAPTOP_SEED]), PhotoPool([wallpaper]))


def arm_directions(phase: float) -> dict[str, tuple[Array, Array]]:
    """The figure waves with one arm, and lifts and bends the other."""
    swing, wave = (1 - np.cos(phase)) / 2, np.sin(3 * phase)
    return {
        "right": (direction(-1.3, -0.75 + 0.5 * swing), direction(-1.1, 0.95 + 0.2 * swing + 0.28 * wave)),
        "left": (direction(1.35, -1.05 + 0.55 * swing), direction(1.0, -0.55 + 1.4 * swing)),
    }


def main() -> None:
    """Render a laptop that opens and shuts again while a figure moves its arms."""
    parser = argparse.ArgumentParser(description=main.__doc__)
    parser.add_argument("--output", type=Path, default=Path("recap_ros/demo"), help="folder for the clip and its truth")
    folder = parser.parse_args().output
    figure, specimen, still = Figure(), demo_laptop(), room()
    world_from_base = rigid(rotation_matrix((0, 0, 0.5)), (0.2, -0.2, specimen.articulation.layout[0, 0, 2] / 2))
    world_from_figure = rigid(rotation_matrix((0, 0, -0.12)), (-0.9, 0.2, -TABLE))
    world_from_camera = look_at(np.array([1.35, 0, 0.62]), np.array([-0.3, 0, 0.3]))
    camera_from_figure = invert(world_from_camera) @ world_from_figure
    lights = [
        Light(np.array([2.5, -2.0, 3.0]), np.array([0.8, 0.77, 0.72]), ambient=0.45, softness=4.0),
        Light(np.array([1.5, 2.0, 4.0]), np.array([0.42, 0.44, 0.48]), ambient=0.4, softness=4.0),
    ]
    fine = Camera.from_fov(CAMERA.width * FINE, CAMERA.height * FINE, np.radians(58))
    frames, video = [], bytearray()
    for index in trange(FRAMES, unit="frame"):
        phase = 2 * np.pi * index / FRAMES
        hinge = np.radians(77.5 - 42.5 * np.cos(phase))
        opened = replace(specimen, articulation=replace(specimen.articulation, states=np.array([hinge])))
        body, joints = figure.pose(arm_directions(phase), ARM_LABELS)
        scene = still + opened.surfaces(world_from_base) + placed(body, world_from_figure)
        rendering = render(scene, lights, fine, world_from_camera, flat((0, 0, 0)), shadow_reach=1.8)
        video += cv2.resize(rendering.image, (CAMERA.width, CAMERA.height), interpolation=cv2.INTER_AREA).tobytes()
        truth = {"hinge": round(hinge, 5), "camera_from_base": _listed(invert(world_from_camera) @ world_from_base, 5)}
        for side, label in ARM_LABELS.items():
            contours = cv2.findContours(
                (rendering.labels == label).astype(np.uint8), cv2.RETR_EXTERNAL, cv2.CHAIN_APPROX_NONE
            )[0]
            outline = (cv2.approxPolyDP(max(contours, key=cv2.contourArea), 2.0, True)[:, 0] + 0.5) / FINE - 0.5
            points = {name: _listed(apply(camera_from_figure, point), 3) for name, point in joints[side].items()}
            truth[f"{side}_arm"] = {"outline": _listed(outline, 0), **points}
        frames.append(truth)

    source = ["-f", "rawvideo", "-pix_fmt", "rgb24", "-s", f"{CAMERA.width}x{CAMERA.height}", "-r", str(FPS), "-i", "-"]
    encoding = ["-c:v", "libx264", "-crf", "19", "-pix_fmt", "yuv420p", "-y", str(folder.resolve() / "clip.mp4")]
    subprocess.run(["ffmpeg", "-loglevel", "error", *source, *encoding], input=video, check=True)
    camera = {name: getattr(CAMERA, name) for name in ("width", "height", "fx", "fy", "cx", "cy")}
    (folder / "truth.json").write_text(
        json.dumps({"camera": camera, "fps": FPS, "frames": frames}, separators=(",", ":"))
    )


def _listed(values: Array, digits: int) -> Any:
    return values.round(digits).tolist()


if __name__ == "__main__":
    main()
