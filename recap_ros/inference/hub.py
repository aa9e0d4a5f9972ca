"""Checkpoints of other people's networks, from a folder or from the Hugging Face hub."""

from __future__ import annotations

import os
from pathlib import Path

from recap_ros.errors import RecapError

_CHECKPOINT = "model.safetensors"


def checkpoint(repository: str, variable: str, revision: str | None = None, name: str = _CHECKPOINT) -> Path:
    """A model's file in the folder that the environment `variable` names, else in the hub's cache, filled once."""
    if folder := os.environ.get(variable):
        return Path(folder).expanduser() / name
    from huggingface_hub import hf_hub_download, try_to_load_from_cache

    try:
        cached = try_to_load_from_cache(repository, name, revision=revision)
        return Path(cached if isinstance(cached, str) else hf_hub_download(repository, name, revision=revision))
    except Exception as error:
        raise RecapError(
            f"cannot download {repository} ({type(error).__name__}); "
            f"connect once, or set {variable} to a folder that holds its {name}"
        ) from error
