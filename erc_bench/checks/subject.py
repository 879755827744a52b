"""A method under check: built on a toy backbone, and driven as plainly as the contract allows."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

import torch
from pytorch_lightning import Callback
from torch import Tensor, nn

from erc_bench.data.corpus import Corpus
from erc_bench.data.module import encode_dialogues
from erc_bench.dialogue import Dialogue
from erc_bench.methods.backbones.loading import load_backbone
from erc_bench.methods.base import Method
from erc_bench.methods.memory import Memory
from erc_bench.training.fitting import Fitting
from erc_bench.training.settings import Job, TrainerSettings


@dataclass(frozen=True)
class Subject:
    job: Job
    backbone: Path
    corpus: Corpus

    @property
    def dialogues(self) -> list[Dialogue]:
        """Some of 12, 5, 1 and 8 turns: the longest outlasts any window of a few turns."""
        turns = [turn for dialogue in self.corpus.splits["train"] for turn in dialogue.turns]
        cuts = [(0, 12), (12, 17), (17, 18), (18, 26)]
        return [Dialogue(str(start), tuple(turns[start:stop])) for start, stop in cuts]

    def build(self) -> Method:
        """A method in evaluation mode, in which every path carries a signal, as after training."""
        torch.manual_seed(0)
        settings = self.job.settings.backbone.model_copy(update={"quantize": False})
        method = self.job.spec.build(load_backbone(self.backbone, settings), self.corpus.labels)
        for name, weight in method.trained_weights().items():
            if not weight.any():
                weight.normal_(std=0.02 if name.startswith("backbone.") else 0.3)
        for name, module in method.named_modules():
            if isinstance(module, nn.Linear) and not name.startswith("backbone"):
                nn.init.kaiming_normal_(module.weight)
        return method.eval()

    def fitting(
        self,
        *callbacks: Callback,
        test: Sequence[Dialogue] = (),
        seed: int = 0,
        token_budget: int | None = None,
    ) -> Fitting:
        """Two short epochs through the real training loop."""
        splits = {"train": self.dialogues, "dev": self.dialogues[1:3], "test": test}
        changes = {"lanes": 2, "turns": 3, "lr": 1e-3, "token_budget": token_budget}
        optim = self.job.settings.optim.model_copy(update=changes)
        trainer = TrainerSettings(max_epochs=2, accelerator="cpu", enable_progress_bar=False)
        return Fitting(self.build(), splits, optim, trainer, seed, callbacks)


@torch.no_grad()
def probabilities(
    method: Method, dialogues: Sequence[Dialogue], chunk_turns: int | None = None
) -> list[Tensor]:
    """Each dialogue's `[turns, classes]`, from passes with a chunk of every unfinished dialogue."""
    encoded = encode_dialogues(method, dialogues)
    longest = max(map(len, encoded))
    step = chunk_turns or longest
    memory: list[Memory] = [{} for _ in dialogues]
    rows: list[list[Tensor]] = [[] for _ in dialogues]
    for start in range(0, longest, step):
        active = [index for index, turns in enumerate(encoded) if start < len(turns)]
        chunks = [encoded[index][start : start + step] for index in active]
        scores, after = method(chunks, [memory[index] for index in active])
        table = scores.predicted[:, None] if scores.probabilities is None else scores.probabilities
        for index, part, state in zip(active, table.split([*map(len, chunks)]), after, strict=True):
            rows[index].append(part.float())
            memory[index] = state
    return [torch.cat(parts) for parts in rows]
