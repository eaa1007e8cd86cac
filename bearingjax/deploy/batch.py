"""Diagnose many recordings: files, folders, or the rows of a manifest."""

from __future__ import annotations

import contextlib
import dataclasses
import functools
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import TYPE_CHECKING, NamedTuple

from bearingjax.bearings import Catalogue
from bearingjax.deploy.diagnosis import Bearings, Diagnosis, bearings_of, checked_speed, diagnose_source
from bearingjax.deploy.measurement import Source, parse_tacho, source_of
from bearingjax.deploy.reference_library import Healthy, reference_library
from bearingjax.deploy.workers import map_on_cores
from bearingjax.errors import InputError, one_line
from bearingjax.features.levels import parse_machine_group
from bearingjax.io.choice import Wanted
from bearingjax.io.manifest import Entry, read_manifest
from bearingjax.io.numbers import Speed
from bearingjax.io.options import AUTOMATIC, ReadOptions
from bearingjax.io.times import time_in_name
from bearingjax.units import parse_unit

if TYPE_CHECKING:
    from bearingjax.deploy.model import Model


class Outcome(NamedTuple):
    entry: Entry  # the file, with its machine, point and time where they are known
    diagnosis: Diagnosis | None
    error: str | None = None  # why there is no diagnosis


def diagnose_many(
    files: Iterable[str | Path] | str | Path = (),
    model: Model | None = None,
    *,
    manifest: str | Path | None = None,
    rate: float | None = None,
    channel: Wanted | None = None,
    rpm: Speed | str | None = None,
    bearing: Bearings | None = None,
    tacho: str | None = None,
    unit: str | None = None,
    machine_group: str | None = None,
    reference: Healthy | None = None,
    catalogue: Catalogue | None = None,
    options: ReadOptions = AUTOMATIC,
) -> Iterator[Outcome]:
    """An outcome for each file, each recording in a folder and each row of `manifest`, in that order.

    The keywords are those of `diagnose`, and fill in what a row leaves out. A recording that cannot be
    diagnosed gives an outcome with an error, and the others go on.
    """
    # A mistake that all recordings would share is reported once.
    parse_unit(unit, "V")
    if tacho:
        parse_tacho(tacho)
    if machine_group:
        parse_machine_group(machine_group)
    default_bearing = bearings_of(bearing, catalogue)
    defaults = Source("", rate, channel, unit, checked_speed(rpm), tacho, options=options)
    entries = [
        entry for file in ([files] if isinstance(files, str | Path) else files) for entry in _listed(file)
    ]
    entries += [] if manifest is None else read_manifest(manifest, options=options)
    sources = [source_of(entry, defaults) for entry in entries]
    if model is None and all(source.rpm is None and source.tacho is None for source in sources):
        raise InputError("give --model, or else the speed: --rpm, --tacho or a manifest's rpm column")
    library = None if reference is None else reference_library(reference, defaults)
    if library:
        library.read_for(sources)
    parsed = functools.cache(lambda text: bearings_of(text, catalogue))

    def outcome(index: int) -> tuple[Diagnosis | None, str | None]:
        entry = entries[index]
        try:
            own_bearing = parsed(entry.bearing) if entry.bearing else default_bearing
            group = entry.other.get("machine_group") or machine_group
            return diagnose_source(sources[index], model, own_bearing, group, library), None
        except InputError as error:
            message = one_line(error)
            return None, message if entry.path.name in message else f"{entry.name}: {message}"

    outcomes = map_on_cores(outcome, range(len(entries)), max(map(_bytes, entries), default=0))
    return (Outcome(entry, *found) for entry, found in zip(entries, outcomes))


def _listed(file: str | Path) -> list[Entry]:
    path = Path(file)
    if not (str(file) and path.is_dir()):
        return [Entry(path, str(file), str(file), time=time_in_name(path.name))]
    if not (entries := read_manifest(path)):
        raise InputError(f"{file} holds no recording")
    return [dataclasses.replace(entry, name=str(entry.path)) for entry in entries]


def _bytes(entry: Entry) -> int:
    with contextlib.suppress(OSError, ValueError):  # Reading the file will say what is wrong.
        return entry.path.stat().st_size
    return 0
