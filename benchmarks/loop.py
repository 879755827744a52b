"""What the baselines share: a batch of dialogues advances one turn at a time."""

from abc import ABC, abstractmethod
from collections import defaultdict
from collections.abc import Iterator, Sequence

import torch
from torch import Tensor, nn

from benchmarks.work import Probabilities, Timed, Work, batches_by_length, timed
from erc_bench.dialogue import Dialogue, Turn


class Loop(nn.Module, ABC):
    """The paper's procedure, or with `careful` what a careful user would make of it."""

    span = 1  # turns between backward passes

    def __init__(self, work: Work, careful: bool) -> None:
        super().__init__()
        self.work, self.careful = work, careful
        # cuDNN's attention is planned anew for each length of prompt, which would flatter our side.
        torch.backends.cuda.enable_cudnn_sdp(False)

    @abstractmethod
    def probabilities(self, batch: Sequence[Dialogue]) -> Iterator[Tensor]:
        """For each turn number, a row for each dialogue that has such a turn."""

    @abstractmethod
    def losses(self, batch: Sequence[Dialogue]) -> Iterator[Tensor]:
        """For each turn number, the loss summed over the dialogues that have such a turn."""

    def tensor(self, values: object) -> Tensor:
        return torch.tensor(values, device=self.work.device)


def abreast(batch: Sequence[Dialogue]) -> list[list[Turn]]:
    return [
        [dialogue.turns[number] for dialogue in batch if number < len(dialogue.turns)]
        for number in range(len(batch[0].turns))
    ]


def score(work: Work, kind: type[Loop], careful: bool, batch_size: int) -> Timed:
    loop = kind(work, careful).eval()

    @torch.inference_mode()
    def go(dialogues: Sequence[Dialogue]) -> Probabilities:
        rows = defaultdict(list)
        for batch in batches_by_length(dialogues, batch_size):
            for table in loop.probabilities(batch):
                for dialogue, row in zip(batch, table.tolist(), strict=False):
                    rows[dialogue.id].append(row)
        return [row for dialogue in dialogues for row in rows[dialogue.id]]

    return timed(work, go)


def train(work: Work, kind: type[Loop], careful: bool, batch_size: int, targets: int = 1) -> Timed:
    """An epoch, with a step at the end of each span that brings the turns to `targets` or more."""
    loop = kind(work, careful).train()
    weights = [weight for weight in loop.parameters() if weight.requires_grad]
    optimizer = torch.optim.AdamW(weights, lr=1e-6, weight_decay=0, fused=careful or None)

    def step() -> None:
        nn.utils.clip_grad_norm_(weights, 1)
        optimizer.step()
        optimizer.zero_grad()

    def go(dialogues: Sequence[Dialogue]) -> None:
        seen = 0
        for batch in batches_by_length(dialogues, batch_size):
            pending, turns = [], abreast(batch)
            for number, loss in enumerate(loop.losses(batch), start=1):
                pending.append(loss)
                seen += len(turns[number - 1])
                if number % loop.span == 0 or number == len(turns):
                    torch.stack(pending).sum().backward()
                    pending = []
                    if seen >= targets:
                        step()
                        seen = 0
        if seen:
            step()

    return timed(work, go)
