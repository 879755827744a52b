"""The four kinds of head, and which earlier turns each may see (equations 10-13)."""

from typing import Literal, NamedTuple, get_args

import torch
from pydantic import NonNegativeInt
from torch import Tensor

HeadKind = Literal["local", "global", "speaker", "listener"]
KINDS: tuple[HeadKind, ...] = get_args(HeadKind)
HeadSplit = dict[HeadKind, NonNegativeInt]
PAPER_HEADS = 12  # XLNet-base's


class Reach(NamedTuple):
    """How far into a dialogue's past each head sees."""

    heads: tuple[HeadKind, ...]  # each head's kind
    mem_len: int  # in tokens
    local_window: int = 0  # in turns


def may_see(turns_back: Tensor, same_speaker: Tensor, local_window: int) -> Tensor:
    """Whether each of the KINDS, stacked first, may see a token of an earlier turn."""
    local = turns_back <= local_window
    return torch.stack([local, torch.ones_like(local), same_speaker, ~same_speaker])


def assign_heads(split: HeadSplit, heads: int) -> tuple[HeadKind, ...]:
    """Scale `split` to `heads` by largest remainder, keeping a head of each kind that had any."""
    total = sum(split.values())
    quotas = {kind: split[kind] * heads / total for kind in KINDS if split.get(kind)}
    counts = {kind: max(1, int(quota)) for kind, quota in quotas.items()}
    while sum(counts.values()) < heads:
        counts[max(counts, key=lambda kind: quotas[kind] - counts[kind])] += 1
    while sum(counts.values()) > heads:
        spare = [kind for kind in counts if counts[kind] > 1]
        counts[min(reversed(spare), key=lambda kind: quotas[kind] - counts[kind])] -= 1
    return tuple(kind for kind, count in counts.items() for _ in range(count))
