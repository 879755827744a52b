"""Utterance recurrence for whole chunks: every token's place in its dialogue (equation 3).

What a layer remembers of a turn comes from that turn's input to the layer. So the turns of a chunk
can go through each layer together, and see each other exactly as they would see memory.
"""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor

from erc_bench.methods.backbones.packed import Block, Rows
from erc_bench.methods.memory import Memory

_BLOCK_TOKENS = 96  # more would score keys that most of the block's turns cannot see


class Unit(NamedTuple):
    """Tokens that all see each other. For DialogXL, a turn."""

    ids: Sequence[int]
    read: range  # the offsets whose mean state stands for the turn; empty if none do
    kept: range = range(0)  # the offsets that go into memory
    speaker: int = 0
    padding: int = 0  # masked slots before the tokens, which use up memory all the same
    shortened: bool = False


class Tokens(NamedTuple):
    """A column for each fact, and a row for each token of a pass or of its incoming memory.

    Turns and memory slots are counted from the chunk's start, so in memory both are negative.
    """

    turn: Rows
    speaker: Rows
    slot: Rows  # its position as later turns see it
    kept: Rows  # 1 if later turns see it at all
    position: Rows  # its position as its own turn sees it
    turn_start: Rows  # the slots filled before its turn
    offset: Rows  # within its turn


_STORED = 3  # memory needs only the first three columns


class Layout:
    """A pass's tokens, chunk after chunk, followed by those of the incoming memory."""

    def __init__(
        self, chunks: Sequence[Sequence[Unit]], memory: Sequence[Memory], mem_len: int
    ) -> None:
        self.mem_len = mem_len
        self.units = [unit for chunk in chunks for unit in chunk]
        self.ids = [token for unit in self.units for token in unit.ids]
        self._chunks = chunks
        self._past = [state["states"] for state in memory if "states" in state]

        tables = [*map(_lay_out, chunks), *map(_recall, memory)]
        self.tokens = Tokens(*np.concatenate(tables, axis=1))
        ends = np.cumsum([table.shape[1] for table in tables])
        rows = np.split(np.arange(ends[-1]), ends[:-1])
        self._own_rows, self._past_rows = rows[: len(chunks)], rows[len(chunks) :]

        starts = np.flatnonzero(self.tokens.offset[: len(self.ids)] == 0).tolist()
        self.reads = [
            range(start + unit.read.start, start + unit.read.stop)
            for start, unit in zip(starts, self.units, strict=True)
            if unit.read
        ]

    def blocks(self) -> Iterator[Block]:
        """Runs of whole turns, each with the band of keys that any of them may see."""
        tokens = self.tokens
        for own, past in zip(self._own_rows, self._past_rows, strict=True):
            kept = self._kept(own, past)
            slots, turns = tokens.slot[kept], tokens.turn[kept]
            # Without memory no turn sees another, so sharing a block would only waste work.
            size = _BLOCK_TOKENS if self.mem_len else 1
            block_of = (np.arange(len(own)) - tokens.offset[own]) // size
            for queries in np.split(own, np.flatnonzero(np.diff(block_of)) + 1):
                oldest = np.searchsorted(slots, tokens.turn_start[queries[0]] - self.mem_len)
                newest = np.searchsorted(turns, tokens.turn[queries[0]])
                yield Block(queries, np.concatenate([kept[oldest:newest], queries]))

    def with_past(self, layer: int, states: Tensor) -> Tensor:
        """`states` of the pass's own tokens, followed by this layer's incoming memory."""
        if not self._past:
            return states
        return torch.cat([states, *(past[layer].to(states) for past in self._past)])

    def memory_after(self, states: Sequence[Tensor]) -> list[Memory]:
        """The last `mem_len` slots of each dialogue, from each layer's `with_past` rows."""
        if not self.mem_len:
            return [{} for _ in self._chunks]
        rows, tokens = [], []
        for chunk, own, past in zip(self._chunks, self._own_rows, self._past_rows, strict=True):
            filled = sum(unit.padding + len(unit.kept) for unit in chunk)
            kept = self._kept(own, past)
            kept = kept[self.tokens.slot[kept] >= filled - self.mem_len]
            facts = np.stack([column[kept] for column in self.tokens[:_STORED]])
            rows.append(kept)
            tokens.append(torch.from_numpy(facts - [[len(chunk)], [0], [filled]]))
        # One gather a layer for all dialogues. Stacking then gives each a storage of its own.
        every = torch.as_tensor(np.concatenate(rows), device=states[0].device)
        counts = [len(kept) for kept in rows]
        by_layer = [layer.detach().index_select(0, every).split(counts) for layer in states]
        return [
            {"tokens": table, "states": torch.stack(layers)}
            for table, *layers in zip(tokens, *by_layer, strict=True)
        ]

    def _kept(self, own: Rows, past: Rows) -> Rows:
        return np.concatenate([past, own[self.tokens.kept[own] == 1]])


def _lay_out(chunk: Sequence[Unit]) -> Rows:
    """The columns of `Tokens` for one chunk."""
    lengths = np.array([len(unit.ids) for unit in chunk])
    facts = [(u.speaker, u.padding, u.kept.start, u.kept.stop) for u in chunk]
    slots_used = np.array([unit.padding + len(unit.kept) for unit in chunk])

    turn = np.repeat(np.arange(len(chunk)), lengths)
    speaker, padding, first_kept, last_kept = np.array(facts, dtype=np.int64)[turn].T
    offset = np.arange(len(turn)) - (np.cumsum(lengths) - lengths)[turn]
    turn_start = (np.cumsum(slots_used) - slots_used)[turn]
    position = turn_start + padding + offset
    kept = (first_kept <= offset) & (offset < last_kept)
    return np.stack([turn, speaker, position - first_kept, kept, position, turn_start, offset])


def _recall(memory: Memory) -> Rows:
    """The columns of `Tokens` for incoming memory, whose tokens are keys and never queries."""
    stored = memory["tokens"].numpy() if "tokens" in memory else np.empty((_STORED, 0), np.int64)
    rest = np.ones((len(Tokens._fields) - _STORED, stored.shape[1]), dtype=np.int64)
    return np.concatenate([stored, rest])
