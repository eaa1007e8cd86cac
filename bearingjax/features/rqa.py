"""Recurrence quantification analysis (Marwan, Romano, Thiel and Kurths 2007), of many windows at once."""

import dataclasses
import functools
import operator
from collections.abc import Callable
from typing import Any, NamedTuple

import jax
import jax.numpy as jnp
import numpy as np
from jax import lax
from jax.typing import ArrayLike

from bearingjax import runtime
from bearingjax.errors import InputError, lookup
from bearingjax.features import rqa_counts
from bearingjax.features.embedding import as_signals, check_counts, embed, point_count
from bearingjax.features.rqa_bits import WORD
from bearingjax.features.rqa_counts import Share
from bearingjax.features.rqa_jobs import is_traced, map_windows, shares_of_window

MEASURES = ("rr", "det", "l", "lmax", "entr", "lam", "tt", "trend")
_SMALLEST = np.finfo(np.float32).tiny
# What is done to each coordinate's difference, and how the results are combined.
_NORMS: dict[str, tuple[Callable, Callable]] = {
    "euclidean": (jnp.square, operator.add),
    "maximum": (jnp.abs, jnp.maximum),
    "manhattan": (jnp.abs, operator.add),
}


class RQA(NamedTuple):
    """A value for each window: NumPy arrays, or JAX arrays under `jit`. A mean of no lines is 0."""

    rr: Any  # recurrence rate
    det: Any  # the share of recurrences that lie on diagonal lines
    l: Any  # noqa: E741  the mean length of those lines
    lmax: Any  # the longest
    entr: Any  # the entropy of their lengths, in nats
    lam: Any  # the share of recurrences that lie on vertical lines
    tt: Any  # the mean length of those lines
    trend: Any  # the slope of a diagonal's recurrence rate against its lag
    radius: Any  # in the signal's units
    diagonal_lines: Any = None  # on request: [..., n] counts the lines of length n
    vertical_lines: Any = None


@dataclasses.dataclass(frozen=True)
class _Settings:
    """What a compiled program depends on, apart from the padded length."""

    dim: int
    norm: str
    relative: bool
    by_rate: bool
    theiler: int = 1
    lmin: int = 2
    vmin: int = 2
    histograms: bool = False
    shares: int = 1


class _Window(NamedTuple):
    signal: Any  # padded with NaN
    length: Any
    delay: Any
    level: Any  # the radius or the target rate


class _Tally(NamedTuple):
    counts: rqa_counts.Counts
    vertical_lines: Any
    points: Any  # how many
    radius: Any  # NaN for a window that cannot be measured


def rqa(
    windows: ArrayLike,
    dim: int = 3,
    delay: int = 1,
    radius: ArrayLike = 0.7,
    *,
    relative: bool = False,
    target_rr: ArrayLike | None = None,
    norm: str = "euclidean",
    theiler: int = 1,
    lmin: int = 2,
    vmin: int = 2,
    histograms: bool = False,
) -> RQA:
    """The recurrence measures of one signal [L] or of windows [..., L].

    Args:
        dim, delay: the embedding; the delay is in samples.
        radius: points recur when strictly nearer than this. One value, or one for each window.
        relative: whether `radius` is in standard deviations of each window.
        target_rr: in place of `radius`, the smallest radius that gives each window this recurrence rate.
        norm: "euclidean", "maximum" or "manhattan".
        theiler: diagonals with a lower lag are left out of DET, L, Lmax, ENTR and TREND.
        lmin, vmin: the shortest diagonal and vertical line.
        histograms: whether to return the counts of lines by length too.

    NaN in a window is an InputError; under `jit`, where that cannot be raised, the window's measures are NaN.
    """
    check_counts(0, theiler=theiler)
    check_counts(1, lmin=lmin, vmin=vmin)
    settings = _Settings(dim, norm, relative, target_rr is not None, theiler, lmin, vmin, histograms)
    batch, count, rows = _checked_rows(settings, windows, delay, radius, target_rr)
    # A search for the radius needs whole plots.
    shares = 1 if settings.by_rate else shares_of_window(rows)
    if shares == 1:
        result = map_windows(_measure, settings, rows)
    else:
        result = _measure_in_shares(dataclasses.replace(settings, shares=shares), rows)
    return _unpadded(result, batch, count + 1)


