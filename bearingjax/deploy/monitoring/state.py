"""What monitoring remembers between runs, so that each file is read once.

It holds indicators and no status: statuses are judged afresh at each run, so a row inserted earlier in time,
or another baseline, needs nothing to be undone.
"""

import collections
import dataclasses
import datetime
import os
from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import NamedTuple

import numpy as np

from bearingjax import storage
from bearingjax.deploy.monitoring.evidence import Evidence
from bearingjax.deploy.monitoring.indicators import READING, measure
from bearingjax.deploy.monitoring.listing import Listing, Recording, Row
from bearingjax.deploy.workers import map_on_cores
from bearingjax.errors import InputError, one_line
from bearingjax.features.levels import Levels
from bearingjax.io.read import read_channels
from bearingjax.units import parse_unit

_FORMAT = storage.Format("monitoring state")


class ChannelReading(NamedTuple):
    name: str
    position: int  # among the file's channels
    is_velocity: bool
    levels: Levels | None  # None if nothing ran
    notes: tuple[str, ...]
    reading: np.ndarray  # a READING


class Indicators(NamedTuple):
    stamp: str | None  # the file's size and time of change when it was read
    channels: list[ChannelReading]
    error: str | None = None  # why there are none


@dataclasses.dataclass(frozen=True)
class State:
    rows: list[Row] = dataclasses.field(default_factory=list)  # in order of time
    indicators: dict[str, Indicators] = dataclasses.field(default_factory=dict)  # by `Row.key`
    evidence: dict[str, Evidence] = dataclasses.field(default_factory=dict)  # for the page


def unread(state: State, listing: Listing) -> dict[str, Recording]:
    """Those that are new, edited, or could not be read before. A deleted file keeps its indicators."""

    def is_current(known: Indicators | None, recording: Recording) -> bool:
        return known is not None and not known.error and _stamp(recording.path) in (known.stamp, None)

    recordings = listing.recordings.items()
    return {
        key: recording
        for key, recording in recordings
        if not is_current(state.indicators.get(key), recording)
    }


def read_all(recordings: Mapping[str, Recording]) -> Iterator[tuple[str, Indicators]]:
    """Each key with its indicators, as they are read on all cores."""
    stamps = filter(None, (_stamp(recording.path) for recording in recordings.values()))
    largest = max((int(stamp.split()[0]) for stamp in stamps), default=0)
    return zip(recordings, map_on_cores(_read, list(recordings.values()), largest))


def updated(state: State, listing: Listing, measured: Mapping[str, Indicators]) -> State:
    """The state for a new listing. `measured` holds what `read_all` gave for its `unread` recordings."""
    known = {**state.indicators, **measured}
    remembered = collections.defaultdict(list)
    for row in state.rows:
        remembered[row.place, row.time, row.file].append(row.key)
    rows = _archived(state, listing)
    for row in listing.rows:
        earlier = remembered[row.place, row.time, row.file]  # one key for each row of this file's channels
        key = earlier.pop(0) if earlier else row.key
        # A file that has gone cannot be read again under new settings, so its old indicators stand.
        rows.append(row._replace(key=key) if known[row.key].stamp is None else row)
    rows.sort(key=lambda row: row.time)
    return State(rows, {row.key: known[row.key] for row in rows}, state.evidence)


def _archived(state: State, listing: Listing) -> list[Row]:
    """The remembered rows from before a point's first listed one, as when a logger clears old files away.

    Without them the baseline would creep forward, and a slow rise would become normal. A point that is not
    listed at all stays only if the listing is wholly later than it.
    """
    if not state.rows or (listing.rows[0].time.tzinfo is None) != (state.rows[0].time.tzinfo is None):
        return []
    starts = {row.place: row.time for row in reversed(listing.rows)}
    for place, end in {row.place: row.time for row in state.rows}.items():
        if end < listing.rows[0].time:
            starts.setdefault(place, listing.rows[0].time)
    files = {row.file for row in listing.rows}
    return [row for row in state.rows if row.time < starts.get(row.place, row.time) and row.file not in files]


def save_state(path: Path, state: State) -> None:
    channels = [channel for indicators in state.indicators.values() for channel in indicators.channels]
    fields = {
        "rows": [row._replace(time=row.time.isoformat()) for row in state.rows],  # type: ignore[arg-type]
        "indicators": {
            key: [stamp, [channel[:-1] for channel in channels], error]
            for key, (stamp, channels, error) in state.indicators.items()
        },
        "readings": np.array([channel.reading for channel in channels], READING),
        "evidence": {key: evidence[:-1] for key, evidence in state.evidence.items()},
    }
    spectra = {f"spectrum {key}": evidence.spectrum for key, evidence in state.evidence.items()}
    storage.write_fields(path, _FORMAT, fields | spectra)


def load_state(path: Path) -> State:
    fields = storage.read_fields(path, _FORMAT)
    readings = iter(fields["readings"])

    def channel(
        name: str, position: int, is_velocity: bool, levels: list | None, notes: list
    ) -> ChannelReading:
        known = Levels(*levels) if levels else None
        return ChannelReading(name, position, is_velocity, known, tuple(notes), next(readings))

    return State(
        [
            Row(machine, point, datetime.datetime.fromisoformat(time), *rest)
            for machine, point, time, *rest in fields["rows"]
        ],
        {
            key: Indicators(stamp, [channel(*stored) for stored in channels], error)
            for key, (stamp, channels, error) in fields["indicators"].items()
        },
        {
            key: Evidence._make([*stored, fields[f"spectrum {key}"]])
            for key, stored in fields["evidence"].items()
        },
    )


def _read(recording: Recording) -> Indicators:
    stamp = _stamp(recording.path)  # before reading, so that a file still being written is read again
    # With several bearings at a point, only the comb at any rate is watched.
    bearing = next(iter(recording.bearings.values())) if len(recording.bearings) == 1 else None
    channels = []
    try:
        for signal in read_channels(
            recording.path, recording.channel, recording.rate, options=recording.options
        ):
            unit = parse_unit(recording.unit, signal.unit)
            reading, levels, notes = measure(
                signal.samples, signal.rate, recording.rpm, bearing, unit, recording.group
            )
            position = signal.channels.index(signal.channel)
            is_velocity = unit is not None and unit.quantity == "velocity"
            channels.append(ChannelReading(signal.channel, position, is_velocity, levels, notes, reading))
    except InputError as error:
        return Indicators(stamp, [], one_line(error).removeprefix(f"{recording.path}: "))
    return Indicators(stamp, channels)


def _stamp(path: str) -> str | None:
    try:
        status = os.stat(path)  # noqa: PTH116 (a Path for each of 10,000 rows takes longer than the call)
    except OSError, ValueError:
        return None
    return f"{status.st_size} {status.st_mtime_ns}"
