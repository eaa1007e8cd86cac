"""A recording's band levels against healthy recordings of the same point.

This finds what leaves no lines, as a damaged ball often does. It cannot tell which part it is.
"""

import dataclasses
import hashlib
from collections.abc import Iterable
from typing import NamedTuple

import numpy as np

from bearingjax.deploy.physics import PhysicsDiagnosis
from bearingjax.errors import InputError
from bearingjax.features.band_levels import band_levels, octave_edges, power_spectrum

_EDGES_HZ = octave_edges(1000 / 64, 64_000, per_octave=2)
_LOW_HZ, _HIGH_HZ = _EDGES_HZ[:-2], _EDGES_HZ[2:]  # octaves that overlap by half
_RESOLUTION_HZ = 4
_PASS_BAND = 0.4  # of the rate; above it, recorders' filters differ
_FEWEST_CYCLES = 20  # of a band's lower edge, or its level is too uncertain
_LOWEST_ORDER = 10  # below it lie unbalance and misalignment, which are not the bearing's
_ASSUMED_RPM = 1500
_LOWEST_RINGING_HZ = 1000  # below it, the mounting and the frame change the level as much as a bearing does

# What is assumed until the references show otherwise, in dB.
_SCATTER, _SCATTER_WEIGHT = 3.0, 2  # between healthy recordings; the weight is in recordings
_SLOPE, _SLOPE_DOUBT = 25.0, 15.0  # for ten times the speed
_NEAR = 0.2  # in decades of speed; references further off count for less, as levels follow no straight line

_FINEST_DB = 6.0  # a rise under this is never clear
_DOUBTFUL_SHARE = 2 / 3  # of the margin; a greater rise is not called a match
_WIDEST_DB = 15.0  # references that would let such a rise pass clear nothing
_GAIN_DB, _SURE_GAIN_DB = 15.0, 30.0  # in every band: another gain if the shape is the same, and in any case
_ALARM_CONFIDENCE = 0.9  # about the share of such alarms that were right on the rigs in docs/reference.md
DEVIATIONS = 3.0

Recording = tuple[np.ndarray, float, float | None]  # samples [channels, time] or [time], rate, rpm


class Comparison(NamedTuple):
    outcome: str  # `matches`, `above` or `unknown`
    reason: str
    excess_db: float | None = None  # over the level expected at this speed, where it stands out most
    band_hz: tuple[float, float] | None = None
    channel: int | None = None  # the row of the samples


@dataclasses.dataclass(frozen=True, eq=False)
class Reference:
    """Healthy recordings of one point, with the same channels and unit, at any rates and speeds."""

    levels: np.ndarray  # [recordings, channels, bands], in dB; NaN where a recording has none
    rpm: np.ndarray  # [recordings]; NaN is taken for the speed of the recording compared
    digests: np.ndarray  # [recordings]

    @classmethod
    def of(cls, recordings: Iterable[Recording]) -> Reference:
        distinct = {
            _digest(samples): (_levels(samples, rate), rpm or np.nan) for samples, rate, rpm in recordings
        }
        if not distinct:
            raise InputError("the reference holds no recording")
        levels, speeds = zip(*distinct.values())
        if len(counts := sorted(set(map(len, levels)))) > 1:
            raise InputError(f"the reference mixes recordings of {counts[0]} and {counts[-1]} channels")
        return cls(np.array(levels), np.array(speeds), np.array(list(distinct)))

    def compare(
        self, samples: np.ndarray, rate: float, rpm: float | None = None, deviations: float = DEVIATIONS
    ) -> Comparison:
        """`samples` [channels, time] are above if a band exceeds the references by so many `deviations`."""
        levels, others = _levels(samples, rate), self.digests != _digest(samples)
        if not others.any():
            return Comparison("unknown", "The only reference is this very recording.")
        if len(levels) != self.levels.shape[1]:
            return Comparison("unknown", "The reference has another number of channels.")
        decades = np.nan_to_num(np.log10(self.rpm[others] / (rpm or np.nan)))
        expected, deviation = _expected(self.levels[others], decades)
        return _judge(levels - expected, np.maximum(deviations * deviation, _FINEST_DB), rpm or _ASSUMED_RPM)


def with_reference(diagnosis: PhysicsDiagnosis, comparison: Comparison) -> PhysicsDiagnosis:
    """The verdict once the levels are heard. A part that the lines name stands, whatever the levels."""
    if diagnosis.verdict == "invalid":
        return diagnosis
    both = dataclasses.replace(diagnosis, reason=f"{diagnosis.reason} {comparison.reason}")
    if comparison.outcome == "above" and diagnosis.verdict in ("no-fault-found", "uncertain"):
        return dataclasses.replace(
            diagnosis,
            verdict="faulty",
            confidence=_ALARM_CONFIDENCE,
            fault_probability=_ALARM_CONFIDENCE,
            reason=f"{comparison.reason} No lines show a part. A damaged ball often leaves none, but poor "
            "lubrication, misalignment or a much higher load can also raise the level.",
            channel=comparison.channel,
        )
    if comparison.outcome == "matches" and diagnosis.verdict == "no-fault-found":
        return dataclasses.replace(both, verdict="healthy")
    return both