def recurrence_plot(
    windows: ArrayLike,
    dim: int = 3,
    delay: int = 1,
    radius: ArrayLike = 0.7,
    *,
    relative: bool = False,
    target_rr: ArrayLike | None = None,
    norm: str = "euclidean",
) -> Any:
    """The boolean plots [..., M, M] that `rqa` measures. These do take memory: a byte a cell."""
    settings = _Settings(dim, norm, relative, target_rr is not None)
    batch, count, rows = _checked_rows(settings, windows, delay, radius, target_rr)
    return _unpadded(map_windows(_plot, settings, rows), batch, count)


def _unpadded(results: Any, batch: list[int], size: int) -> Any:
    def trim(leaf: Any) -> Any:
        leaf = leaf[:, *[slice(size)] * (leaf.ndim - 1)]
        return leaf.reshape((*batch, *leaf.shape[1:]))[()]

    return jax.tree.map(trim, results)


def _checked_rows(
    settings: _Settings, windows: Any, delay: int, radius: Any, target_rr: Any
) -> tuple[list[int], int, _Window]:
    """The shape of the batch, the points in a window, and the windows in rows."""
    lookup("norm", settings.norm, _NORMS)
    windows = as_signals(windows)
    *batch, length = windows.shape
    count = point_count(length, settings.dim, delay)
    if settings.by_rate and settings.relative:
        raise InputError("give either target_rr or a relative radius, not both")
    if settings.by_rate:
        levels = _per_window("target_rr", target_rr, batch, highest=1)
    else:
        levels = _per_window("radius", radius, batch, highest=np.inf)

    padding = runtime.shared_size(max(length, 2 * settings.vmin), 2 * WORD) - length
    xp = jnp if is_traced(windows) else np
    padded = xp.pad(windows.reshape(-1, length), ((0, 0), (0, padding)), constant_values=np.nan)
    lengths, delays = (np.full(len(padded), value, np.int32) for value in (length, delay))
    return batch, count, _Window(padded, lengths, delays, levels)


def _per_window(name: str, value: Any, batch: list[int], highest: float) -> Any:
    xp = jnp if is_traced(value) else np
    try:
        values = xp.broadcast_to(xp.asarray(value, np.float32), batch).ravel()
    except (TypeError, ValueError) as error:
        raise InputError(f"{name} must be a number, or one for each window {tuple(batch)}") from error
    if not is_traced(values) and not np.all((values > 0) & (values <= highest)):
        raise InputError(f"{name} must be above 0 and at most {highest}, not {value}")
    return values


def _near(norm: str, radius: jax.Array) -> rqa_counts.Near:
    each, combine = _NORMS[norm]
    limit = each(radius)
    if norm == "euclidean":  # the square may round up, which would let in a tie
        lower = jnp.nextafter(limit, 0)
        limit = jnp.where(jnp.sqrt(lower) >= radius, lower, limit)
    limit = jnp.maximum(limit, _SMALLEST)  # identical points recur even where a relative radius is 0
    return lambda differences: functools.reduce(combine, map(each, differences)) < limit


def _recurrence_rate(by_lag: jax.Array, count: jax.Array) -> jax.Array:
    return (2 * by_lag.sum() + count) / count**2


def _radius_for(rate: jax.Array, points: jax.Array, count: jax.Array, norm: str) -> jax.Array:
    """Bisect the bits of a float, which are ordered like its values, and so end on the exact radius."""

    def as_float(pattern: jax.Array) -> jax.Array:
        return lax.bitcast_convert_type(pattern, jnp.float32)

    def refine(too_small: jax.Array, bit: jax.Array) -> tuple[jax.Array, None]:
        trial = too_small | bit
        by_lag = rqa_counts.count(points, _near(norm, as_float(trial)), 1, 1, Share()).by_lag
        # A rounded sum can fall short of 1, but the radius must not run off for that.
        within = as_float(trial) <= 2 * len(points)
        return jnp.where(within & (_recurrence_rate(by_lag, count) < rate), trial, too_small), None

    return as_float(lax.scan(refine, jnp.int32(0), 1 << jnp.arange(30, -1, -1, dtype=jnp.int32))[0] + 1)


