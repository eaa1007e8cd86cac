"""Every figure in docs/monitoring.md: python -m benchmarks.monitoring [PART...] [--data FOLDER]

The parts are real, loads, faults, simulated and speed. The first needs the folder's ims/ and femto/, and the
next two the rigs of `rigs.py`.
"""

import argparse
import collections
import datetime
import itertools
import os
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterator
from pathlib import Path

import numpy as np
import soundfile

from bearingjax.bearings import CATALOGUE, Bearing
from bearingjax.data import histories
from bearingjax.deploy.monitoring.indicators import measure
from bearingjax.deploy.monitoring.points import PointReport
from bearingjax.deploy.monitoring.status import PERSISTENCE, Phase, judge
from bearingjax.deploy.workers import map_on_cores
from bearingjax.errors import lookup
from bearingjax.records import Record
from bearingjax.survey.monitoring import monitor
from benchmarks import rigs

BASELINE = 30
_FIRST_SEED = 7000  # no seed from here on chose a setting


def real(data: Path) -> None:
    print("Share of the run at which each point was raised, beside RMS over three deviations")
    for name in ("ims", "femto"):
        with tempfile.TemporaryDirectory() as out:
            reports = monitor(data / name / "manifest.csv", out, baseline=BASELINE)
        shares = []
        for report in sorted(reports, key=lambda report: report.name):
            times = report.since, report.alarm_since, _raised_by_rms(report)
            warning, alarm, by_rms = (_share(report, time) for time in times)
            shares.append((warning, by_rms))
            stopped = [np.flatnonzero(series.judgement.phase == Phase.STOPPED) for series in report.series]
            print(
                f"  {report.name:21} raised {warning:4.0%}  alarm {alarm:4.0%}  by RMS {by_rms:4.0%}  "
                f"part {report.part}  source {report.source}  "
                f"stopped {np.unique(np.concatenate(stopped)) + 1} of {len(report.rows)}"
            )
        ours, theirs = 1 - np.mean(shares, axis=0)
        print(f"  {name}: mean warning time {ours:.0%} of the run against {theirs:.0%}: {ours / theirs:.2f}x")


def _share(report: PointReport, time: datetime.datetime | None) -> float:
    """1 for never."""
    start, end = report.rows[0].time, report.rows[-1].time
    return ((time or end) - start) / (end - start)


def _raised_by_rms(report: PointReport) -> datetime.datetime | None:
    """The textbook rule, on whichever channel meets it first."""
    times = []
    for series in report.series:
        rms = np.array([channel.levels.rms if channel.levels else 0 for channel in series.channels])
        over = rms > rms[:BASELINE].mean() + 3 * rms[:BASELINE].std()
        ends = range(BASELINE + PERSISTENCE, len(rms) + 1)
        times += [series.rows[end - 1].time for end in ends if over[end - PERSISTENCE : end].all()][:1]
    return min(times, default=None)


def loads(data: Path) -> None:
    """Sound bearings whose load or speed steps."""
    found = rigs.load(data, ["gearbox", "adi"])
    steps = {  # ADI's names begin with the speed and end with the load
        "gearbox, load": ("gearbox", lambda name: ""),
        "ADI, 5 kg on the shaft or none": ("adi", lambda name: name.rpartition("_")[0]),
        "ADI, speed": ("adi", lambda name: name.partition("_")[2]),
    }
    print(
        "False alarms on real sound bearings, where the baseline lacks the new condition and where it has it"
    )
    for title, (rig, what_stays) in steps.items():
        spells = []
        for record in (record for record in found[rig] if record.label == "healthy"):
            for channel in range(len(record.signal)):
                spells.append(((what_stays(record.name), channel), _spell(record, channel)))
        pairs = [(old, new) for (a, old), (b, new) in itertools.permutations(spells, 2) if a == b]
        unseen = sum(judge(np.concatenate([old, new]), len(old)).status[-1] > 0 for old, new in pairs)
        seen = sum(judge(np.concatenate([old, old, old, new, new]), 20).status[-1] > 0 for old, new in pairs)
        print(f"  {title}: {unseen} and {seen} of {len(pairs)}")


def faults(data: Path) -> None:
    print("Real faults that follow their rig's sound bearings at the same speed, on the first channel")
    for rig, records in rigs.load(data, ["cwru-de", "hit", "mfpt", "adi"]).items():
        sound = np.concatenate([_spell(record, 0) for record in records if record.label == "healthy"])
        counts: collections.Counter[str] = collections.Counter()
        for record in (record for record in records if record.label != "healthy"):
            is_same_speed = np.isclose(sound["rpm"], record.rpm or 0, rtol=0.06)
            baseline = sound[is_same_speed]
            judgement = judge(np.concatenate([baseline, _spell(record, 0)]), len(baseline))
            kind, part = "ball" if record.label == "ball" else "race", judgement.part[-1]
            counts[f"{kind} faults"] += 1
            counts[f"{kind} raised"] += int(judgement.status[-1] > 0)
            if part >= 0:
                counts[f"{kind} {'named' if Bearing._fields[part] == record.label else 'misnamed'}"] += 1
        print(f"  {rig}: " + ", ".join(f"{name} {count}" for name, count in sorted(counts.items())))


