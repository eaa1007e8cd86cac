"""The recordings of the KAt Bearing DataCenter, Paderborn University (Lessmeier et al., 2016)."""

import re
import sys
from pathlib import Path

from bearingjax import runtime
from bearingjax.bearings import Bearing
from bearingjax.datasets import fetch, store
from bearingjax.errors import InputError, unknown
from bearingjax.io import matlab
from bearingjax.io.channel import as_samples, reading
from bearingjax.records import Record

URLS = (
    "https://groups.uni-paderborn.de/kat/BearingDataCenter/{code}.rar",
    "https://zenodo.org/api/records/15845309/files/{code}.rar/content",
)
CONDITIONS = ("N15_M07_F10", "N09_M07_F10", "N15_M01_F10", "N15_M07_F04")

_TASKS = ("nine", "three")
_REPEATS = 20
# Copies would leak across a split. The one corrupt file is of KA08, which no task uses.
_SKIPPED = {
    "N09_M07_F10_KA04_18": "a copy of 17",
    "N15_M07_F04_KA04_19": "a copy of 5",
    "N15_M07_F04_KA04_15": "a copy of 6",
    "N15_M07_F04_KA04_20": "a copy of 6",
}


def load(path: str, task: str) -> list[Record]:
    """The records of `task`, from a folder of MATLAB or RAR files, or downloaded if `path` is empty."""
    task = task or "nine"
    if task not in _TASKS:
        raise unknown("Paderborn task", task, _TASKS)
    entries = {entry["code"]: entry for entry in fetch.catalogue("paderborn") if entry[task]}
    if path:
        at_hand = fetch.files_by_name(Path(path).expanduser())
        missing = [c for c in entries if not _recordings(c, at_hand) and f"{c.lower()}.rar" not in at_hand]
        if missing:
            raise InputError(
                f"{path} has no files of the Paderborn bearings {', '.join(missing)}; "
                f"fetch them like {URLS[0].format(code=missing[0])}"
            )
    else:
        at_hand = {f"{code.lower()}.rar": _download(entry) for code, entry in entries.items()}
    files: dict[str, Path] = {}
    for code in entries:
        found = _recordings(code, at_hand) or _unpacked(code, at_hand[f"{code.lower()}.rar"])
        if len(found) < _REPEATS * len(CONDITIONS):
            print(f"{code}: found {len(found)} of {_REPEATS * len(CONDITIONS)} recordings", file=sys.stderr)
        files |= found
    for stem in _SKIPPED:
        if files.pop(stem, None):
            print(f"skipping {stem}.mat: {_SKIPPED[stem]}", file=sys.stderr)
    return store.prepared(
        f"paderborn-{task}",
        files.values(),
        lambda: (_record(file, stem, entries[stem.split("_")[3]], task) for stem, file in files.items()),
    )


def _download(entry: dict[str, str]) -> Path:
    target = runtime.cache_dir() / "downloads" / "paderborn" / f"{entry['code']}.rar"
    return fetch.download([url.format(code=entry["code"]) for url in URLS], entry["sha256"], target)


def _recordings(code: str, files: dict[str, Path]) -> dict[str, Path]:
    stems = [f"{condition}_{code}_{n}" for condition in CONDITIONS for n in range(1, _REPEATS + 1)]
    return {stem: files[name] for stem in stems if (name := f"{stem.lower()}.mat") in files}


def _unpacked(code: str, archive: Path) -> dict[str, Path]:
    folder = fetch.unpack(
        archive, runtime.cache_dir() / "unpacked" / f"{code}-{fetch.fingerprint([archive])}"
    )
    found = _recordings(code, fetch.files_by_name(folder))
    if not found:
        raise InputError(f"{archive} holds no recording of bearing {code}")
    return found


def _record(file: Path, stem: str, entry: dict[str, str], task: str) -> Record:
    with reading(file):
        variables = matlab.variables(file)
        name = next((name for name in variables if re.search(r"\bvibration_1(\.Data)?$", name)), None)
        if name is None:
            raise InputError("it is not a Paderborn recording: it has no channel vibration_1")
        signal = as_samples(variables[name].ravel())
    return Record(
        signal,
        rate=64000.0,
        label=entry[task],
        rpm=100.0 * int(stem[1:3]),
        bearing=Bearing.from_geometry(8, 6.75, float(entry["pitch_mm"])),
        specimen=entry["code"],
        condition=stem.rsplit("_", 2)[0],
        name=f"{stem}.mat",
    )
