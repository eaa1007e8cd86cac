"""The page and the CSV file for a route: one diagnosis of each measuring point."""

from __future__ import annotations

import dataclasses
import datetime
from collections.abc import Iterable
from pathlib import Path
from typing import TYPE_CHECKING, Any

from bearingjax import outputs
from bearingjax.analysis.formats import write_csv
from bearingjax.bearings import Bearing
from bearingjax.features.levels import NO_UNIT, Levels
from bearingjax.survey import cards
from bearingjax.survey.cards import Card, Grade

if TYPE_CHECKING:
    from bearingjax.deploy.physics import PhysicsDiagnosis

_TEMPLATE = "route.html"
_FIRST_COLUMNS = ("machine", "point", "file", "time", "grade", "verdict", "confidence", "finding")

_ACT = Grade(0, "Act now", "high")
_FAULT = Grade(1, "Fault", "medium")
_CHECK = Grade(2, "Check", "unsure")
_INVALID = Grade(3, "Not measured", "unsure")
_NOTHING_FOUND = Grade(4, "No fault found", "low")
_HEALTHY = Grade(5, "Healthy", "low")
_UNREAD = Grade(6, "Not read", "unsure")


@dataclasses.dataclass(frozen=True)
class RouteEntry:
    """One recording's diagnosis. What is not known is None."""

    file: str
    verdict: str | None = None  # None if the file could not be read
    reason: str = ""  # or the error
    confidence: float | None = None
    machine: str | None = None
    point: str | None = None
    time: datetime.datetime | None = None
    channel: str | None = None
    rpm: float | None = None
    bearing: Bearing | None = None
    bearing_name: str | None = None
    levels: Levels | None = None
    physics: PhysicsDiagnosis | None = None  # the lines and the envelope spectrum, with a model too
    votes: dict[str, int] | None = None
    model: str | None = None
    fault: str | None = None  # what a model's class means: `healthy`, a part or `faulty`
    notes: tuple[str, ...] = ()


def check_route_page(path: Path) -> None:
    """Refuse a `path` that holds anything but an earlier route's page."""
    from bearingjax.analysis.pages import check_page

    check_page(path, _TEMPLATE)


def check_route_csv(path: Path) -> None:
    """Refuse a `path` that holds anything but an earlier route's CSV file."""
    outputs.check_file(path, ",".join(_FIRST_COLUMNS))


def write_route_page(path: Path, entries: Iterable[RouteEntry]) -> None:
    entries = _worst_first(entries)
    read = [entry for entry in entries if entry.verdict is not None]
    cards.write_cards(
        Path(path),
        _TEMPLATE,
        [_card(entry) for entry in read],
        unread=[(entry.file, entry.reason) for entry in entries if entry.verdict is None],
        lacks_unit=any(entry.levels and not entry.levels.unit for entry in read),
    )


def write_route_csv(path: Path, entries: Iterable[RouteEntry]) -> None:
    write_csv(Path(path), [_row(entry) for entry in _worst_first(entries)], _FIRST_COLUMNS)


def _worst_first(entries: Iterable[RouteEntry]) -> list[RouteEntry]:
    def urgency(entry: RouteEntry) -> tuple[Grade, float, float]:
        impacts = entry.levels.envelope if entry.levels else None
        return _finding(entry)[0], -(impacts or 0), -(entry.confidence or 0)

    return sorted(entries, key=urgency)


def _finding(entry: RouteEntry) -> tuple[Grade, str, str]:
    """The grade, the headline and the next step, from the bearing's state and the overall vibration."""
    grade, headline, step = _bearing_finding(entry)
    zone = entry.levels and entry.levels.high_zone
    if not zone or grade in (_INVALID, _UNREAD):
        return grade, headline, step
    joint = "and" if grade <= _CHECK else "but"
    headline += f", {joint} the machine vibrates {'severely' if zone == 'D' else 'too much'}"
    urgency = "now" if zone == "D" else "at the next stop"
    checks = f"Check balance, alignment and mounting {urgency}."
    return (
        min(grade, _ACT if zone == "D" else _CHECK),
        headline,
        f"{checks} {step}" if joint == "and" else checks,
    )


