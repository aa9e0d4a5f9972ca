"""MediaPipe Pose as a peer. It is no dependency, so it runs in another Python."""

from __future__ import annotations

from collections.abc import Sequence
from pathlib import Path

from recap_offline.evaluation.peer import ask_peer
from recap_ros.arrays import Array, Image

REQUIREMENT = "mediapipe==0.10.21"


def mediapipe_joints(peer_python: Path, images: Sequence[Image]) -> Array:
    """The (N, 17, 2) joints that the full model finds in each still with its own detector; NaN if it finds nobody."""
    return _ask(peer_python, "joints", images)


def mediapipe_times(peer_python: Path, clips: Sequence[Array]) -> Array:
    """The (N, 2) wall and CPU seconds that the full model takes for each frame as it tracks (T, H, W, 3) clips."""
    return _ask(peer_python, "time", clips)


def _ask(peer_python: Path, job: str, images: Sequence[Array]) -> Array:
    return ask_peer("MediaPipe", REQUIREMENT, peer_python, job, images)
