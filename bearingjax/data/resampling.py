"""One rate and one pass band for all recordings, so that neither can give a label away."""

import dataclasses

import numpy as np
import soxr

from bearingjax.records import Record

# Flat to 78% of Nyquist and shut from 92%: below where converters and resamplers differ from each other.
PASS_BAND = 0.78
_OFFSETS = np.arange(-32, 33)
PASS_BAND_TAPS = (0.85 * np.sinc(0.85 * _OFFSETS) * np.kaiser(len(_OFFSETS), 7)).astype(np.float32)


def resample(signal: np.ndarray, rate: float, new_rate: float) -> np.ndarray:
    """The signal at `new_rate`, less its mean, scaled to a peak of one so that no unit overflows float32."""
    centred = signal - np.float32(signal.mean(dtype=np.float64))
    centred /= max(centred.max(), -centred.min()) or 1
    return centred if rate == new_rate else soxr.resample(centred, rate, new_rate)


def band_limited(signal: np.ndarray) -> np.ndarray:
    edge = len(PASS_BAND_TAPS) // 2
    return np.convolve(signal, PASS_BAND_TAPS)[edge:-edge] if len(signal) else signal


def at_working_rate(record: Record, rate: float) -> Record:
    return dataclasses.replace(
        record, signal=band_limited(resample(record.signal, record.rate, rate)), rate=rate
    )


def with_noise(record: Record, snr_db: float, rng: np.random.Generator) -> Record:
    deviation = np.float32(record.signal.std() * 10 ** (-snr_db / 20))
    noise = deviation * rng.standard_normal(len(record.signal), dtype=np.float32)
    return dataclasses.replace(record, signal=record.signal + noise)
