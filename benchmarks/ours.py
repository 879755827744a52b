"""erc-bench's side of each comparison: the public `predict` and the real training loop."""

from collections.abc import Sequence
from typing import Any

import torch
from pytorch_lightning import Callback
from safetensors.torch import save_file
from transformers import AutoConfig, AutoModel

from benchmarks.work import Probabilities, Timed, Work, now, timed
from erc_bench.dialogue import Dialogue
from erc_bench.methods.backbones.loading import load_backbone
from erc_bench.methods.base import Method
from erc_bench.methods.optimisation import OptimSettings
from erc_bench.methods.spec import MethodSpec
from erc_bench.predictor import Prediction, Predictor
from erc_bench.training.fitting import Fitting
from erc_bench.training.settings import TrainerSettings


def build(work: Work) -> Method:
    """The same weights every time. None is zero, so every path shows in the scores."""
    torch.manual_seed(0)
    backbone = load_backbone(work.folder, work.backbone, work.device, work.dtype)
    method = MethodSpec.parse(work.settings).build(backbone, work.labels)
    for weight in _added_weights(method).values():
        if not weight.any():
            weight.normal_(std=0.02)
    return method


def write_added_weights(work: Work) -> None:
    save_file(_added_weights(build(work)), work.added_weights)


def score(work: Work) -> Timed:
    model = _predictor(work)

    def go(dialogues: Sequence[Dialogue]) -> Probabilities:
        given = [
            [{"speaker": turn.speaker, "text": turn.text} for turn in dialogue.turns]
            for dialogue in dialogues
        ]
        return [_row(prediction) for each in model.predict(given) for prediction in each]

    return timed(work, go)


def live(work: Work) -> Timed:
    model = _predictor(work)

    def go(dialogues: Sequence[Dialogue]) -> Probabilities:
        chats = ((model.conversation(), dialogue) for dialogue in dialogues)
        return [_row(chat.add(*turn[:2])) for chat, dialogue in chats for turn in dialogue.turns]

    return timed(work, go)


def train(work: Work, optim: dict[str, Any]) -> Timed:
    """The second of two epochs. The first takes the start-up."""
    clock = _EpochClock(work.device)
    trainer = TrainerSettings.parse(
        {"max_epochs": 2, "accelerator": work.device.type, "enable_progress_bar": False}
    )
    splits = {"train": work.dialogues}
    Fitting(build(work), splits, OptimSettings.parse(optim), trainer, 0, [clock]).fit()
    return Timed(clock.ends[1] - clock.ends[0])


def dense_operations(work: Work, training: bool) -> float:
    """Two floating-point operations for each token encoded and weight of the backbone's layers.

    The backward pass doubles that for frozen weights, and triples it for trained ones.
    """
    with torch.device("meta"):
        layers = AutoModel.from_config(AutoConfig.from_pretrained(work.folder))
    weights = sum(
        weight.numel()
        for name, weight in layers.named_parameters()
        if weight.dim() > 1 and "embed" not in name and not name.endswith(".r")  # .r reads no token
    )
    method = build(work)
    tokens = sum(sum(method.token_costs(method.encode(d.turns))) for d in work.dialogues)
    return 2 * weights * tokens * ((2 if work.backbone.lora else 3) if training else 1)


class _EpochClock(Callback):
    def __init__(self, device: torch.device) -> None:
        self._device = device
        self.ends: list[float] = []

    def on_train_epoch_end(self, *_: Any) -> None:
        self.ends.append(now(self._device))


def _added_weights(method: Method) -> dict[str, torch.Tensor]:
    return {
        name: weight
        for name, weight in method.trained_weights().items()
        if ".lora_" in name or not name.startswith("backbone.")
    }


def _predictor(work: Work) -> Predictor:
    return Predictor(build(work).to(work.device).eval(), fingerprint="")


def _row(prediction: Prediction) -> list[float]:
    return list((prediction.probabilities or {}).values())
