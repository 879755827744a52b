"""Dense layers at the processor's full speed.

PyTorch sends float32 matrix products to MKL, which on AMD processors runs at about half the rate
of oneDNN. A 1x1 convolution is the same product, gradients included, and goes to oneDNN.
"""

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
    """`torch.nn.functional.linear`."""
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


class Dense(nn.Linear):
    def forward(self, input: Tensor) -> Tensor:
        return dense(input, self.weight, self.bias)


def speed_up_dense_layers(model: nn.Module) -> None:
    for module in model.modules():
        if type(module) is nn.Linear:
            module.__class__ = Dense
