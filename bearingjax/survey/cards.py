"""What the route's page and the history's have in common: a card for each finding, worst first."""

from __future__ import annotations

import collections
import dataclasses
import datetime
import re
from collections.abc import Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Any, NamedTuple

from bearingjax import __version__
from bearingjax.bearings import Bearing
from bearingjax.features.levels import Levels
from bearingjax.survey import charts
from bearingjax.survey.charts import Chart

if TYPE_CHECKING:
    from bearingjax.deploy.physics import PhysicsDiagnosis

_PART_NAMES = {
    "inner": "the inner race",
    "outer": "the outer race",
    "ball": "a rolling element",
    "cage": "the cage",
}


class Grade(NamedTuple):
    """How urgent a finding is. Grades sort with the worst first."""

    rank: int
    word: str
    style: str  # a class of the page: high, medium, unsure or low


@dataclasses.dataclass(frozen=True)
class Card:
    name: str  # of the measuring point or the file
    grade: Grade
    headline: str
    next_step: str
    sentences: Sequence[str] = ()
    level: str = ""  # for the summary
    when: str = ""  # for the summary
    facts: dict[str, str | None] = dataclasses.field(default_factory=dict)  # None is left out
    notes: Sequence[str] = ()
    charts: Sequence[Chart] = ()


def write_cards(path: Path, template: str, cards: Sequence[Card], **fields: Any) -> None:
    """`cards` keep their order within a grade."""
    from bearingjax.analysis.pages import write_page  # Jinja is slow to import.

    cards = sorted(cards, key=lambda card: card.grade)
    write_page(
        path,
        template,
        package="bearingjax.survey",
        cards=cards,
        counts=collections.Counter(card.grade for card in cards),
        written=time_text(datetime.datetime.now()),
        version=__version__,
        **fields,
    )


def part_text(part: str | None) -> str | None:
    """Such as `the inner race and the outer race`; None for a verdict that names no part."""
    parts = (part or "").split("+")
    return " and ".join(_PART_NAMES[name] for name in parts) if set(parts) <= set(_PART_NAMES) else None


def time_text(time: datetime.datetime | None) -> str:
    return f"{time.day} {time:%b %Y, %H:%M %Z}".strip() if time else ""


def level_text(levels: Levels | None) -> str:
    if levels is None:
        return ""
    if levels.velocity is None:
        return "no unit"
    return f"{levels.velocity:.3g} mm/s" + (f", zone {levels.zone}" if levels.zone else "")


def level_facts(levels: Levels | None) -> dict[str, str | None]:
    if levels is None:
        return {}
    if levels.velocity is None:
        return {"RMS": f"{levels.rms:.3g}, no unit"}
    return {
        "Velocity": level_text(levels),
        "Acceleration": f"{levels.acceleration:.3g} g",
        "Envelope": None if levels.envelope is None else f"{levels.envelope:.2g} g",
    }


def level_columns(levels: Levels | None) -> dict[str, Any]:
    """For a CSV file, with each unit in its column's title."""
    titles = {
        "velocity_mm_s": "velocity",
        "zone": "zone",
        "acceleration_g": "acceleration",
        "envelope_g": "envelope",
        "rms": "rms",
        "unit": "unit",
    }
    return {title: rounded(getattr(levels, field, None)) for title, field in titles.items()}


def rounded(value: Any) -> Any:
    return float(f"{value:.4g}") if isinstance(value, float) else value


def bearing_text(bearing: Bearing | None, name: str | None) -> str | None:
    if name and "=" not in name:
        return name
    spaced = name and re.sub(r",(?=[a-z])", ", ", name)
    return ", ".join(f"{part} {order:.3g}x" for part, order in _orders(bearing).items()) or spaced


def evidence_charts(
    physics: PhysicsDiagnosis | None, bearing: Bearing | None, part: str | None, when: str = ""
) -> list[Chart]:
    """The envelope spectrum, if there is one, with `part` and any part that has lines picked out."""
    if physics is None or len(physics.envelope) < 2:
        return []
    bearing = physics.bearing or bearing
    fault_hz = {name: order * physics.rpm / 60 for name, order in _orders(bearing).items()}
    named = {*(part or "").split("+"), *(line.part for line in physics.lines)}
    found_hz = [line.hz for line in physics.lines]
    caption = "Envelope spectrum" + (f" of {when}" if when else "")
    caption += ", band {:.0f}-{:.0f} Hz.".format(*physics.band) if physics.band else "."
    caption += " Ticks show where each part's damage would put lines." if fault_hz else ""
    if physics.lines:
        strongest = max(physics.lines, key=lambda line: line.height)
        caption += f" Dots are lines found, up to {strongest.height:.0f} dB high at {strongest.hz:.1f} Hz."
    svg = charts.marked_spectrum(physics.envelope_hz, physics.envelope, fault_hz, named, found_hz)
    return [Chart(caption, svg)]


def _orders(bearing: Bearing | None) -> dict[str, float]:
    return {part: getattr(bearing, part) for part in bearing.known} if bearing else {}
