"""The inputs that ship with bearingjax. Each treats every channel alike, and ignores gain and offset."""

import functools
from collections.abc import Callable

import numpy as np

from bearingjax import fourier
from bearingjax.arrays import Array, namespace
from bearingjax.features import combs
from bearingjax.features.comb_evidence import comb_strength, read_combs
from bearingjax.features.orders import order_features
from bearingjax.features.spectrum import signature
from bearingjax.inputs.input import InputType
from bearingjax.registry import Lazy

_MATRICES = (
    "energy",
    "recurrence",
    "recurrence_all",
    "network",
    "coupled",
)  # `networks.KINDS` would import JAX


def _each_channel(compute: Callable[[Array], Array], windows: Array) -> Array:
    if windows.ndim == 2:
        return compute(windows)
    return namespace(windows).stack([compute(channel) for channel in windows.swapaxes(0, 1)], axis=1)


def _quick_length(points: int) -> int:
    """A large prime factor would double the features' time."""
    return 8 * fourier.previous_fast_length(points // 8)


def _spectrum(windows: Array) -> Array:
    return _each_channel(lambda channel: signature(channel)[:, None], windows)


def _orders(windows: Array, rate: float, rpm: Array, orders: Array) -> Array:
    return _each_channel(lambda channel: order_features(channel, rate, rpm, orders), windows)


def _combs(windows: np.ndarray, rate: float, rpm: np.ndarray, orders: np.ndarray) -> np.ndarray:
    """[sources, candidates, features]: each comb's `comb_evidence`, and then its `comb_strength`."""
    seconds, found = windows.shape[-1] / rate, []
    for window, speed, own in zip(np.asarray(windows), rpm.tolist(), orders):
        turns = combs.Speed.about(speed / 60 * seconds)
        for channel in np.atleast_2d(window):
            spectra, candidates, evidence = read_combs(channel, turns, own, seconds)
            strength = comb_strength(spectra, candidates.cycles)
            found.append(np.concatenate([evidence, strength.reshape(*evidence.shape[:2], -1)], axis=-1))
    return np.reshape(found, (*windows.shape[:-1], *found[0].shape))


_in_frames = functools.partial(
    InputType, form="matrix", fewest_points=336, round_points=Lazy("inputs.matrices:nine_frames")
)
_SPECTRUM = InputType(_spectrum, "vector", runs_in="both", fewest_points=512, round_points=_quick_length)
_window_by_window = functools.partial(InputType, holds_the_lock=True, round_points=_quick_length)
_ORDERS = _window_by_window(_orders, "orders", runs_in="both", fewest_points=1024)
BUNDLED = {
    "waveform": InputType(form="waveform"),
    "stft": InputType(Lazy("inputs.matrices:stft"), "matrix"),
    **{kind: _in_frames(Lazy("inputs.matrices:matrices", (kind,))) for kind in _MATRICES},
    **{edge: _in_frames(Lazy("inputs.matrices:synchrony", (edge,))) for edge in ("plv", "wpli")},
    "spectrum": _SPECTRUM,
    "orders": _ORDERS,
    "combs": _window_by_window(_combs, "combs", runs_in="numpy", fewest_points=2048),
    "fused": InputType(
        form="vector",
        parts=(("orders", _ORDERS), ("spectrum", _SPECTRUM)),
        fewest_points=512,
        round_points=_quick_length,
    ),
}
