"""Dense layers and dropout at a CPU's full speed. On a GPU they are PyTorch's own."""

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn import functional as F

_MKL_IS_SLOW = (
    torch.backends.mkl.is_available()
    and torch.backends.mkldnn.is_available()
    and "AMD" in torch.cpu.get_capabilities().get("cpu_name", "")
)
_LEAST_SIDE = 96  # below this, setting the convolution up costs more than it saves


def dense(inputs: Tensor, weight: Tensor, bias: Tensor | None = None) -> Tensor:
    """`torch.nn.functional.linear`.

    PyTorch sends float32 products to MKL, which on AMD processors runs at half the rate of oneDNN.
    A 1x1 convolution is the same product, gradients included, and goes to oneDNN.
    """
    rows = inputs.shape[:-1].numel()
    on_mkl = inputs.is_cpu and inputs.dtype == torch.float32
    if not (_MKL_IS_SLOW and on_mkl and min(rows, *weight.shape) >= _LEAST_SIDE):
        return F.linear(inputs, weight, bias)
    # oneDNN compiles and keeps a kernel for each shape, so allow only 32 lengths an octave.
    spare = -rows % max(16, 2 ** (rows.bit_length() - 6))
    pixels = inputs.reshape(rows, -1)
    if spare:
        pixels = torch.cat([pixels, pixels.new_zeros(spare, pixels.shape[1])])
    image = pixels[None, :, None].permute(0, 3, 1, 2)  # channels last: no copy
    outputs = F.conv2d(image, weight[:, :, None, None], bias).permute(0, 2, 3, 1)
    return outputs.reshape(rows + spare, -1)[:rows].view(*inputs.shape[:-1], -1)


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
