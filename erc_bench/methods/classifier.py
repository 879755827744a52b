"""Methods that sum a turn up in one vector, and classify that."""

from abc import abstractmethod
from collections.abc import Sequence
from itertools import pairwise

import torch
from pydantic import PositiveInt
from torch import Tensor, nn

from erc_bench.data.module import UNLABELLED
from erc_bench.dialogue import LabelSet
from erc_bench.methods.backbones.loading import Backbone
from erc_bench.methods.base import Chunks, Method, Scores
from erc_bench.methods.memory import Memory
from erc_bench.methods.optimisation import GroupRate, Share
from erc_bench.settings import Settings


class ClassifierSettings(Settings):
    dropout: Share  # on the turn's vector; the backbone keeps its own
    classifier_widths: tuple[PositiveInt, ...]


class Classifier(Method):
    """DialogXL's equations 16-20, with as many ReLU layers as the settings give."""

    def __init__(self, backbone: Backbone, labels: LabelSet, settings: ClassifierSettings) -> None:
        super().__init__(backbone, labels)
        widths = (self.backbone.config.hidden_size, *settings.classifier_widths)
        self.classifier = nn.Sequential(nn.Dropout(settings.dropout))
        for inputs, outputs in pairwise(widths):
            self.classifier.extend([nn.Linear(inputs, outputs), nn.ReLU()])
        self.classifier.append(nn.Linear(widths[-1], len(labels.names)))

    @abstractmethod
    def features(self, chunks: Chunks, memory: Sequence[Memory]) -> tuple[Tensor, list[Memory]]:
        """Each turn's vector, `[turns, width]`, and each dialogue's memory after its chunk."""

    def forward(self, chunks: Chunks, memory: Sequence[Memory]) -> tuple[Scores, list[Memory]]:
        features, memory = self.features(chunks, memory)
        return Scores.from_logits(self.classifier(features)), memory

    def loss(
        self, chunks: Chunks, memory: Sequence[Memory], gold: Sequence[int]
    ) -> tuple[Tensor, list[Memory]]:
        features, memory = self.features(chunks, memory)
        loss = nn.functional.cross_entropy(
            self.classifier(features).float(),
            torch.tensor(gold, device=features.device),
            ignore_index=UNLABELLED,
            reduction="sum",
        )
        return loss, memory

    def rate_groups(self) -> dict[str, GroupRate]:
        return {"classifier": GroupRate()}
