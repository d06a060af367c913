"""The bundled networks. Plain convolutions, because those run fastest in int8.

Each takes RGB in 0..1 and gives five channels: a face logit, then the box's offset in x and y
and the logarithms of its width and height. `anonymizer.analysis.detectors.bundled` decodes them.
"""

from collections.abc import Callable

import torch
from torch import Tensor, nn
from torch.nn import functional

from anonymizer.analysis.detectors.coding import CROP_PX

FACE_PRIOR_LOGIT = -4.0


def convolution(inputs: int, outputs: int, kernel: int = 3, stride: int = 1) -> nn.Sequential:
    padding = (kernel - stride + 1) // 2
    return nn.Sequential(
        nn.Conv2d(inputs, outputs, kernel, stride, padding, bias=False),
        nn.BatchNorm2d(outputs),
        nn.ReLU(inplace=True),
    )


def predictor(inputs: int) -> nn.Conv2d:
    layer = nn.Conv2d(inputs, 5, 1)
    nn.init.normal_(layer.weight, std=0.01)
    layer.bias = nn.Parameter(Tensor([FACE_PRIOR_LOGIT, 0, 0, 0, 0]))
    return layer


class Residual(nn.Module):
    def __init__(self, channels: int, kernel: int = 3) -> None:
        super().__init__()
        self.first = convolution(channels, channels, kernel)
        self.second = convolution(channels, channels, kernel)[:-1]
        nn.init.constant_(self.second[1].weight, 0.3)  # Start near the identity.

    def forward(self, features: Tensor) -> Tensor:
        return functional.relu(features + self.second(self.first(features)))


class Scanner(nn.Module):
    """Finds faces of 9 to 90 px anywhere in a picture, with one prediction per 8 px cell."""

    def __init__(self, stem: int, detail: int, context: int) -> None:
        super().__init__()
        self.detail = nn.Sequential(
            convolution(3, stem, 4, 4), convolution(stem, detail, 3, 2), Residual(detail)
        )
        self.context = nn.Sequential(
            convolution(detail, context, 3, 2),
            Residual(context),
            Residual(context),
            convolution(context, detail, 1),
            nn.Upsample(scale_factor=2),
        )
        self.head = nn.Sequential(convolution(detail, detail), predictor(detail))

    def forward(self, rgb: Tensor) -> Tensor:
        detail = self.detail(rgb)
        return self.head(detail + self.context(detail))


def second_look() -> nn.Sequential:
    """Judges one candidate, centred in a 48 px crop."""
    return nn.Sequential(
        convolution(3, 16, 4, 2),
        convolution(16, 48, 3, 2),
        Residual(48),
        convolution(48, 96, 3, 2),
        Residual(96),
        convolution(96, 128, 3, 2),
        nn.Conv2d(128, 192, 3, bias=False),
        nn.BatchNorm2d(192),
        nn.ReLU(inplace=True),
        predictor(192),
    )


class WideLook(nn.Module):
    """Judges one candidate from the second look's crop above one of twice the reach.

    Four more channels are logits for the quarter turns, anticlockwise, by which it is turned.
    """

    SUMMARY = 384

    def __init__(self) -> None:
        super().__init__()
        self.stem = second_look()[0]
        self.close, self.wide = second_look()[1:-1], second_look()[1:-1]
        self.mix = Residual(self.SUMMARY, kernel=1)
        self.head = nn.Conv2d(self.SUMMARY, 9, 1)

    def summary(self, rgb: Tensor) -> Tensor:
        stem, half = self.stem(rgb), CROP_PX // 2
        return self.mix(torch.cat([self.close(stem[:, :, :half]), self.wide(stem[:, :, half:])], 1))

    def forward(self, rgb: Tensor) -> Tensor:
        return self.head(self.summary(rgb))


NETWORKS: dict[str, Callable[[], nn.Module]] = {
    "fine": lambda: Scanner(16, 32, 64),
    "coarse": lambda: Scanner(32, 48, 96),
    "second-look": second_look,
    "wide-look": WideLook,
    "close-up": second_look,
    "plate-scanner": lambda: Scanner(32, 48, 96),
    "plate-look": WideLook,
}
