"""Model files: safetensors with JSON metadata, and the search path on which they are found."""

from __future__ import annotations

import hashlib
import json
import os
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
from safetensors import SafetensorError, safe_open
from safetensors.numpy import save

from recap_ros.arrays import Array
from recap_ros.errors import RecapError
from recap_ros.files import atomic_path
from recap_ros.inference.tokens import ENCODER, REVISION, TAPS

FORMAT_VERSION = 1
SHIPPED = Path(__file__).resolve().parents[1] / "models"
SUFFIX = ".safetensors"
_ENCODER = {"name": ENCODER, "revision": REVISION, "taps": list(TAPS)}


@dataclass(frozen=True, eq=False)
class ModelFile:
    """A model's metadata and tensors."""

    path: Path
    metadata: dict[str, Any]
    tensors: dict[str, Array]

    def group(self, prefix: str) -> dict[str, Array]:
        """The tensors named `<prefix>.<rest>`, by `<rest>`."""
        start = prefix + "."
        return {name.removeprefix(start): value for name, value in self.tensors.items() if name.startswith(start)}

    @property
    def digest(self) -> str:
        """A hash of the tensors, which another model can cite to name exactly this one."""
        return str(self.metadata["digest"])


def _digest(tensors: Mapping[str, Array]) -> str:
    digest = hashlib.sha256()
    for name in sorted(tensors):
        digest.update(name.encode() + tensors[name].tobytes())
    return digest.hexdigest()


def write_model(path: Path, kind: str, tensors: Mapping[str, Array], *, data: str, terms: str, **extra: Any) -> None:
    """Store a model with a description of its training `data` and their `terms`."""
    stored = {name: np.array(value, order="C") for name, value in tensors.items()}
    metadata = {"format": FORMAT_VERSION, "kind": kind, "encoder": _ENCODER, "data": data, "terms": terms, **extra}
    with atomic_path(path) as partial:
        partial.write_bytes(save(stored, {"recap": json.dumps({**metadata, "digest": _digest(stored)})}))


def read_metadata(path: Path) -> dict[str, Any]:
    """A model file's metadata, without reading its tensors; empty for another program's safetensors file."""
    try:
        with safe_open(path, "numpy") as file:
            metadata: dict[str, Any] = json.loads((file.metadata() or {}).get("recap", "{}"))
        if metadata.get("format", 0) > FORMAT_VERSION:
            raise RecapError(f"{path} has format {metadata['format']}; upgrade recap_ros to read it")
    except (OSError, SafetensorError, AttributeError, TypeError, ValueError) as error:
        raise RecapError(f"{path} is damaged or not a model ({error})") from error
    return metadata


def search_path() -> list[Path]:
    """The folders of `RECAP_MODEL_PATH`, then the shipped one."""
    folders = os.environ.get("RECAP_MODEL_PATH", "").split(os.pathsep)
    return [*(Path(folder).expanduser() for folder in folders if folder), SHIPPED]


def available(kind: str) -> list[str]:
    """The names of the models of one kind on the search path."""
    paths = {path.stem: path for folder in reversed(search_path()) for path in folder.glob(f"[!.]*{SUFFIX}")}
    return sorted(name for name, path in paths.items() if read_metadata(path).get("kind") == kind)


def read_model(name: str | Path, kind: str) -> ModelFile:
    """Load a model by path, or by name from the search path."""
    candidates = [folder / f"{name}{SUFFIX}" for folder in search_path()]
    if Path(name).suffix == SUFFIX:
        candidates = [Path(name).expanduser()]
    path = next((candidate for candidate in candidates if candidate.is_file()), None)
    if path is None:
        raise RecapError(f"no {kind} model '{name}'; available: {', '.join(available(kind)) or 'none'}")
    metadata = read_metadata(path)
    if not metadata:
        raise RecapError(f"{path} is not a recap_ros model")
    if metadata.get("kind") != kind:
        raise RecapError(f"{path} is a model of kind '{metadata.get('kind')}', not '{kind}'")
    if metadata.get("encoder") != _ENCODER:
        raise RecapError(f"{path} was trained for another encoder: {metadata.get('encoder')}")
    with safe_open(path, "numpy") as file:
        tensors = {key: file.get_tensor(key) for key in file.keys()}  # noqa: SIM118
    if _digest(tensors) != metadata.get("digest"):
        raise RecapError(f"{path} is damaged: its tensors do not match their checksum")
    return ModelFile(path, metadata, tensors)
