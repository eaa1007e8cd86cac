"""Diagnose one recording, with a saved model or from physics alone."""

from __future__ import annotations

import dataclasses
import math
from collections.abc import Mapping
from pathlib import Path
from typing import TYPE_CHECKING

import numpy as np

from bearingjax.bearings import Bearing, Catalogue, parse_bearings
from bearingjax.deploy.measurement import Measurement, Source, read_measurement
from bearingjax.deploy.physics import PhysicsDiagnosis, diagnose_signal
from bearingjax.deploy.reference import Comparison, with_reference
from bearingjax.deploy.reference_library import Healthy, ReferenceLibrary, reference_library
from bearingjax.errors import InputError
from bearingjax.features.levels import Levels, measure_levels, parse_machine_group
from bearingjax.io.choice import Wanted
from bearingjax.io.numbers import Speed, parse_speed
from bearingjax.io.options import AUTOMATIC, ReadOptions
from bearingjax.labels import Fault, parse_fault

if TYPE_CHECKING:
    from bearingjax.deploy.model import Model

type Bearings = Bearing | Mapping[str, Bearing] | str  # one, several by name, or as for `--bearing`


@dataclasses.dataclass(frozen=True)
class Diagnosis:
    """The verdict on one recording. What was not measured is None."""

    verdict: str  # a model's class or a verdict of the physics; either may be `uncertain` or `invalid`
    confidence: float
    reason: str
    votes: dict[str, int] | None = None  # with a model: windows, by the class that each chose
    physics: PhysicsDiagnosis | None = (
        None  # the lines and the envelope spectrum, wherever the speed is known
    )
    fault: Fault | None = None  # what the verdict means
    channel: str | None = None  # the one that decided, unless a model reads several at once
    channels: tuple[str, ...] = ()  # all that were read
    levels: Levels | None = None
    levels_channel: str | None = None  # the one with the highest velocity, or with no unit, `channel`
    comparison: Comparison | None = None  # with the reference
    notes: tuple[str, ...] = ()  # sentences on what was mended, left out or clipped


def diagnose(
    recording: str | Path | np.ndarray,
    model: Model | None = None,
    *,
    rate: float | None = None,
    channel: Wanted | None = None,
    rpm: Speed | str | None = None,
    bearing: Bearings | None = None,
    tacho: str | int | None = None,
    unit: str | None = None,
    machine_group: str | None = None,
    reference: Healthy | None = None,
    catalogue: Catalogue | None = None,
    options: ReadOptions = AUTOMATIC,
) -> Diagnosis:
    """The verdict on a file, or on samples [time] or [channels, time].

    Args:
        model: a saved model. Without one, `rpm` or `tacho` is needed.
        rate: in Hz, for samples and for a file that states none.
        channel: names, or numbers from 1, as a list or as `"X,Y,Z"`. By default, every vibration channel.
        rpm: the shaft's speed, or a range (low, high).
        bearing: a `Bearing`, several by name, or text such as `6205`.
        tacho: the channel of a tachometer or a speed, as `CHANNEL` or `CHANNEL:PULSES`.
        unit: of the samples, such as `g`, for the levels.
        machine_group: such as `2-rigid`, for the ISO 20816 zone.
        reference: healthy recordings of the same point, as a folder, a manifest or records.
        catalogue: the user's own types of bearing.
        options: what settles a file's layout.
    """
    tacho = None if tacho is None else str(tacho)
    source = Source(recording, rate, channel, unit, checked_speed(rpm), tacho, options=options)
    library = None if reference is None else reference_library(reference, source)
    return diagnose_source(source, model, bearings_of(bearing, catalogue), machine_group, library)


