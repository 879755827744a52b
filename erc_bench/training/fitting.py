"""Lightning's loop with this project's callbacks: train, keep the best epoch, score."""

from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

import torch
from pytorch_lightning import Callback, Trainer
from pytorch_lightning.loggers import Logger
from pytorch_lightning.plugins.environments import LightningEnvironment
from pytorch_lightning.strategies import DDPStrategy

from erc_bench.data.module import DialogueData
from erc_bench.devices import default_token_budget, reusing_memory
from erc_bench.dialogue import Dialogue
from erc_bench.errors import UserError
from erc_bench.evaluation.records import Metrics
from erc_bench.methods.averaging import WeightAverage
from erc_bench.methods.base import Method
from erc_bench.methods.memory import DialogueMemory
from erc_bench.methods.optimisation import OptimSettings
from erc_bench.training.checkpoints import AtomicCheckpointIO
from erc_bench.training.meters import Throughput
from erc_bench.training.progress import Curves, Progress
from erc_bench.training.scoring import BestEpoch, Scorer
from erc_bench.training.settings import LIMITS, TrainerSettings


class Fitting:
    """One method's training on `splits`: `train`, and `dev` and `test` where they are given."""

    def __init__(
        self,
        method: Method,
        splits: Mapping[str, Sequence[Dialogue]],
        optim: OptimSettings,
        settings: TrainerSettings,
        seed: int,
        callbacks: Sequence[Callback] = (),
        loggers: Sequence[Logger] = (),
    ) -> None:
        method.optim, method.seed = optim, seed
        self.method = method
        self.memory, self.throughput = DialogueMemory(), Throughput()
        self.scorer = Scorer(method.labels)
        self.best = BestEpoch(self.scorer)
        curves = Curves(self.scorer, settings.log_every_n_steps)
        own = [self.memory, self.scorer, self.best, self.throughput, curves]
        if optim.averaging:  # after `best`, which copies the weights that dev was scored with
            own.append(WeightAverage(optim.averaging))
        shown = [Progress(self.scorer)] if settings.enable_progress_bar else []
        self.trainer = _trainer(settings, "dev" in splits, [*own, *shown, *callbacks], loggers)
        device = settings.device_list()[0]
        self.data = DialogueData(
            method,
            splits,
            optim,
            training_budget=optim.token_budget or default_token_budget(device, training=True),
            scoring_budget=optim.token_budget or default_token_budget(device, training=False),
            seed=seed,
            rank=self.trainer.global_rank,
            ranks=self.trainer.world_size,
        )
        self._check_limits(settings)

    @reusing_memory()
    def fit(self, checkpoint: Path | None = None) -> Metrics | None:
        """Train, and leave the method with the best epoch's weights. Gives its dev scores."""
        self.trainer.fit(self.method, datamodule=self.data, ckpt_path=checkpoint)
        if not self.best.by_epoch:
            return None
        self.method.load_trained_weights(self.best.weights)
        return self.best.by_epoch[self.best.index]

    @reusing_memory()
    def test(self) -> Metrics:
        self.trainer.test(self.method, datamodule=self.data, verbose=False)
        return self.scorer.metrics

    def _check_limits(self, settings: TrainerSettings) -> None:
        """Lightning would find a share that leaves no batch only when it got there."""
        for name, split in zip(LIMITS, ("train", "dev", "test"), strict=True):
            share = getattr(settings, name)
            if isinstance(share, float) and split in self.data.splits:
                batches = self.data.plan(0) if split == "train" else self.data.scoring(split)
                if share * len(batches) < 1:
                    raise UserError(
                        f"trainer.{name}={share} leaves none of {len(batches)} batches."
                    )


def _trainer(
    settings: TrainerSettings, has_dev: bool, callbacks: list[Callback], loggers: Sequence[Logger]
) -> Trainer:
    devices = settings.device_list()
    arguments: dict[str, Any] = settings.model_dump() | {
        "accelerator": devices[0].type,
        "devices": [d.index for d in devices]
        if devices[0] != torch.device("cpu")
        else len(devices),
        "precision": settings.resolved_precision(),
        "enable_progress_bar": False,  # Lightning's own
    }
    if not has_dev:
        arguments["limit_val_batches"] = 0
    if len(devices) > 1:
        # Some parameters get no gradient in some steps, and ranks score unequal numbers of passes.
        arguments["strategy"] = DDPStrategy(find_unused_parameters=True, broadcast_buffers=False)
    trainer = Trainer(
        **arguments,
        callbacks=callbacks,
        logger=list(loggers) or False,
        plugins=[AtomicCheckpointIO(), LightningEnvironment()],  # a run starts its own ranks
        reload_dataloaders_every_n_epochs=1,
        use_distributed_sampler=False,
        num_sanity_val_steps=0,
        enable_checkpointing=False,
        enable_model_summary=False,
    )
    if settings.profiler:  # without a file's name, its report goes to a log that is not shown
        trainer.profiler.filename = "profile"  # type: ignore[attr-defined]
    return trainer
