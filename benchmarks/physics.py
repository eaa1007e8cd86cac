"""Scores diagnosis with no model: python -m benchmarks.physics [DATA_FOLDER] [--machines N]

DATA_FOLDER holds cwru/ and hit/ (with location.csv). Without it, only simulated machines are scored.
"""

import argparse
import collections
import itertools
from collections.abc import Iterable, Iterator, Mapping, Sequence
from pathlib import Path

import numpy as np

from bearingjax import runtime
from bearingjax.bearings import CATALOGUE, Bearing
from bearingjax.data.simulator import NUISANCES, random_machine, recording
from bearingjax.datasets import cwru, manifest
from bearingjax.deploy.physics import diagnose_signal
from bearingjax.records import Record

# The drive-end records that Smith and Randall (2015) grade as clearly diagnosable.
CLEAR = {121, 197, 222, 223} | {first + load for first in (105, 130, 169, 209, 234) for load in range(4)}
OUTCOMES = ("right", "half right", "uncertain", "missed", "wrong part", "false alarm")


def outcome(record: Record, speed_error: float = 0.0) -> str:
    assert record.rpm and record.bearing
    verdict = diagnose_signal(
        record.signal, record.rate, record.rpm * (1 + speed_error), record.bearing
    ).verdict
    if verdict == record.label:
        return "right"
    if verdict == "uncertain":
        return "uncertain"
    if record.label == "healthy":
        return "false alarm"
    if verdict == "healthy":
        return "missed"
    return "half right" if verdict in record.label.split("+") else "wrong part"


def real_groups(folder: Path) -> dict[str, list[Record]]:
    faulty = cwru.load(str(folder / "cwru"), "bearings")
    drive_end = [record for record in faulty if str(record.specimen).startswith("de")]
    hit = manifest.load(str(folder / "hit" / "location.csv"))
    return {
        "CWRU healthy": [r for r in cwru.load(str(folder / "cwru"), "four") if r.label == "healthy"],
        "CWRU drive end": drive_end,
        "CWRU drive end, graded clear": [r for r in drive_end if int(Path(r.name).stem) in CLEAR],
        "CWRU fan end": [record for record in faulty if record not in drive_end],
        "HIT healthy": [record for record in hit if record.label == "healthy"],
        "HIT faulty": [record for record in hit if record.label != "healthy"],
    }


def simulated_machines(kind: str, count: int) -> Iterator[Record]:
    """Random rigs with one nuisance or fault. The speed drifts by up to 1% and is given up to 1% off."""
    for index in range(count):
        rng = np.random.default_rng([index, *kind.encode()])
        bearing, rpm, rate, seconds = _random_rig(rng)
        defects, nuisances = {}, {}
        if kind in NUISANCES:
            nuisances = {kind: _log_uniform(rng, 0.3, 1.5 if kind == "knocks" else 10)}
        elif kind == "all four":
            nuisances = {name: _log_uniform(rng, 0.3, 1.5) for name in NUISANCES}
        else:
            defects = {part: rng.uniform(0.5, 1.5) for part in kind.split("+")}
        machine = random_machine(rng, bearing, rate, defects, nuisances)
        signal = recording(rng, machine, rpm, rate, seconds, drift=rng.uniform(0, 0.01))
        yield Record(signal, rate, kind if defects else "healthy", rpm * rng.uniform(0.99, 1.01), bearing)


def _random_rig(rng: np.random.Generator) -> tuple[Bearing, float, float, float]:
    while True:
        other = Bearing.from_geometry(int(rng.integers(7, 22)), 1, rng.uniform(4, 9), rng.uniform(0, 30))
        bearing = [*CATALOGUE.values(), other, other][rng.integers(len(CATALOGUE) + 2)]
        rpm, rate = _log_uniform(rng, 100, 10_000), _log_uniform(rng, 3_000, 100_000)
        seconds = _log_uniform(rng, 20, 600) * 60 / rpm
        if rate > 12 * max(bearing) * rpm / 60 and rate * seconds < 500_000:
            return bearing, rpm, rate, seconds


def _log_uniform(rng: np.random.Generator, low: float, high: float) -> float:
    return float(np.exp(rng.uniform(np.log(low), np.log(high))))


def _print_table(title: str, rows: Iterable[tuple[str, Sequence[str]]]) -> None:
    print(f"\n| {title} | Records | {' | '.join(name.capitalize() for name in OUTCOMES)} |")
    print("|---" * (len(OUTCOMES) + 2) + "|")
    for name, outcomes in rows:
        counts: Mapping[str, int] = collections.Counter(outcomes)
        print(
            f"| {name} | {len(outcomes)} | {' | '.join(str(counts[key]) for key in OUTCOMES)} |", flush=True
        )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path, nargs="?")
    parser.add_argument("--machines", type=int, default=100, help="simulated machines of each kind")
    args = parser.parse_args()
    runtime.use_compilation_cache()
    if args.folder:
        groups = real_groups(args.folder)
        for error in (0, -0.01, 0.01):
            rows = ((name, [outcome(record, error) for record in group]) for name, group in groups.items())
            _print_table(f"Speed {error:+.0%}", rows)
    for title, kinds in {
        "Simulated, healthy": [*NUISANCES, "all four"],
        "Simulated, faulty": [*Bearing._fields, "inner+outer"],
    }.items():
        rows = ((kind, list(map(outcome, simulated_machines(kind, args.machines)))) for kind in kinds)
        _print_table(title, rows)
    errors = itertools.cycle([-0.2, -0.1, 0.1, 0.2])
    rows = (
        (kind, list(map(outcome, simulated_machines(kind, args.machines), errors)))
        for kind in ("inner", "outer")
    )
    _print_table("Simulated, speed 10 or 20% off", rows)


if __name__ == "__main__":
    main()
