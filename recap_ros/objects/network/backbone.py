"""The `compact` geometry backbone: VGGT's shape in miniature, on the shared encoder's tokens."""

from __future__ import annotations

from torch import Tensor, nn

from recap_ros.inference.network.layers import Block, LocalBlock, subdivide
from recap_ros.inference.tokens import TOKEN_WIDTH
from recap_ros.objects.estimate import SUBCELLS


class CompactBackbone(nn.Module):
    """Embeds tokens, relates them, and decodes a point map. Pre-trained on shapes of no category, then frozen."""

    width = embedded_width = geometry_width = 192
    token_width = semantic_width = TOKEN_WIDTH
    taps = 1
    normalised = True

    def __init__(self) -> None:
        super().__init__()
        self.embed = nn.Linear(TOKEN_WIDTH, self.width)
        self.local = LocalBlock(self.width, kernel=5, expansion=1)
        self.blocks = nn.Sequential(*(Block(self.width, heads=3) for _ in range(3)))
        self.norm = nn.LayerNorm(self.width)
        self.decoder = LocalBlock(self.width)
        self.points = nn.Linear(self.width, SUBCELLS**2 * 4)

    def semantics(self, tokens: Tensor) -> Tensor:
        """The semantic stream's tokens, which are the same ones."""
        return tokens

    def relate(self, embedded: Tensor) -> Tensor:
        """Geometric tokens from embedded ones, both (B, H, W, width)."""
        return self.norm(self.blocks(self.local(embedded).flatten(1, 2))).reshape(embedded.shape)

    def decode(self, tokens: Tensor) -> tuple[Tensor, Tensor]:
        """The normalised point map (B, 4H, 4W, 3) in the lens's frame, and logits that a point is on the object."""
        maps = subdivide(self.points(self.decoder(tokens)), SUBCELLS).float()
        return maps[..., :3], maps[..., 3]

    def forward(self, tokens: Tensor) -> tuple[Tensor, Tensor]:
        """`decode` of the encoder's tokens, without any prompt."""
        return self.decode(self.relate(self.embed(tokens)))
