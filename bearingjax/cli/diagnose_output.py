"""A diagnosis as text, as JSON, and as an entry of a route's page."""

from __future__ import annotations

from typing import TYPE_CHECKING, Any

from bearingjax.deploy.batch import Outcome
from bearingjax.deploy.diagnosis import Diagnosis
from bearingjax.deploy.physics import PhysicsDiagnosis
from bearingjax.features.levels import NO_UNIT, describe_levels
from bearingjax.io.manifest import Entry

if TYPE_CHECKING:
    from bearingjax.survey.route import RouteEntry


def as_text(entry: Entry, found: Diagnosis) -> str:
    place = " / ".join(filter(None, [entry.machine, entry.point]))
    name = f"{entry.name} ({place})" if place else entry.name
    rows = [f"{name}: {found.verdict} (confidence {found.confidence:.2f})", found.reason]
    if found.votes:
        rows.append("Votes: " + ", ".join(f"{label} {count}" for label, count in found.votes.items()))
    if found.physics:
        rows += [
            f"{line.part} x{line.harmonic}: {line.hz:.1f} Hz, {line.height:.0f} dB over the floor"
            for line in found.physics.lines
        ]
    if found.channels:
        decided = f"{found.channel}, of " if found.channel and len(found.channels) > 1 else ""
        rows.append(f"Channel: {decided}{', '.join(found.channels)}")
    if found.physics and found.verdict != "invalid":
        variation = found.physics.speed_variation
        rows.append(
            f"Speed: {found.physics.rpm:.0f} rpm" + (f", varying by {variation:.1%}" if variation else "")
        )
        if found.physics.bearing_name:
            rows.append(f"Bearing: {found.physics.bearing_name}")
    if found.levels:
        where = f" on {found.levels_channel}" if len(found.channels) > 1 else ""
        rows.append(f"Levels{where}: {describe_levels(found.levels)}")
        rows += [note for note in found.levels.notes if note != NO_UNIT]  # The line above says so.
    return "\n  ".join([*rows, *found.notes])


def as_json(outcome: Outcome) -> dict[str, Any]:
    entry, found = outcome.entry, outcome.diagnosis
    row = {
        "file": entry.name,
        "machine": entry.machine,
        "point": entry.point,
        "time": entry.time.isoformat() if entry.time else None,
    }
    if found is None:
        return row | {"verdict": None, "confidence": None, "error": outcome.error}
    comparison = found.comparison
    return row | {
        "verdict": found.verdict,
        "confidence": round(found.confidence, 4),
        "reason": found.reason,
        "notes": found.notes,
        "channel": found.channel,
        "channels": found.channels,
        **({} if found.votes is None else {"votes": found.votes, "fault": found.fault and found.fault.name}),
        **_evidence(found.physics),
        "levels": found.levels and {"channel": found.levels_channel, **found.levels._asdict()},
        "reference": comparison
        and {"outcome": comparison.outcome, "excess_db": comparison.excess_db, "band": comparison.band_hz},
    }


def _evidence(physics: PhysicsDiagnosis | None) -> dict[str, Any]:
    numbers = ("rpm", "speed_variation", "order", "depth", "band", "fault_probability", "part_probabilities")
    bearing = physics.bearing if physics else None
    return {name: getattr(physics, name, None) for name in numbers} | {
        "bearing": physics.bearing_name if physics else None,
        "orders": bearing and {part: getattr(bearing, part) for part in bearing.known},
        "lines": [
            {"part": line.part, "harmonic": line.harmonic, "hz": line.hz, "height_db": line.height}
            for line in (physics.lines if physics else ())
        ],
    }


def as_route_entry(outcome: Outcome, model: str | None) -> RouteEntry:
    from bearingjax.survey.route import RouteEntry

    entry, found = outcome.entry, outcome.diagnosis
    if found is None:
        return RouteEntry(entry.name, None, str(outcome.error), None, entry.machine, entry.point, entry.time)
    physics, notes = found.physics, found.notes
    if found.levels and found.levels.unit and found.levels_channel != found.channel:
        notes = (f"The levels are those of {found.levels_channel}, which vibrates most.", *notes)
    return RouteEntry(
        entry.name,
        found.verdict,
        found.reason,
        found.confidence,
        entry.machine,
        entry.point,
        entry.time,
        channel=found.channel or ", ".join(found.channels),
        rpm=physics.rpm if physics else None,
        bearing=physics.bearing if physics else None,
        bearing_name=physics.bearing_name if physics else None,
        levels=found.levels,
        physics=physics,
        votes=found.votes,
        model=model,
        fault=found.fault.name if found.fault else None,
        notes=notes,
    )
