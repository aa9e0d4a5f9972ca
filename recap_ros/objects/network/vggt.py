"""The `vggt` backbone, the paper's: VGGT on one view, with DINOv2-base as the semantic stream.

The sizes of all layers are read from the checkpoints.
"""

from __future__ import annotations

import re
from collections.abc import Mapping
from pathlib import Path

import torch
from safetensors.torch import load_file
from torch import Tensor, nn
from torch.nn import functional

from recap_ros.inference.network.dinov2 import Dinov2
from recap_ros.inference.network.layers import HEAD_WIDTH, Block, attend
from recap_ros.objects.estimate import MAP_CELLS
from recap_ros.objects.network.dpt import PointHead

_TAPS = (5 / 24, 12 / 24, 18 / 24, 1.0)
"""The shares of the block pairs after which the point head reads."""
_ROTARY_BASE = 100.0
_HUB_NAMES = {
    "cls_token": "embeddings.cls_token",
    "pos_embed": "embeddings.position_embeddings",
    "register_tokens": "embeddings.register_tokens",
    "patch_embed.proj": "embeddings.patch_embeddings.projection",
    "^blocks": "encoder.layer",
    "attn.proj": "attention.output.dense",
    r"ls(\d).gamma": r"layer_scale\1.lambda1",
}
_BLOCK_NAMES = {"attn.proj": "mix", "attn.": "", "mlp.fc1": "expand", "mlp.fc2": "reduce"}


class VggtEncoder(nn.Module):
    """What training caches: VGGT's own DINOv2 tokens, and beside them the semantic stream's."""

    def __init__(self, vggt: Mapping[str, Tensor], semantics: Mapping[str, Tensor]) -> None:
        super().__init__()
        own = _renamed(_under(vggt, "aggregator.patch_embed"), _HUB_NAMES)
        for name in [name for name in own if ".attn.qkv." in name]:
            for role, rows in zip(("query", "key", "value"), own.pop(name).chunk(3), strict=True):
                own[name.replace("attn.qkv", f"attention.attention.{role}")] = rows
        self.streams = nn.ModuleList(Dinov2(weights, taps=None) for weights in (own, semantics))

    def forward(self, pixels: Tensor) -> Tensor:
        """Map (B, H, W, 3) RGB bytes to (B, H / 14, W / 14, both widths) tokens."""
        return torch.cat([stream(pixels) for stream in self.streams], -1)


