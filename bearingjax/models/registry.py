"""Models by name. A model maps a batch and a `train` flag to logits."""

import functools
from collections.abc import Callable
from typing import NamedTuple

import flax.linen as nn

from bearingjax.models.cnn_bilstm import CnnBiLstm
from bearingjax.models.se_resnet import SIDE, SeResNet
from bearingjax.models.small import Linear, OrderNet, SmallCnn
from bearingjax.models.wdcnn import Wdcnn


class Architecture(NamedTuple):
    build: Callable[[int], nn.Module]  # from the number of classes
    reads: tuple[str, ...] = ("waveform",)  # the forms of input that it takes
    points: int | None = None  # where it fixes the window


MODELS = {
    "cnn_bilstm": Architecture(CnnBiLstm),
    "se_resnet": Architecture(SeResNet, points=SIDE**2),
    "cnn": Architecture(functools.partial(SeResNet, plain=True), points=SIDE**2),
    "wdcnn": Architecture(Wdcnn),
    "small_cnn": Architecture(SmallCnn, ("matrix",)),
    "linear": Architecture(Linear, ("vector", "orders", "matrix")),
    "order_net": Architecture(OrderNet, ("orders",)),
}


def register_model(
    name: str, build: Callable[[int], nn.Module], reads: str = "waveform", points: int | None = None
) -> None:
    """Make `name` usable as a config's `model`."""
    MODELS[name] = Architecture(build, (reads,), points)
