"""Models by name. A model maps a batch and a `train` flag to logits, or to an `Output`."""

from __future__ import annotations

from collections.abc import Callable, Mapping
from typing import TYPE_CHECKING, Any, NamedTuple

from bearingjax.registry import Component, Lazy, Registry

if TYPE_CHECKING:
    import flax.linen as nn

IMAGE_SIDE = 28  # the SE-ResNet folds its window into a square


class Architecture(NamedTuple):
    build: Callable[..., nn.Module]  # from the number of classes, and any options
    reads: tuple[str, ...] = ("waveform",)  # the forms of input that it takes
    points: int | None = None  # where it fixes the window


_BUNDLED = {
    "cnn_bilstm": Architecture(Lazy("models.cnn_bilstm:CnnBiLstm")),
    "se_resnet": Architecture(Lazy("models.se_resnet:SeResNet"), points=IMAGE_SIDE**2),
    "cnn": Architecture(Lazy("models.se_resnet:SeResNet", keywords=(("plain", True),)), points=IMAGE_SIDE**2),
    "wdcnn": Architecture(Lazy("models.wdcnn:Wdcnn")),
    "small_cnn": Architecture(Lazy("models.small:SmallCnn"), ("matrix",)),
    "linear": Architecture(Lazy("models.small:Linear"), ("vector", "orders", "matrix")),
    "comb_net": Architecture(Lazy("models.comb_classifier:CombClassifier"), ("combs",)),
    "order_net": Architecture(Lazy("models.small:OrderNet"), ("orders",)),
}
MODELS = Registry("model", _BUNDLED)


def register_model(
    name: str,
    build: Callable[..., nn.Module],
    reads: str = "waveform",
    points: int | None = None,
    overwrite: bool = False,
) -> None:
    """Make `name` usable as a config's `model`.

    Args:
        build: gives a Flax linen module from the number of classes; a module's class will do. Its arguments
            that have a default can be set as `model.ARGUMENT`. The module maps a batch [batch, *input shape]
            and a `train` flag to logits [batch, classes], or to an `Output`.
        reads: the form of input that it takes: `waveform`, `matrix`, `vector` or `orders`.
        points: the length of its window, if it takes only one.
    """
    MODELS.register(name, Architecture(build, (reads,), points), overwrite)


def build_model(name: str, classes: int, **options: Any) -> nn.Module:
    """A bundled or registered model, for a loop of your own."""
    return MODELS[name].build(classes, **options)


def model_component(name: str, options: Mapping[str, Any]) -> Component:
    """A model's factory, with those of `options` that it takes."""
    return MODELS.component(name, MODELS[name].build).with_options(options)
