"""Prompts packed into one row, where tokens that several of them start with are computed once."""

from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np
import torch
from torch import Tensor

from erc_bench.methods.backbones.packed import (
    Block,
    LayerCall,
    Rows,
    Tiling,
    additive,
    within_window,
)


class Branch(NamedTuple):
    rows: range  # of its own tokens
    path: Rows  # of the whole sequence that it ends

    def cut(self, length: int) -> "Branch":
        """The sequence's first `length` tokens, to branch off from."""
        return Branch(range(0), self.path[:length])


class Forest:
    def __init__(self, model: Any, *, grows: bool = False) -> None:
        """If it `grows`, keys and values are kept, so branches can be added after a run."""
        self._model = model
        self._ids: list[int] = []
        self._positions: list[int] = []
        self._new: list[Branch] = []
        self._cache: dict[int | None, tuple[Tensor, Tensor]] | None = {} if grows else None

    def add(self, ids: Sequence[int], parent: Branch | None = None) -> Branch:
        before = np.empty(0, np.int64) if parent is None else parent.path
        rows = range(len(self._ids), len(self._ids) + len(ids))
        self._ids += ids
        self._positions += range(len(before), len(before) + len(ids))
        self._new.append(Branch(rows, np.concatenate([before, np.arange(rows.start, rows.stop)])))
        return self._new[-1]

    def run(self, read: Sequence[int], **inputs: Any) -> Tensor:
        """Run the branches added since the last run, and give the final states of rows `read`."""
        device, done = self._model.device, self._new[0].rows.start
        blocks = [Block(path[-len(rows) :] - done, path) for rows, path in self._new]
        self._new = []
        tiling = Tiling(blocks, device)
        positions = torch.tensor(self._positions, device=device)
        distances = [
            positions[tile.queries + done][:, :, None] - positions[tile.keys][:, None]
            for tile in tiling.tiles
        ]
        causal = [
            additive((distance >= 0) & tile.real[:, None])[:, None]
            for distance, tile in zip(distances, tiling.tiles, strict=True)
        ]

        def attend(call: LayerCall) -> Tensor:
            def mask(tile: int, _: Tensor) -> Tensor:
                return within_window(causal[tile], distances[tile], call.window)

            return tiling.attend(call.query, *self._with_past(call), mask, call.scale, call.dropout)

        hidden = self._model(
            input_ids=torch.tensor([self._ids[done:]], device=device),
            position_ids=positions[None, done:],
            use_cache=False,
            attend=attend,
            **inputs,
        ).last_hidden_state[0]
        return hidden[torch.tensor(read, dtype=torch.long, device=device) - done]

    def _with_past(self, call: LayerCall) -> tuple[Tensor, Tensor]:
        key, value = call.key, call.value
        if self._cache is not None:
            if past := self._cache.get(call.layer):
                key, value = torch.cat([past[0], key]), torch.cat([past[1], value])
            self._cache[call.layer] = key, value
        return key, value
