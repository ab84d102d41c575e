"""The network behind neural emissions: a front end for the kind of feature, then a TDNN.

Every module takes (batch, frames, dim) features as stage 3 or 4 stores them, and normalises them itself.
"""

import math
from collections.abc import Sequence

import torch
from torch import Tensor, nn

from wordfuse.features.settings import STEADY_SHAPE
from wordfuse.models.settings import NetworkSettings

DILATIONS = 1, 2, 4
DYNAMIC_RANGE = 60 * math.log(10) / 10  # 60 dB under an utterance's peak, everything is equally silent


def _convolution(inputs: int, outputs: int, kernel: tuple[int, int], stride: tuple[int, int]) -> nn.Module:
    convolution = nn.Conv2d(inputs, outputs, kernel, stride, (kernel[0] // 2, kernel[1] // 2), bias=False)
    return nn.Sequential(convolution, nn.BatchNorm2d(outputs), nn.ReLU(inplace=True))


def _halved(size: int, times: int) -> int:
    return -(-size // 2**times)


class Tdnn(nn.Module):
    """A layer over the frames at `offsets`. As a matrix product it trains twice as fast as a convolution."""

    def __init__(self, inputs: int, outputs: int, offsets: Sequence[int], stride: int = 1) -> None:
        super().__init__()
        self.offsets, self.stride, self.outputs = offsets, stride, outputs
        linear = nn.Linear(inputs * len(offsets), outputs, bias=False)
        self.layers = nn.Sequential(linear, nn.BatchNorm1d(outputs), nn.ReLU(inplace=True))

    def forward(self, frames: Tensor) -> Tensor:
        if reach := max(self.offsets):
            padded = nn.functional.pad(frames, (0, 0, reach, reach))
            frames = torch.cat([padded[:, reach + at : at - reach or None : self.stride] for at in self.offsets], dim=2)
        return self.layers(frames.flatten(0, 1)).reshape(frames.shape[0], -1, self.outputs)


class SpectrumFront(nn.Module):
    """Convolutions over time and frequency, on log mel energies with and without their mean."""

    def __init__(self, dim: int, stride: int, settings: NetworkSettings) -> None:
        super().__init__()
        channels = settings.channels
        self.outputs = channels * _halved(dim, 3)
        self.layers = nn.Sequential(
            _convolution(2, channels * 3 // 4, (stride // 2 * 2 + 3, 5), (stride, 2)),
            _convolution(channels * 3 // 4, channels, (3, 3), (1, 2)),
            _convolution(channels, channels, (3, 3), (1, 2)),
        )

    def forward(self, features: Tensor) -> Tensor:
        level = (features - features.amax(dim=(1, 2), keepdim=True)).clamp(min=-DYNAMIC_RANGE)
        views = torch.stack([level + DYNAMIC_RANGE / 2, level - level.mean(dim=1, keepdim=True)], dim=3) / 3
        return self.layers(views.permute(0, 3, 1, 2)).permute(0, 2, 3, 1).flatten(2)


class ImageFront(nn.Module):
    """Convolutions over each mouth image: as it is, less the utterance's mean, and as it changes."""

    def __init__(self, dim: int, stride: int, settings: NetworkSettings) -> None:
        super().__init__()
        channels = settings.channels
        self.stride = stride
        self.outputs = channels * _halved(STEADY_SHAPE[0], 3) * _halved(STEADY_SHAPE[1], 3)
        self.layers = nn.Sequential(
            _convolution(3, channels // 2, (5, 5), (2, 2)),
            _convolution(channels // 2, channels, (3, 3), (2, 2)),
            _convolution(channels, channels, (3, 3), (2, 2)),
        )

    def forward(self, features: Tensor) -> Tensor:
        images = features[:, :: self.stride]
        still = images - images.mean(dim=(1, 2), keepdim=True)
        moving = images - images.mean(dim=1, keepdim=True)
        change = images - torch.cat([images[:, :1], images[:, :-1]], dim=1)
        spread, motion = ((view.square().mean(dim=(1, 2), keepdim=True) + 1).sqrt() for view in (still, moving))
        views = torch.stack([0.5 * still / spread, moving / motion, change / motion], dim=3)
        maps = self.layers(views.reshape(-1, *STEADY_SHAPE, 3).permute(0, 3, 1, 2))
        return maps.permute(0, 2, 3, 1).reshape(images.shape[0], -1, self.outputs)


class VectorFront(nn.Module):
    """For features whose neighbours need not be alike: supplied ones, or a pretrained encoder's."""

    def __init__(self, dim: int, stride: int, settings: NetworkSettings) -> None:
        super().__init__()
        self.outputs = settings.width
        self.standardise = nn.BatchNorm1d(2 * dim, affine=False)
        self.layer = Tdnn(2 * dim, settings.width, range(-(stride // 2), stride // 2 + 1), stride)

    def forward(self, features: Tensor) -> Tensor:
        views = torch.cat([features, features - features.mean(dim=1, keepdim=True)], dim=2)
        return self.layer(self.standardise(views.transpose(1, 2)).transpose(1, 2))


FRONTS: dict[str, type[SpectrumFront | ImageFront]] = {"fbank": SpectrumFront, "mouth": ImageFront}


class Network(nn.Module):
    def __init__(self, kind: str, dim: int, states: int, stride: int, settings: NetworkSettings) -> None:
        super().__init__()
        width = settings.width
        self.front = (FRONTS.get(kind) or VectorFront)(dim, stride, settings)
        self.narrow = Tdnn(self.front.outputs, width, [0])
        reaches = (DILATIONS[layer % len(DILATIONS)] for layer in range(settings.layers))
        self.layers = nn.ModuleList(Tdnn(width, width, [-reach, 0, reach]) for reach in reaches)
        self.output = nn.Linear(width, states)
        self.dropout = settings.dropout

    def forward(self, features: Tensor) -> tuple[Tensor, Tensor]:
        """(batch, frames / stride, states) log posteriors, and the hidden layer that they come from."""
        hidden = self.narrow(self._dropped(self.front(features)))
        for layer in self.layers:
            hidden = hidden + self._dropped(layer(hidden))
        return self.output(hidden).float().log_softmax(dim=2), hidden

    def _dropped(self, frames: Tensor) -> Tensor:
        """The same units throughout an utterance, or their neighbours in time would stand in for them."""
        if not self.training:
            return frames
        return frames * nn.functional.dropout(torch.ones_like(frames[:, :1]), self.dropout)
