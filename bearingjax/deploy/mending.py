"""Lost samples filled in so that the gaps cannot be heard.

A straight line across a gap would be a dip in the envelope, and its corners would click, so that regular
dropouts would read as a fault. Each gap is instead a random draw from an autoregressive model of the signal,
given the samples on both sides.
"""

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

_ORDER = 48
_FITTED_ROWS = 10_000
_RIDGE = 1e-7  # of the signal's power; a pure tone would otherwise have no unique model
_MEDIAN_OF_NORMAL = 0.6745  # the median size of a standard normal value


def mended(samples: np.ndarray, lost: np.ndarray) -> np.ndarray:
    """A copy of `samples` [time], with those in the mask `lost` filled in. At least one must be sound."""
    from scipy.linalg import solveh_banded  # Slow to import, and few recordings need it.

    centre = samples.mean(where=~lost, dtype=np.float64)
    whitener, deviation = _fit(samples, lost, centre)
    order, missing = len(whitener) - 1, np.flatnonzero(lost)
    near = np.zeros(len(samples), bool)
    for shift in range(-order, order + 1):
        near[np.clip(missing + shift, 0, len(samples) - 1)] = True
    known, gaps = np.where(lost[near], 0, samples[near] - centre), np.flatnonzero(lost[near])

    # Least squares for the missing samples, so that the whitened signal comes nearest to fresh noise.
    wanted = deviation * np.random.default_rng(0).standard_normal(len(known) + order)
    pull = np.correlate(wanted - np.convolve(known, whitener), whitener)[gaps]
    coupling = np.append(np.correlate(whitener, whitener, "full")[order:], 0)  # by distance
    bands = np.zeros((min(order + 1, len(gaps)), len(gaps)))
    for offset, band in enumerate(bands):
        distances = gaps[offset:] - gaps[: len(gaps) - offset]
        band[: len(distances)] = coupling[np.minimum(distances, order + 1)]
    bands[0] *= 1 + 1e-12  # against rounding
    result = samples.copy()
    result[missing] = centre + solveh_banded(bands, pull, lower=True)
    return result


def _fit(samples: np.ndarray, lost: np.ndarray, centre: float) -> tuple[np.ndarray, float]:
    """The filter that whitens the sound stretches, and the typical size of what it leaves."""
    lengths = np.diff(np.flatnonzero(lost), prepend=-1, append=len(lost)) - 1  # of the sound stretches
    order = min(_ORDER, int(lengths.max()) // 2)
    stride = max(len(samples) // _FITTED_ROWS, 1)
    starts = np.flatnonzero(~sliding_window_view(lost, order + 1)[::stride].any(axis=1)) * stride
    rows = sliding_window_view(samples, order + 1)[starts, ::-1] - centre
    products = rows.T @ rows
    if len(rows) < 4 * order or not products[0, 0]:
        return np.ones(1), 0.0
    past = products[1:, 1:] + _RIDGE * products[0, 0] * np.eye(order)
    whitener = np.append(1, -np.linalg.solve(past, products[1:, 0]))
    return whitener, float(np.median(np.abs(rows @ whitener))) / _MEDIAN_OF_NORMAL
