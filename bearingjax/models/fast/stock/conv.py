"""Any convolution as matrix products. Inside a loop, XLA on a CPU computes its own gradient point by point.

The functions here take a stack of convolutions: inputs [stack, batch, *space, channels] under kernels
[stack, *size, channels, features], with a `Window` for each spatial axis.
"""

import functools
import math
from collections.abc import Callable
from typing import Any

import jax
import jax.numpy as jnp
import numpy as np

from bearingjax.models.fast import winograd
from bearingjax.models.fast.control import materialize
from bearingjax.models.fast.stock.dense import tall_product
from bearingjax.models.fast.stock.window import Window, in_blocks, padded, taps
from bearingjax.models.fast.winograd import TILE, mixed

Array = jax.Array
_MIN_RUN = 8  # values in a row that are worth copying together
_MANY_FEATURES = 128  # from here on, copying patches costs little beside their product


def _shifted(x: Array, windows: list[Window]) -> list[Array]:
    """The input under each tap of the kernel, in the kernel's order."""
    shifts = [x]
    for axis, window in enumerate(windows, start=2):
        shifts = [tap for shift in shifts for tap in taps(shift, axis, window)]
    return shifts


def _by_patches(x: Array, kernel: Array, windows: list[Window]) -> Array:
    """One product, with a row for each output position that holds all the inputs under the kernel."""
    patches = materialize(jnp.concatenate(_shifted(x, windows), axis=-1))
    stack, width = len(x), patches.shape[-1]
    y = tall_product(patches.reshape(stack, -1, width), kernel.reshape(stack, width, -1))
    return y.reshape(*patches.shape[:-1], -1)


