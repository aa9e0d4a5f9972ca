"""Where and how networks run. On a CPU, torch is imported only to fill the graph cache."""

from __future__ import annotations

import hashlib
import os
import re
import sys
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Protocol

import onnxruntime

from recap_ros.arrays import Array
from recap_ros.errors import RecapError
from recap_ros.files import atomic_path

if TYPE_CHECKING:
    from recap_ros.inference.network.deploy import Deployable


class Network(Protocol):
    """A network that is ready to run."""

    def __call__(self, *inputs: Array) -> list[Array]: ...


def cache_folder() -> Path:
    """Where compiled graphs are kept. Deleting it only makes the next start slower."""
    return Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache") / "recap_ros"


@dataclass(frozen=True)
class Runtime:
    """A device (`cpu`, `cuda` or `cuda:N`) and the number of threads that one network may use."""

    device: str = "cpu"
    threads: int = 2

    def __post_init__(self) -> None:
        if not re.fullmatch(r"cpu|cuda(:\d+)?", self.device):
            raise RecapError(f"unknown device '{self.device}'; use cpu, cuda or cuda:N")
        if self.threads < 1:
            raise RecapError(f"threads must be at least 1, got {self.threads}")

    def load(self, build: Callable[[], Deployable], weights: str | None) -> Network:
        """Make a network runnable. `weights` is any text that changes whenever its weights do.

        It is None for a network that is too large for a cached graph, which torch then runs itself.

        `build` imports its torch modules itself, from the `network` package beside its own module.
        """
        if self.device != "cpu":
            from recap_ros.inference.network.deploy import CudaNetwork

            return CudaNetwork(build(), self.device)
        if weights is None:
            from recap_ros.inference.network.deploy import eager_network

            return eager_network(build(), self.threads)
        path = cache_folder() / f"{_graph_key(build, weights)}.onnx"
        if not path.exists():
            from recap_ros.inference.network.deploy import export_graph

            network = build()
            try:
                with atomic_path(path) as partial:
                    export_graph(network, partial)
            except OSError as error:
                raise RecapError(f"cannot write to {path.parent} ({error.strerror}); set XDG_CACHE_HOME") from error
        return _Session(path, self.threads)


def _graph_key(build: Callable[[], Deployable], weights: str) -> str:
    owner = Path(str(sys.modules[build.__module__].__file__))
    folders = (Path(__file__).with_name("network"), owner.with_name("network"))
    digest = hashlib.sha256(f"{build.__qualname__} {onnxruntime.__version__} {weights}".encode())
    for source in (owner, *(path for folder in folders for path in sorted(folder.glob("*.py")))):
        digest.update(source.read_bytes())
    return digest.hexdigest()[:24]


class _Session:
    def __init__(self, path: Path, threads: int) -> None:
        options = onnxruntime.SessionOptions()
        options.intra_op_num_threads = threads
        options.log_severity_level = 3
        # Idle workers would otherwise keep a core busy between frames.
        options.add_session_config_entry("session.force_spinning_stop", "1")
        self._session = onnxruntime.InferenceSession(path, options, providers=["CPUExecutionProvider"])
        self._names = [value.name for value in self._session.get_inputs()]

    def __call__(self, *inputs: Array) -> list[Array]:
        return list(self._session.run(None, dict(zip(self._names, inputs, strict=True))))
