"""A run's one checkpoint, from which the same command resumes."""

import time
from pathlib import Path
from typing import Any

import torch
from pytorch_lightning import Callback, Trainer
from pytorch_lightning.plugins.io import TorchCheckpointIO

from erc_bench.errors import UserError
from erc_bench.files import atomically
from erc_bench.training.settings import CheckpointSettings

CHECKPOINT = "last.ckpt"


class AtomicCheckpointIO(TorchCheckpointIO):
    def save_checkpoint(self, checkpoint: Any, path: Any, storage_options: Any = None) -> None:
        try:
            with atomically(Path(path)) as draft:
                torch.save(checkpoint, draft)
        except (OSError, RuntimeError) as error:
            raise UserError(
                f"Cannot write {path}; is the disk full? ({error})\nAny earlier checkpoint is "
                "whole, and the same command resumes from it."
            ) from None

    def load_checkpoint(self, path: Any, *_: Any, **__: Any) -> dict[str, Any]:
        try:
            return torch.load(path, map_location="cpu", weights_only=True)
        except Exception as error:
            raise UserError(f"{path} is damaged. Delete it to start this run anew.") from error


class Checkpoints(Callback):
    def __init__(self, path: Path, settings: CheckpointSettings) -> None:
        self._path, self._settings = path, settings
        self.resumed_from_step = 0

    def on_train_start(self, trainer: Trainer, method: Any) -> None:
        self.resumed_from_step = self._saved_step = trainer.global_step
        self._saved_time = time.monotonic()

    def on_train_batch_end(self, trainer: Trainer, *_: Any) -> None:
        if not trainer.is_last_batch:  # resuming from there, Lightning would skip the dev scores
            self._save_if_due(trainer)

    def on_train_epoch_end(self, trainer: Trainer, *_: Any) -> None:
        if trainer.current_epoch + 1 != trainer.max_epochs:
            self._save_if_due(trainer)

    def _save_if_due(self, trainer: Trainer) -> None:
        steps = trainer.global_step - self._saved_step
        overdue = time.monotonic() - self._saved_time >= 60 * self._settings.every_minutes
        # Ranks save together, so the first one's clock decides.
        if steps == self._settings.every_steps or trainer.strategy.broadcast(overdue):
            trainer.save_checkpoint(self._path, weights_only=False)
            self._saved_step, self._saved_time = trainer.global_step, time.monotonic()
