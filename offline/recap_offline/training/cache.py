"""Encoding training samples once, so that heads train on stored tokens."""

from __future__ import annotations

import json
import os
from collections.abc import Callable, Iterator
from pathlib import Path

import cv2
import numpy as np
import torch
from safetensors.torch import load_file
from torch import Tensor
from torch.utils.data import DataLoader, Dataset
from tqdm import tqdm

from recap_offline.training.team import Team
from recap_ros.arrays import Array
from recap_ros.files import atomic_path
from recap_ros.inference.encoder import Encoder, encoder_checkpoint
from recap_ros.inference.network.dinov2 import Dinov2
from recap_ros.inference.runtime import Runtime

Sample = dict[str, Array]
"""Arrays whose shapes are the same in every sample. `pixels` is the RGB image to encode, and `cells`, if it is
there, the mask of the tokens that are wanted."""
Sampler = Callable[[np.random.Generator], Sample]
Batch = dict[str, Tensor]

_CHUNK = 64
_WEIGHT_LEVELS = 64


class TokenCache:
    """A folder of encoded samples, from which batches are drawn. A GPU holds all of it; a CPU maps it from disk."""

    def __init__(self, folder: Path, device: str) -> None:
        self.device = device
        self._fields = {path.stem: torch.from_numpy(np.load(path, mmap_mode="c")) for path in folder.glob("*.npy")}
        self._fields = {name: field.to(device) for name, field in self._fields.items()}

    def __len__(self) -> int:
        return len(self._fields["tokens"])

    def field(self, name: str) -> Array:
        """One small field of all samples."""
        return self._fields[name].cpu().numpy()

    def batch(self, indices: Array) -> Batch:
        """These samples, with `tokens` as (B, rows, columns, TOKEN_WIDTH) floats."""
        chosen = torch.as_tensor(indices, device=self.device)
        batch = {name: field[chosen] for name, field in self._fields.items()}
        batch["tokens"] = batch["tokens"].to(torch.bfloat16 if chosen.is_cuda else torch.float32)
        batch["tokens"] *= batch.pop("token_scales")
        return batch

    def draw(self, rng: np.random.Generator, size: int) -> Batch:
        """A random batch."""
        return self.batch(rng.integers(len(self), size=size))


def drop_channels(tokens: Tensor, share: float) -> Tensor:
    """Zero a random share of each sample's channels, so that a head leans on none of them."""
    return tokens * torch.nn.functional.dropout(torch.ones_like(tokens[:, :1, :1]), share)


def fill_cache(
    folder: Path,
    sampler: Sampler,
    count: int,
    device: str,
    *,
    seed: int = 0,
    keep_pixels: bool = False,
    encoder: Callable[[], torch.nn.Module] | None = None,
) -> None:
    """Draw and encode `count` samples into `folder`, going on from where an interrupted call stopped.

    The folder is trusted to hold samples of this same sampler: delete it after changing one. `encoder` makes
    the network that is used in place of the shared one.
    """
    with Team.join().in_turn():
        _fill(folder, sampler, count, device, seed, keep_pixels, encoder)


def _fill(
    folder: Path,
    sampler: Sampler,
    count: int,
    device: str,
    seed: int,
    keep_pixels: bool,
    encoder: Callable[[], torch.nn.Module] | None,
) -> None:
    progress = folder / "progress.json"
    job = {"count": count, "seed": seed}
    state = json.loads(progress.read_text()) if progress.exists() else {}
    done = state["done"] if state.get("job") == job else 0
    if done == count:
        return
    folder.mkdir(parents=True, exist_ok=True)
    fields: dict[str, np.memmap] = {}
    with tqdm(total=count, initial=done, desc=folder.name, unit="sample", mininterval=5) as bar:
        for batch in _encoded(_Samples(sampler, seed, range(done, count)), device, encoder):
            if not keep_pixels:
                del batch["pixels"]
            for name, values in batch.items():
                if name not in fields:
                    shape = (count, *values.shape[1:])
                    mode = "r+" if done else "w+"
                    fields[name] = np.lib.format.open_memmap(folder / f"{name}.npy", mode, values.dtype, shape)
                fields[name][done : done + len(values)] = values
            done += len(values)
            bar.update(len(values))
            with atomic_path(progress) as partial:
                partial.write_text(json.dumps({"job": job, "done": done}))


class _Samples(Dataset[Sample]):
    def __init__(self, sampler: Sampler, seed: int, indices: range) -> None:
        self._sampler, self._seed, self._indices = sampler, seed, indices

    def __len__(self) -> int:
        return len(self._indices)

    def __getitem__(self, index: int) -> Sample:
        sample = self._sampler(np.random.default_rng([self._seed, self._indices[index]]))
        return {name: np.array(value, order="C") for name, value in sample.items()}


def _encoded(samples: _Samples, device: str, encoder: Callable[[], torch.nn.Module] | None) -> Iterator[Sample]:
    workers = 0 if device == "cpu" else max(len(os.sched_getaffinity(0)) - 1, 1)
    if workers:
        cv2.setNumThreads(0)
    samples[0]  # Compiles whatever the sampler needs once, before the workers fork.
    encode = _run(encoder(), device) if encoder else _cpu_encoder() if device == "cpu" else _cuda_encoder(device)
    for batch in DataLoader(samples, _CHUNK, num_workers=workers):
        tokens = encode(batch)
        scales = tokens.abs().amax((1, 2), keepdim=True).clamp(min=1e-3) / 127
        batch |= {"tokens": (tokens / scales).round().to(torch.int8), "token_scales": scales.half()}
        yield {name: values.cpu().numpy() for name, values in batch.items()}


def _cpu_encoder() -> Callable[[Batch], Tensor]:
    encoder = Encoder(Runtime(threads=torch.get_num_threads()))

    def encode(batch: Batch) -> Tensor:
        inputs = [batch[name].numpy() for name in ("pixels", "cells") if name in batch]
        return torch.from_numpy(np.concatenate(list(map(encoder, *inputs))))

    return encode


def _cuda_encoder(device: str) -> Callable[[Batch], Tensor]:
    """The torch encoder with its weights rounded as in the deployed int8 graph."""
    encoder = Dinov2(load_file(encoder_checkpoint()))
    for layer in encoder.modules():
        if isinstance(layer, torch.nn.Linear):
            step = layer.weight.abs().amax(1, keepdim=True).clamp(min=1e-12) / _WEIGHT_LEVELS
            layer.weight.copy_((layer.weight / step).round() * step)
    return _run(encoder, device)


def _run(encoder: torch.nn.Module, device: str) -> Callable[[Batch], Tensor]:
    encoder.to(device)

    def encode(batch: Batch) -> Tensor:
        if device == "cpu":
            return torch.cat([encoder(image[None]) for image in batch["pixels"]])
        with torch.autocast("cuda", torch.float16):
            tokens: Tensor = encoder(batch["pixels"].to(device))
        return tokens.float() * (batch["cells"][..., None].to(device) if "cells" in batch else 1)

    return encode
