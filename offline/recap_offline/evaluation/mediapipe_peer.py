"""MediaPipe Pose as a peer. It is no dependency, so it runs in another Python."""

from __future__ import annotations

import subprocess
import tempfile
from collections.abc import Sequence
from pathlib import Path

import numpy as np

from recap_ros.arrays import Array, Image
from recap_ros.errors import RecapError

REQUIREMENT = "mediapipe==0.10.21"
_WORKER = Path(__file__).with_name("mediapipe_worker.py")


def mediapipe_joints(peer_python: Path, images: Sequence[Image]) -> Array:
    """The (N, 17, 2) joints that the full model finds in each still with its own detector; NaN if it finds nobody."""
    return _ask(peer_python, "joints", images)


def mediapipe_times(peer_python: Path, clips: Sequence[Array]) -> Array:
    """The (N, 2) wall and CPU seconds that the full model takes for each frame as it tracks (T, H, W, 3) clips."""
    return _ask(peer_python, "time", clips)


def _ask(peer_python: Path, job: str, images: Sequence[Array]) -> Array:
    with tempfile.TemporaryDirectory() as folder:
        source, target = Path(folder, "images.npz"), Path(folder, "result.npy")
        np.savez(source, *map(np.ascontiguousarray, images))
        try:
            # -I keeps this environment's PYTHONPATH out of the peer's.
            run = subprocess.run([peer_python, "-I", _WORKER, job, source, target], capture_output=True, text=True)
        except OSError as error:
            raise RecapError(f"cannot run the peer's Python {peer_python}: {error.strerror}") from error
        if run.returncode or not target.exists():
            cause = run.stderr.strip().rpartition("\n")[2] or "no output"
            raise RecapError(f"MediaPipe failed in {peer_python} ({cause}); that Python needs {REQUIREMENT}")
        return np.asarray(np.load(target))
