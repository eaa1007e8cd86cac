"""Overall vibration levels in physical units, and what ISO 20816-3 makes of them. NumPy only."""

import bisect
import math
import re
from typing import NamedTuple

import numpy as np

from bearingjax import arrays, fourier
from bearingjax.errors import unknown
from bearingjax.units import GRAVITY, Unit

VELOCITY_BAND = (10.0, 1000.0)  # Hz
# The velocities in mm/s RMS at which zones B, C and D begin. Group 1 is over 300 kW, group 2 is 15-300 kW.
ZONE_LIMITS = {
    "1-rigid": (2.3, 4.5, 7.1),
    "1-flexible": (3.5, 7.1, 11.0),
    "2-rigid": (1.4, 2.8, 4.5),
    "2-flexible": (2.3, 4.5, 7.1),
}
ZONE_MEANINGS = {
    "A": "as a new machine",
    "B": "fit for long-term running",
    "C": "not fit for long-term running",
    "D": "severe enough to cause damage",
}
NO_UNIT = "No unit is known, so levels are only relative."

_STRICTEST_GROUP = "2-rigid"
_ENVELOPE_FROM_HZ = 1000.0  # above the shaft's harmonics, where impacts ring
_FRAME_SECONDS = 1.0
_EDGE_TOLERANCE = 0.01  # a tone right on the band's edge counts
_SPEED_TOLERANCE = 0.05  # a nameplate speed is a few percent off
_DOMINANT_SHARE = 0.5  # of the velocity's power
_CAUSES = {1: "unbalance or a bent shaft", 2: "misalignment or looseness"}


class Levels(NamedTuple):
    """What cannot be known, for want of a unit, a speed, a group or bandwidth, is None."""

    unit: str | None
    rms: float  # in the samples' own unit
    crest: float  # the peak over the RMS
    velocity: float | None  # mm/s RMS over `VELOCITY_BAND`
    acceleration: float | None  # g RMS from 10 Hz up
    envelope: float | None  # g RMS of the swing of the envelope above 1 kHz
    shaft_shares: tuple[float, float] | None  # of the velocity's power, at 1x and 2x the shaft's speed
    zone: str | None  # A to D
    notes: tuple[str, ...]  # sentences that the reader should see

    @property
    def high_zone(self) -> str | None:
        """C or D, if the velocity is that high for the machine's group or, with none, for every group."""
        zone = self.zone or zone_of(self.velocity or 0, None)
        return zone if zone in "CD" else None


def parse_machine_group(text: str) -> str:
    """A key of `ZONE_LIMITS`, also from spellings such as `Group 2, rigid`."""
    group = "-".join(re.findall(r"\d+|[a-z]+", text.lower().replace("group", "")))
    if group not in ZONE_LIMITS:
        raise unknown("machine group", text, ZONE_LIMITS)
    return group


def measure_levels(
    samples: np.ndarray, rate: float, unit: Unit | None, rpm: float | None = None, group: str | None = None
) -> Levels:
    """The levels of one channel, [time], sampled at `rate` Hz. `group` is a key of `ZONE_LIMITS`."""
    centred = samples.astype(np.float64)
    centred -= centred.mean()
    rms = math.sqrt(centred @ centred / len(centred))
    crest = float(np.abs(centred).max() / rms) if rms else 0.0
    powers = np.mean([_powers(frame, rate, unit, rpm) for frame in _frames(centred, rate)], axis=0)
    velocity, acceleration, envelope = np.sqrt(powers[:3]).tolist()
    shares = (float(powers[3] / powers[0]), float(powers[4] / powers[0])) if rpm and velocity else None
    if unit is None:
        return relative_levels(rms, crest, shares)
    velocity *= 1000 * unit.to_si
    to_g = unit.to_si / GRAVITY
    notes = _band_notes(len(samples) / rate, rate, rpm) + _velocity_notes(velocity, shares, group)
    return Levels(
        unit.name,
        rms,
        crest,
        velocity,
        acceleration * to_g,
        envelope * to_g if rate > 4 * _ENVELOPE_FROM_HZ else None,
        shares,
        zone_of(velocity, group) if group else None,
        tuple(notes),
    )


def relative_levels(rms: float, crest: float, shaft_shares: tuple[float, float] | None) -> Levels:
    """All that is known of a signal with no unit."""
    return Levels(None, rms, crest, None, None, None, shaft_shares, None, (NO_UNIT,))


def zone_of(velocity: float, group: str | None) -> str:
    """The zone of a velocity in mm/s. With no group, the mildest that any group would give it."""
    if group is None:
        return min(zone_of(velocity, group) for group in ZONE_LIMITS)
    return "ABCD"[bisect.bisect(ZONE_LIMITS[group], velocity)]


def describe_levels(levels: Levels) -> str:
    """One line, such as `3.1 mm/s (zone C), 0.82 g, envelope 0.31 g`."""
    if levels.velocity is None:
        return f"RMS {levels.rms:.3g} (no unit), crest factor {levels.crest:.1f}"
    zone = f" (zone {levels.zone})" if levels.zone else ""
    envelope = "" if levels.envelope is None else f", envelope {levels.envelope:.2g} g"
    return f"{levels.velocity:.3g} mm/s{zone}, {levels.acceleration:.3g} g{envelope}"


