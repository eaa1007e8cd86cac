"""What a dead sensor or a stopped machine records: a constant, drift, dither, white noise, hum or one tone.

Any sign of a machine is enough to pass: a resonance, a tone that is not the mains', impacts, or a rhythm.
"""

import functools

import numpy as np

from bearingjax import arrays

_ADVICE = "check the sensor and the channel, and that the machine was running."
_EXCERPT = 2**17  # samples
_SHORTEST_EXCERPT = 2048
_DITHER_LEVELS = 6
_BANDS = 16
_FLAT_BAND = (0.02, 0.78)  # of the Nyquist frequency: above drift, and below the anti-alias filter
_WHITE_RIPPLE_DB = 0.6  # beyond what chance gives
_LINE_HEIGHT = 33.0  # over the median power; noise gets there in about one bin of a billion
_TONE_HEIGHT = 15.0  # over the median power of the bins around it
_TONE_BINS = 7  # to either side of its peak
_HANN_SQUARED = 2.63  # by how much this window raises the variance of a band's power
_NEGLIGIBLE = 1e-5  # a share of the power
_LEAKAGE = 1e-7  # the share of the power that the window and rounding spread far off
_IMPULSIVE_KURTOSIS = 3.5
_MAINS_WANDER = 0.0005  # of its frequency
_MAINS_HZ = np.outer([50, 60], np.linspace(0.99, 1.01, 401)).ravel()


def why_dead(samples: np.ndarray, rate: float) -> str | None:
    """Why the finite samples [time] of one channel show no running machine, or None if they may."""
    # A length with only small prime factors keeps the FFTs quick.
    grain = 1 << max(len(samples).bit_length() - 4, 0)
    length = min(len(samples) // grain * grain, _EXCERPT)
    starts = np.linspace(0, len(samples) - length, min(len(samples) // length, 8)).astype(int)
    for start in starts:
        if not (likeness := _likeness(samples[start : start + length].astype(np.float64), rate)):
            return None
    return f"The signal is {likeness}; {_ADVICE}"


def _likeness(excerpt: np.ndarray, rate: float) -> str | None:
    levels = len(set(excerpt[:64].tolist()))  # A lively signal shows enough of them at once.
    if levels <= _DITHER_LEVELS:
        levels = len(np.unique(excerpt))
    if levels == 1:
        return "flat"
    if levels <= _DITHER_LEVELS < len(excerpt) / 10:
        return f"only dither, among {levels} values"
    if len(excerpt) < _SHORTEST_EXCERPT:
        return None
    excerpt -= excerpt.mean()
    spectrum = np.fft.rfft(excerpt * _window(len(excerpt)))
    power = arrays.power(spectrum)
    if power[2 * _TONE_BINS :].sum() < _LEAKAGE * power.sum():
        return "only drift"
    peaks = _tones(power)
    in_tone = np.zeros(len(power), bool)
    in_tone[np.clip(peaks[:, None] + np.arange(-_TONE_BINS, _TONE_BINS + 1), 0, len(power) - 1)] = True
    only_tones = power[_TONE_BINS:][~in_tone[_TONE_BINS:]].sum() < _NEGLIGIBLE * power[in_tone].sum()
    if not (
        only_tones
        or (_is_white(power, in_tone, _HANN_SQUARED) and not _has_rhythm(np.where(in_tone, 0, spectrum)))
    ):
        return None
    if not len(peaks):
        return "white noise" if _is_plain_noise(excerpt) else None
    if _are_mains_harmonics(peaks, rate / len(excerpt)):
        return "mains hum"
    return "a pure tone" if only_tones and len(peaks) == 1 else None


@functools.lru_cache(maxsize=4)
def _window(length: int) -> np.ndarray:
    """Its sidelobes fall fast, so that a loud hum leaves the noise beside it level."""
    return np.hanning(length) ** 2


def _tones(power: np.ndarray) -> np.ndarray:
    """The bins of the peaks that stand far above their surroundings."""
    high = np.flatnonzero(power > max(_LINE_HEIGHT * arrays.median(power), _LEAKAGE * power.max()))

    def around(bins: np.ndarray, reach: int) -> np.ndarray:
        """[bins, neighbours], reflected at the ends."""
        last = len(power) - 1
        return power[last - np.abs(last - np.abs(bins[:, None] + np.arange(-reach, reach + 1)))]

    peaks = high[(power[high] == around(high, 3).max(axis=1)) & (high > 2)]
    # A sensor's own noise rises towards 0 Hz, and that slope is no tone.
    floors = arrays.median(around(peaks, 16))
    return peaks[power[peaks] > _TONE_HEIGHT * floors]


def _is_white(power: np.ndarray, in_tone: np.ndarray, variance_factor: float) -> bool:
    low, high = (int(share * len(power)) for share in _FLAT_BAND)
    noise = power[low:high][~in_tone[low:high]]
    size = len(noise) // _BANDS
    if size < 8:
        return False
    levels = 10 * np.log10(noise[: _BANDS * size].reshape(_BANDS, size).mean(axis=1) + 1e-300)
    by_chance = 4.34 * np.sqrt(variance_factor / size)  # the deviation of a band's level, in dB
    is_within_bounds = np.abs(levels - levels.mean()).max() < _WHITE_RIPPLE_DB + 4 * by_chance
    return bool(is_within_bounds and levels.std() < np.hypot(_WHITE_RIPPLE_DB / 2, 1.7 * by_chance))


def _has_rhythm(spectrum: np.ndarray) -> bool:
    """Whether the envelope of some band has a line, as that of impacts too faint to colour the noise does."""
    low, high = (int(share * len(spectrum)) for share in _FLAT_BAND)
    spectrum = spectrum[low:high]  # The filter's edge would slope the envelope's spectrum.
    for count in (1, 4, _BANDS):
        bands = spectrum[: len(spectrum) // count * count].reshape(count, -1)
        envelopes = np.abs(np.fft.ifft(bands)) ** 2
        lines = np.abs(np.fft.rfft(envelopes)[:, _TONE_BINS:]) ** 2
        if lines.shape[1] >= 64 and (lines.max(axis=1) > _LINE_HEIGHT * arrays.median(lines)).any():
            return True
    return False


def _is_plain_noise(centred: np.ndarray) -> bool:
    """With no tone to leak, the spectrum needs no window, and so tells more of a short recording."""
    time = np.linspace(-1, 1, len(centred))
    noise = centred - time * (time @ centred) / (time @ time)
    power, squares = np.abs(np.fft.rfft(noise)) ** 2, noise**2
    is_impulsive = np.mean(squares**2) > _IMPULSIVE_KURTOSIS * squares.mean() ** 2
    return not is_impulsive and _is_white(power, np.zeros(len(power), bool), 1.0)


def _are_mains_harmonics(peaks: np.ndarray, bin_hz: float) -> bool:
    spacings = _MAINS_HZ[:, None] / bin_hz
    misses = np.abs(peaks - np.maximum(np.round(peaks / spacings), 1) * spacings)
    return bool((misses < 1 + _MAINS_WANDER * peaks).all(axis=1).any())
