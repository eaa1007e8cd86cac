"""The same networks in PyTorch, layer for layer."""

import torch
from torch import nn


class CnnBiLstm(nn.Module):
    def __init__(self, classes: int) -> None:
        super().__init__()
        convolutions = [nn.Conv1d(1, 16, 64, stride=8, padding=28, bias=False)]
        convolutions += [nn.Conv1d(a, b, 3, padding=1, bias=False) for a, b in [(16, 32), (32, 64), (64, 64)]]
        self.blocks = nn.Sequential(
            *(
                nn.Sequential(conv, nn.BatchNorm1d(conv.out_channels), nn.MaxPool1d(2, ceil_mode=True), nn.ReLU())
                for conv in convolutions
            )
        )
        self.lstm = nn.LSTM(64, 64, bidirectional=True)
        self.head = nn.Linear(128, classes)

    def forward(self, windows: torch.Tensor) -> torch.Tensor:
        return self.head(self.lstm(self.blocks(windows[:, None]).permute(2, 0, 1))[0].mean(0))


def _normed(inputs: int, outputs: int, size: int) -> nn.Module:
    return nn.Sequential(nn.Conv2d(inputs, outputs, size, padding=size // 2, bias=False), nn.BatchNorm2d(outputs))


class _SqueezeExcite(nn.Module):
    def __init__(self, width: int) -> None:
        super().__init__()
        self.gate = nn.Sequential(nn.Linear(width, width // 4), nn.ReLU(), nn.Linear(width // 4, width), nn.Sigmoid())

    def forward(self, x: torch.Tensor) -> torch.Tensor:
        return x * self.gate(x.mean((2, 3)))[:, :, None, None]


class _Bottleneck(nn.Module):
    def __init__(self, width: int) -> None:
        super().__init__()
        self.main = nn.Sequential(
            _normed(width, width, 1), nn.ReLU(), _normed(width, 2 * width, 3), nn.ReLU(), _normed(2 * width, 2 * width, 1)
        )
        self.shortcut = nn.Conv2d(width, 2 * width, 1, bias=False)

    def forward(self, x: torch.Tensor) -> torch.Tensor:
        return torch.relu(self.main(x) + self.shortcut(x))


class SeResNet(nn.Module):
    def __init__(self, classes: int) -> None:
        super().__init__()
        self.layers = nn.Sequential(
            *(_normed(1, 8, 3), nn.MaxPool2d(2), nn.ReLU(), _SqueezeExcite(8), _Bottleneck(8)),
            *(_normed(16, 16, 3), nn.MaxPool2d(2), nn.ReLU(), _SqueezeExcite(16), _Bottleneck(16)),
            *(_normed(32, 32, 3), nn.ReLU(), _SqueezeExcite(32), nn.Flatten()),
            *(nn.Linear(32 * 49, 100), nn.ReLU(), nn.Dropout(0.1), nn.Linear(100, classes)),
        )

    def forward(self, windows: torch.Tensor) -> torch.Tensor:
        return self.layers(windows.reshape(-1, 1, 28, 28))
