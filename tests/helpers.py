import json
from functools import partial
from pathlib import Path

import torch
from peft import LoraConfig, inject_adapter_in_model
from torch import nn
from transformers import AutoModel

from erc_bench.methods.memory import detached

RUN_PY = Path(__file__).parents[1] / "run.py"
assert_close = partial(torch.testing.assert_close, atol=1e-4, rtol=1e-4)


class Interrupted(Exception):
    pass


def without_dropout(model):
    """Training mode, in which gradients take their real paths, with nothing random."""
    for module in model.modules():
        if isinstance(module, nn.Dropout):
            module.p = 0.0
    return model.train()


def features_in_chunks(method, dialogues, chunk_turns):
    """Every encoded turn's vector, in order. Unfinished dialogues go through together."""
    memory, rows = [{} for _ in dialogues], [[] for _ in dialogues]
    for start in range(0, max(map(len, dialogues)), chunk_turns):
        active = [i for i, turns in enumerate(dialogues) if start < len(turns)]
        chunks = [dialogues[i][start : start + chunk_turns] for i in active]
        features, after = method.features(chunks, [memory[i] for i in active])
        for i, part, state in zip(active, features.split([*map(len, chunks)]), after, strict=True):
            rows[i].append(part)
            memory[i] = detached(state)
    return torch.cat([part for parts in rows for part in parts])


def stock_twin(subject, method, **config):
    """The stock model with the method's weights, LoRA included."""
    stock = AutoModel.from_pretrained(subject.backbone, **config)
    if subject.job.settings.backbone.lora:
        inject_adapter_in_model(
            LoraConfig(r=32, lora_alpha=128, target_modules="all-linear"), stock
        )
    stock.load_state_dict(method.backbone.base_model.state_dict())
    return stock.eval()


def gradients(loss, parameters):
    """By name. A parameter that the loss does not reach has a gradient of zero."""
    parameters = {name: p for name, p in dict(parameters).items() if p.requires_grad}
    values = torch.autograd.grad(loss, list(parameters.values()), materialize_grads=True)
    return dict(zip(parameters, values, strict=True))


def read_result(folder):
    return json.loads((folder / "result.json").read_text())


def read_predictions(folder):
    return [json.loads(line) for line in (folder / "predictions.jsonl").read_text().splitlines()]


def probability_table(predictions):
    return torch.tensor([list(line["probabilities"].values()) for line in predictions])
