"""Envelope spectra of one recording in many bands, in NumPy, so that a diagnosis compiles nothing.

Randall and Antoni (2011), "Rolling element bearing diagnostics: a tutorial", describes the steps.
"""

from typing import NamedTuple

import numpy as np

from bearingjax import fourier
from bearingjax.features.envelope import WINDOW_BINS, sine_window, taper

# The spectrum as recorded, which keeps a narrow resonance; levelled, so that no resonance drowns the rest;
# and with equal power in every bin (cepstrum pre-whitening), which removes tones and keeps slipping impacts.
VIEWS = ("raw", "levelled", "whitened")
SQUARED = np.array([True, False, True])  # knocks disturb a plain envelope less than a squared one
PADDING = 2  # points of an envelope spectrum for each cycle in the recording
VIBRATION_PADDING = 8

_MOST_CUTS = 8  # beyond it, only the low end is cut further, for recordings sampled far above the resonances
_NARROWEST_CUT = 64
_FLOOR_ORDERS = 1.0
_LEVELLING = 1.5  # times the highest fault rate, so that a fault's own harmonics are left standing
_FEWEST_FLOOR_CYCLES = 24
_DYNAMIC_RANGE = 1e-7  # of the mean power; whitening must not lift rounding error out of an empty band
_LEAST_DEPTH = 1e-4
_NOISE_DB = 2.5  # by which the mean power of noise exceeds the mean of its decibels
_PER_DB = 0.2302585  # the natural logarithm of a power ratio of 1 dB
_LINE_WIDTH = 0.008  # of its frequency, on each side


class EnvelopeSpectra(NamedTuple):
    """Point j of a spectrum holds j / PADDING cycles in the length of the recording."""

    level: np.ndarray  # [views, bands, points] dB of the depth: a line's size over the envelope's mean
    height: np.ndarray  # [views, bands, points] dB over the floor
    kurtosis: np.ndarray  # [views, bands], the spectral kurtosis; 0 for Gaussian noise
    bands: np.ndarray  # [bands, 2], the edges in cycles in the recording
    vibration: np.ndarray  # [points] heights in the signal's own spectrum, VIBRATION_PADDING points a cycle


