"""Intervals and paired tests, as functions of arrays. Resampling is seeded, so a report never changes."""

import functools
from collections.abc import Callable

import numpy as np

LEVEL = 0.05
RESAMPLES = 10_000
_DIGITS = 12  # Scores are ratios of counts, and rounding error must not break their ties.
_LARGEST_EXACT = 100

Statistic = Callable[[np.ndarray], np.ndarray]


def differences(first: np.ndarray, second: np.ndarray) -> np.ndarray:
    return np.round(first - second, _DIGITS) + 0.0  # Adding zero turns -0.0 into 0.0.


def interval(estimates: np.ndarray) -> tuple[float, float]:
    low, high = np.quantile(estimates, [LEVEL / 2, 1 - LEVEL / 2])
    return float(low), float(high)


def resampled(units: np.ndarray) -> np.ndarray:
    """The mean of each bootstrap resample of the first axis. Equal lengths get the same resamples."""
    return np.tensordot(_resample_weights(len(units)), units, 1)


def signed_rank_p(paired: np.ndarray) -> float:
    """Wilcoxon's two-sided test of paired differences, leaving out zeros.

    SciPy is exact under ties only by listing every sign pattern, which is too slow for a whole sweep.
    """
    paired = paired[paired != 0]
    if len(paired) > _LARGEST_EXACT:
        from scipy.stats import wilcoxon  # Importing it takes longer than a whole comparison.

        return float(wilcoxon(paired, method="asymptotic").pvalue)
    sizes = np.sort(np.abs(paired))
    # Doubled, as ties give halves.
    ranks = (
        np.searchsorted(sizes, np.abs(paired), "left") + np.searchsorted(sizes, np.abs(paired), "right") + 1
    )
    chance = np.zeros(ranks.sum() + 1)
    chance[0] = 1
    for rank in ranks:
        chance = (chance + np.roll(chance, rank)) / 2
    smaller_sum = min(ranks[paired > 0].sum(), ranks[paired < 0].sum())
    return min(1.0, 2 * float(chance[: smaller_sum + 1].sum()))


def swap_p(first: np.ndarray, second: np.ndarray, statistic: Statistic) -> float:
    """The two-sided paired permutation test of `statistic(first.sum(0)) - statistic(second.sum(0))`.

    It serves where a score, such as F1, is not a mean over the units.
    """
    gaps = differences(first, second)
    gaps = gaps[gaps.reshape(len(gaps), -1).any(1)]
    moved = np.tensordot(_swaps(len(gaps)), gaps, 1)
    null = np.abs(differences(statistic(first.sum(0) - moved), statistic(second.sum(0) + moved)))
    return float(np.mean(null >= null[0] - 10.0**-_DIGITS))


def smallest_p(pairs: int) -> float:
    """What either test gives when every pair falls the same way."""
    return min(1.0, 2.0 ** (1 - pairs))


def holm(p: np.ndarray) -> np.ndarray:
    order = np.argsort(p)
    corrected = np.empty(len(p))
    corrected[order] = np.maximum.accumulate(p[order] * np.arange(len(p), 0, -1))
    return np.minimum(corrected, 1)


@functools.lru_cache(maxsize=4)
def _resample_weights(units: int) -> np.ndarray:
    return np.random.default_rng(0).multinomial(units, np.full(units, 1 / units), RESAMPLES) / units


@functools.lru_cache(maxsize=4)
def _swaps(units: int) -> np.ndarray:
    """Every way to swap the units, or a sample where they are too many. The first swaps none."""
    if 2**units <= RESAMPLES:
        return (np.arange(2**units)[:, None] >> np.arange(units) & 1).astype(float)
    return np.vstack([np.zeros(units), np.random.default_rng(0).integers(0, 2, (RESAMPLES - 1, units))])
