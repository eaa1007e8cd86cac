"""The one path from a new recording's signal to class probabilities, for diagnosis and for export."""

import dataclasses
import functools
from collections.abc import Callable, Mapping
from typing import Any

import numpy as np

from bearingjax.arrays import Array, as_float32, namespace, softmax
from bearingjax.bearings import Bearing
from bearingjax.data.framing import windows_of
from bearingjax.data.resampling import PASS_BAND_TAPS
from bearingjax.deploy.familiarity import Familiar
from bearingjax.errors import InputError
from bearingjax.inputs.input import Input, kinematics_of
from bearingjax.threads import in_chunks
from bearingjax.training.network import Network

MARGIN = len(PASS_BAND_TAPS) - 1  # the points that the pass-band filter uses up
# Two blocks of MARGIN points, times this, are the filter's output for the first of them.
_FILTER_MATRIX = np.stack([np.pad(PASS_BAND_TAPS, (at, MARGIN - 1 - at)) for at in range(MARGIN)], axis=1)
_FEWEST_WINDOWS = 16  # of a short recording, if they need not overlap by more than three quarters
_MOST_ORDER_WINDOWS = 100


@dataclasses.dataclass(frozen=True, eq=False)
class Ensemble:
    """The seeds of one recipe. Each has a temperature, fitted on its validation data."""

    network: Network
    variables: dict[str, Any]  # with a leading axis of seeds
    temperatures: np.ndarray
    held_out: dict[str, Any]  # the protocol and the scores of this recipe
    familiar: Familiar

    @property
    def input(self) -> Input:
        return self.network.input

    @property
    def points(self) -> int:
        """In one window, as `probabilities` takes it."""
        return self.input.points + MARGIN

    @property
    def needs_jax(self) -> bool:
        return self.network.numpy_logits is None or self.input.is_compiled

    def probabilities(self, windows: Array, kinematics: Array) -> Array:
        """[batch, classes] from raw windows [batch, *channel_axis, points], and the `kinematics_of` each."""
        return self.classify(features_of(self.input, windows, kinematics))

    def classify(self, features: Array) -> Array:
        """The mean of the seeds' probabilities."""
        if namespace(features) is not np or self.network.numpy_logits is None:
            logits = _compiled_logits(self.network)(self.variables, features)
        else:
            seeds = [_of_seed(self.variables, seed) for seed in range(len(self.temperatures))]
            logits = np.stack([self.network.numpy_logits(own, features) for own in seeds])
        (logits,) = as_float32(logits)
        if logits.shape != (len(self.temperatures), len(features), self.network.classes):
            raise ValueError(f"the weights give logits of shape {logits.shape}")
        return softmax(logits / self.temperatures[:, None, None]).mean(axis=0)


def features_of(input: Input, windows: Array, kinematics: Array) -> Array:
    """The features of raw windows, which have a margin for the pass-band filter."""
    return input.features(filtered(windows, input.type.physical), kinematics)


def filtered(windows: Array, keep_level: bool = False) -> Array:
    """Raw windows [..., points] through the pass-band filter, which uses up their margins."""
    xp, (*batch, points) = namespace(windows), windows.shape
    windows = windows - windows.mean(axis=-1, keepdims=True)
    if not keep_level:
        windows /= xp.maximum(abs(windows).max(axis=-1, keepdims=True), 1e-30)
    blocks = xp.pad(windows, [(0, 0)] * len(batch) + [(0, -points % MARGIN)]).reshape(*batch, -1, MARGIN)
    pairs = xp.concatenate([blocks[..., :-1, :], blocks[..., 1:, :]], axis=-1).reshape(-1, 2 * MARGIN)
    return (pairs @ _FILTER_MATRIX).reshape(*batch, -1)[..., : points - MARGIN]


@functools.cache
def _compiled_logits(network: Network) -> Callable[[Any, Array], Array]:
    """From every seed's variables and a batch's features to logits [seeds, batch, classes]."""
    import jax

    return jax.jit(lambda seeds, features: jax.lax.map(lambda own: network.logits(own, features), seeds))


def _of_seed(variables: Mapping[str, Any], seed: int) -> dict[str, Any]:
    return {
        name: _of_seed(value, seed) if isinstance(value, Mapping) else value[seed]
        for name, value in variables.items()
    }


class Recording:
    """One recording, [time] or [channels, time], at a model's rate. Its ensembles share their features."""

    def __init__(self, signal: np.ndarray, rpm: float | None, bearing: Bearing | None) -> None:
        self.signal = signal
        self.has_kinematics = rpm is not None and bearing is not None and not np.isnan(bearing).any()
        self._kinematics = kinematics_of(rpm, bearing)
        self._orders: dict[tuple[Input, int, int], Array] = {}

    def probabilities(self, ensemble: Ensemble) -> np.ndarray:
        """[windows, classes]"""
        input, signal = ensemble.input, self.signal
        if signal.shape[-1] < ensemble.points:
            signal = np.pad(signal, [(0, 0)] * (signal.ndim - 1) + [(MARGIN // 2, MARGIN // 2)])
        windows = windows_of(signal, ensemble.points)
        # Side by side in a long recording, and overlapping in a short one.
        spacing = int(np.clip(len(windows) // _FEWEST_WINDOWS, input.points // 4, input.points))
        if input.needs_speed:  # A long recording is only sampled.
            spacing = max(input.points // 2, spacing, len(windows) // _MOST_ORDER_WINDOWS)
        windows = windows[::spacing]

        def classify(rows: np.ndarray) -> Array:
            parts = [self._features(part, windows, rows) for part in input.parts or [input]]
            return ensemble.classify(input.concatenate(parts) if input.parts else parts[0])

        try:
            return in_chunks(classify, len(windows), input.chunk, pad=ensemble.needs_jax)
        except InputError, MemoryError:
            raise
        except Exception as error:  # Flax, JAX and NumPy each have their own.
            raise InputError("the model is damaged: its weights do not fit its description") from error

    def _features(self, input: Input, windows: np.ndarray, rows: np.ndarray) -> Array:
        """Order features are slow, and so are kept."""
        if (found := self._orders.get(key := (input, rows[0], len(rows)))) is None:
            found = np.asarray(features_of(input, windows[rows], np.tile(self._kinematics, (len(rows), 1))))
            if input.needs_speed:
                self._orders[key] = found
        return found