def _frames(signal: np.ndarray, rate: float) -> list[np.ndarray]:
    """Views that overlap by half or more, and cover the signal."""
    length = min(len(signal), fourier.previous_fast_length(max(round(_FRAME_SECONDS * rate), 2)))
    count = math.ceil(2 * (len(signal) - length) / length) + 1
    return [
        signal[start : start + length] for start in np.linspace(0, len(signal) - length, count, dtype=int)
    ]


def _powers(frame: np.ndarray, rate: float, unit: Unit | None, rpm: float | None) -> np.ndarray:
    """The mean squares of the velocity, the acceleration, its envelope, and the velocity at 1x and 2x.

    With no unit only the velocity's shares are of use, so nothing far above its band is computed.
    """
    spectrum, bin_hz = np.fft.rfft(frame, norm="forward"), rate / len(frame)
    low, high = VELOCITY_BAND
    is_velocity = unit is not None and unit.quantity == "velocity"
    bins, power = _reassigned(spectrum, len(frame), len(spectrum) if unit else int(1.1 * high / bin_hz) + 4)
    hz = bins * bin_hz
    above = hz >= low * (1 - _EDGE_TOLERANCE)
    hz, power = hz[above], power[above]
    acceleration = power * (2 * np.pi * hz) ** 2 if is_velocity else power
    below = hz <= high * (1 + _EDGE_TOLERANCE)
    hz = hz[below]
    velocity = acceleration[below] / (2 * np.pi * hz) ** 2
    shaft = [
        velocity[np.abs(hz * 60 / (order * rpm) - 1) <= _SPEED_TOLERANCE].sum() if rpm else 0.0
        for order in _CAUSES
    ]
    envelope = _envelope_power(spectrum, bin_hz, is_velocity) if unit else 0.0
    return np.array([velocity.sum(), acceleration.sum(), envelope, *shaft])


def _reassigned(spectrum: np.ndarray, length: int, count: int) -> tuple[np.ndarray, np.ndarray]:
    """Under Hann's window, the place that each of the first `count` bins leaked from, and its power.

    This is Auger and Flandrin's reassignment (1995). Integration divides by the frequency, and by the bin's
    own, a 30 Hz tone in 0.1 s would read 6% high.
    """
    if len(spectrum) < 2:
        return np.zeros(1), np.zeros(1)
    # The window and its slope each mix a bin with its neighbours. This bin 0 leaves no mean under the window.
    ends = [spectrum[1].conj(), spectrum[1].real], [spectrum[length - len(spectrum)].conj()]
    padded = np.concatenate([ends[0], spectrum[1:], ends[1]])[: count + 2]
    windowed = padded[1:-1] - (padded[:-2] + padded[2:]) / 2
    power = arrays.power(windowed)
    shift = ((padded[:-2] - padded[2:]) * windowed.conj()).real / np.maximum(2 * power, np.finfo(float).tiny)
    bins = np.arange(len(power)) + np.clip(shift, -2, 2)  # the window's main lobe ends two bins away
    return bins, power * (2 / 1.5)


def _envelope_power(spectrum: np.ndarray, bin_hz: float, is_velocity: bool) -> float:
    hz = np.arange(len(spectrum)) * bin_hz
    gain = (hz >= _ENVELOPE_FROM_HZ) * (4 * np.pi * hz if is_velocity else 2)
    points = fourier.next_fast_length(len(spectrum))
    envelope = np.abs(np.fft.ifft(spectrum * gain, points, norm="forward"))
    margin = points // 20  # the jump from the frame's end to its start rings like an impact
    return float(envelope[margin : points - margin].var())


def _band_notes(seconds: float, rate: float, rpm: float | None) -> list[str]:
    low, high = VELOCITY_BAND
    notes = []
    if rate < 2 * high:
        notes.append(f"At this sampling rate the velocity covers only {low:g}-{rate / 2:g} Hz.")
    if seconds < 2 / low:
        notes.append(f"In {seconds:.2g} s the velocity below {2 / seconds:.0f} Hz is only rough.")
    if rpm and rpm < 60 * low * (1 - _EDGE_TOLERANCE):
        notes.append(f"The shaft turns below {low:g} Hz, so the velocity leaves out any unbalance.")
    return notes


def _velocity_notes(velocity: float, shares: tuple[float, float] | None, group: str | None) -> list[str]:
    zone, notes = zone_of(velocity, group), []
    if zone in "CD":
        which = f"zone {zone} for group {group}" if group else f"zone {zone} even for the most lenient group"
        notes.append(f"{velocity:.3g} mm/s is in ISO 20816 {which}: {ZONE_MEANINGS[zone]}.")
    is_quiet = zone_of(velocity, group or _STRICTEST_GROUP) == "A"  # 1x leads on most quiet machines
    for (order, causes), share in zip(_CAUSES.items(), shares or ()):
        if share > _DOMINANT_SHARE and not is_quiet:
            notes.append(
                f"The line at {order}x the shaft's speed dominates the velocity, with "
                f"{velocity * math.sqrt(share):.3g} mm/s: that points to {causes}, not to the bearing."
            )
    return notes