def _spell(record: Record, channel: int) -> np.ndarray:
    """The readings of five pieces of a recording, which stand for five visits."""
    pieces = np.array_split(record.signal[channel, : round(2 * record.rate)], 5)
    return np.array([measure(piece, record.rate, record.rpm, record.bearing)[0] for piece in pieces])


def simulated(data: Path) -> None:
    healthy = list(map_on_cores(lambda seed: _simulate(seed, 500), range(_FIRST_SEED, _FIRST_SEED + 100)))
    print("Simulated: false alarms in 100 healthy histories of 500 recordings")
    print(f"  with each recording's speed: {sum(judge(r, BASELINE).status[-1] > 0 for r in healthy)}")
    for readings in healthy:
        readings["rpm"] = np.nan
    print(f"  without allowing for speed: {sum(judge(r, BASELINE).status[-1] > 0 for r in healthy)}")
    cases = list(enumerate(Bearing._fields[:3] * 12, _FIRST_SEED + 100))
    faulty = [judge(r, BASELINE) for r in map_on_cores(lambda case: _simulate(case[0], 120, case[1]), cases)]
    named = [Bearing._fields[part] if (part := judgement.part[-1]) >= 0 else None for judgement in faulty]
    right = sum(name == part for name, (_, part) in zip(named, cases))
    print(
        f"Simulated: of {len(cases)} growing defects, {sum(j.status[-1] > 0 for j in faulty)} were raised, "
        f"{right} named rightly and {len(cases) - right - named.count(None)} wrongly"
    )


def _simulate(seed: int, count: int, part: str | None = None) -> np.ndarray:
    """The readings of a random machine."""
    rng, rate = np.random.default_rng(seed), 12_800
    bearing, seconds = CATALOGUE[rng.choice(["6203", "6205"])], rng.choice([0.1, 0.25, 0.5])
    machine = histories.plant_machine(rng, bearing, rate)
    duty = histories.random_duty(rng, count, rng.uniform(900, 3000))
    defects = {part: histories.growing_defect(count, onset=0.4)} if part else None
    signals = histories.history(rng, machine, duty, rate, seconds, defects)
    return np.array([measure(signal, rate, rpm, bearing)[0] for signal, rpm in zip(signals, duty.rpm)])


def speed(data: Path) -> None:
    print("Ten points, one second at 25.6 kHz a recording")
    with tempfile.TemporaryDirectory() as name:
        manifest = Path(name) / "history.csv"
        rows = ["file,machine,point,time,unit,rpm,bearing", *_write_recordings(manifest.parent, 10, 1001)]
        for title, listed in {"10,000 recordings": rows[:-10], "ten more": rows}.items():
            manifest.write_text("\n".join(listed), encoding="utf-8")
            command = [sys.executable, "-m", "bearingjax", "monitor", str(manifest), f"--out={name}/out"]
            start = time.perf_counter()
            _, status, usage = os.wait4(subprocess.Popen(command, stdout=subprocess.DEVNULL).pid, 0)
            assert status == 0
            print(
                f"  {title}: {time.perf_counter() - start:.1f} s, {usage.ru_utime + usage.ru_stime:.1f} s of "
                f"CPU, {usage.ru_maxrss / 1024:.0f} MB in the largest process"
            )


def _write_recordings(folder: Path, points: int, hours: int) -> Iterator[str]:
    """Each row has a file name of its own, linked to one of a hundred signals to spare the disk."""
    rng, rate = np.random.default_rng(0), 25_600
    machine, duty = (
        histories.plant_machine(rng, CATALOGUE["6205"], rate),
        histories.random_duty(rng, 100, 1500),
    )
    for number, signal in enumerate(histories.history(rng, machine, duty, rate, 1.0)):
        soundfile.write(folder / f"{number}.wav", 0.03 * signal, rate, subtype="FLOAT")
    for hour, point in itertools.product(range(hours), range(points)):
        number, file = int(rng.integers(100)), f"{point}-{hour}.wav"
        (folder / file).hardlink_to(folder / f"{number}.wav")
        time = datetime.datetime(2025, 1, 1) + datetime.timedelta(hours=hour)
        yield f"{file},pump {point // 2},end {point % 2},{time.isoformat()},g,{duty.rpm[number]:.0f},6205"


def main() -> None:
    parts = {part.__name__: part for part in (real, loads, faults, simulated, speed)}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("parts", nargs="*", default=list(parts))
    parser.add_argument("--data", type=Path, default=Path("../shared/data"))
    args = parser.parse_args()
    for name in args.parts:
        lookup("part", name, parts)(args.data)


if __name__ == "__main__":
    main()
