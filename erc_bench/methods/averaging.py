"""A moving average of the trained weights, which is scored and saved in their place."""

from collections.abc import Mapping
from typing import Any

from pytorch_lightning import Callback, Trainer
from torch import Tensor
from torch.optim.swa_utils import get_ema_multi_avg_fn


class WeightAverage(Callback):
    """A plain mean until `share` of the run has passed, then an exponential one over that long.

    Lightning's own callback would copy a frozen backbone too.
    """

    def __init__(self, share: float) -> None:
        self._share = share
        self._average: dict[str, Tensor] = {}
        self._trained: dict[str, Tensor] = {}  # set aside while the average is scored

    def on_train_start(self, trainer: Trainer, method: Any) -> None:
        self._weights = method.trained_weights()
        start = self._average or self._weights
        self._average = {name: w.to(method.device, copy=True) for name, w in start.items()}

    def on_train_batch_end(
        self, trainer: Trainer, method: Any, outputs: Any, batch: Any, index: int
    ) -> None:
        if batch.labelled:
            span = self._share * trainer.num_training_batches * (trainer.max_epochs or 1)
            update = get_ema_multi_avg_fn(1 - 1 / max(1, min(trainer.global_step, span)))
            update([*self._average.values()], [*self._weights.values()], None)

    def on_validation_start(self, trainer: Trainer, method: Any) -> None:
        self._trained = {name: w.clone() for name, w in self._weights.items()}
        method.load_trained_weights(self._average)

    def on_validation_end(self, trainer: Trainer, method: Any) -> None:
        method.load_trained_weights(self._trained)
        self._trained = {}

    def on_train_end(self, trainer: Trainer, method: Any) -> None:
        method.load_trained_weights(self._average)

    def state_dict(self) -> dict[str, Any]:
        return {"average": self._average}

    def load_state_dict(self, state_dict: Mapping[str, Any]) -> None:
        self._average = state_dict["average"]