def _prepare(settings: _Settings, window: _Window) -> tuple[jax.Array, jax.Array, rqa_counts.Near, jax.Array]:
    """The embedded points, their number, the test for a recurrence, and the radius (NaN for bad input)."""
    signal, length, delay, level = window
    present = jnp.arange(len(signal)) < length
    # A power of two scales exactly, and keeps the squares of very small or large signals in range.
    peak = jnp.abs(signal).max(where=present, initial=0)
    unit = jnp.ldexp(jnp.float32(1), jnp.minimum(jnp.frexp(peak)[1], 126))
    signal = signal / unit
    count = length - (settings.dim - 1) * delay
    points = embed(signal, settings.dim, delay, len(signal))
    points = jnp.where(jnp.arange(len(signal))[None] < count, points, jnp.nan)
    count = count.astype(jnp.float32)
    if settings.by_rate:
        radius = _radius_for(level, points, count, settings.norm)
    elif settings.relative:
        radius = level * jnp.std(signal - signal[0], where=present)
    else:
        radius = level / unit
    sound = jnp.isfinite(signal).all(where=present) & (level > 0)
    return points, count, _near(settings.norm, radius), jnp.where(sound, radius * unit, jnp.nan)


def _plot(settings: _Settings, window: _Window) -> jax.Array:
    points, _, near, _ = _prepare(settings, window)
    return near([coordinate[:, None] - coordinate[None] for coordinate in points])


def _ratio(numerator: jax.Array, denominator: jax.Array) -> jax.Array:
    return numerator / jnp.where(denominator > 0, denominator, 1)


def _trend(by_lag: jax.Array, count: jax.Array, theiler: int) -> jax.Array:
    lags = jnp.arange(1, len(by_lag) + 1, dtype=jnp.float32)
    first, last = max(theiler, 1), count - 1 - count // 10  # the outermost diagonals are too short to trust
    used = (lags >= first) & (lags <= last)
    centred = jnp.where(used, lags - (first + last) / 2, 0)
    rates = jnp.where(used, by_lag / (count - lags), 0)
    return _ratio((centred * (rates - _ratio(rates.sum(), used.sum()))).sum(), (centred**2).sum())


def _tally(settings: _Settings, job: tuple[_Window, jax.Array | int]) -> _Tally:
    window, place = job
    share = Share(place, settings.shares)
    points, count, near, radius = _prepare(settings, window)
    counts = rqa_counts.count(points, near, settings.theiler, settings.vmin, share)
    vertical_lines = rqa_counts.vertical_histogram(points, near, share) if settings.histograms else None
    return _Tally(counts, vertical_lines, count, radius)


def _measure(settings: _Settings, window: _Window) -> RQA:
    return _summarise(settings, _tally(settings, (window, 0)))


def _measure_in_shares(settings: _Settings, rows: _Window) -> RQA:
    shares = settings.shares
    places = np.tile(np.arange(shares, dtype=np.int32), len(rows.signal))
    parts = map_windows(
        _tally, settings, (jax.tree.map(lambda column: column.repeat(shares, 0), rows), places)
    )
    total = jax.tree.map(lambda leaf: leaf.reshape(-1, shares, *leaf.shape[1:]).sum(1), parts)
    return map_windows(
        _summarise, settings, total._replace(points=parts.points[::shares], radius=parts.radius[::shares])
    )


def _summarise(settings: _Settings, tally: _Tally) -> RQA:
    (by_lag, diagonal, (verticals, on_verticals)), vertical_lines, count, radius = tally
    rr = _recurrence_rate(by_lag, count)

    lengths = jnp.arange(len(diagonal), dtype=jnp.float32)
    diagonal = 2 * diagonal + ((lengths == count) & (settings.theiler == 0))
    lines = jnp.where(lengths >= settings.lmin, diagonal, 0)
    on_lines = (lengths * lines).sum()

    result = RQA(
        rr=rr,
        det=_ratio(on_lines, (lengths * diagonal).sum()),
        l=_ratio(on_lines, lines.sum()),
        lmax=lengths.max(where=diagonal > 0, initial=0),
        entr=jax.scipy.special.entr(_ratio(lines, lines.sum())).sum(),
        lam=on_verticals / (rr * count**2),
        tt=_ratio(on_verticals, verticals),
        trend=_trend(by_lag, count, settings.theiler),
        radius=radius,
        diagonal_lines=diagonal if settings.histograms else None,
        vertical_lines=vertical_lines,
    )
    return jax.tree.map(lambda value: jnp.where(jnp.isnan(radius), jnp.nan, value), result)
