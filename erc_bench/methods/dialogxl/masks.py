"""Who may see whom in a pass, and from how far (equations 7 and 10-13)."""

from functools import cached_property

import numpy as np
import torch
from torch import Tensor
from torch.nn import functional as F

from erc_bench.methods.backbones.packed import Block, Rows, Tile, Tiling, additive
from erc_bench.methods.dialogxl.heads import KINDS, Reach, may_see
from erc_bench.methods.dialogxl.layout import Layout

BIAS_TURNS = 12  # the turn-distance bias has one value for this many turns back or more


def initial_turn_bias(layers: int, heads: int) -> Tensor:
    """`[layers, turns back - 1, heads]`. It starts low, lest memory swamp the turn being read."""
    return (-3 - 0.15 * torch.arange(BIAS_TURNS))[None, :, None].repeat(layers, 1, heads)


class Sight:
    """What the queries of one tile see. A turn's tokens share a mask, so it is built by turn."""

    def __init__(
        self, tile: Tile, rows: Rows, layout: Layout, columns: Tensor, reach: Reach
    ) -> None:
        """`rows` are the layout's rows for the queries; `columns` its `Tokens` on the device."""
        device = columns.device
        self._tile, self._rows, self._layout = tile, rows, layout
        self._query = columns[:, torch.as_tensor(rows, device=device)[tile.queries]]
        self._key = columns[:, tile.keys]
        turn, speaker, _, _, _, turn_start, _ = self._query  # [blocks, Q]
        key_turn, key_speaker, key_slot, key_kept = self._key[:4, :, None]  # [blocks, 1, K]

        # Number each block's turns from zero, and let one query stand for each.
        count = 1 + max(int(np.ptp(layout.tokens.turn[rows[b.queries]])) for b in tile.blocks)
        local_turn = turn - turn[:, :1]
        wanted = torch.arange(count, device=device).repeat(len(turn), 1)
        first = torch.searchsorted(local_turn, wanted).clamp(max=turn.shape[1] - 1)
        self._turn_of = local_turn + count * torch.arange(len(turn), device=device)[:, None]
        turn, speaker, turn_start = (
            column.gather(1, first)[..., None] for column in (turn, speaker, turn_start)
        )

        turns_back = turn - key_turn  # [blocks, turns, K]
        in_memory = (turns_back > 0) & (key_kept == 1) & (key_slot >= turn_start - reach.mem_len)
        allowed = may_see(turns_back, speaker == key_speaker, reach.local_window)
        visible = ((turns_back == 0) | (in_memory & allowed)) & tile.real[:, None]
        kinds = torch.tensor([KINDS.index(kind) for kind in reach.heads], device=device)
        self._by_turn = additive(visible)[kinds].permute(1, 2, 0, 3).contiguous()
        self._turns_back = turns_back.clamp(0, BIAS_TURNS)

    def mask(self, turn_bias: Tensor | None) -> Tensor:
        """What to add to the scores, `[blocks, heads, Q, K]`, given this layer's bias."""
        by_turn = self._by_turn  # [blocks, turns, heads, K]
        if turn_bias is not None:
            none_on_own_turn = F.pad(turn_bias, (0, 0, 1, 0))
            by_turn = by_turn + F.embedding(self._turns_back, none_on_own_turn).transpose(2, 3)
        by_query = by_turn.flatten(0, 1).index_select(0, self._turn_of.flatten())
        return by_query.unflatten(0, self._turn_of.shape).transpose(1, 2)

    @cached_property
    def distance(self) -> Tensor:
        """`[blocks, Q, K]`: how many positions before the query the key stands."""
        turn, _, _, _, position, _, _ = self._query[..., None]
        key_turn, _, key_slot, _, key_position, _, _ = self._key[:, :, None]
        return position - torch.where(turn == key_turn, key_position, key_slot)

    @cached_property
    def rotary_distance(self) -> Tensor:
        """`distance` on a decoder, where a turn's sink takes no position from the running text."""
        _, _, slot, *_ = self._query[..., None]
        _, _, key_slot, *_ = self._key[:, :, None]
        return slot - key_slot

    @cached_property
    def causal(self) -> Tensor:
        """`[blocks, Q, K]`: what a decoder's query may see. A turn's first token sees only itself.

        A decoder parks spare attention on the first token of its input, and fails without one.
        Most heads lose sight of the dialogue's first token, so each turn brings such a sink.
        """
        *_, offset = self._query[..., None]
        return torch.where(offset == 0, self.distance == 0, self.distance >= 0)

    @cached_property
    def distances(self) -> range:
        """A range that holds every visible `distance`, found without asking the device."""
        tokens = self._layout.tokens
        nearest, furthest = 0, 0
        for queries, keys in self._tile.blocks:
            position = tokens.position[self._rows[queries]]
            since_start = position - tokens.turn_start[self._rows[queries]]
            reach = np.minimum(position - tokens.slot[keys[0]], since_start + self._layout.mem_len)
            nearest = min(nearest, -tokens.offset[keys[keys < len(self._layout.ids)]].max())
            furthest = max(furthest, reach.max())
        return range(nearest, furthest + 1)

    @cached_property
    def distance_index(self) -> Tensor:
        """Each pair's index into `distances`. Masked pairs may get any."""
        return (self.distance - self.distances.start).clamp(0, len(self.distances) - 1)


def plan_attention(
    layout: Layout, reach: Reach, device: torch.device, rows: Rows | None = None
) -> tuple[Tiling, list[Sight]]:
    """Tiles and their masks, for the queries in `rows`: by default, all of the pass's tokens."""
    blocks = list(layout.blocks())
    if rows is None:
        rows = np.arange(len(layout.ids))
    else:
        bounds = (np.searchsorted(rows, (b.queries[0], b.queries[-1] + 1)) for b in blocks)
        blocks = [
            Block(np.arange(start, stop), block.keys)
            for (start, stop), block in zip(bounds, blocks, strict=True)
            if start < stop
        ]
    tiling = Tiling(blocks, device)
    columns = torch.as_tensor(np.stack(layout.tokens), device=device)
    return tiling, [Sight(tile, rows, layout, columns, reach) for tile in tiling.tiles]
