"""Asking a peer. A peer is no dependency, so a small worker script runs it in another Python."""

from __future__ import annotations

import subprocess
import tempfile
from collections.abc import Sequence
from pathlib import Path

import numpy as np

from recap_ros.arrays import Array
from recap_ros.errors import RecapError


def ask_peer(name: str, requirement: str, peer_python: Path, job: str, arrays: Sequence[Array]) -> Array:
    """Run `<name>_worker.py JOB ARRAYS.npz RESULT.npy`, which lies beside this file, and return its result."""
    worker = Path(__file__).with_name(f"{name.lower()}_worker.py")
    with tempfile.TemporaryDirectory() as folder:
        source, target = Path(folder, "arrays.npz"), Path(folder, "result.npy")
        np.savez(source, *map(np.ascontiguousarray, arrays))
        try:
            # -I keeps this environment's PYTHONPATH out of the peer's.
            run = subprocess.run([peer_python, "-I", worker, job, source, target], capture_output=True, text=True)
        except OSError as error:
            raise RecapError(f"cannot run the peer's Python {peer_python}: {error.strerror}") from error
        if run.returncode or not target.exists():
            cause = run.stderr.strip().rpartition("\n")[2] or "no output"
            raise RecapError(f"{name} failed in {peer_python} ({cause}); that Python needs {requirement}")
        return np.asarray(np.load(target))
