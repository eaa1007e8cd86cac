"""What a model reads: the waveform itself, or features of it."""

import dataclasses
import functools
import math
from collections.abc import Callable
from typing import NamedTuple

import jax
import jax.numpy as jnp

from bearingjax.data.windows import standardize
from bearingjax.errors import InputError, lookup
from bearingjax.features import networks
from bearingjax.features.orders import order_features
from bearingjax.features.spectrum import signature
from bearingjax.models.registry import MODELS
from bearingjax.settings import Settings

Array = jax.Array
FEWEST_POINTS = {"waveform": 16, "matrix": 256, "vector": 512, "orders": 1024}


@dataclasses.dataclass(frozen=True)
class Sampling:
    """How a signal at `rate` becomes a model's input."""

    kind: str
    rate: float
    span: int  # points of signal in one sample
    frame: int = 0
    band: tuple[float, ...] = ()

    @property
    def hop(self) -> int:
        """Points between the places where a sample can start. Features are computed once at each."""
        return 1 if self.kind == "waveform" else self.span // 8

    @property
    def reach(self) -> int:
        """The shortest stretch that is sure to hold a sample."""
        return self.span + self.hop - 1

    @property
    def needs_speed(self) -> bool:
        return KINDS[self.kind].needs_speed

    @functools.cached_property
    def shape(self) -> tuple[int, ...]:
        blank = [jax.ShapeDtypeStruct(shape, jnp.float32) for shape in [(1, self.span), (1,), (1, 4)]]
        return jax.eval_shape(self.featurize, *blank).shape[1:]

    @property
    def size(self) -> int:
        return math.prod(self.shape)

    def featurize(self, samples: Array, rpm: Array, bearing: Array) -> Array:
        return KINDS[self.kind].featurize(self, samples, rpm, bearing)


class Kind(NamedTuple):
    form: str  # what a model's `reads` must hold
    featurize: Callable[[Sampling, Array, Array, Array], Array]
    needs_speed: bool = False
    parts: tuple[str, ...] = ()  # the kinds whose features, side by side, are this one's


def _matrices(sampling: Sampling, samples: Array, rpm: Array, bearing: Array) -> Array:
    nyquist = sampling.rate / 2
    band = (sampling.band[0] / nyquist, sampling.band[1] / nyquist) if sampling.band else None
    return networks.feature_matrices(samples, sampling.kind, sampling.frame, band)


def _orders(sampling: Sampling, samples: Array, rpm: Array, bearing: Array) -> Array:
    return order_features(samples, sampling.rate, rpm, bearing)


def _spectrum(sampling: Sampling, samples: Array, rpm: Array, bearing: Array) -> Array:
    return signature(samples)[:, None]


def _fused(sampling: Sampling, samples: Array, rpm: Array, bearing: Array) -> Array:
    parts = [KINDS[part].featurize(sampling, samples, rpm, bearing) for part in KINDS[sampling.kind].parts]
    return jnp.concatenate([part.reshape(len(samples), 1, -1) for part in parts], axis=-1)


KINDS = {
    "waveform": Kind("waveform", lambda sampling, samples, rpm, bearing: samples),
    **dict.fromkeys(networks.KINDS, Kind("matrix", _matrices)),
    "spectrum": Kind("vector", _spectrum),
    "orders": Kind("orders", _orders, needs_speed=True),
    "fused": Kind("vector", _fused, needs_speed=True, parts=("orders", "spectrum")),
}


def model_input(values: Array, shape: tuple[int, ...]) -> Array:
    """A batch of `shape`. Features are already free of gain and offset; a waveform is freed here."""
    values = values.reshape(-1, *shape)
    return standardize(values) if len(shape) == 1 else values


def sampling_of(settings: Settings, rate: float) -> Sampling:
    form = lookup("input.kind", settings.input.kind, KINDS).form
    model = lookup("model", settings.model, MODELS)
    if form not in model.reads:
        fitting = ", ".join(name for name, other in MODELS.items() if form in other.reads)
        raise InputError(
            f"model {settings.model} cannot read input.kind {settings.input.kind}; use {fitting}"
        )
    span, frame, band = model.points or round(settings.input.seconds * rate), 0, settings.input.band
    if span < FEWEST_POINTS[form]:
        raise InputError(
            f"input.seconds gives {span} points at {rate:g} Hz; "
            f"{settings.input.kind} needs {FEWEST_POINTS[form]} or more"
        )
    if form == "matrix":
        frame = 16 * round(span / networks.sample_length(160) * 10)
        span = networks.sample_length(frame)
    if band and not (form == "matrix" and len(band) == 2 and 0 <= band[0] < band[1] <= rate / 2):
        raise InputError(
            f"input.band takes (low, high) within 0 to {rate / 2:g} Hz, for the matrix inputs alone"
        )
    return Sampling(settings.input.kind, rate, span, frame, band)
