import json
from functools import partial

import torch
from torch import nn

from erc_bench.methods.memory import detached

assert_close = partial(torch.testing.assert_close, atol=1e-4, rtol=1e-4)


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
