"""Transformers that read the same parts as ``ParseNet``: its controls (chapter 18)."""

import torch
from jaxtyping import Bool, Float
from torch import Tensor, nn

from capsedu._support.checks import check_shape
from capsedu.datasets.assemblies import TYPES, WHOLES, Parts

HEADS = 4


class PartTransformer(nn.Module):
    """A token for each part, layers of self-attention, and a logit for each whole."""

    def __init__(self, width: int = 40, layers: int = 3) -> None:
        super().__init__()
        # A linear map for each type. A pose's constant 1 gives each type a bias of its own.
        self.embed = nn.Parameter(torch.randn(len(TYPES), 9, width) / 3)
        self.layers = nn.ModuleList(
            nn.TransformerEncoderLayer(
                width, HEADS, 2 * width, 0, batch_first=True, norm_first=True
            )
            for _ in range(layers)
        )
        self.head = nn.Sequential(nn.LayerNorm(width), nn.Linear(width, len(WHOLES)))

    def forward(self, parts: Parts) -> Float[Tensor, "batch whole"]:
        check_shape("parts", parts, "batch", len(TYPES), "place", 3, 3)
        tokens = torch.einsum("btpd,tde->btpe", parts.flatten(3), self.embed).flatten(1, 2)
        empty = parts[..., 2, 2].flatten(1) == 0
        for layer in self.layers:
            tokens = layer(tokens, src_key_padding_mask=empty)
        # Empty places shrink this mean, and the head's LayerNorm undoes that.
        return self.head(tokens.masked_fill(empty[:, :, None], 0).mean(dim=1))


class RelativeLayer(nn.Module):
    """A transformer's layer in which each pair's features add to its logit and to its value."""

    def __init__(self, width: int, pair_width: int) -> None:
        super().__init__()
        self.project = nn.Sequential(nn.LayerNorm(width), nn.Linear(width, 3 * width))
        self.pair_logits = nn.Linear(pair_width, HEADS, bias=False)
        self.merge = nn.Linear(width + HEADS * pair_width, width)
        self.mlp = nn.Sequential(
            nn.LayerNorm(width), nn.Linear(width, 2 * width), nn.ReLU(), nn.Linear(2 * width, width)
        )

    def forward(
        self,
        tokens: Float[Tensor, "batch part width"],
        pairs: Float[Tensor, "batch part part pair_width"],
        empty: Bool[Tensor, "batch part"],
    ) -> Float[Tensor, "batch part width"]:
        queries, keys, values = self.project(tokens).unflatten(2, (3, HEADS, -1)).unbind(dim=2)
        logits = torch.einsum("bihd,bkhd->bihk", queries, keys) / keys.shape[3] ** 0.5
        logits = logits + self.pair_logits(pairs).mT
        attention = logits.masked_fill(empty[:, None, None], -torch.inf).softmax(dim=3)
        read = [torch.einsum("bihk,bkhd->bihd", attention, values), attention @ pairs]
        tokens = tokens + self.merge(torch.cat(read, dim=3).flatten(2))
        return tokens + self.mlp(tokens)


class RelativeTransformer(nn.Module):
    """A token starts as its part's type alone. Poses enter only as one part sees another.

    No turn, move or resizing of the scene changes those, so none changes an answer.
    """

    def __init__(self, width: int = 32, layers: int = 3, pair_width: int = 22) -> None:
        super().__init__()
        self.embed = nn.Parameter(torch.randn(len(TYPES), width) / 3)
        # A linear map for each pair of types, as ``PartTransformer`` has one for each type.
        self.embed_pairs = nn.Parameter(torch.randn(len(TYPES), len(TYPES), 9, pair_width) / 3)
        self.layers = nn.ModuleList(RelativeLayer(width, pair_width) for _ in range(layers))
        self.head = nn.Sequential(nn.LayerNorm(width), nn.Linear(width, len(WHOLES)))

    def forward(self, parts: Parts) -> Float[Tensor, "batch whole"]:
        check_shape("parts", parts, "batch", len(TYPES), "place", 3, 3)
        empty = parts[..., 2, 2] == 0
        poses = torch.where(empty[..., None, None], torch.eye(3).to(parts), parts)  # to invert
        relative = torch.einsum("btpxy,buqyz->btpuqxz", poses.inverse(), poses).flatten(5)
        pairs = torch.einsum("btpuqd,tude->btpuqe", relative, self.embed_pairs)
        pairs, empty = pairs.flatten(3, 4).flatten(1, 2).relu(), empty.flatten(1)
        tokens = self.embed.repeat_interleave(parts.shape[2], dim=0).expand(len(parts), -1, -1)
        for layer in self.layers:
            tokens = layer(tokens, pairs, empty)
        return self.head(tokens.masked_fill(empty[:, :, None], 0).mean(dim=1))
