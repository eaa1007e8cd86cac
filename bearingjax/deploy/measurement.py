"""From a file or an array to checked channels on one clock, with their units and the shaft's angle."""

import dataclasses
import math
from pathlib import Path

import numpy as np

from bearingjax.deploy.signal_checks import CheckedChannels, check_channels
from bearingjax.errors import InputError
from bearingjax.features.tachometer import shaft_turns
from bearingjax.io.channel import as_samples
from bearingjax.io.choice import Wanted
from bearingjax.io.manifest import Entry
from bearingjax.io.numbers import Speed
from bearingjax.io.options import AUTOMATIC, ReadOptions
from bearingjax.io.read import Signal, read_channels
from bearingjax.units import Unit, parse_unit

_TACHOMETER_TOLERANCE = 1.3  # its mean speed over the stated one, or the reverse; beyond, one is wrong


@dataclasses.dataclass(frozen=True, eq=False)
class Source:
    """A recording, and what the user says of it. What is not known is None."""

    recording: str | Path | np.ndarray  # a file, or samples [time] or [channels, time]
    rate: float | None = None  # Hz
    channel: Wanted | None = None  # by default, every vibration channel
    unit: str | None = None
    rpm: Speed | None = None
    tacho: str | None = None  # `CHANNEL` or `CHANNEL:PULSES`
    machine: str | None = None
    point: str | None = None
    options: ReadOptions = AUTOMATIC


@dataclasses.dataclass(frozen=True, eq=False)
class Measurement:
    checked: CheckedChannels
    rate: float  # Hz
    channels: tuple[str, ...]  # the name of each row
    units: tuple[Unit | None, ...]  # of each row
    rpm: float | None  # the tachometer's mean speed, or else the stated one, or the middle of its range
    turns: np.ndarray | None  # [time]: the shaft's angle over the checked samples, from a tachometer
    notes: tuple[str, ...]  # those of the checks among them


def source_of(entry: Entry, defaults: Source) -> Source:
    """A row of a manifest, with what it leaves out taken from `defaults`."""
    return Source(
        entry.path,
        entry.rate or defaults.rate,
        entry.channel or defaults.channel,
        entry.unit or defaults.unit,
        defaults.rpm if entry.rpm is None else entry.rpm,
        entry.other.get("tacho") or defaults.tacho,
        entry.machine,
        entry.point,
        defaults.options,
    )


def read_measurement(source: Source) -> Measurement:
    tacho_channel, pulses = parse_tacho(source.tacho) if source.tacho else (None, None)
    also = [tacho_channel] if tacho_channel else []
    if isinstance(source.recording, str | Path):
        signals = read_channels(
            source.recording, source.channel, source.rate, also=also, options=source.options
        )
    else:
        signals = _rows(source.recording, source.channel, source.rate, also)
    tacho = signals.pop() if also else None
    longest = max(len(one.samples) / one.rate for one in signals)
    short = [one for one in signals if 2 * len(one.samples) / one.rate < longest]
    signals = [one for one in signals if one not in short]
    samples, rate = _on_one_clock(signals)
    channels = tuple(one.channel for one in signals)
    checked = check_channels(samples, rate, channels)
    rpm, turns = float(np.mean(source.rpm)) if source.rpm else None, None
    if tacho and not checked.invalid:
        turns = _turns(tacho, pulses, checked.span, rate)
        rpm = float(turns[-1] - turns[0]) / (len(turns) - 1) * rate * 60
        _check_against_stated_speed(rpm, source.rpm)
    units = tuple(parse_unit(source.unit, one.unit) for one in signals)
    notes = [f"Channel {one.channel}: Left out, since it is much shorter than the others." for one in short]
    return Measurement(checked, rate, channels, units, rpm, turns, (*notes, *checked.notes))


def parse_tacho(text: str) -> tuple[str, int | None]:
    """The channel and its pulses in one turn, from `CHANNEL` or `CHANNEL:PULSES`."""
    channel, _, pulses = (part.strip() for part in text.rpartition(":"))
    if not channel or any(map(str.isalpha, pulses)):  # A channel's own name may hold a colon.
        return text.strip(), None
    if not pulses.isdecimal() or not int(pulses):
        raise InputError(f"the tachometer's pulses in one turn must be a whole number from 1, not {pulses!r}")
    return channel, int(pulses)


def _rows(samples: np.ndarray, wanted: Wanted | None, rate: float | None, also: list[str]) -> list[Signal]:
    """As `read_channels`, for an array, whose channels are named by their numbers from 1."""
    rows = np.atleast_2d(samples)
    if np.ndim(samples) not in (1, 2) or len(rows) > max(rows.shape[1], 1):
        raise InputError(f"samples must be [time] or [channels, time], not of shape {np.shape(samples)}")
    if rate is None or not 0 < rate < math.inf:
        raise InputError("samples must come with their rate, a positive number of Hz")
    names = [str(number) for number in range(1, len(rows) + 1)]
    if isinstance(wanted, str | int):
        wanted = str(wanted).split(",")
    chosen = [str(name).strip() for name in wanted or ()] or [name for name in names if name not in also]
    if not chosen or not {*chosen, *also} <= {*names}:
        raise InputError(f"the channels of these samples are numbered from 1 to {len(rows)}")
    return [Signal(as_samples(rows[int(name) - 1]), rate, name, names) for name in [*chosen, *also]]


def _on_one_clock(signals: list[Signal]) -> tuple[np.ndarray, float]:
    """Samples [channels, time] at the highest of the rates, for as long as all channels last."""
    rate, rows = max(one.rate for one in signals), [one.samples for one in signals]
    if any(one.rate != rate for one in signals):
        import soxr

        rows = [soxr.resample(one.samples, one.rate, rate) for one in signals]
    length = min(map(len, rows))
    return np.stack([row[:length] for row in rows]), rate


def _turns(tacho: Signal, pulses: int | None, span: slice, rate: float) -> np.ndarray:
    """The shaft's angle at each sample of the vibration's `span`. The tachometer may have its own rate."""
    positions = np.arange(span.start, span.stop) * (tacho.rate / rate)
    if positions[-1] > 1.01 * len(tacho.samples) + 1:
        raise InputError(f"the tachometer channel {tacho.channel!r} ends before the vibration does")
    first = int(positions[0])
    running = tacho.samples[first : int(positions[-1]) + 2]
    turns = shaft_turns(running, tacho.rate, pulses, tacho.unit or tacho.channel)
    if not turns[-1] > turns[0]:
        raise InputError(f"the tachometer channel {tacho.channel!r} shows no turning; check the channel")
    # One more point, at the last pace, covers a slower channel's final interval.
    turns = np.append(turns, 2 * turns[-1] - turns[-2])
    return np.interp(positions - first, np.arange(len(turns)), turns)


def _check_against_stated_speed(measured: float, stated: Speed | None) -> None:
    if (
        stated
        and not np.min(stated) / _TACHOMETER_TOLERANCE < measured < np.max(stated) * _TACHOMETER_TOLERANCE
    ):
        raise InputError(
            f"the tachometer gives {measured:.0f} rpm, but the speed is given as {np.mean(stated):.0f} rpm; "
            "check its pulses in one turn, as in --tacho CHANNEL:PULSES"
        )