def envelope_spectra(samples: np.ndarray, turns: float, top_order: float, harmonics: int) -> EnvelopeSpectra:
    """Of `samples` [time], which span about `turns` turns of the shaft.

    The spectra reach to that many `harmonics` of `top_order`, and no band is too narrow to hold three.
    """
    centred = (samples - samples.mean(dtype=np.float64)).astype(np.float32)
    centred *= taper(len(centred)) / (np.abs(centred).max() or 1)
    spectrum = fourier.rfft(centred)[: len(centred) // 2]
    views = _views(spectrum, round(_LEVELLING * top_order * turns))
    cell = PADDING * max(round(_FLOOR_ORDERS * turns), _FEWEST_FLOOR_CYCLES)
    points = cell * (int((harmonics * top_order + 2) * turns * PADDING / cell) + 1)

    bank = _bank(len(spectrum), 3 * top_order * turns)
    bands = np.array(
        [(start * width, (start + 1) * width) for width, count in bank for start in range(count)]
    )
    level = np.zeros((len(VIEWS), len(bands), points), np.float32)
    kurtosis, first = np.zeros(level.shape[:2], np.float32), 0
    for width, count in bank:
        rows = slice(first, first := first + count)
        cut = views[:, : count * width].reshape(len(VIEWS), count, width)
        kurtosis[:, rows] = _demodulate(cut, level[:, rows])
    level += _LEAST_DEPTH
    np.log(level, out=level)  # Without AVX-512, `log10` is not vectorised.
    level *= 2 / _PER_DB
    return EnvelopeSpectra(
        level, _over_floor(level, cell), kurtosis, bands, _vibration(spectrum, turns, cell)
    )


def nearest(cycles: np.ndarray, padding: int = PADDING) -> np.ndarray:
    """The points of a spectrum that are nearest to these frequencies."""
    return (cycles * padding + 0.5).astype(np.intp)


def line_depths(level: np.ndarray, height: np.ndarray, cycles: np.ndarray | float) -> np.ndarray:
    """[..., *lines]: the depth at `cycles` [*lines] in spectra [..., points], with skirts, less the floor."""
    centres = PADDING * np.ravel(cycles)
    reach = 1.5 * PADDING + _LINE_WIDTH * centres
    first, last = (
        np.maximum(np.rint(centres - reach), 0),
        np.minimum(np.rint(centres + reach), level.shape[-1] - 1),
    )
    counts = np.maximum(last - first + 1, 0).astype(int)
    line_of = np.repeat(np.arange(len(counts)), counts)
    near = np.arange(len(line_of)) + (first.astype(int) - np.cumsum(counts) + counts)[line_of]
    # Twice the floor is taken off, so that noise alone seldom leaves a depth.
    excess = np.exp(_PER_DB * level.take(near, -1)) * (1 - 2 * np.exp(-_PER_DB * height.take(near, -1)))
    sums = excess @ (line_of[:, None] == np.arange(len(counts))[None]).astype(np.float32)
    return np.sqrt(np.maximum(sums, 0) / (PADDING * WINDOW_BINS)).reshape(level.shape[:-1] + np.shape(cycles))


def _bank(bins: int, narrowest: float) -> list[tuple[int, int]]:
    """The width and the number of the bands of each size: the whole spectrum, its halves, and so on."""
    bank, cuts = [(bins, 1)], 2
    while cuts <= _NARROWEST_CUT and bins / cuts >= narrowest:
        bank.append((bins // cuts, cuts if cuts <= _MOST_CUTS else 2))
        cuts *= 2
    return bank


def _views(spectrum: np.ndarray, width: int) -> np.ndarray:
    """[views, bins], each with a mean power of about 1."""
    amplitude = np.abs(spectrum)
    power = amplitude**2
    mean = power.mean() or 1
    starts = np.arange(0, max(len(power) - width // 2, 1), width)
    sizes = np.diff(starts, append=len(power))
    local = np.sqrt(np.add.reduceat(power, starts) / sizes + _DYNAMIC_RANGE * mean)
    scale = np.interp(np.arange(len(power)), starts + sizes / 2, local).astype(np.float32)
    # Where there is no noise between tones, their leakage must not be raised into false impacts.
    gains = np.stack([np.full_like(scale, mean**-0.5), 1 / scale, 1 / (amplitude + 0.02 * scale)])
    return spectrum[None] * gains


def _demodulate(bands: np.ndarray, depth: np.ndarray) -> np.ndarray:
    """Writes the envelope spectra of `bands` [views, count, bins] to `depth`, and returns their kurtosis."""
    width = bands.shape[-1]
    cycles = min(depth.shape[-1] // PADDING, width)
    length = fourier.next_fast_length(width + cycles)  # so that no beat folds back among those kept
    envelope = np.abs(fourier.ifft(bands, length, norm="ortho"))
    power = envelope**2
    window = sine_window(length)
    kurtosis = np.vecdot(power, power) * length / (power.sum(-1) ** 2 + 1e-20) - 2
    power[~SQUARED] = envelope[~SQUARED]
    power *= 1 / ((power @ window)[..., None] + np.float32(_DYNAMIC_RANGE))
    power -= 1
    power *= window
    np.abs(fourier.rfft(power, PADDING * length, PADDING * cycles), out=depth[..., : PADDING * cycles])
    # Past a band's width there are no beats. A level stretch there keeps the floor from falling away.
    reach = int(0.9 * PADDING * width)
    if reach < depth.shape[-1]:
        depth[..., reach:] = depth[..., int(0.9 * reach) : reach].mean(-1, keepdims=True)
    return np.maximum(kurtosis, 0)


def _vibration(spectrum: np.ndarray, turns: float, cell: int) -> np.ndarray:
    """The low end of the spectrum, where the shaft's harmonics are, finely sampled."""
    cell = cell // PADDING
    cycles = cell * (int(16 * turns / cell) + 1)
    length = fourier.next_fast_length(cycles, largest_factor=11)
    low = fourier.ifft(spectrum[:cycles], length) * sine_window(length)
    amplitude = np.abs(fourier.fft(low, VIBRATION_PADDING * length)[: VIBRATION_PADDING * cycles])
    return _over_floor(20 * np.log10(amplitude + 1e-6 * amplitude.max() + 1e-30), VIBRATION_PADDING * cell)


def _over_floor(level: np.ndarray, cell: int) -> np.ndarray:
    """Decibels [..., points] less their mean, which is taken in each `cell` and interpolated."""
    halves = level.reshape(*level.shape[:-1], -1, cell // 2)
    means = halves @ np.full(cell // 2, 2 / cell, np.float32) + np.float32(_NOISE_DB)
    padded = np.concatenate([means[..., :1], means, means[..., -1:]], axis=-1)
    edges = (padded[..., :-1] + padded[..., 1:]) / 2
    ramp = np.linspace(0, 1, cell // 2, dtype=np.float32)
    floor = np.stack([edges[..., :-1], edges[..., 1:]], axis=-1).reshape(-1, 2) @ np.stack([1 - ramp, ramp])
    return level - floor.reshape(level.shape)
