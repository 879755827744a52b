"""Attention over packed tokens.

All of a pass's tokens lie in one row, so the dense layers see no padding. Attention is then run
on *blocks*: a few queries, and only the keys that they may see. Blocks of like size are padded
into a *tile*, which is one call of PyTorch's attention.
"""

from collections.abc import Callable, Iterable, Iterator, Sequence
from typing import Any, NamedTuple

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor, nn
from torch.nn import functional as F
from torch.nn.attention import SDPBackend, sdpa_kernel
from transformers import AttentionInterface

from erc_bench.methods.backbones import layers

Rows = NDArray[np.int64]
IMPLEMENTATION = "erc_bench_packed"
# Not cuDNN's, which is planned anew for each shape, and nearly every tile has a new one.
_GPU_KERNELS = [SDPBackend.EFFICIENT_ATTENTION, SDPBackend.MATH]


class Block(NamedTuple):
    queries: Rows
    keys: Rows


class Tile(NamedTuple):
    blocks: list[Block]
    queries: Tensor  # [blocks, Q], padded with repeats
    keys: Tensor  # [blocks, K], padded with repeats
    real: Tensor  # [blocks, K], false on padding


class Tiling:
    """The tiles for blocks that between them hold each query row once."""

    def __init__(self, blocks: Sequence[Block], device: torch.device) -> None:
        self.tiles = []
        slots = np.empty(sum(len(block.queries) for block in blocks), dtype=np.int64)
        filled = 0
        for group in _group(blocks, on_cpu=device.type == "cpu"):
            queries, real_queries = _pad([block.queries for block in group])
            keys, real_keys = _pad([block.keys for block in group])
            slots[queries[real_queries]] = filled + np.flatnonzero(real_queries)
            filled += queries.size
            arrays = (torch.as_tensor(a, device=device) for a in (queries, keys, real_keys))
            self.tiles.append(Tile(group, *arrays))
        self._slots = torch.as_tensor(slots, device=device)

    def attend(
        self,
        query: Tensor,
        key: Tensor,
        value: Tensor,
        mask: Callable[[int, Tensor], Tensor],
        scale: float | None,
        dropout: float,
    ) -> Tensor:
        """Tensors are `[rows, heads, width]`.

        `mask(tile number, its queries)` gives what to add to the scores, `[blocks, heads, Q, K]`.
        """
        by_tile = zip(
            _gather(query, [tile.queries for tile in self.tiles]),
            _gather(key.to(query.dtype), [tile.keys for tile in self.tiles]),
            _gather(value.to(query.dtype), [tile.keys for tile in self.tiles]),
            strict=True,
        )
        outputs = []
        for number, (queries, keys, values) in enumerate(by_tile):
            added = mask(number, queries).to(query.dtype)
            attended = _softmax_attention(queries, keys, values, added, scale, dropout)
            outputs.append(attended.transpose(1, 2).flatten(0, 1))
        return torch.cat(outputs).index_select(0, self._slots)


def additive(visible: Tensor) -> Tensor:
    return torch.where(visible, 0.0, -torch.inf)


def within_window(mask: Tensor, distance: Tensor, window: int | None) -> Tensor:
    """Keep the sliding window of a layer that has one."""
    return mask if window is None else mask + additive(distance.abs() < window)[:, None]


def mean_of_rows(states: Tensor, rows: Tensor, offsets: Tensor) -> Tensor:
    """The mean of each run of `rows`; `offsets` says where each run starts."""
    return F.embedding_bag(rows, states, offsets, mode="mean")


def runs_of_rows(runs: Sequence[range], device: torch.device) -> tuple[Tensor, Tensor]:
    """The `rows` and `offsets` of `mean_of_rows`."""
    rows = [row for run in runs for row in run]
    offsets = np.cumsum([0, *map(len, runs[:-1])])
    return torch.tensor(rows, device=device), torch.as_tensor(offsets, device=device)


def _group(blocks: Sequence[Block], on_cpu: bool) -> Iterator[list[Block]]:
    # In query-key pairs. A CPU wants tiles that fit its cache; a GPU wants few calls.
    most_padding, largest = (2**12, 2**16) if on_cpu else (2**20, 2**22)
    group: list[Block] = []
    tallest = needed = 0
    for block in sorted(blocks, key=lambda block: len(block.keys)):
        height, width = len(block.queries), len(block.keys)
        area = (len(group) + 1) * max(tallest, height) * width
        if group and (area > largest or area - needed - height * width > most_padding):
            yield group
            group, tallest, needed = [], 0, 0
        group.append(block)
        tallest, needed = max(tallest, height), needed + height * width
    yield group


