"""Whether a recording is like a model's training data, by the shape of its spectrum."""

import math
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from bearingjax.arrays import Array
from bearingjax.features.spectrum import spectral_shapes
from bearingjax.records import Record

LEAST_RESONANCE_MATCH = 0.65
SAME_SPECTRUM_DB = 2.0  # so close a match needs nothing else to confirm it
LEAST_RELIEF = 0.5  # a spectrum's distance from white noise, over its distance from the class

_BLOCK_POINTS = 2048
_BLOCKS = 64
_LIMIT_RANGE_DB = (3.0, 6.0)  # the least and the most that a model tolerates
_TREND_BINS = 4.0  # the deviation of the Gaussian that smooths a shape's resonances away


class Familiar(NamedTuple):
    """What the training recordings look like."""

    shapes: np.ndarray  # [recordings, bins]: the `spectral_shape` of each
    labels: np.ndarray  # [recordings]: the index of each one's class
    limit_db: float  # how far from all of a class's shapes a recording may lie

    @classmethod
    def of(cls, records: Sequence[Record], classes: Sequence[str]) -> Familiar:
        """From training records at the model's rate."""
        shapes = np.array([spectral_shape(record.signal) for record in records])
        labels = np.array([classes.index(record.label) for record in records])
        conditions = np.array([record.condition or str(index) for index, record in enumerate(records)])
        if len(set(conditions)) == 1:
            conditions = np.arange(len(records))
        # A new condition, or else a new recording, may lie as far off as the known ones do from each other.
        gaps = [
            distances(shapes[others], shape).min()
            for shape, label, condition in zip(shapes, labels, conditions)
            if (others := (labels == label) & (conditions != condition)).any()
        ]
        return cls(shapes, labels, float(np.clip(1.25 * np.quantile(gaps or [0], 0.9), *_LIMIT_RANGE_DB)))

    def distance_db(self, shape: np.ndarray, label: int) -> float:
        """From the nearest training recording of a class."""
        own = self.shapes[self.labels == label]
        return float(distances(own if len(own) else self.shapes, shape).min())

    def resonance_match(self, shape: np.ndarray) -> float:
        """The best correlation of the spectrum's peaks and dips with those of a training recording.

        Two machines' spectra often slope alike, and so lie close. Their resonances seldom coincide.
        """
        return float((resonances(self.shapes) @ resonances(shape)).max())


def spectral_shape(signal: np.ndarray) -> np.ndarray:
    """The typical spectrum [bins] of a signal [time] in dB, less its level, from stretches spread over it.

    The shapes of several channels [channels, time] follow one another.
    """
    if signal.ndim > 1:
        return np.concatenate([spectral_shape(channel) for channel in signal])
    blocks = sliding_window_view(np.resize(signal, max(len(signal), _BLOCK_POINTS)), _BLOCK_POINTS)
    return np.median(block_shapes(blocks[np.linspace(0, len(blocks) - 1, _BLOCKS).astype(int)]), axis=0)


def block_shapes(blocks: Array) -> Array:
    """The spectrum [blocks, bins] of each of [blocks, time], in dB less its level."""
    return spectral_shapes(blocks) * (10 / math.log(10))


def distances(shapes: Array, shape: Array) -> Array:
    """The RMS difference in dB, over the last axis. JAX can trace this and `resonances`, for exports."""
    return ((shapes - shape) ** 2).mean(axis=-1) ** 0.5


def resonances(shapes: Array) -> Array:
    """Shapes [..., bins] less their trend, with a mean of zero and a norm of one."""
    bins = np.arange(shapes.shape[-1])
    smoother = np.exp(-0.5 * ((bins[:, None] - bins) / _TREND_BINS) ** 2)
    detail = shapes - shapes @ (smoother / smoother.sum(axis=0))
    detail = detail - detail.mean(axis=-1, keepdims=True)
    return detail / ((detail**2).sum(axis=-1, keepdims=True) + 1e-18) ** 0.5