def diagnose_source(
    source: Source,
    model: Model | None,
    bearing: Bearing | Mapping[str, Bearing] | None,
    machine_group: str | None,
    library: ReferenceLibrary | None,
) -> Diagnosis:
    if source.rpm == 0:
        return Diagnosis("invalid", 0.0, "The machine is listed as at rest.", None if model is None else {})
    if model is None and source.rpm is None and source.tacho is None:
        raise InputError("with no model, a diagnosis needs the speed: give --rpm or --tacho")
    group = parse_machine_group(machine_group) if machine_group else None
    measured = read_measurement(source)
    checked, physics, rpm = measured.checked, None, measured.rpm
    if rpm is not None:
        assumed = bearing or (model.bearing if model else None)
        physics = diagnose_signal(checked, measured.rate, source.rpm, assumed, turns=measured.turns)
        if isinstance(source.rpm, tuple) or (physics.lines and bearing):
            rpm = physics.rpm
    if checked.invalid:
        votes: dict[str, int] | None = None if model is None else {}
        return Diagnosis("invalid", 0.0, checked.invalid, votes, physics, channels=measured.channels)

    comparison = library.compare(source, measured, rpm) if library else None
    if model is not None:
        found, row = _by_model(model, measured, rpm, physics, comparison)
    else:
        assert physics is not None
        physics = with_reference(physics, comparison) if comparison else physics
        fault = None if physics.verdict == "no-fault-found" else parse_fault(physics.verdict)
        found = Diagnosis(physics.verdict, physics.confidence, physics.reason, None, physics, fault)
        row = checked.live[0] if physics.channel is None else physics.channel
    levels, levels_row = _highest_levels(measured, row, rpm, group)
    notes = [*measured.notes, *(physics.notes if physics else ()), *found.notes]
    return dataclasses.replace(
        found,
        channel=None if row is None else measured.channels[row],
        channels=measured.channels,
        levels=levels,
        levels_channel=measured.channels[levels_row],
        comparison=comparison,
        notes=tuple(dict.fromkeys(notes)),
    )


def _by_model(
    model: Model,
    measured: Measurement,
    rpm: float | None,
    physics: PhysicsDiagnosis | None,
    comparison: Comparison | None,
) -> tuple[Diagnosis, int | None]:
    """The verdict, and the row that decided it."""
    from bearingjax.deploy.channel_votes import vote_on_channels  # The physics needs none of its imports.

    vote, row, notes = vote_on_channels(model, measured, rpm, physics)
    fault = model.fault_of(vote.verdict) if vote.verdict in model.classes else None
    if comparison and comparison.outcome == "above" and fault and fault.is_healthy:
        reason = f"The model chose {vote.verdict}, but the reference does not. {comparison.reason}"
        return Diagnosis("uncertain", 0.0, reason, vote.votes, physics, notes=notes), comparison.channel
    notes = (*notes, comparison.reason) if comparison else notes
    return Diagnosis(*vote, physics, fault, notes=notes), row


def _highest_levels(
    measured: Measurement, row: int | None, rpm: float | None, group: str | None
) -> tuple[Levels, int]:
    """ISO 20816 grades a point by the direction that vibrates most. With no unit, `row` stands for it."""
    live = measured.checked.live
    rows = [one for one in live if measured.units[one]] or [live[0] if row is None else row]
    levels = [
        (measure_levels(measured.checked.samples[one], measured.rate, measured.units[one], rpm, group), one)
        for one in rows
    ]
    return max(levels, key=lambda pair: pair[0].velocity or 0)


def checked_speed(rpm: Speed | str | None) -> Speed | None:
    if rpm is None or isinstance(rpm, str):
        return None if rpm is None else parse_speed(rpm, decimal=".")
    ends = np.ravel(rpm).astype(float).tolist()
    if len(ends) not in (1, 2) or not 0 < ends[0] <= ends[-1] < math.inf:
        raise InputError(f"the speed must be a positive number, or a range from low to high, not {rpm}")
    return ends[0] if len(ends) == 1 else (ends[0], ends[1])


def bearings_of(
    bearing: Bearings | None, catalogue: Catalogue | None
) -> Bearing | Mapping[str, Bearing] | None:
    return parse_bearings(bearing, catalogue) if isinstance(bearing, str) else bearing
