"""What is kept of one channel of one recording: levels and fault lines, in decibels."""

import itertools
import math

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from bearingjax import fourier
from bearingjax.bearings import Bearing
from bearingjax.deploy.signal_checks import check_signal
from bearingjax.errors import InputError
from bearingjax.features.band_levels import octave_edges, power_spectrum
from bearingjax.features.envelope import sine_window
from bearingjax.features.levels import Levels, measure_levels, relative_levels
from bearingjax.io.numbers import Speed
from bearingjax.units import Unit

# Bands are 400 Hz wide up to where a third of an octave is wider, so that one tone cannot fill any.
BAND_EDGES = np.concatenate([[100, 500, 900], octave_edges(1300, 53_000, per_octave=3)])  # Hz
ENVELOPE_EDGES = np.concatenate([[100], octave_edges(400, 25_600)])  # Hz
COMBS = (*Bearing._fields, "any")  # the last is the strongest comb at any rate, and needs no bearing

_COMB_SHAPE = (len(ENVELOPE_EDGES) - 1, len(COMBS))
# What is not known is NaN. Levels are in dB of the samples' own unit.
READING = np.dtype(
    [
        ("running", bool),  # False for a dead sensor or a machine at rest; the rest is then unknown
        ("rate", np.float32),
        ("rpm", np.float32),
        ("to_si", np.float32),  # dB to add to the levels, for the samples' unit
        ("zone", np.int8),  # of ISO 20816: 0 if unknown, and 1 to 4 for A to D
        ("overall", np.float32),
        ("velocity", np.float32),
        ("bands", np.float32, len(BAND_EDGES) - 1),  # the power density between the tones
        ("comb_height", np.float32, _COMB_SHAPE),  # the mean of three harmonics over the envelope's floor
        ("comb_nearby", np.float32, _COMB_SHAPE),  # the highest comb that a change of speed could bring here
        ("comb_floor", np.float32, _COMB_SHAPE),  # that floor, over the envelope's mean
    ]
)

_FRAME_SECONDS = 0.05  # a fault strikes in every frame, and knocks in few
_FEWEST_FRAMES = 5  # side by side; a snapshot gets shorter ones
_MOST_FRAMES = 400
_FEWEST_BINS = 4  # in a band that half the sampling rate cuts short
_MOST_SAMPLES = 2**20  # that are searched for lines
_MOST_TURNS = 200  # likewise; over more, a drifting speed smears the lines
_MOST_SECONDS = 5.0  # where the speed is unknown
_HARMONICS = 3
_PADDING = 2  # points of the envelope spectrum for each cycle in the recording
_FEWEST_CYCLES = 4  # of a line in the recording
SLIP = 0.03  # how far a line may lie from where the speed and the geometry put it
_NEARBY = 0.15
_ANY_NEARBY = 0.25  # past the ends of its range, which move with the speed while the mains' comb stays
_ANY_ORDERS = (1.5, 20.0)
_ANY_HZ = (20.0, 500.0)  # where the speed is unknown
_FLOOR_POINTS = 48
_TINY = 1e-30
_UNSCALED = Unit("", "acceleration", 1.0)


def measure(
    samples: np.ndarray,
    rate: float,
    rpm: Speed | None = None,
    bearing: Bearing | None = None,
    unit: Unit | None = None,
    group: str | None = None,
) -> tuple[np.ndarray, Levels | None, tuple[str, ...]]:
    """Reduce one channel, [time], at `rate` Hz. `rpm` may be a range (low, high), or 0 for a machine at rest.

    Returns:
        A `READING` of shape (); the overall levels, or None if nothing runs; and sentences on the signal.
    """
    if rpm == 0:
        return _blank(), None, ("The machine is listed at 0 rpm.",)
    if rpm is not None and not all(0 < speed < math.inf for speed in np.atleast_1d(rpm)):
        raise InputError(f"the speed must be a positive number or a range, not {rpm}")
    checked = check_signal(samples, rate)
    if checked.invalid:
        return _blank(), None, (checked.invalid,)
    signal = checked.samples - checked.samples.mean()
    speed = float(np.mean(rpm)) if rpm else None
    scaled = measure_levels(signal, rate, unit or _UNSCALED, speed, group)
    levels = scaled if unit else relative_levels(scaled.rms, scaled.crest, scaled.shaft_shares)
    reading = _blank()
    reading["running"], reading["rate"], reading["rpm"] = True, rate, speed or math.nan
    reading["to_si"] = 20 * math.log10(unit.to_si) if unit else math.nan
    reading["zone"] = " ABCD".index(levels.zone or " ")
    reading["velocity"] = _decibels(((scaled.velocity or 0) / (unit or _UNSCALED).to_si) ** 2)
    reading["overall"], reading["bands"] = _band_levels(signal, rate)
    reading["comb_height"], reading["comb_nearby"], reading["comb_floor"] = _combs(signal, rate, rpm, bearing)
    return reading, levels, checked.notes


def _blank() -> np.ndarray:
    return np.array((False, math.nan, math.nan, math.nan, 0, *[math.nan] * 6), READING)