def _digest(samples: np.ndarray) -> str:
    return hashlib.sha256(np.ascontiguousarray(samples, np.float32).data).hexdigest()


def _levels(samples: np.ndarray, rate: float) -> np.ndarray:
    """[channels, bands] in dB. NaN for a flat channel, and for a band that the rate or length rules out."""
    samples = np.atleast_2d(samples)
    halves = band_levels(*power_spectrum(samples, rate, _RESOLUTION_HZ), _EDGES_HZ)
    octaves = np.hypot(halves[:, :-1], halves[:, 1:])
    usable = (_PASS_BAND * rate >= _HIGH_HZ) & (_LOW_HZ * samples.shape[-1] / rate >= _FEWEST_CYCLES)
    alive = samples.max(-1, keepdims=True) > samples.min(-1, keepdims=True)
    return 20 * np.log10(np.where(usable & alive & (octaves > 0), octaves, np.nan))


def _expected(levels: np.ndarray, decades: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The levels [channels, bands] of one more healthy recording, and their standard deviations.

    `decades` [recordings] is each reference's speed over that recording's. The line through the levels is a
    local Bayesian regression, so with few references, or far from their speeds, the deviations are wide.
    """
    x = decades[:, None, None]
    nearness = 1 / (1 + (x / _NEAR) ** 2) ** 2
    weight = np.where(np.isnan(levels), 0, nearness / nearness.max())
    count = np.where(weight.any(0), weight.sum(0), np.nan)
    y = np.nan_to_num(levels)
    mean_x, mean_y = (weight * x).sum(0) / count, (weight * y).sum(0) / count
    x, y = x - mean_x, y - mean_y
    spread, pull = (weight * x**2).sum(0), (_SCATTER / _SLOPE_DOUBT) ** 2
    slope = ((weight * x * y).sum(0) + pull * _SLOPE) / (spread + pull)
    freedom = np.maximum(count - 1 - spread / (spread + pull), 0)
    squares = (weight * (y - slope * x) ** 2).sum(0)
    variance = (squares + _SCATTER_WEIGHT * _SCATTER**2) / (freedom + _SCATTER_WEIGHT)
    beyond = np.abs(decades).min() if decades.min() * decades.max() > 0 else 0  # the references' speeds
    doubt = variance * (1 + 1 / count) + _SCATTER**2 * mean_x**2 / (spread + pull)
    return mean_y - slope * mean_x, np.sqrt(doubt + (beyond * _SLOPE_DOUBT) ** 2 / 2)


def _judge(excess: np.ndarray, margin: np.ndarray, rpm: float) -> Comparison:
    """From the `excess` over the expected levels and its allowed `margin`, both [channels, bands] in dB."""
    shared = ~np.isnan(excess)
    if not shared.any():
        return Comparison("unknown", "The recording and the reference have no band in common.")
    top_hz = _LOW_HZ[shared.any(0)][-1]  # a slow recorder's highest band always counts
    beyond_shaft = shared & (min(_LOWEST_ORDER * rpm / 60, top_hz) <= _LOW_HZ)
    ringing = beyond_shaft & (min(_LOWEST_RINGING_HZ, top_hz) <= _LOW_HZ)
    clearness = excess / margin
    judged = ringing if clearness[ringing].max() > 1 else beyond_shaft
    channel, band = map(int, np.unravel_index(np.where(judged, clearness, -np.inf).argmax(), excess.shape))

    rise, low, high = float(excess[channel, band]), float(_LOW_HZ[band]), float(_HIGH_HZ[band])
    found = f"From {low:,.0f} to {high:,.0f} Hz the level is {rise:.0f} dB above the healthy reference"
    least, typical, most = np.nanquantile(excess[channel], [0, 0.5, 1])
    outcome = "unknown"
    if least > _SURE_GAIN_DB or least > _GAIN_DB > most - least or typical < -_GAIN_DB:
        side = "above" if typical > 0 else "below"
        reason = f"The whole spectrum is {abs(typical):.0f} dB {side} the reference; check the gain and unit."
    elif clearness[channel, band] > 1 and ringing[channel, band]:
        outcome, reason = "above", f"{found}."
    elif clearness[channel, band] > 1:
        reason = f"{found}; so low, that may be the mounting or the alignment."
    elif rise > max(_FINEST_DB, _DOUBTFUL_SHARE * margin[channel, band]):
        reason = f"{found}, which is too little to be sure of."
    elif np.median(margin[ringing]) > _WIDEST_DB:
        reason = "The references are too few, too varied or too far from this speed to clear the levels."
    else:
        outcome, reason = "matches", "The levels match the healthy reference."
    return Comparison(outcome, reason, rise, (low, high), channel)
