"""Callbacks that score dev and test, and keep the weights of the best epoch."""

from collections.abc import Iterator, Mapping, Sequence
from typing import Any

import torch
from pytorch_lightning import Callback, Trainer
from torch import Tensor
from torchmetrics.classification import MulticlassConfusionMatrix

from erc_bench.data.module import UNLABELLED, Batch
from erc_bench.data.stream import places
from erc_bench.dialogue import LabelSet
from erc_bench.evaluation.records import Metrics, ScoredTurn
from erc_bench.methods.base import Scores
from erc_bench.methods.memory import from_every_rank


class Scorer(Callback):
    """Holds the `metrics` and `turns` of the split that was scored last, over all ranks."""

    metrics: Metrics
    turns: list[ScoredTurn]

    def __init__(self, labels: LabelSet) -> None:
        self._labels = labels

    def on_validation_start(self, trainer: Trainer, method: Any) -> None:
        # The extra class is for invalid generations. It is never gold, so its row is dropped.
        classes = len(self._labels.names) + 1
        self._confusion = MulticlassConfusionMatrix(classes, UNLABELLED).to(method.device)
        self._turns: list[tuple[int, ScoredTurn]] = []

    def on_validation_batch_end(
        self, trainer: Trainer, method: Any, outputs: Any, batch: Batch, *_: Any
    ) -> None:
        for chunks, scores in zip(batch.passes, outputs, strict=True):
            gold = torch.tensor(batch.split.gold(chunks), device=method.device)
            self._confusion.update(scores.predicted.to(gold) % self._confusion.num_classes, gold)
        self._turns += self._scored_turns(batch, outputs)

    def on_validation_epoch_end(self, trainer: Trainer, method: Any) -> None:
        self.metrics = Metrics.of(self._confusion.compute()[:-1].cpu().numpy(), self._labels)
        gathered = [turn for turns in from_every_rank(self._turns) for turn in turns]
        self.turns = [turn for _, turn in sorted(gathered, key=lambda pair: pair[0])]

    on_test_start = on_validation_start
    on_test_batch_end = on_validation_batch_end
    on_test_epoch_end = on_validation_epoch_end

    def _scored_turns(
        self, batch: Batch, outputs: Sequence[Scores]
    ) -> Iterator[tuple[int, ScoredTurn]]:
        named = [pair for scores in outputs for pair in scores.named(self._labels)]
        for (index, number), (label, probabilities) in zip(
            places(batch.chunks), named, strict=True
        ):
            dialogue = batch.split.dialogues[index]
            if dialogue.turns[number].label is not None:
                yield index, ScoredTurn.of(dialogue, number, label, probabilities)


class BestEpoch(Callback):
    """Keeps the first epoch with the highest headline score on dev."""

    def __init__(self, scorer: Scorer) -> None:
        self._scorer = scorer
        self.by_epoch: list[Metrics] = []
        self.weights: dict[str, Tensor] = {}

    @property
    def index(self) -> int:
        return max(range(len(self.by_epoch)), key=lambda epoch: self.by_epoch[epoch].headline)

    def on_validation_end(self, trainer: Trainer, method: Any) -> None:
        self.by_epoch.append(self._scorer.metrics)
        if self.index == len(self.by_epoch) - 1:
            self.weights = {}  # let the old copy go first
            self.weights = {n: w.to("cpu", copy=True) for n, w in method.trained_weights().items()}

    def state_dict(self) -> dict[str, Any]:
        return {"by_epoch": [m.model_dump() for m in self.by_epoch], "weights": self.weights}

    def load_state_dict(self, state_dict: Mapping[str, Any]) -> None:
        self.by_epoch = [Metrics(**metrics) for metrics in state_dict["by_epoch"]]
        self.weights = state_dict["weights"]
