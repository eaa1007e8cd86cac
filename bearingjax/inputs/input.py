"""An input: how windows of signal become what a model reads."""

import dataclasses
import functools
import math
from collections.abc import Callable
from contextlib import AbstractContextManager
from typing import Any, Literal

import numpy as np

from bearingjax.arrays import Array, namespace
from bearingjax.bearings import Bearing
from bearingjax.data.framing import standardize
from bearingjax.errors import InputError
from bearingjax.registry import Options, blamed, takes

_KINEMATICS = 1 + len(Bearing._fields)
_CHUNK_POINTS = 2**18
_HOPS_IN_A_WINDOW = 8


@dataclasses.dataclass(frozen=True)
class InputType:
    """What is registered under an `input.kind`. `register_input` describes its fields."""

    compute: Callable[..., Array] | None = None  # None for the waveform, and for a concatenation
    form: str | None = None
    version: int = 1
    physical: bool = False
    # Under `both`, NumPy computes and JAX traces for export. A registered type is tried in JAX, then NumPy.
    runs_in: Literal["jax", "numpy", "both"] = "jax"
    holds_the_lock: bool = False  # Python's: it makes small NumPy calls, for one window after another
    parts: tuple[tuple[str, InputType], ...] = ()  # the inputs that are concatenated to make this one
    fewest_points: int = 16
    round_points: Callable[[int], int] = int  # to a length of window that suits it

    @property
    def needs_speed(self) -> bool:
        if self.compute is not None:
            return takes(self.compute, "rpm") or takes(self.compute, "orders")
        return any(part.needs_speed for _, part in self.parts)


@dataclasses.dataclass(frozen=True)
class Input:
    """An input type with all that it depends on. Equal inputs share their features and compiled programs."""

    name: str
    type: InputType
    rate: float
    points: int  # of signal in one window
    channels: int = 1
    options: Options = ()
    fingerprint: str | None = None  # of a registered type's code

    @property
    def is_waveform(self) -> bool:
        return self.type.compute is None and not self.type.parts

    @property
    def needs_speed(self) -> bool:
        return self.type.needs_speed

    @property
    def hop(self) -> int:
        """Points between the places where a window can start. Features are computed once at each."""
        return 1 if self.is_waveform else self.points // _HOPS_IN_A_WINDOW

    @property
    def min_segment(self) -> int:
        """The shortest segment that is sure to hold a window."""
        return self.points + self.hop - 1

    @property
    def parts(self) -> list[Input]:
        """The inputs that are concatenated to make this one. Empty if it is not a concatenation."""
        return [dataclasses.replace(self, name=name, type=part) for name, part in self.type.parts]

    @property
    def chunk(self) -> int:
        """The windows in each call of `features`. Training and diagnosis thus share one compiled program."""
        return max(_CHUNK_POINTS // (self.points * self.channels), 1)

    @property
    def channel_axis(self) -> tuple[int, ...]:
        """Arrays have an axis of channels, after the batch, only if there are several."""
        return (self.channels,) if self.channels > 1 else ()

    @property
    def shape(self) -> tuple[int, ...]:
        """Of what the model reads of one window."""
        if self.is_waveform:
            return *self.channel_axis, self.points
        if self.parts:
            return *self.channel_axis, 1, sum(part.size for part in self.parts) // self.channels
        return _probe(self)[0]

    @property
    def size(self) -> int:
        return math.prod(self.shape)

    @property
    def traceable(self) -> bool:
        """Whether JAX can compile and export it. An input in plain NumPy runs on the host."""
        return self.type.compute is None or self.type.runs_in == "both" or self.is_compiled

    @property
    def is_compiled(self) -> bool:
        """Whether JAX computes the features of windows that NumPy holds."""
        return self.type.compute is not None and self.type.runs_in == "jax" and _probe(self)[1]

    def features(self, windows: Array, kinematics: Array) -> Array:
        """[batch, *shape] from windows [batch, *channel_axis, points] and the `kinematics_of` each."""
        if self.is_waveform:
            return windows
        if self.parts:
            return self.concatenate([part.features(windows, kinematics) for part in self.parts])
        if self.is_compiled or (self.traceable and namespace(windows) is not np):
            return _compiled()(self, windows, kinematics)
        with _blamed(self):
            return _compute(self, windows, np.asarray(kinematics), np)

    def concatenate(self, parts: list[Array]) -> Array:
        """This input's features, from those of its `parts`."""
        rows = [part.reshape(part.shape[0], *self.channel_axis, 1, -1) for part in parts]
        return namespace(rows[0]).concatenate(rows, axis=-1)

    def normalize(self, features: Array) -> Array:
        """The last step before a model. A waveform loses its gain and offset here, after any augmentation."""
        return standardize(features) if self.is_waveform else features


def kinematics_of(rpm: float | None, bearing: Bearing | None) -> np.ndarray:
    """[5]: the speed and the four fault orders, or zeros where they are not known."""
    return np.nan_to_num(np.array([rpm or 0, *(bearing or [0] * 4)], np.float32))


def _compute(input: Input, windows: Array, kinematics: Array, xp: Any) -> Array:
    """The input type's function, on arrays of the namespace `xp`: NumPy or JAX's."""
    compute = input.type.compute
    assert compute is not None
    if input.fingerprint and not input.type.physical:  # The bundled inputs see to this themselves.
        windows = standardize(xp.asarray(windows))
    known = {"rate": input.rate, "rpm": kinematics[:, 0], "orders": kinematics[:, 1:]}
    wanted = {name: value for name, value in known.items() if takes(compute, name)}
    features = xp.asarray(compute(xp.array(windows), **wanted, **dict(input.options)))
    if features.ndim < 2 or features.shape[0] != windows.shape[0] or xp.iscomplexobj(features):
        raise InputError(f"it gave {features.dtype} {list(features.shape)} for a batch of {windows.shape[0]}")
    return features.astype(np.float32)


@functools.cache
def _compiled() -> Any:
    import jax

    return jax.jit(functools.partial(_compute, xp=jax.numpy), static_argnums=0)


def _blamed(input: Input) -> AbstractContextManager[None]:
    shape = ", ".join(map(str, (*input.channel_axis, input.points)))
    return blamed("input", input.name, f"map windows [batch, {shape}] to real features [batch, ...]")


@functools.cache
def _probe(input: Input) -> tuple[tuple[int, ...], bool]:
    """The shape of one window's features, and whether it was JAX that found it."""
    shapes = [(*input.channel_axis, input.points), (_KINEMATICS,)]
    if input.type.runs_in == "jax":
        import jax

        try:
            blank = [jax.ShapeDtypeStruct((input.chunk, *shape), np.float32) for shape in shapes]
            return _compiled().eval_shape(input, *blank).shape[1:], True
        except Exception:  # NumPy code fails on JAX's tracers in many ways. A real mistake fails again below.
            if input.fingerprint is None:
                raise
    windows = np.random.default_rng(0).standard_normal((3, *shapes[0]), np.float32)
    kinematics = np.tile(kinematics_of(1800, Bearing(5.4, 3.6, 4.7, 0.4)), (len(windows), 1))
    with _blamed(input):
        return _compute(input, windows, kinematics, np).shape[1:], False