def _banded(
    x: Array, kernel: Array, window: Window, index: int, together: int
) -> tuple[Array, Array, Window]:
    """The same convolution with a stride of one along a spatial axis, and fewer taps.

    Each new position gives `together` neighbouring outputs as its features, and holds their run of inputs
    as its channels. The new kernel has a shifted copy of the old one for each of those outputs.
    """
    span, run = window.size + (together - 1) * window.stride, together * window.stride
    shared = Window(span, run, 1, window.before, -(-window.positions // together))
    over_runs = Window(-(-span // run), 1, 1, 0, shared.positions)
    x = jnp.moveaxis(in_blocks(x, index + 2, shared), index + 3, -2)
    starts = range(0, run, window.stride)
    bands = [in_blocks(kernel, index + 1, Window(run, run, 1, start, over_runs.size)) for start in starts]
    kernel = jnp.moveaxis(jnp.stack(bands, axis=-2), index + 2, -4)
    x = x.reshape(*x.shape[:-2], -1)
    return x, kernel.reshape(*kernel.shape[:-4], x.shape[-1], -1), over_runs


def _interleaved(y: Array, index: int, together: int, length: int) -> Array:
    """Spreads features that hold `together` neighbouring outputs along a spatial axis, up to `length`."""
    y = jnp.moveaxis(y.reshape(*y.shape[:-1], together, -1), -2, index + 3)
    y = y.reshape(*y.shape[: index + 2], -1, *y.shape[index + 4 :])
    return jax.lax.slice_in_dim(y, 0, length, axis=index + 2)


def _by_bands(x: Array, kernel: Array, windows: list[Window], together: int) -> Array:
    """One product, in which some neighbours along the last axis share a longer patch."""
    *others, last = windows
    width = (last.size + (together - 1) * last.stride) * x.shape[-1]  # beyond it, the bands are all zero
    x, kernel, over_runs = _banded(x, kernel, last, len(others), together)
    patches = jnp.concatenate(taps(x, x.ndim - 2, over_runs), axis=-1)[..., :width]
    kernel = kernel.reshape(*kernel.shape[:-3], -1, kernel.shape[-1])[..., :width, :]
    return _interleaved(_by_patches(patches, kernel, others), len(others), together, last.positions)


def _by_winograd(x: Array, kernel: Array, windows: list[Window]) -> Array:
    """Along the first axis, which has three taps."""
    (stack, batch), first = x.shape[:2], windows[0]
    x = winograd.of_inputs(x, 2, first.before, first.positions)
    kernel = mixed(winograd.OF_KERNEL, jnp.unstack(materialize(kernel), axis=1), axis=0)
    y = _convolve(
        x.reshape(TILE * stack, -1, *x.shape[4:]), kernel.reshape(-1, *kernel.shape[2:]), windows[1:]
    )
    y = materialize(y.reshape(TILE, stack, batch, -1, *y.shape[2:]))
    y = mixed(winograd.TO_OUTPUTS, jnp.unstack(y), axis=3)
    return y.reshape(stack, batch, -1, *y.shape[4:])[:, :, : first.positions]


def _neighbours_for_three_taps(window: Window) -> int:
    """How many outputs to band together, so that the kernel covers no more than three runs."""
    return -(-(window.size - window.stride) // (2 * window.stride)) if window.dilation == 1 else 0


def _convolve(x: Array, kernel: Array, windows: list[Window]) -> Array:
    """Picks an arrangement by the shapes."""
    if not windows:
        return tall_product(x, kernel)
    first, last, (channels, features) = windows[0], windows[-1], kernel.shape[-2:]
    # With more neighbours than this, a banded kernel would outgrow the activations.
    affordable = math.isqrt(x.shape[1] * math.prod(window.positions for window in windows) // features)
    if winograd.suits(kernel):
        if (first.size, first.stride, first.dilation) == (3, 1, 1):
            return _by_winograd(x, kernel, windows)
        if 1 < (together := _neighbours_for_three_taps(first)) <= affordable:
            x, kernel, over_runs = _banded(x, kernel, first, 0, together)
            y = _by_winograd(x, kernel, [over_runs, *windows[1:]])
            return _interleaved(y, 0, together, first.positions)
    if channels < _MIN_RUN and last.dilation == 1:
        return _by_bands(x, kernel, windows, -(-_MIN_RUN // (last.stride * channels)))
    if features < _MANY_FEATURES and (together := min(_neighbours_for_three_taps(last), affordable)) > 1:
        return _by_bands(x, kernel, windows, together)
    return _by_patches(x, kernel, windows)


def _upsample(x: Array, kernel: Array, windows: list[Window], gaps: list[int]) -> Array:
    """Convolves `x` as if its points lay `gaps` apart, with zeros between, and multiplies none of the zeros.

    Every `gap`th output meets the same taps, so each such phase is an ordinary convolution of its own.
    """
    if max(gaps) == 1:
        return _convolve(x, kernel, windows)
    index = gaps.index(max(gaps))
    gap, window, axis = gaps[index], windows[index], index + 1
    before, spare = divmod(window.before, gap)
    span, outputs = (window.size - 1) * window.dilation + 1, (window.positions - 1) * window.stride + 1
    over_taps = Window(gap, gap, 1, gap - 1 - spare, -(-(span + gap - 1 - spare) // gap))
    kernel = in_blocks(padded(kernel, {axis: (0, 0, window.dilation - 1)}), axis, over_taps)
    kernel = jnp.moveaxis(jnp.flip(kernel, axis + 1), axis + 1, -2)  # the phases become features
    windows, gaps = windows.copy(), gaps.copy()
    windows[index], gaps[index] = Window(over_taps.positions, 1, 1, before, -(-outputs // gap)), 1
    y = _upsample(x, kernel.reshape(*kernel.shape[:-2], -1), windows, gaps)
    return jax.lax.slice_in_dim(_interleaved(y, index, gap, outputs), 0, None, window.stride, index + 2)


def _depthwise(x: Array, kernel: Array, windows: list[Window]) -> Array:
    """Each channel under a kernel of its own: a weighted sum of shifts, with no product."""
    weights = jnp.expand_dims(kernel.reshape(-1, x.shape[-1]), range(1, x.ndim))
    return materialize(
        functools.reduce(jnp.add, map(jnp.multiply, _shifted(x, windows), jnp.unstack(weights)))
    )


def rule(
    *_: Any,
    window_strides: Any,
    padding: Any,
    lhs_dilation: Any,
    rhs_dilation: Any,
    dimension_numbers: Any,
    feature_group_count: int,
    batch_group_count: int,
    **__: Any,
) -> Callable[..., Array] | None:
    """For a `conv_general_dilated` in any layout. A transposed convolution is one with `lhs_dilation`."""
    if batch_group_count != 1 or not window_strides:
        return None
    x_axes, kernel_axes, y_axes = dimension_numbers
    groups = feature_group_count

    def convolution(x: Array, kernel: Array) -> Array:
        x = x.transpose(x_axes[0], *x_axes[2:], x_axes[1])
        kernel = kernel.transpose(*kernel_axes[2:], kernel_axes[1], kernel_axes[0])
        lengths = [(length - 1) * gap + 1 for length, gap in zip(x.shape[1:], lhs_dilation)]
        windows = list(map(Window.over, lengths, kernel.shape, window_strides, rhs_dilation, padding))
        if 1 < groups == x.shape[-1] == kernel.shape[-1] and max(lhs_dilation) == 1:
            y = _depthwise(x[None], kernel, windows)[0]
        else:
            x, kernel = (jnp.moveaxis(a.reshape(*a.shape[:-1], groups, -1), -2, 0) for a in (x, kernel))
            y = jnp.moveaxis(_upsample(x, kernel, windows, list(lhs_dilation)), 0, -2)
            y = y.reshape(*y.shape[:-2], -1)
        return y.transpose(*np.argsort([y_axes[0], *y_axes[2:], y_axes[1]]))

    return convolution