def _band_levels(signal: np.ndarray, rate: float) -> tuple[np.ndarray, np.ndarray]:
    """The overall level, and each band's.

    A median over frames ignores knocks. The lower tertile of a band's bins ignores tones, such as a gear's,
    which the load swells and the speed moves from band to band.
    """
    length = min(round(_FRAME_SECONDS * rate), len(signal) // _FEWEST_FRAMES)
    length = min(max(length, 4 * _FEWEST_BINS), len(signal))
    frames = sliding_window_view(signal, length)
    power, bin_hz = power_spectrum(frames[:: max(length // 2, len(frames) // _MOST_FRAMES, 1)], rate)
    density = _lower_median(power.T) / bin_hz
    edges = np.minimum(np.rint(BAND_EDGES / bin_hz).astype(int), len(density))
    bands = [
        np.sort(density[low:high])[(high - low - 1) // 3] if high - low >= _FEWEST_BINS else math.nan
        for low, high in itertools.pairwise(edges)
    ]
    return _decibels(_lower_median(power.sum(axis=1))), _decibels(np.array(bands))


def _combs(signal: np.ndarray, rate: float, rpm: Speed | None, bearing: Bearing | None) -> np.ndarray:
    """[3, envelope bands, combs]: each comb's height, the highest comb near it, and its floor."""
    seconds = _MOST_TURNS * 60 / np.mean(rpm) if rpm else _MOST_SECONDS
    length = fourier.previous_fast_length(min(len(signal), max(round(seconds * rate), 2), _MOST_SAMPLES))
    spectrum = fourier.rfft(signal[:length] / (np.abs(signal).max() or 1))
    searched = _search_ranges(rpm, bearing) * (_PADDING * length / rate)  # in points of an envelope spectrum
    edges = np.minimum(np.rint(ENVELOPE_EDGES * length / rate).astype(int), len(spectrum))
    found = np.full((3, *_COMB_SHAPE), np.nan)
    for band, (start, stop) in enumerate(itertools.pairwise(edges)):
        # An envelope holds no beat faster than its band is wide.
        points = int(min(0.8 * _PADDING * (stop - start), _HARMONICS * (1 + _NEARBY) * np.nanmax(searched)))
        if points < _FLOOR_POINTS:
            continue
        heights, floor = _comb_heights(_envelope_power(spectrum[start:stop], points))
        for comb, (low, high) in enumerate(_HARMONICS * searched):
            if COMBS[comb] == "any":
                low, high = max(low, _HARMONICS * _PADDING * _FEWEST_CYCLES), min(high, points)
            if _HARMONICS * _PADDING * _FEWEST_CYCLES <= low < high <= points:
                own = heights[int(low) : int(high) + 1]
                widen = _ANY_NEARBY if COMBS[comb] == "any" else _NEARBY - SLIP
                nearby = heights[int(low * (1 - widen)) : int(high * (1 + widen)) + 1]
                found[:, band, comb] = own.max(), nearby.max(), floor[int(low) + own.argmax()]
    return found


def _search_ranges(rpm: Speed | None, bearing: Bearing | None) -> np.ndarray:
    """[combs, 2]: the lowest and highest frequency in Hz of each comb's first line."""
    orders = np.array(bearing or [math.nan] * len(Bearing._fields))
    shaft_hz = np.broadcast_to(rpm or math.nan, 2) / 60
    parts = np.outer(orders, shaft_hz * (1 - SLIP, 1 + SLIP))
    return np.vstack([parts, shaft_hz * _ANY_ORDERS if rpm else _ANY_HZ])


def _envelope_power(band: np.ndarray, points: int) -> np.ndarray:
    """The power spectrum, [points], of a band's envelope over its mean."""
    length = fourier.next_fast_length(len(band) + points // _PADDING)
    envelope = np.abs(fourier.ifft(band, length))
    window = sine_window(length)
    swing = envelope / (envelope @ window + _TINY) - 1
    return np.abs(fourier.rfft(swing * window, _PADDING * length, points)) ** 2


def _comb_heights(power: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """For the comb whose last harmonic lies at each point: the mean height of its lines, and of its floor."""
    cells = _lower_median(power[: len(power) // _FLOOR_POINTS * _FLOOR_POINTS].reshape(-1, _FLOOR_POINTS))
    points = np.arange(len(power))
    floor = np.interp(points, _FLOOR_POINTS * (np.arange(len(cells)) + 0.5), _decibels(cells / math.log(2)))
    height = np.maximum(_decibels(power) - floor, 0)
    lines = (np.arange(1, _HARMONICS + 1)[:, None] * points[None] + _HARMONICS // 2) // _HARMONICS
    return height[lines].mean(axis=0), floor[lines].mean(axis=0)


def _lower_median(values: np.ndarray) -> np.ndarray:
    """Along the last axis. Stored readings were taken so, and new ones must compare with them."""
    return np.sort(values)[..., (values.shape[-1] - 1) // 2]


def _decibels(power: np.ndarray | float) -> np.ndarray:
    return np.asarray(10 * np.log10(power + _TINY))
