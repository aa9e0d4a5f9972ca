import subprocess
import sys

import numpy as np
import pytest
import torch
from safetensors.torch import load_file

from recap_ros.demo import CLIP
from recap_ros.errors import RecapError
from recap_ros.geometry.resample import shrink
from recap_ros.inference.encoder import Encoder, encoder_checkpoint
from recap_ros.inference.network.dinov2 import Dinov2
from recap_ros.inference.runtime import Runtime
from recap_ros.io.videos import read_video

DEVICES = ["cpu", pytest.param("cuda", marks=pytest.mark.skipif(not torch.cuda.is_available(), reason="no GPU"))]


@pytest.mark.parametrize("device", DEVICES)
def test_deployed_tokens_match_the_float_encoder_at_any_size(device):
    encoder, exact = Encoder(Runtime(device)), Dinov2(load_file(encoder_checkpoint()))
    for size in ((224, 224), (140, 98), (224, 224)):
        image = shrink(next(read_video(CLIP)).image, *size)
        # Tokens have zero mean and unit variance, so their mean product is a cosine.
        assert np.mean(encoder(image) * exact(torch.tensor(image[None])).numpy()) > 0.96


def test_a_mask_of_cells_gives_their_tokens_in_their_places_and_zeros_elsewhere():
    encoder, image = Encoder(Runtime()), shrink(next(read_video(CLIP)).image, 224, 168)
    whole, cells = encoder(image), np.random.default_rng(0).random((12, 16)) < 0.7
    np.testing.assert_allclose(encoder(image, np.ones_like(cells)), whole, atol=1e-4)
    some = encoder(image, cells)[0]
    assert np.mean(some[cells] * whole[0, cells]) > 0.85
    assert not some[~cells].any()
    assert not encoder(image, np.zeros_like(cells)).any()


def test_a_warm_start_does_not_import_torch():
    script = "import sys; from recap_ros.pipeline import Pipeline; Pipeline(); print('torch' in sys.modules)"
    runs = [subprocess.run([sys.executable, "-c", script], capture_output=True, text=True, check=True) for _ in "12"]
    assert runs[1].stdout.strip() == "False"


def test_a_folder_without_the_encoder_is_named(tmp_path, monkeypatch):
    monkeypatch.setenv("RECAP_ENCODER", str(tmp_path))
    with pytest.raises(RecapError, match=f"cannot read the encoder {tmp_path}"):
        Encoder(Runtime())


def test_a_device_that_is_not_there_is_named():
    with pytest.raises(RecapError, match="'cuda:99' is not available"):
        Encoder(Runtime("cuda:99"))
