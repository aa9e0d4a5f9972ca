"""The image encoder that every head reads."""

from __future__ import annotations

from functools import lru_cache
from pathlib import Path
from typing import TYPE_CHECKING

import cv2
import numpy as np
from safetensors import SafetensorError, safe_open

from recap_ros.arrays import Array, Image
from recap_ros.errors import RecapError
from recap_ros.inference import hub
from recap_ros.inference.runtime import Runtime
from recap_ros.inference.tokens import CROP, CROP_CELLS, ENCODER, PATCH, REVISION, TOKEN_WIDTH, WIDTH

if TYPE_CHECKING:
    from recap_ros.inference.network.deploy import Deployable


def encoder_checkpoint() -> Path:
    """The encoder's weights, in the folder `RECAP_ENCODER` or from the hub."""
    return hub.checkpoint(ENCODER, "RECAP_ENCODER", REVISION)


class Encoder:
    """Frozen DINOv2: an image in, a grid of tokens out."""

    def __init__(self, runtime: Runtime) -> None:
        self.runtime = runtime
        checkpoint = encoder_checkpoint()
        try:
            with safe_open(checkpoint, "numpy") as file:
                table = file.get_tensor("embeddings.position_embeddings")[0, 1:].astype(np.float32)
        except (OSError, SafetensorError) as error:
            raise RecapError(f"cannot read the encoder {checkpoint}: {error}") from error
        if table.shape[1] != WIDTH:
            raise RecapError(f"{checkpoint} is not {ENCODER}")
        side = round(len(table) ** 0.5)
        self._table = table.reshape(side, side, WIDTH)
        self._positions = lru_cache(maxsize=8)(self._resized_table)

        def build() -> Deployable:
            import torch
            from safetensors.torch import load_file

            from recap_ros.inference.network.deploy import Deployable
            from recap_ros.inference.network.dinov2 import Dinov2

            example = torch.zeros(1, CROP, CROP, 3, dtype=torch.uint8), torch.zeros(CROP_CELLS, CROP_CELLS, WIDTH)
            return Deployable(Dinov2(load_file(checkpoint)), example, {0: (1, 2), 1: (0, 1)})

        self._network = runtime.load(build, f"{REVISION} {checkpoint.stat().st_size}")

    def __call__(self, image: Image, cells: Array | None = None) -> Array:
        """The (1, H / 14, W / 14, TOKEN_WIDTH) tokens of an image whose sides are multiples of 14.

        Outside a mask of `cells` they are zero, and a CPU spends no time there.
        """
        rows, columns = image.shape[0] // PATCH, image.shape[1] // PATCH
        positions = self._positions(rows, columns)
        if cells is None or self.runtime.device != "cpu":
            whole = self._network(np.ascontiguousarray(image)[None], positions)[0]
            return whole if cells is None else whole * cells[..., None]
        tokens = np.zeros((1, rows, columns, TOKEN_WIDTH), np.float32)
        if cells.any():
            column = image.reshape(rows, PATCH, columns, PATCH, 3).swapaxes(1, 2)[cells].reshape(1, -1, PATCH, 3)
            tokens[0, cells] = self._network(column, positions[cells][:, None])[0][0, :, 0]
        return tokens

    def _resized_table(self, rows: int, columns: int) -> Array:
        groups = np.split(self._table, WIDTH // 4, axis=2)
        return np.dstack([cv2.resize(group, (columns, rows), interpolation=cv2.INTER_CUBIC) for group in groups])
