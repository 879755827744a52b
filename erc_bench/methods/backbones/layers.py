"""Dense layers and dropout at a CPU's full speed. On a GPU they are PyTorch's own."""

import math
from typing import Any

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn import functional as F

_MKL_IS_SLOW = (
    torch.backends.mkl.is_available()
    and torch.backends.mkldnn.is_available()
    and "AMD" in torch.cpu.get_capabilities().get("cpu_name", "")
)
# Without AVX-512, MKL catches up once there are this many rows to share each weight.
_MOST_ROWS = math.inf if torch.backends.cpu.get_cpu_capability() == "AVX512" else 128
_LEAST_SIDE = 96  # of a weight; for a thinner one oneDNN gains nothing


def dense(inputs: Tensor, weight: Tensor, bias: Tensor | None = None) -> Tensor:
    """`torch.nn.functional.linear`.

    PyTorch sends float32 products to MKL, which on AMD processors is often slower than oneDNN.
    """
    rows = inputs.shape[:-1].numel()
    on_mkl = (
        inputs.is_cpu and inputs.dtype == torch.float32 and not torch.is_autocast_enabled("cpu")
    )
    suits_onednn = 0 < rows <= _MOST_ROWS and min(weight.shape) >= _LEAST_SIDE
    if not (_MKL_IS_SLOW and on_mkl and suits_onednn):
        return F.linear(inputs, weight, bias)
    # oneDNN compiles and keeps a kernel for each shape, so allow only 32 lengths an octave.
    spare = -rows % max(8, 2 ** (rows.bit_length() - 6))
    matrix = inputs.reshape(rows, -1)
    if spare:
        matrix = torch.cat([matrix, matrix.new_zeros(spare, matrix.shape[1])])
    return _OneDnnLinear.apply(matrix, weight, bias)[:rows].view(*inputs.shape[:-1], -1)


def _product(inputs: Tensor, weight: Tensor, bias: Tensor | None = None) -> Tensor:
    """The operator that `torch.compile` emits for a linear layer. It has no gradient of its own."""
    return torch.ops.mkldnn._linear_pointwise(inputs, weight, bias, "none", [], "")


class _OneDnnLinear(torch.autograd.Function):
    @staticmethod
    def forward(context: Any, inputs: Tensor, weight: Tensor, bias: Tensor | None) -> Tensor:
        context.save_for_backward(inputs if context.needs_input_grad[1] else None, weight)
        return _product(inputs, weight, bias)

    @staticmethod
    def backward(context: Any, gradient: Tensor) -> tuple[Tensor | None, ...]:
        inputs, weight = context.saved_tensors
        for_inputs, for_weight, for_bias = context.needs_input_grad
        return (
            _product(gradient, weight.T) if for_inputs else None,
            _weight_gradient(inputs, weight, gradient) if for_weight else None,
            gradient.sum(0) if for_bias else None,
        )


def _weight_gradient(inputs: Tensor, weight: Tensor, gradient: Tensor) -> Tensor:
    """Laid out as the weight is, which spares a copy. XLNet's are stored transposed."""
    if weight.is_contiguous():
        return _product(gradient.T, inputs.T)
    return _product(inputs.T, gradient.T).T


def dropout(inputs: Tensor, share: float) -> Tensor:
    """`torch.nn.functional.dropout` in training, with `share` rounded to 16 bits.

    On a CPU, PyTorch draws its mask on one thread, and takes longer than the layer that follows.
    """
    if not (share and inputs.is_cpu and inputs.dtype == torch.float32):
        return F.dropout(inputs, share)
    seed = int(torch.randint(2**62, ()))  # so PyTorch's generator still decides
    bits = np.random.SFC64(seed).random_raw(-(-inputs.numel() // 4)).view(np.int16)
    draws = torch.from_numpy(bits[: inputs.numel()]).view(inputs.shape)
    kept = draws.float().ge_(round(share * 2**16) - 2**15)
    return inputs * kept.mul_(1 / (1 - share))


class Dense(nn.Linear):
    def forward(self, input: Tensor) -> Tensor:
        return dense(input, self.weight, self.bias)


class Dropout(nn.Dropout):
    def forward(self, input: Tensor) -> Tensor:
        return dropout(input, self.p) if self.training else input


def speed_up_layers(model: nn.Module) -> None:
    faster = {nn.Linear: Dense, nn.Dropout: Dropout}
    for module in model.modules():
        module.__class__ = faster.get(type(module), type(module))
