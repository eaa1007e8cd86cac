"""Records from the public sets that the `bearing-datasets` package has built. Nothing is downloaded here."""

from __future__ import annotations

import collections
import contextlib
import itertools
import math
import shlex
import sys
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import TYPE_CHECKING

import numpy as np

from bearingjax.data.splits import matching
from bearingjax.datasets.collection_rows import Row, chosen_rows, left_out, record_fields, with_kinematics
from bearingjax.errors import InputError, one_line, unknown
from bearingjax.labels import PARTS
from bearingjax.records import Record

if TYPE_CHECKING:
    from bearing_datasets import Dataset

_USUAL_CLASSES = ["healthy", *PARTS, "inner+outer"]
_CLASSES = [
    "healthy",
    *("+".join(parts) for count in range(len(PARTS)) for parts in itertools.combinations(PARTS, count + 1)),
]


def load(
    path: str, task: str, classes: str, channels: str, need_orders: bool, seconds: float, repeats: int
) -> list[Record]:
    """The records of the sets that `task` names, from the package's root folder `path`.

    Args:
        classes: patterns of the labels to keep, separated by commas; empty keeps the usual six.
        channels: `SET/CHANNEL`, separated by commas, for sets that are not to be read at the fault.
        need_orders: keep only the recordings that have a steady speed and fault orders.
        seconds: the most that is read of a recording, from its middle; 0 reads all.
        repeats: the most recordings of one specimen, class and condition; 0 reads all.
    """
    labels = matching(_CLASSES, classes, "data.classes") or _USUAL_CLASSES
    for option, value in {"seconds": seconds, "repeats": repeats}.items():
        if not isinstance(value, int | float) or not 0 <= value < math.inf:
            raise InputError(f"data.{option} must be a positive number, or 0 for no limit, not {value!r}")
    if need_orders not in (True, False):
        raise InputError(f"data.need_orders must be true or false, not {need_orders!r}")
    sets = _open_sets(path, task)
    channel_of = _channel_of_each_set(channels, list(sets))
    chosen = {}
    # Every set is checked before the first signal is read.
    for name, built in sets.items():
        with _reading(built.path):
            rows = built.metadata().to_dict("records")
        chosen[name] = chosen_rows(name, rows, labels, channel_of.get(name))
        if need_orders:
            chosen[name] = with_kinematics(_origin(built), chosen[name])
        if lost := left_out(rows, chosen[name]):
            counts = ", ".join(f"{count} {fault}" for fault, count in lost.most_common())
            print(f"{name}: recordings left out, by their fault type: {counts}", file=sys.stderr)
    return [
        record for name, rows in chosen.items() for record in _records(sets[name], rows, seconds, repeats)
    ]


def credits(path: str, task: str) -> list[dict[str, str]]:
    """The name, licence and citation of each set, in the package's words."""
    by_origin = {_origin(built): built for built in _open_sets(path, task).values()}
    return [
        {"name": name, "licence": built.manifest["license"], "citation": " ".join(built.cite().split())}
        for name, built in by_origin.items()
    ]


def _listed(text: str) -> list[str]:
    return list(dict.fromkeys(filter(None, map(str.strip, text.split(",")))))


def _channel_of_each_set(channels: str, names: Sequence[str]) -> dict[str, str]:
    channel_of: dict[str, str] = {}
    for entry in _listed(str(channels)):
        name, _, channel = entry.partition("/")
        if name not in names or name in channel_of:
            raise InputError(
                f"data.channels takes one SET/CHANNEL for any of {', '.join(names)}, and not {entry!r}"
            )
        channel_of[name] = channel
    return channel_of


def _open_sets(path: str, task: str) -> dict[str, Dataset]:
    try:
        import bearing_datasets
    except ImportError:
        raise InputError("data.name=bearing_datasets needs a package: pip install bearing-datasets") from None
    root = Path(path).expanduser() if path else bearing_datasets.get_root()[0]
    if root is None:
        raise InputError("set data.path to the folder in which bearing-datasets builds its sets")
    present = sorted(manifest.parent.name for manifest in root.glob("*/manifest.json"))
    command = f"bearing-datasets --root {shlex.quote(str(root))} build"
    if not (names := _listed(task)):
        hint = f"{root} holds {', '.join(present)}" if present else f"build one with: {command} NAME"
        raise InputError(f"data.task must name one or more sets, separated by commas; {hint}")
    known = dict.fromkeys([*present, *bearing_datasets.list_datasets()])
    if bad := [name for name in names if name not in known]:
        raise unknown("set in data.task", bad[0], known)
    if missing := [name for name in names if name not in present]:
        raise InputError(
            f"{root} lacks {', '.join(missing)}; to download and build: {command} {' '.join(missing)}"
        )
    sets = {}
    for name in names:
        with _reading(root / name):
            sets[name] = bearing_datasets.open(name, root)
            if sets[name].outdated:
                raise ValueError("an old version built it, without the sensors' places")
    return sets


@contextlib.contextmanager
def _reading(folder: Path) -> Iterator[None]:
    try:
        yield
    except (OSError, ValueError, KeyError) as error:
        raise InputError(
            f"cannot read {folder}: {one_line(error)}; to build it again: "
            f"bearing-datasets --root {shlex.quote(str(folder.parent))} build {folder.name} --force"
        ) from error


def _origin(built: Dataset) -> str:
    """The published set's name. Two subsets of it are one data set, so neither is unseen after the other."""
    return built.manifest.get("selection", {}).get("of", built.name)


def _records(built: Dataset, rows: Sequence[Row], seconds: float, repeats: int) -> Iterator[Record]:
    seen: collections.Counter[tuple[str, ...]] = collections.Counter()
    for row in rows:
        name = f"{built.path.name}/{row['signal_id']}"
        with _reading(built.path):
            fields = record_fields(_origin(built), row)
            kind = (fields["specimen"], fields["label"], fields["condition"], row["channel"])
            if repeats and seen[kind] >= repeats:
                continue
            signal, unit = _signal(built, row, seconds)
        if not signal.size or not np.isfinite(signal).all():
            print(f"{name} is left out: it is empty or has gaps", file=sys.stderr)
            continue
        seen[kind] += 1
        yield Record(signal, name=name, unit=unit, **fields)


def _signal(built: Dataset, row: Row, seconds: float) -> tuple[np.ndarray, str | None]:
    """Samples and their unit: g wherever the set documents its scale."""
    from bearing_datasets.units import convert

    points = min(row["n_samples"], round(seconds * row["fs"])) if seconds else row["n_samples"]
    start = (row["n_samples"] - points) // 2  # the ends may hold a standstill, or a sensor that is settling
    # A copy, since a view would keep the whole recording in memory.
    signal = np.array(built.signal(row["signal_id"], start, start + points), np.float32)
    unit = row.get("unit", "unknown")
    try:
        return convert(signal, unit, "g", row.get("sensitivity", "none"), np.float32), "g"
    except ValueError:
        return signal, None if unit in ("unknown", "normalized") else unit
