from contextlib import closing

import pytest

from hand_built import picture, write_video
from recap_ros.errors import RecapError
from recap_ros.io.images import write_image
from recap_ros.io.outputs import OverlayWriter
from recap_ros.io.sources import open_source


@pytest.fixture(autouse=True)
def inputs(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    for name in ("a/x.png", "a/x.jpg", "b/x.png", "b/x_overlay.jpg"):
        (tmp_path / name).parent.mkdir(exist_ok=True)
        write_image(tmp_path / name, picture(*((64, 48) if name[0] == "a" else (31, 77))))
    write_video(tmp_path / "x.mp4", [picture()] * 3)
    (tmp_path / "link.png").symlink_to("a/x.png")


def write(path, *names):
    sources = [open_source(name) for name in names]
    with closing(OverlayWriter(path, sources)) as writer:
        for source in sources:
            for shot in source.shots():
                writer.write(source, shot, shot.image, shot.stamp)


def test_inputs_of_one_name_get_overlays_of_their_own(tmp_path):
    write(tmp_path / "out/deep", "a", "b/x.png", "x.mp4", "x.mp4")
    names = {"x_overlay.jpg", "x_overlay_2.jpg", "x_overlay_3.jpg", "x_overlay.mp4", "x_overlay_2.mp4"}
    assert {path.name for path in (tmp_path / "out/deep").iterdir()} == names


def test_an_input_with_an_overlays_name_is_left_alone(tmp_path):
    before = (tmp_path / "b/x_overlay.jpg").read_bytes()
    write(tmp_path / "b", "a/x.png", "b/x_overlay.jpg")
    assert (tmp_path / "b/x_overlay.jpg").read_bytes() == before
    assert (tmp_path / "b/x_overlay_2.jpg").exists()


def test_one_video_takes_frames_of_any_size(tmp_path):
    write(tmp_path / "all.mp4", "a", "b", "x.mp4")
    assert [shot.image.shape for shot in open_source("all.mp4").shots()] == [(48, 64, 3)] * 7


@pytest.mark.parametrize(
    ("output", "name", "cause"),
    [
        ("a/x.png", "a/x.png", "is an input"),
        ("link.png", "a/x.png", "is an input"),
        ("x.mp4", "x.mp4", "is an input"),
        ("a", "a/", "is an input"),
        ("one.png", "a", "holds one picture"),
        ("one.png", "x.mp4", "holds one picture"),
        ("one.gif", "x.mp4", "cannot write '.gif'"),
        ("x.mp4/one.mp4", "a", "cannot write"),
    ],
)
def test_a_bad_output_is_refused_before_any_work(tmp_path, output, name, cause):
    with pytest.raises(RecapError, match=cause):
        OverlayWriter(tmp_path / output, [open_source(name)])
