from pathlib import Path

import numpy as np
import pytest

from recap_offline.cli import train_urdf
from recap_offline.cli.main import main
from recap_offline.cli.train import conclude
from recap_offline.synthetic.textures import PhotoPool
from recap_offline.synthetic.urdf_generator import identifier, urdf_category, urdf_generator
from recap_offline.synthetic.urdf_object import Framing, read_object
from recap_offline.training import backdrops
from recap_offline.training.report import Check, Report
from recap_offline.training.urdf_route import fingerprint, nearest_model
from recap_ros.errors import RecapError
from recap_ros.inference.model_file import read_model
from recap_ros.io.images import read_image, write_image
from recap_ros.objects.category import Category, JointSpec

STAPLER = Path(__file__).parents[2] / "examples/stapler/stapler.urdf"


@pytest.fixture(autouse=True)
def small(monkeypatch, tmp_path):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(backdrops, "_GENERATED", 3)
    monkeypatch.setattr(train_urdf, "_UNSEEN_VIEWS", 2)


@pytest.mark.parametrize(
    ("text", "name"), [("Top-Lid", "top_lid"), ("topLid", "top_lid"), ("Tür 2", "tur_2"), ("7", "x_7"), ("__", "x")]
)
def test_any_name_becomes_one_that_a_topic_can_hold(text, name):
    assert identifier(text, "x") == name


def test_the_category_is_the_urdfs():
    category = urdf_category("stapler", read_object(STAPLER))
    assert category.parts == ("base", "arm")
    assert category.joints == (JointSpec("hinge", "revolute", "arm", (0, -1, 0), (0, 1.6), 0.8),)
    assert (category.width, category.width_axis) == (pytest.approx(0.16, abs=1e-3), 0)


def test_specimens_span_the_limits_in_many_colours_and_stand_on_the_floor(tmp_path):
    item, photos = read_object(STAPLER), PhotoPool(backdrops.backdrop_paths(None, tmp_path))
    generator = urdf_generator(urdf_category("stapler", item), item)
    specimens = [generator.specimen(np.random.default_rng(seed), photos) for seed in range(60)]
    states = [specimen.articulation.states[0] for specimen in specimens]
    assert min(states) == 0
    assert 1.5 < max(states) <= 1.6
    colours = [tuple(specimen.parts[1][1].material.texture[0, 0]) for specimen in specimens]
    assert 15 < colours.count((184, 23, 26)) < 35 < 15 + len(set(colours))
    lowest = min(surface.mesh.vertices[:, 2].min() for surface in specimens[0].surfaces(specimens[0].resting))
    assert lowest == pytest.approx(0.001, abs=1e-4)


def test_an_object_like_a_shipped_one_starts_from_it():
    assert (
        nearest_model(Category.shipped("laptop"), read_model("laptop", "object").tensors["layout.mean"]).path.stem
        == "laptop"
    )


def test_another_object_or_setting_gets_another_work_folder():
    item, shut = read_object(STAPLER), read_object(STAPLER, Framing(closed={"hinge": 0.1}))
    assert fingerprint(item, 1) == fingerprint(read_object(STAPLER), 1)
    assert len({fingerprint(item, 1), fingerprint(item, 2), fingerprint(shut, 1)}) == 3


def test_a_users_photos_are_shrunk_and_are_half_of_the_backdrops(tmp_path):
    (tmp_path / "room").mkdir()
    write_image(tmp_path / "room/wall.PNG", np.full((768, 1024, 3), 77, np.uint8))
    images = [read_image(path) for path in backdrops.backdrop_paths(tmp_path / "room", tmp_path)]
    assert [image.shape[:2] for image in images if (image == 77).all()] == [(384, 512)] * (len(images) // 2)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        (["--name", "My Stapler"], "try --name my_stapler"),
        (["--output", "model.pt"], "end in .safetensors"),
        (["--output", "taken.safetensors"], "--overwrite"),
        (["--output", "taken.safetensors/model.safetensors"], "cannot write"),
        (["--unit", "1000"], "160 m long"),
        (["--moving", "slide"], "no revolute or prismatic joint 'slide', only: hinge"),
        (["--closed-at", "arm=0"], "'arm' is not a moving joint"),
        (["--front", "z"], "different axes"),
        (["--closed", "0"], "--closed is not for training from a URDF"),
        (["--backdrops", "nowhere"], "no pictures in nowhere"),
        (["photos"], "alone"),
    ],
)
def test_faults_are_named_before_any_training(tmp_path, options, message):
    (tmp_path / "taken.safetensors").write_text("mine")
    with pytest.raises(SystemExit, match=message):
        main(["train", str(STAPLER), *options])
    assert not list(tmp_path.rglob("*.npy"))


def test_only_a_good_model_is_saved(tmp_path):
    (candidate := tmp_path / "candidate").write_text("new")
    (output := tmp_path / "lid.safetensors").write_text("old")

    def report(error):
        checks = [Check("found", 90, 80, at_most=False), Check("error", error, 8, advice="try harder")]
        return Report(Category.shipped("laptop"), checks, np.array([[0.0], [np.pi / 2]]), np.eye(3)[:2])

    with pytest.raises(RecapError, match=r"not saved .* try harder"):
        conclude(report(np.nan), candidate, output)
    assert output.read_text() == "old"
    conclude(report(3), candidate, output)
    assert output.read_text() == "new"
    assert report(3).lines()[0] == "hinge seen from 0 to 90 degrees"
    assert read_image(tmp_path / "lid_report.png").std() > 0


def test_a_token_training_runs_through_and_is_reported_as_a_failure(tmp_path, capsys):
    with pytest.raises(SystemExit, match="failed its checks"):
        main(["train", str(STAPLER), "--effort", "0.001", "--threads", "1"])
    assert "FAILED" in capsys.readouterr().out
    assert sorted(path.name for path in tmp_path.iterdir()) == ["stapler_failed.png", "stapler_work"]
    assert sorted(path.stem for path in tmp_path.rglob("*.safetensors")) == ["finder", "recap"]
