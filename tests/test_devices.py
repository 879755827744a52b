"""On the meta device, a tensor made on the wrong device or read by the host is an error."""

import pytest
import torch
from torch.utils._python_dispatch import TorchDispatchMode
from torch.utils._pytree import tree_leaves

from erc_bench.data.module import encode_dialogues
from erc_bench.methods.memory import detached
from tests.conftest import MODELS


class OneDevice(TorchDispatchMode):
    """Some meta kernels accept a mixture of devices that CUDA's would refuse."""

    def __torch_dispatch__(self, operation, types, args=(), kwargs=None):
        tensors = [leaf for leaf in tree_leaves((args, kwargs)) if torch.is_tensor(leaf)]
        assert len({tensor.device for tensor in tensors if tensor.dim()}) <= 1, operation
        return operation(*args, **kwargs or {})


@pytest.mark.parametrize("training", [False, True], ids=["scoring", "training"])
@pytest.mark.parametrize(
    "variant",
    [
        *MODELS,
        ("dialogxl", "bert", "model.role_embeddings=true", "model.pooling=mean"),
        ("dialogxl", "qwen3", "model.turn_bias=true"),
    ],
    ids="-".join,
)
def test_a_pass_stays_on_its_device_and_never_waits_for_it(subject, variant, training):
    method = subject(*variant).build().to("meta").train(training)
    dialogues = encode_dialogues(method, subject(*variant).dialogues[:2])
    memory = [{}, {}]
    with OneDevice(), torch.set_grad_enabled(training):
        for chunks in ([turns[:2] for turns in dialogues], [turns[2:5] for turns in dialogues]):
            if training:
                result, memory = method.loss(chunks, memory, [1] * sum(map(len, chunks)))
                result.backward()
            else:
                (_, result), memory = method(chunks, memory)
            assert result.is_meta
            memory = [detached(state) for state in memory]
