"""`bearingjax simulate`: write one simulated recording, or a whole task with its manifest."""

import argparse
import csv
import shlex
from pathlib import Path

import numpy as np
import soundfile

from bearingjax.bearings import CATALOGUE, Bearing, parse_bearing
from bearingjax.data.simulator import random_machine, recording
from bearingjax.datasets import simulated
from bearingjax.errors import InputError
from bearingjax.storage import replacing

_FAULTS = ("healthy", *Bearing._fields, "inner+outer")
_DEFAULTS = {"fault": "inner", "rpm": 1800.0, "bearing": "6205", "rate": 12_000, "seconds": 10.0, "seed": 0}
_MOST_SAMPLES = 50_000_000  # the model holds about 100 bytes a sample


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("out", type=Path, help="a new .wav file, or with --task a new folder")
    parser.add_argument("--task", choices=simulated.TASKS, help="write this data set, with a manifest.csv")
    one = parser.add_argument_group("one recording")
    one.add_argument("--fault", choices=_FAULTS, help="the damaged part")
    one.add_argument("--rpm", type=float, help="shaft speed")
    one.add_argument("--bearing", help="a catalogue type, or inner=...,outer=...,ball=...,cage=...")
    one.add_argument("--rate", type=int, help="sampling rate in Hz")
    one.add_argument("--seconds", type=float, help="length")
    one.add_argument("--seed", type=int, help="chooses the machine and the noise")
    one.description = "defaults: " + " ".join(f"--{name} {value}" for name, value in _DEFAULTS.items())


def run(args: argparse.Namespace) -> int:
    given = {name: getattr(args, name) for name in _DEFAULTS if getattr(args, name) is not None}
    if args.task is None:
        _write_recording(args.out, argparse.Namespace(**_DEFAULTS | given))
    elif given:
        raise InputError(f"--task fixes its own recordings; leave out --{next(iter(given))}")
    else:
        _write_task(args.out, args.task)
    return 0


def _write_recording(path: Path, args: argparse.Namespace) -> None:
    if path.suffix.lower() != ".wav":
        raise InputError(f"{path} must end in .wav; to fill a folder, add --task")
    if path.exists():
        raise InputError(f"{path} exists; choose another name")
    if args.seed < 0:
        raise InputError(f"--seed must not be negative, not {args.seed}")
    if args.rate * args.seconds > _MOST_SAMPLES:
        raise InputError(f"{args.seconds:g} s at {args.rate} Hz is more than {_MOST_SAMPLES:,} samples")
    rng = np.random.default_rng(args.seed)
    bearing = parse_bearing(args.bearing)
    defects = {} if args.fault == "healthy" else dict.fromkeys(args.fault.split("+"), 1.0)
    machine = random_machine(rng, bearing, args.rate, defects)
    _write_wav(path, recording(rng, machine, args.rpm, args.rate, args.seconds), args.rate)
    flag = "--orders" if "=" in args.bearing else "--bearing"
    command = ["bearingjax", "diagnose", str(path), "--rpm", f"{args.rpm:g}", flag, _bearing_text(bearing)]
    print(f"Wrote {path}: {args.seconds:g} s of a simulated bearing ({args.fault}). Try:")
    print(f"  {shlex.join(command)}")


def _write_task(folder: Path, task: str) -> None:
    if folder.exists() and (not folder.is_dir() or any(folder.iterdir())):
        raise InputError(f"{folder} exists and is not an empty folder; choose another name")
    rows = [["file", "label", "rate", "rpm", "bearing", "specimen", "condition"]]
    for record in simulated.load(task):
        assert record.bearing and record.specimen and record.condition
        file = f"{record.name}.wav"
        _write_wav(folder / file, record.signal, round(record.rate))
        rig = [f"{record.rate:g}", f"{record.rpm:g}", _bearing_text(record.bearing)]
        rows.append([file, record.label, *rig, record.specimen, record.condition])
    manifest = folder / "manifest.csv"
    with replacing(manifest) as scratch, scratch.open("w", newline="", encoding="utf-8") as table:
        csv.writer(table).writerows(rows)
    print(f"Wrote {len(rows) - 1} simulated recordings and {manifest}. Try:")
    print(f"  {shlex.join(['bearingjax', 'audit', str(manifest)])}")


def _write_wav(path: Path, signal: np.ndarray, rate: int) -> None:
    with replacing(path) as scratch, scratch.open("wb") as file:
        soundfile.write(file, signal, rate, format="WAV", subtype="FLOAT")


def _bearing_text(bearing: Bearing) -> str:
    numbers = {known: number for number, known in CATALOGUE.items()}
    return numbers.get(bearing) or ",".join(
        f"{part}={order:.5f}" for part, order in bearing._asdict().items()
    )
