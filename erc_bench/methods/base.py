"""The contract that every method keeps, and the training step that they all share."""

from abc import ABC, abstractmethod
from collections.abc import Mapping, Sequence
from contextlib import nullcontext
from typing import Any, ClassVar, NamedTuple, Protocol

import numpy as np
import torch
from pytorch_lightning import LightningModule
from pytorch_lightning.strategies import DDPStrategy
from torch import Tensor

from erc_bench.data.module import Batch
from erc_bench.dialogue import LabelSet, Turn
from erc_bench.errors import UserError
from erc_bench.evaluation.metrics import INVALID
from erc_bench.methods.backbones.hub import Kind
from erc_bench.methods.backbones.loading import Backbone
from erc_bench.methods.backbones.lora import merge_lora
from erc_bench.methods.memory import Memory
from erc_bench.methods.optimisation import GroupRate, OptimSettings, build_optimizer, set_rates
from erc_bench.settings import Settings


class EncodedTurn(Protocol):
    @property
    def shortened(self) -> bool:
        """Whether the turn was too long to be read whole."""


Chunks = Sequence[Sequence[Any]]  # for each chunk, its encoded turns


class Scores(NamedTuple):
    """A row for each turn, chunk after chunk."""

    predicted: Tensor  # [turns]: a class, or INVALID for a generation that is no label
    probabilities: Tensor | None  # [turns, classes]; None under free decoding

    @classmethod
    def from_logits(cls, logits: Tensor) -> "Scores":
        return cls(logits.argmax(-1), logits.float().softmax(-1))

    def named(self, labels: LabelSet) -> list[tuple[str | None, dict[str, float] | None]]:
        """Each turn's label and probabilities, by name."""
        predicted = [None if i == INVALID else labels.names[i] for i in self.predicted.tolist()]
        if self.probabilities is None:
            return [(label, None) for label in predicted]
        if not self.probabilities.isfinite().all():
            raise UserError("The model's scores are not finite: its training diverged.")
        rows = (dict(zip(labels.names, row, strict=True)) for row in self.probabilities.tolist())
        return list(zip(predicted, rows, strict=True))


