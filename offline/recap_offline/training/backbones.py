"""What training needs to know of each backbone."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass

from torch import nn

from recap_ros.inference.model_file import read_model
from recap_ros.inference.network.weights import load_weights
from recap_ros.inference.tokens import CROP, PATCH
from recap_ros.objects.network import vggt
from recap_ros.objects.network.backbone import CompactBackbone
from recap_ros.objects.network.recap import AnyBackbone
from recap_ros.objects.vggt_files import VGGT, VGGT_CELLS, vggt_files


@dataclass(frozen=True)
class Backbone:
    """The `side` of its crops, how to `load` it with its digest, and its `encoder` if that is not the shared one.

    Caches and batches are `cost` times smaller, so as to fit the same memory.
    """

    name: str
    side: int
    load: Callable[[], tuple[AnyBackbone, str]]
    encoder: Callable[[], nn.Module] | None = None
    cost: int = 1


def _compact() -> tuple[AnyBackbone, str]:
    model = read_model("compact", "backbone")
    return load_weights(CompactBackbone(), model.group("backbone")), model.digest


def _vggt() -> tuple[AnyBackbone, str]:
    paths, digest = vggt_files()
    return vggt.load_backbone(*paths), digest


COMPACT = Backbone("compact", CROP, _compact)
BACKBONES = {
    backbone.name: backbone
    for backbone in (
        COMPACT,
        Backbone(VGGT, VGGT_CELLS * PATCH, _vggt, lambda: vggt.load_encoder(*vggt_files()[0]), cost=32),
    )
}
