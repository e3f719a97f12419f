"""The convolutional layers that the `visual` embedder applies to each window."""

import itertools
from collections.abc import Sequence

import torch
from torch import Tensor, nn
from torch.nn import functional

# The OCR encoder in Salesky's released code, which the paper calls c = 7.
OCR_CHANNELS = (64, 64, 128, 128, 256, 256, 256)
OCR_POOLED_BLOCKS = (1, 3)  # the picture is halved after these blocks
OCR_ROWS = 8  # each channel is averaged down to one column of this many rows


class MaskedBatchNorm(nn.BatchNorm2d):
    """A batch norm whose statistics leave out the windows that only pad a batch.

    The windows are weighted rather than selected, because selecting them makes the CPU wait for a GPU.
    """

    def normalise(self, pictures: Tensor, real: Tensor) -> Tensor:
        """`pictures` is [N, channels, height, width], and `real` [N] is false for padding."""
        if not self.training:
            return self(pictures)
        pictures = pictures.float()
        weights = (real / real.sum())[:, None]
        mean = (pictures.mean((2, 3)) * weights).sum(0)
        centred = pictures - mean[:, None, None]
        variance = (centred.square().mean((2, 3)) * weights).sum(0)
        for running, current in ((self.running_mean, mean), (self.running_var, variance)):
            assert running is not None and self.momentum is not None
            running.lerp_(current.detach(), self.momentum)
        scale = self.weight * (variance + self.eps).rsqrt()
        return torch.addcmul(self.bias[:, None, None], centred, scale[:, None, None])


def sum_of_shifts(pictures: Tensor, kernel: Tensor) -> Tensor:
    """The convolution of pictures [N, 1, height, width] with one kernel [rows, columns], padded to keep their size."""
    (rows, columns), (height, width) = kernel.shape, pictures.shape[2:]
    if torch.is_autocast_enabled("cuda"):
        pictures, kernel = pictures.bfloat16(), kernel.bfloat16()
    padded = functional.pad(pictures, ((columns - 1) // 2, columns // 2, (rows - 1) // 2, rows // 2))
    total = torch.zeros_like(pictures)
    for row, column in itertools.product(range(rows), range(columns)):
        total = torch.addcmul(total, padded[:, :, row : row + height, column : column + width], kernel[row, column])
    return total


class Convolutions(nn.ModuleList):
    """Blocks of a convolution, a batch norm and a ReLU."""

    def __init__(self, channels: Sequence[int], kernel: tuple[int, int], pooled_blocks: Sequence[int] = ()) -> None:
        super().__init__(
            nn.Sequential(nn.Conv2d(before, after, kernel, padding="same", bias=False), MaskedBatchNorm(after))
            for before, after in zip([1, *channels], channels, strict=False)
        )
        self.pooled_blocks = pooled_blocks

    def forward(self, pictures: Tensor, real: Tensor) -> Tensor:
        for number, block in enumerate(self):
            convolution, norm = block.children()
            assert isinstance(convolution, nn.Conv2d) and isinstance(norm, MaskedBatchNorm)
            if not pictures.is_cpu and convolution.weight.shape[:2] == (1, 1):
                # cuDNN is slow with one channel, and makes a new plan for each number of windows.
                pictures = sum_of_shifts(pictures, convolution.weight[0, 0])
            else:
                pictures = convolution(pictures)
            pictures = norm.normalise(pictures, real).relu()
            if number in self.pooled_blocks:
                pictures = functional.max_pool2d(pictures, 2, ceil_mode=True)
        return pictures
