from functools import partial

import numpy as np
import pytest
import torch

import tiny_vggt
from recap_offline.synthetic.laptop import LAPTOPS
from recap_offline.training.backbones import BACKBONES
from recap_offline.training.cache import TokenCache, fill_cache
from recap_offline.training.loop import Schedule
from recap_offline.training.object_model import train_recap
from recap_offline.training.renders import object_sample
from recap_ros.errors import RecapError
from recap_ros.frame import Frame
from recap_ros.geometry.camera import Camera
from recap_ros.inference.encoder import Encoder
from recap_ros.inference.network.finder import FinderNet
from recap_ros.inference.runtime import Runtime
from recap_ros.objects.estimate import MAP_CELLS
from recap_ros.objects.model import ObjectModel
from recap_ros.objects.network.recap import Recap
from recap_ros.objects.network.vggt import load_backbone, load_encoder
from recap_ros.objects.vggt_files import vggt_files

DEVICE = "cuda" if torch.cuda.is_available() else "cpu"

UPSTREAM = [
    [0.99908, 0.94571, -0.05893, 2.92358],
    [0.74343, 2.14323, -0.01963, 2.18115],
    [0.55602, 1.87295, -0.04126, 2.41582],
    [0.55926, 0.64256, 0.06054, 2.16343],
]
"""The points and confidences that facebookresearch/vggt's own code gives at four pixels, with the same weights."""


@torch.no_grad()
def test_the_output_is_upstreams(tmp_path):
    paths = tiny_vggt.write_checkpoints(tmp_path)
    backbone, tokens = load_backbone(*paths), load_encoder(*paths)(torch.tensor(tiny_vggt.pixels()))
    points, confidence = backbone.head(backbone.relate(backbone.embed(tokens)).chunk(4, -1))
    ours = torch.cat([points, 1 + confidence.exp()[..., None]], -1)[0, [0, 20, 45, 69], [3, 60, 31, 69]]
    np.testing.assert_allclose(ours, UPSTREAM, atol=1e-4)


@torch.no_grad()
def test_fresh_modules_leave_its_points_unchanged(tmp_path):
    backbone = load_backbone(*tiny_vggt.write_checkpoints(tmp_path, pairs=4))
    tokens = torch.randn(1, 5, 5, backbone.token_width)
    frozen = backbone.decode(backbone.relate(backbone.embed(tokens)))[0]
    torch.testing.assert_close(Recap(backbone, LAPTOPS.category).eval().predict(tokens).points, frozen)


def test_a_model_trains_and_runs_on_it_and_on_no_other(tmp_path, monkeypatch, photos):
    tiny_vggt.write_checkpoints(tmp_path, side=37, pairs=1)
    monkeypatch.setenv("RECAP_VGGT", str(tmp_path / "vggt"))
    monkeypatch.setenv("RECAP_VGGT_SEMANTICS", str(tmp_path / "semantics"))
    vggt, path = BACKBONES["vggt"], tmp_path / "laptop.safetensors"
    sampler = partial(object_sample, LAPTOPS, photos, side=vggt.side)
    fill_cache(tmp_path / "crops", sampler, 2, DEVICE, encoder=vggt.encoder, keep_pixels=True)
    cache = TokenCache(tmp_path / "crops", DEVICE)
    trained = train_recap(LAPTOPS.category, cache, Schedule(steps=2, batch=1), tmp_path / "checkpoint", backbone=vggt)
    assert trained.network.own.input_prompt.projection.weight.any()
    trained.write(path, FinderNet(32), data="", terms="")

    encoder = Encoder(Runtime(DEVICE, 1))
    model, pixels = ObjectModel(str(path), encoder), cache.field("pixels")[:1]
    with torch.no_grad():
        expected = trained.network(cache.batch([0])["tokens"].float())[6][0].cpu()
    assert expected.shape == (MAP_CELLS, MAP_CELLS, 3)
    assert np.median(np.abs(model.read(pixels).coordinates - expected.numpy())) < 0.01
    camera, shown = Camera.guess(518, 518), []
    monkeypatch.setattr(model, "network", lambda crop, run=model.network: shown.append(crop.shape) or run(crop))
    model.look(Frame(pixels[0], camera), model.lens_on(np.array([50.0, 50, 450, 450]), camera))
    assert shown == [(1, 518, 518, 3)]

    tiny_vggt.write_checkpoints(tmp_path, side=37, pairs=1, seed=1)
    with pytest.raises(RecapError, match="trained on another backbone"):
        ObjectModel(str(path), encoder)


def test_a_folder_without_the_checkpoint_is_named(tmp_path, monkeypatch):
    monkeypatch.setenv("RECAP_VGGT", str(tmp_path))
    with pytest.raises(RecapError, match=f"cannot read {tmp_path}.* as facebook/VGGT-1B"):
        vggt_files()