class Method(LightningModule, ABC):
    """`(chunks, memory) -> (scores, memory)`, where each chunk is from a different dialogue.

    In evaluation a turn's scores depend on that turn and the earlier turns of its dialogue, and
    on nothing else: not on the chunk's length, the other chunks or later turns.
    """

    # The top-level groups of settings that the constructor takes after `labels`, in order.
    settings_groups: ClassVar[Mapping[str, type[Settings]]]
    backbone_kinds: ClassVar[tuple[Kind, ...]]

    # How many turns share a gradient. None: as many as the chunk holds.
    gradient_span: int | None = None
    uses_context = True
    # Set before training.
    optim: OptimSettings
    seed: int

    def __init__(self, backbone: Backbone, labels: LabelSet) -> None:
        super().__init__()
        self.backbone = backbone.model
        self.tokenizer = backbone.tokenizer
        self.labels = labels
        self.automatic_optimization = False  # one step may take several passes
        self.strict_loading = False  # checkpoints hold no frozen weights

    @abstractmethod
    def encode(self, turns: Sequence[Turn]) -> Sequence[EncodedTurn]:
        """Tokenise each turn on its own. They may be from any dialogues."""

    @abstractmethod
    def token_costs(self, dialogue: Sequence[Any]) -> list[int]:
        """How many tokens go through the backbone for each of a dialogue's encoded turns."""

    @abstractmethod
    def forward(self, chunks: Chunks, memory: Sequence[Memory]) -> tuple[Scores, list[Memory]]:
        """Score each turn, and give each dialogue's memory after its chunk."""

    @abstractmethod
    def loss(
        self, chunks: Chunks, memory: Sequence[Memory], gold: Sequence[int]
    ) -> tuple[Tensor, list[Memory]]:
        """The loss summed over the turns whose gold class is not UNLABELLED, and the memory."""

    def rate_groups(self) -> dict[str, GroupRate]:
        """The attributes that `optim.groups` can give a rate of their own, with defaults."""
        return {}

    def diagnostics(self, dialogues: Chunks) -> dict[str, float]:
        """Figures particular to this method, for the run's record."""
        return {}

    def prepare_to_predict(self) -> None:
        """The model will only predict from now on, so it may compute ahead from its weights."""
        merge_lora(self.backbone)

    def trained_weights(self) -> dict[str, Tensor]:
        return {name: p.detach() for name, p in self.named_parameters() if p.requires_grad}

    def load_trained_weights(self, weights: Mapping[str, Tensor]) -> None:
        own = self.trained_weights()
        shapes = [{(name, tuple(w.shape)) for name, w in side.items()} for side in (own, weights)]
        if unmatched := sorted({name for name, _ in shapes[0] ^ shapes[1]}):
            raise UserError(f"Saved weights are missing or do not fit: {', '.join(unmatched[:5])}.")
        for name, weight in own.items():
            weight.copy_(weights[name])

    def configure_optimizers(self) -> torch.optim.Optimizer:
        layers = self.backbone.config.num_hidden_layers
        return build_optimizer(self, layers, self.rate_groups(), self.optim)

    def on_fit_start(self) -> None:
        self.train()  # a pretrained model arrives with dropout off, and Lightning leaves it so

    def training_step(self, batch: Batch, batch_index: int) -> Tensor:
        self._seed_step(batch_index)
        total = torch.zeros((), device=self.device)
        for chunks in batch.passes:
            with self._gradient_sync(chunks is batch.passes[-1]):
                with torch.set_grad_enabled(batch.labelled > 0):
                    turns, gold = batch.split.turns(chunks), batch.split.gold(chunks)
                    loss, memory = self.loss(turns, batch.memory.recall(chunks), gold)
                batch.memory.keep(chunks, memory, batch.split.lengths)
                if batch.labelled:
                    # DDP averages over ranks; the step's loss is the mean over all their turns.
                    loss = loss * self.trainer.world_size / batch.labelled
                    self.manual_backward(loss)
                    total += loss.detach()
        if batch.labelled:
            if not batch.passes:  # the other ranks wait for this one's gradients
                self.manual_backward(
                    0 * next(p for p in self.parameters() if p.requires_grad).sum()
                )
            self._update(total, batch_index)
        return total

    def validation_step(self, batch: Batch, batch_index: int) -> list[Scores]:
        scored = []
        for chunks in batch.passes:
            scores, memory = self(batch.split.turns(chunks), batch.memory.recall(chunks))
            batch.memory.keep(chunks, memory, batch.split.lengths)
            scored.append(scores)
        return scored

    test_step = validation_step

    def on_save_checkpoint(self, checkpoint: dict[str, Any]) -> None:
        checkpoint["state_dict"] = self.trained_weights()

    def on_load_checkpoint(self, checkpoint: dict[str, Any]) -> None:
        self.load_trained_weights(checkpoint["state_dict"])
        checkpoint["state_dict"] = {}

    def _seed_step(self, batch_index: int) -> None:
        """Dropout is a function of the step, so a resumed run needs no saved random state."""
        step = (self.seed, self.current_epoch, batch_index, self.global_rank)
        torch.manual_seed(int(np.random.SeedSequence(step).generate_state(1)[0]))

    def _gradient_sync(self, wanted: bool) -> Any:
        strategy = self.trainer.strategy
        if isinstance(strategy, DDPStrategy) and not wanted:
            return strategy.block_backward_sync()
        return nullcontext()

    def _update(self, loss: Tensor, batch_index: int) -> None:
        optimizer: Any = self.optimizers()
        parameters = [p for group in optimizer.param_groups for p in group["params"]]
        norm = torch.nn.utils.clip_grad_norm_(parameters, self.optim.clip, foreach=True)
        if not torch.isfinite(loss + norm):
            raise UserError(
                f"The loss or its gradient is not finite at step {self.global_step + 1}. "
                "Lower optim.lr, or try trainer.precision=32-true."
            )
        epochs_done = self.current_epoch + (batch_index + 0.5) / self.trainer.num_training_batches
        set_rates(optimizer.param_groups, epochs_done / (self.trainer.max_epochs or 1))
        optimizer.step()
        optimizer.zero_grad()
