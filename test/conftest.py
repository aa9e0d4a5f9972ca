import cv2
import numpy as np
import pytest

from recap_offline.synthetic.textures import PhotoPool


@pytest.fixture(scope="session")
def photos(tmp_path_factory):
    path = tmp_path_factory.mktemp("photos") / "clouds.png"
    cv2.imwrite(str(path), cv2.resize(np.random.default_rng(0).integers(256, size=(6, 6, 3), dtype=np.uint8), (99, 99)))
    return PhotoPool([path])
