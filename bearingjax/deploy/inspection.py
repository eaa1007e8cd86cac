"""The statistics that a first look at a recording needs."""

import math
from typing import Any

import numpy as np

from bearingjax.io.read import Signal

_BLOCK = 1 << 20  # float64 copies of a long recording would not fit in memory


def describe(signal: Signal) -> dict[str, Any]:
    """`rms` includes any offset. Kurtosis (3 for noise) and crest factor are about the mean, None if flat."""
    samples = signal.samples
    blocks = [samples[start : start + _BLOCK] for start in range(0, len(samples), _BLOCK)]
    mean = float(samples.mean(dtype=np.float64))
    low, high = float(samples.min()), float(samples.max())
    variance = fourth_moment = 0.0
    for block in blocks:
        squares = np.square(block.astype(np.float64) - mean)
        variance += float(squares.sum()) / len(samples)
        fourth_moment += float(np.square(squares).sum()) / len(samples)
    is_flat = low == high
    return {
        "channel": signal.channel,
        "channels": signal.channels,
        "rate": signal.rate,
        "samples": len(samples),
        "seconds": len(samples) / signal.rate,
        "mean": mean,
        "rms": math.sqrt(variance + mean**2),
        "peak": max(-low, high),
        "kurtosis": None if is_flat else fourth_moment / variance**2,
        "crest_factor": None if is_flat else max(high - mean, mean - low) / math.sqrt(variance),
        "clipped": 0.0 if is_flat else _clipped(blocks, low, high) / len(samples),
    }


def _clipped(blocks: list[np.ndarray], low: float, high: float) -> int:
    """How many samples lie at a limit of the sensor or converter."""
    clipped, span = 0, high - low
    for extreme in (low, high):
        distances = (np.abs(block - np.float32(extreme)) for block in blocks)
        levels, counts = np.unique(
            np.concatenate([d[d <= 0.1 * span] for d in distances]), return_counts=True
        )
        at, near = (counts[levels <= share * span].sum() for share in (0.002, 0.022))
        recurs = counts[0] > counts[1:11].max(initial=1)  # more often than the values just inside it
        is_blurred = 5 <= at < near  # by noise after the limit
        if at > near - at and (recurs or is_blurred):
            clipped += at
    return int(clipped)