def _bearing_finding(entry: RouteEntry) -> tuple[Grade, str, str]:
    meaning = entry.fault or entry.verdict
    plan = "Plan to replace the bearing. Until then, measure more often and watch the trend."
    if entry.verdict is None:
        return _UNREAD, "The file could not be read", "Mend the file, or record again."
    if entry.verdict == "invalid":
        return _INVALID, "No usable signal", "Check the sensor and that the machine runs, then record again."
    if entry.verdict == "uncertain":
        return _CHECK, "The bearing's state is unclear", "Check the speed and the bearing, and record again."
    if part := cards.part_text(meaning):
        return _FAULT, f"Damage on {part}", plan
    if meaning == "faulty":
        step = "Check the lubrication, and record again. If the finding stays, inspect the bearing."
        return _FAULT, "Signs of damage, on no clear part", step
    if meaning == "healthy":
        return _HEALTHY, "The bearing looks healthy", "Measure again on the usual round."
    if meaning == "no-fault-found":
        return _NOTHING_FOUND, "No bearing fault shows", "Measure again on the usual round."
    return _CHECK, f"The model's class is {entry.verdict}", "Act on what this class means on your machine."


def _card(entry: RouteEntry) -> Card:
    grade, headline, next_step = _finding(entry)
    sentences = [entry.reason]
    if entry.model or entry.votes:
        sentences.append(_lines_beside_model(entry))
    votes = sorted((entry.votes or {}).items(), key=lambda vote: -vote[1])
    sure = f", confidence {entry.confidence:.2f}" if entry.confidence else ""
    name = " / ".join(filter(None, [entry.machine, entry.point]))
    facts = cards.level_facts(entry.levels) | {
        "Verdict": f"{entry.verdict}{sure}",
        "Model": entry.model,
        "Votes": ", ".join(f"{label} {count}" for label, count in votes if count),
        "Recorded": cards.time_text(entry.time),
        "Speed": f"{entry.rpm:.0f} rpm" if entry.rpm else None,
        "Bearing": cards.bearing_text(entry.bearing, entry.bearing_name),
        "Channel": entry.channel,
        "File": entry.file if name else None,
    }
    return Card(
        name or entry.file,
        grade,
        headline,
        next_step,
        sentences,
        level=cards.level_text(entry.levels),
        when=cards.time_text(entry.time),
        facts=facts,
        notes=[note for note in _notes(entry) if note != NO_UNIT],
        charts=cards.evidence_charts(entry.physics, entry.bearing, entry.fault or entry.verdict),
    )


def _lines_beside_model(entry: RouteEntry) -> str:
    if entry.verdict == "invalid":
        return ""
    if entry.physics is None:
        return "The verdict is the model's alone: give the speed and the bearing to check it against lines."
    return f"Apart from the model: {entry.physics.reason}"


def _notes(entry: RouteEntry) -> list[str]:
    return list(dict.fromkeys([*(entry.levels.notes if entry.levels else ()), *entry.notes]))


def _row(entry: RouteEntry) -> dict[str, Any]:
    grade, headline, next_step = _finding(entry)
    time = entry.time.isoformat() if entry.time else None
    first = [
        entry.machine,
        entry.point,
        entry.file,
        time,
        grade.word,
        entry.verdict,
        entry.confidence,
        headline,
    ]
    return dict(zip(_FIRST_COLUMNS, map(cards.rounded, first))) | {
        "next_step": next_step,
        **cards.level_columns(entry.levels),
        "rpm": cards.rounded(entry.rpm),
        "bearing": cards.bearing_text(entry.bearing, entry.bearing_name),
        "channel": entry.channel,
        "model": entry.model,
        "reason": entry.reason,
        "notes": " ".join(_notes(entry)),
    }
