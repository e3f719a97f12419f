"""The convolutional layers that the `visual` embedder applies to each window."""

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
            assert isinstance(norm, MaskedBatchNorm)
            pictures = norm.normalise(convolution(pictures), real).relu()
            if number in self.pooled_blocks:
                pictures = functional.max_pool2d(pictures, 2, ceil_mode=True)
        return pictures
