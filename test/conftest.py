from functools import partial
from types import SimpleNamespace

import cv2
import numpy as np
import pytest

from recap_offline.synthetic.textures import PhotoPool
from recap_ros.inference import errands


@pytest.fixture(scope="session")
def photos(tmp_path_factory):
    path = tmp_path_factory.mktemp("photos") / "clouds.png"
    cv2.imwrite(str(path), cv2.resize(np.random.default_rng(0).integers(256, size=(6, 6, 3), dtype=np.uint8), (99, 99)))
    return PhotoPool([path])


@pytest.fixture
def slow_processor(monkeypatch):
    """Every keyframe that may go to the background does, and is read three frames later. The list counts them."""
    submitted = []

    class Worker:
        def __init__(self, *_):
            pass

        def submit(self, *call):
            submitted.append(call)
            return SimpleNamespace(done=partial(next, iter([False, False]), True), result=partial(*call))

    monkeypatch.setattr(errands, "ThreadPoolExecutor", Worker)
    monkeypatch.setattr(errands, "_QUICK", 0)
    monkeypatch.setattr(errands, "_IDLE_SHARE", 0)
    return submitted