def _pad(rows: Sequence[Rows]) -> tuple[Rows, NDArray[np.bool_]]:
    lengths = np.array([len(row) for row in rows])[:, None]
    columns = np.arange(lengths.max())
    starts = np.cumsum(lengths)[:, None] - lengths
    return np.concatenate(rows)[starts + np.minimum(columns, lengths - 1)], columns < lengths


def _gather(states: Tensor, rows: Sequence[Tensor]) -> Iterator[Tensor]:
    """For each tile's `rows`, `[blocks, heads, rows, width]`."""
    pieces: Iterable[Tensor]
    if states.requires_grad:  # each gather's backward pass fills a tensor as large as `states`
        every = states.index_select(0, torch.cat([tile.flatten() for tile in rows]))
        pieces = every.split([tile.numel() for tile in rows])
    else:  # a tile at a time stays in the cache
        pieces = (states.index_select(0, tile.flatten()) for tile in rows)
    for piece, tile in zip(pieces, rows, strict=True):
        yield piece.unflatten(0, tile.shape).transpose(1, 2)


def _softmax_attention(
    query: Tensor, key: Tensor, value: Tensor, mask: Tensor, scale: float | None, dropout: float
) -> Tensor:
    group = query.shape[1] // key.shape[1]
    if query.is_cuda:
        if group > 1:  # the fused kernel that takes a mask takes no grouped heads
            key, value = key.repeat_interleave(group, 1), value.repeat_interleave(group, 1)
        with sdpa_kernel(_GPU_KERNELS):
            return F.scaled_dot_product_attention(query, key, value, mask, dropout, scale=scale)
    if dropout and group == 1:  # PyTorch has no fused kernel for this
        scores = (query * (scale or query.shape[-1] ** -0.5)) @ key.mT + mask
        return layers.dropout(scores.softmax(-1), dropout) @ value
    return F.scaled_dot_product_attention(
        query, key, value, mask, dropout, scale=scale, enable_gqa=group > 1
    )


class LayerCall(NamedTuple):
    """What a stock attention layer hands over, with tensors as `[rows, heads, width]`."""

    layer: int | None  # None where the architecture does not number its layers
    query: Tensor
    key: Tensor
    value: Tensor
    scale: float | None
    dropout: float
    window: int | None


def _attention(
    module: nn.Module,
    query: Tensor,
    key: Tensor,
    value: Tensor,
    attention_mask: None,
    *,
    attend: Callable[[LayerCall], Tensor],
    scaling: float | None = None,
    dropout: float = 0.0,
    sliding_window: int | None = None,
    **_: Any,
) -> tuple[Tensor, None]:
    """Stock models call this, and pass on the `attend=` that their own call was given."""
    query, key, value = (states[0].transpose(0, 1) for states in (query, key, value))
    layer = getattr(module, "layer_idx", None)
    return attend(LayerCall(layer, query, key, value, scaling, dropout, sliding_window))[None], None


AttentionInterface.register(IMPLEMENTATION, _attention)


def first_position(model: Any) -> int:
    """RoBERTa and its kin count positions from just after the padding token's id."""
    return getattr(getattr(model, "embeddings", None), "padding_idx", -1) + 1


@torch.no_grad()
def runs_packed(model: Any, causal: bool) -> bool:
    """Whether `model`, which this switches to packed attention, then still computes what it did.

    Some architectures accept the name of an attention function and never call it.
    """
    ids = torch.arange(5, 9, device=model.device)[None]
    positions = torch.arange(ids.shape[1], device=model.device)[None] + first_position(model)
    calls = []

    def attend(call: LayerCall) -> Tensor:
        calls.append(call.layer)
        query, key, value = (part.transpose(0, 1) for part in (call.query, call.key, call.value))
        return F.scaled_dot_product_attention(
            query, key, value, is_causal=causal, scale=call.scale, enable_gqa=True
        ).transpose(0, 1)

    try:
        stock = model(input_ids=ids).last_hidden_state
        model.config._attn_implementation = IMPLEMENTATION
        packed = model(input_ids=ids, position_ids=positions, attend=attend).last_hidden_state
    except (TypeError, ValueError):  # it wants other inputs, or does not pass `attend` on
        return False
    tolerance = 1e-4 if stock.dtype == torch.float32 else 5e-2
    same = (packed - stock).norm() <= tolerance * stock.norm()
    return len(calls) == model.config.num_hidden_layers and bool(same)
