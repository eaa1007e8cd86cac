"""Delay embedding, and suggestions for its delay and dimension."""

import numbers
from typing import Any

import jax
import jax.numpy as jnp
import numpy as np
from jax.typing import ArrayLike

from bearingjax.data.windows import evenly
from bearingjax.errors import InputError
from bearingjax.features.rqa_jobs import is_traced

_MOST_QUERIES = 5000  # enough to know a share of 2% to a tenth of itself


def check_counts(least: int, **values: Any) -> None:
    for name, value in values.items():
        if not isinstance(value, numbers.Integral) or int(value) < least:
            raise InputError(f"{name} must be a whole number of at least {least}, not {value!r}")


def as_signals(values: Any) -> Any:
    """Signals [..., L] in float32, less an offset that float32 could not carry. Traced ones stay traced."""
    try:
        values = values if isinstance(values, jax.core.Tracer) else np.asarray(values)
    except ValueError as error:
        raise InputError("the windows must all have the same length") from error
    if not any(jnp.issubdtype(values.dtype, kind) for kind in (jnp.floating, jnp.integer, jnp.bool_)):
        raise InputError(f"a signal must hold real numbers, not {values.dtype}")
    if values.ndim == 0 or values.size == 0:
        raise InputError(f"expected one or more signals, not an array of shape {values.shape}")
    with np.errstate(over="ignore", invalid="ignore"):
        if not np.can_cast(values.dtype, np.float32):
            wide = values.astype(float)
            # Unlike the mean, this keeps whole numbers whole and moves no sample away from zero.
            values = wide - wide.min(-1, keepdims=True).clip(0) - wide.max(-1, keepdims=True).clip(None, 0)
        values = values.astype(np.float32)
    if not is_traced(values) and not np.isfinite(values).all():
        raise InputError("the signal holds NaN, infinity or values too large for float32")
    return values


def point_count(length: int, dim: int, delay: int) -> int:
    """The points that a signal of `length` samples embeds into."""
    check_counts(1, dim=dim, delay=delay)
    span = (dim - 1) * delay
    if length - span < 2:
        raise InputError(
            f"a signal of {length} samples is too short for dimension {dim} and delay {delay}: "
            f"it needs at least {span + 2}"
        )
    return int(length - span)


def embed(signal: ArrayLike, dim: int, delay: ArrayLike, count: int) -> jax.Array:
    """The first `count` points of a signal, [dim, count]. Coordinates past its end are NaN."""
    places = jnp.arange(count)[None] + delay * jnp.arange(dim)[:, None]
    return jnp.take(signal, places, mode="fill", fill_value=np.nan)


def _varying_signal(signal: ArrayLike) -> np.ndarray:
    values = as_signals(signal)
    if values.ndim != 1:
        raise InputError(f"expected one signal, not an array of shape {values.shape}")
    if np.ptp(values) == 0:
        raise InputError("the signal is constant, so no embedding suits it better than another")
    return values


def mutual_information(signal: ArrayLike, max_delay: int = 100, bins: int = 16) -> np.ndarray:
    """In nats, between a signal and itself 0 to `max_delay` samples later, from bins of equal width."""
    values = _varying_signal(signal).astype(float)
    check_counts(2, max_delay=max_delay, bins=bins)
    point_count(len(values), 2, max_delay)
    cells = np.digitize(values, np.histogram_bin_edges(values, bins)[1:-1])

    def information(delay: int) -> float:
        pairs = cells[: len(cells) - delay] * bins + cells[delay:]
        joint = np.bincount(pairs, minlength=bins**2).reshape(bins, bins) / len(pairs)
        independent = np.outer(joint.sum(1), joint.sum(0))
        seen = joint > 0
        return np.sum(joint[seen] * np.log(joint[seen] / independent[seen]))

    return np.array([information(delay) for delay in range(max_delay + 1)])


def suggest_delay(signal: ArrayLike, max_delay: int = 100, bins: int = 16) -> int:
    """The first minimum of the mutual information (Fraser and Swinney 1986)."""
    rising = np.flatnonzero(np.diff(mutual_information(signal, max_delay, bins)[1:]) > 0)
    if not rising.size:
        raise InputError(
            f"the mutual information is still falling at a delay of {max_delay}; raise max_delay"
        )
    return int(rising[0]) + 1


def false_neighbours(signal: ArrayLike, delay: int = 1, max_dim: int = 10) -> np.ndarray:
    """For dimensions 1 to `max_dim`, the share of nearest neighbours that one more coordinate tears apart.

    After Kennel, Brown and Abarbanel (1992): the new coordinate differs by over ten times the old distance,
    or the new distance is over twice the signal's deviation. The neighbours of up to 5,000 evenly spread
    points are sought, among all the points.
    """
    from scipy.spatial import KDTree  # Slow to import, and every use of `rqa` comes through this file.

    values = _varying_signal(signal)
    check_counts(1, max_dim=max_dim)
    count = point_count(len(values), max_dim + 1, delay)
    points = np.asarray(embed(values, max_dim + 1, delay, count), float).T
    deviation = values.std(dtype=float)
    own = evenly(count, _MOST_QUERIES)
    shares = []
    for dim in range(1, max_dim + 1):
        tree = KDTree(points[:, :dim], balanced_tree=False)
        distances, nearest = tree.query(points[own, :dim], k=2, workers=-1)
        # Among identical points, the point itself need not come first.
        neighbour = np.where(nearest[:, 0] == own, nearest[:, 1], nearest[:, 0])
        distance, gap = distances[:, 1], np.abs(points[own, dim] - points[neighbour, dim])
        torn = gap > np.maximum(10 * distance, 1e-5 * deviation)  # a smaller gap is only rounding
        shares.append(np.mean(torn | (np.hypot(distance, gap) > 2 * deviation)))
    return np.array(shares)


def suggest_dimension(signal: ArrayLike, delay: int = 1, max_dim: int = 10, tolerance: float = 0.02) -> int:
    """The lowest dimension with at most `tolerance` false neighbours; failing that, the one with fewest."""
    if not 0 <= tolerance < 1:
        raise InputError(f"tolerance must be a share between 0 and 1, not {tolerance!r}")
    return int(np.argmin(np.maximum(false_neighbours(signal, delay, max_dim), tolerance))) + 1
