from pathlib import Path

import cv2
import numpy as np
import pytest

from recap_offline.annotation.sam import Prompt
from recap_offline.cli.main import main
from recap_offline.label_free import own_object, pictures
from recap_offline.label_free.masks import find_masks
from recap_offline.label_free.mountings import starting_templates
from recap_offline.synthetic.render import Light, look_at, render
from recap_offline.synthetic.stage import direction
from recap_offline.synthetic.textures import flat
from recap_offline.synthetic.urdf_object import read_object
from recap_offline.training import backdrops
from recap_ros.frame import Frame
from recap_ros.geometry import boxes
from recap_ros.geometry.camera import Camera
from recap_ros.inference.encoder import Encoder
from recap_ros.inference.runtime import Runtime
from recap_ros.io.images import read_image, write_image
from recap_ros.io.shot import Shot
from recap_ros.io.sources import Source

STAPLER = Path(__file__).parents[2] / "examples/stapler/stapler.urdf"
CAMERA, GREEN = Camera.guess(240, 180), (0, 200, 0)
OPTIONS = {"--joint": "hinge:revolute:arm", "--closed": "0.png", "--open": "5.png", "--box": "80,70,80,70"}


@pytest.fixture(scope="module")
def photos(tmp_path_factory):
    """The stapler before a green screen."""
    folder, item = tmp_path_factory.mktemp("stapler"), read_object(STAPLER)
    for index in range(40):
        scene = item.specimen([0.7 - 0.7 * np.cos(index * np.pi / 5)]).surfaces(np.eye(4))
        pose = look_at(0.33 * direction(0.6 + index / 20, 0.4), np.array([0, 0, 0.04]))
        drawn = render(scene, [Light(np.ones(3), np.ones(3), 0.5, 1)], CAMERA, pose, flat(GREEN))
        write_image(folder / f"{index}.png", drawn.image)
    return folder


def keyed(image):
    return (image != GREEN).any(-1)


def train(photos, output, **changes):
    options = {**OPTIONS, "--output": output / "stapler.safetensors", **{f"--{k}": v for k, v in changes.items()}}
    with pytest.MonkeyPatch.context() as patch:
        patch.chdir(photos)
        with pytest.raises(SystemExit) as ended:
            main(["train", ".", "--threads", "1", *(f"{k}={v}" for k, v in options.items() if v is not None)])
    return str(ended.value)


@pytest.mark.parametrize(
    ("changes", "message"),
    [
        ({"joint": None}, "say what moves"),
        ({"joint": "hinge:ball:arm"}, "revolute or prismatic"),
        ({"joint": "hinge:revolute:base"}, "name of its own"),
        ({"joint": None, "category": "0.png"}, "category file"),
        ({"open": None}, "one --open for each joint"),
        ({"open": "0.png"}, "same picture"),
        ({"open": "missing.png"}, "missing.png"),
        ({"open": "1.5"}, "photos have no times"),
        ({"box": None}, "--box or --click"),
        ({"box": "300,10,50,50"}, "outside its 240x180 picture"),
    ],
)
def test_a_fault_is_named_before_any_work(photos, tmp_path, changes, message):
    assert message in train(photos, tmp_path, **changes)
    assert not list(tmp_path.glob("*/*"))


def test_too_few_pictures_are_refused(photos, tmp_path, monkeypatch):
    monkeypatch.setattr(pictures, "LEAST_PICTURES", 41)
    assert "too few pictures: 40" in train(photos, tmp_path)


def test_a_long_recording_is_thinned_evenly_but_keeps_its_references():
    class Long(Source):
        def shots(self, skip):
            return (Shot("long", index, flat(GREEN, 4, 2), 100 + index / 10) for index in range(1500))

    chosen = pictures.select_pictures([Long("long", "video")], ["0", "12.3s"], None)
    numbers = [round(10 * (frame.stamp - 100)) for frame in chosen.frames]
    assert numbers == sorted([*range(0, 1500, 8), 123])
    assert [numbers[index] for index in chosen.references] == [0, 123]


def test_one_prompt_finds_the_object_in_other_pictures_and_not_in_an_empty_one(photos):
    class Keyer:
        """Gives what is not green within the prompt's box, so its mask is only as good as that box."""

        def __call__(self, image, prompt):
            inside = cv2.fillConvexPoly(
                np.zeros(image.shape[:2]), boxes.corners(prompt.box).astype(int)[[0, 1, 3, 2]], 1
            )
            return keyed(image) & (inside > 0), 1.0

        def candidates(self, image, prompt):
            return self(image, prompt)[0][None], np.ones(1)

    images = [*(read_image(photos / f"{index}.png") for index in range(4)), flat(GREEN, 240, 180)]
    prompts = {0: Prompt(np.array([0.0, 0, 239, 179]))}
    *masks, empty = find_masks([Frame(x, CAMERA) for x in images], prompts, Encoder(Runtime(threads=1)), Keyer())
    assert empty is None
    for image, mask in zip(images, masks, strict=False):
        assert (mask & keyed(image)).sum() > 0.8 * (mask | keyed(image)).sum()


def test_a_model_that_has_learned_nothing_is_reported_and_not_saved(photos, tmp_path, monkeypatch, capsys):
    monkeypatch.setattr(backdrops, "_GENERATED", 3)
    monkeypatch.setattr(own_object, "Segmenter", lambda runtime: None)
    monkeypatch.setattr(own_object, "find_masks", lambda frames, *_: [keyed(frame.image) for frame in frames])
    monkeypatch.setattr(own_object, "starting_templates", lambda category: starting_templates(category)[7:8])
    (tmp_path / "stapler.yaml").write_text("name: stapler\njoints: [{name: hinge, type: revolute, child: arm}]")
    message = train(photos, tmp_path, joint=None, category=tmp_path / "stapler.yaml", effort=0.001)
    assert "failed its checks and was not saved" in message
    printed = capsys.readouterr().out
    assert "ok     masks covered by the fitted boxes" in printed
    assert "FAILED found in held-out pictures" in printed
    assert not list(tmp_path.glob("*.safetensors"))
    assert (tmp_path / "stapler_failed.png").exists()
    assert (tmp_path / "stapler_work/masks.jpg").exists()
