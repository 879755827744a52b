"""One progress bar for the whole of training, and the curves that go to the logger."""

import sys
from typing import Any

from pytorch_lightning import Callback, Trainer
from tqdm import tqdm

from erc_bench.training.scoring import Scorer


def progress_bar(description: str, unit: str, total: float | None, **options: Any) -> tqdm:
    """A bar on standard error. In a log file, where it cannot be redrawn, it moves seldom."""
    seconds = 0.2 if sys.stderr.isatty() else 30
    return tqdm(
        desc=description,
        unit=unit,
        total=total,
        mininterval=seconds,
        maxinterval=2 * seconds,
        smoothing=0,
        dynamic_ncols=True,
        **options,
    )


class Progress(Callback):
    def __init__(self, scorer: Scorer) -> None:
        self._scorer = scorer
        self._bar = tqdm(disable=True)

    def on_train_start(self, trainer: Trainer, method: Any) -> None:
        self._bar = progress_bar(
            "training",
            "step",
            total=trainer.num_training_batches * (trainer.max_epochs or 1),
            initial=trainer.global_step,
            disable=not trainer.is_global_zero,
        )

    def on_train_batch_end(
        self, trainer: Trainer, method: Any, outputs: Any, batch: Any, index: int
    ) -> None:
        epochs = trainer.max_epochs or 1
        # Epochs can differ in length; those to come are taken to be as long as this one.
        left = trainer.num_training_batches * (epochs - trainer.current_epoch) - index
        self._bar.total = self._bar.n + left
        self._bar.set_description(f"epoch {trainer.current_epoch + 1}/{epochs}", refresh=False)
        self._bar.update()

    def on_validation_end(self, trainer: Trainer, method: Any) -> None:
        self._bar.set_postfix_str(f"dev {self._scorer.metrics.headline:.2f}")

    def on_test_start(self, trainer: Trainer, method: Any) -> None:
        total = trainer.num_test_batches[0]
        self._bar = progress_bar("test", "pass", total, disable=not trainer.is_global_zero)

    def on_test_batch_end(self, *_: Any) -> None:
        self._bar.update()

    def on_train_end(self, *_: Any) -> None:
        self._bar.close()

    on_test_end = on_exception = on_train_end


class Curves(Callback):
    """Logs the mean loss since it was last logged, the rates, and each epoch's dev scores."""

    def __init__(self, scorer: Scorer, every_steps: int) -> None:
        self._scorer, self._every_steps = scorer, every_steps
        self._losses: list[Any] = []

    def on_train_batch_end(
        self, trainer: Trainer, method: Any, outputs: Any, batch: Any, index: int
    ) -> None:
        if batch.labelled:
            self._losses.append(outputs["loss"])
        if len(self._losses) == self._every_steps:
            loss = trainer.strategy.reduce(sum(self._losses) / len(self._losses))
            groups = trainer.optimizers[0].param_groups
            rates = {f"lr/{group['name']}": group["lr"] for group in groups if not group["decayed"]}
            self._log(trainer, {"train/loss": float(loss), **rates})
            self._losses = []

    def on_validation_end(self, trainer: Trainer, method: Any) -> None:
        scores = self._scorer.metrics.model_dump(exclude={"confusion", "turns"})
        self._log(trainer, {f"dev/{name}": value for name, value in scores.items()})

    def _log(self, trainer: Trainer, values: dict[str, float]) -> None:
        for logger in trainer.loggers:
            logger.log_metrics({"epoch": trainer.current_epoch + 1, **values}, trainer.global_step)
            logger.save()