class RotaryBlock(Block):
    """A block whose queries and keys are normalised, and then turned by their token's row and column."""

    def __init__(self, width: int) -> None:
        super().__init__(width, width // HEAD_WIDTH, expansion=4)
        self.norm1.eps = self.norm2.eps = 1e-5
        self.q_norm, self.k_norm = nn.LayerNorm(HEAD_WIDTH), nn.LayerNorm(HEAD_WIDTH)

    def turned(self, x: Tensor, cos: Tensor, sin: Tensor) -> Tensor:
        """The block on (B, N, width) tokens, given `_rotations`."""

        def turn(vectors: Tensor, norm: nn.Module) -> Tensor:
            halves = norm(vectors.unflatten(-1, (self.heads, HEAD_WIDTH))).unflatten(-1, (2, 2, -1))
            return (halves * cos + halves.flip(-2) * sin).flatten(2).to(vectors.dtype)

        query, key, value = self.qkv(self.norm1(x)).chunk(3, -1)
        x = x + self.mix(attend(turn(query, self.q_norm), turn(key, self.k_norm), value, self.heads))
        return x + self.reduce(functional.gelu(self.expand(self.norm2(x))))


class VggtBackbone(nn.Module):
    """VGGT's aggregator and point head, on the tokens of `VggtEncoder`. With one view, all blocks attend alike."""

    taps = len(_TAPS)
    normalised = False
    specials: Tensor

    def __init__(self, vggt: Mapping[str, Tensor], semantic_width: int) -> None:
        super().__init__()
        aggregator, head = _under(vggt, "aggregator"), _under(vggt, "point_head")
        specials = torch.cat([aggregator[name][:, 0] for name in ("camera_token", "register_token")], 1)
        self.register_buffer("specials", specials.float())
        self.embedded_width = specials.shape[-1]
        self.geometry_width = 2 * self.embedded_width
        self.semantic_width = self.width = semantic_width
        self.token_width = self.embedded_width + semantic_width
        pairs = sum(bool(re.fullmatch(r"frame_blocks\.\d+\.ls1\.gamma", name)) for name in aggregator)
        self._tapped = [2 * max(round(share * pairs), 1) - 1 for share in _TAPS]
        self.blocks = nn.ModuleList(
            self._block(_under(aggregator, f"{kind}_blocks.{pair}"))
            for pair in range(pairs)
            for kind in ("frame", "global")
        )
        channels = [len(head[f"projects.{level}.bias"]) for level in range(self.taps)]
        self.head = PointHead(self.geometry_width, channels, len(head["scratch.layer1_rn.weight"]))
        self.head.load_state_dict(head)
        norm = _under(aggregator, "patch_embed.norm")
        self.gain, self.bias = (nn.Parameter(norm[name].float()) for name in ("weight", "bias"))

    def embed(self, tokens: Tensor) -> Tensor:
        """VGGT's patch tokens."""
        return tokens[..., : self.embedded_width] * self.gain + self.bias

    def semantics(self, tokens: Tensor) -> Tensor:
        """The semantic stream's tokens."""
        return tokens[..., self.embedded_width :]

    def relate(self, embedded: Tensor) -> Tensor:
        """The four tapped pairs' tokens side by side: (B, side, side, 4 * geometry_width)."""
        count, side = self.specials.shape[1], embedded.shape[1]
        x = torch.cat([self.specials.expand(len(embedded), -1, -1), embedded.flatten(1, 2)], 1)
        cos, sin = _rotations(side, count, x.device)
        kept = {}
        for index, block in enumerate(self.blocks):
            x = block.turned(x, cos, sin)  # type: ignore[operator]
            if index in self._tapped or index + 1 in self._tapped:
                kept[index] = x[:, count:]
        return torch.cat([kept[index + half] for index in self._tapped for half in (-1, 0)], -1).unflatten(
            1, (side, side)
        )

    def decode(self, tokens: Tensor) -> tuple[Tensor, Tensor]:
        """The point map (B, MAP_CELLS, MAP_CELLS, 3), at VGGT's own scale, and its logarithmic confidence."""
        points, confidence = self.head(tokens.chunk(self.taps, -1))
        maps = torch.cat([points, confidence[..., None]], -1).permute(0, 3, 1, 2)
        maps = functional.interpolate(maps, (MAP_CELLS, MAP_CELLS), mode="nearest-exact").permute(0, 2, 3, 1)
        return maps[..., :3], maps[..., 3]

    def _block(self, weights: Mapping[str, Tensor]) -> RotaryBlock:
        state = {name: value.float() for name, value in _renamed(weights, _BLOCK_NAMES).items()}
        for layer, scale in (("mix", "ls1.gamma"), ("reduce", "ls2.gamma")):
            gain = state.pop(scale)
            state[f"{layer}.weight"], state[f"{layer}.bias"] = (
                state[f"{layer}.weight"] * gain[:, None],
                state[f"{layer}.bias"] * gain,
            )
        with torch.device("meta"):
            block = RotaryBlock(self.embedded_width)
        block.load_state_dict(state, assign=True)
        return block


def load_encoder(vggt: Path, semantics: Path) -> VggtEncoder:
    """The encoder of two checkpoint files."""
    return VggtEncoder(load_file(vggt), load_file(semantics))


def load_backbone(vggt: Path, semantics: Path) -> VggtBackbone:
    """The backbone of the same two files."""
    return VggtBackbone(load_file(vggt), load_file(semantics)["embeddings.cls_token"].shape[-1])


def _under(weights: Mapping[str, Tensor], prefix: str) -> dict[str, Tensor]:
    return {name.removeprefix(f"{prefix}."): value for name, value in weights.items() if name.startswith(f"{prefix}.")}


def _renamed(weights: Mapping[str, Tensor], patterns: Mapping[str, str]) -> dict[str, Tensor]:
    renamed = dict(weights)
    for pattern, new in patterns.items():
        renamed = {re.sub(pattern, new, name): value for name, value in renamed.items()}
    return renamed


def _rotations(side: int, specials: int, device: torch.device) -> tuple[Tensor, Tensor]:
    """Cosines and signed sines (N, 1, 2, 1 or 2, 16) of each token's row and column. The special tokens do not turn."""
    along = torch.arange(1, side + 1, device=device)
    places = functional.pad(torch.cartesian_prod(along, along), (0, 0, specials, 0))
    rates = _ROTARY_BASE ** -(torch.arange(HEAD_WIDTH // 4, device=device) / (HEAD_WIDTH // 4))
    angles = places[:, None, :, None, None] * rates
    return angles.cos(), torch.cat([-angles.sin(), angles.sin()], -2)
