"""`bearingjax diagnose`: a verdict for each file."""

import argparse
import json
import sys
from pathlib import Path
from typing import TYPE_CHECKING, Any

from bearingjax import runtime
from bearingjax.bearings import Bearing
from bearingjax.cli import options
from bearingjax.errors import InputError, one_line

if TYPE_CHECKING:
    from bearingjax.deploy.diagnosis import Diagnosis

_FOR_THE_PAGE = ("envelope_hz", "envelope", "fault_hz")


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("files", nargs="+", metavar="FILE")
    parser.add_argument("--model", help="a saved model; without one, give --rpm and the bearing")
    options.add_reading_arguments(parser)
    options.add_machine_arguments(parser)
    parser.add_argument("--page", type=Path, metavar="FILE.html", help="write the evidence as a page")


def run(args: argparse.Namespace) -> int:
    rpm, bearing = options.machine_of(args)
    if not args.model and (rpm is None or bearing is None):
        raise InputError("give --model, or else --rpm with --bearing or --orders")
    if args.page and args.page.suffix.lower() not in (".html", ".htm"):
        raise InputError(f"--page {args.page} must end in .html")

    from bearingjax.deploy.diagnosis import diagnose

    runtime.prepare_for_training()  # On the same devices, what training compiled serves here too.
    model = None
    if args.model:
        from bearingjax.deploy.model import load_model

        model = load_model(args.model)
    entries, status = [], 0
    for file in args.files:
        try:
            found = diagnose(file, model, rate=args.rate, channel=args.channel, rpm=rpm, bearing=bearing)
        except InputError as error:
            message, status = one_line(error), 2
            print(
                f"error: {message if Path(file).name in message else f'{file}: {message}'}", file=sys.stderr
            )
            if args.json:
                print(json.dumps({"file": file, "verdict": None, "confidence": None, "error": message}))
            continue
        entries.append(_entry(file, found, bearing))
        plain = {name: value for name, value in entries[-1].items() if name not in _FOR_THE_PAGE}
        print(json.dumps(plain) if args.json else _text(plain), flush=True)
    if args.page and entries:
        from bearingjax.analysis import diagnosis_page

        diagnosis_page.write(args.page, entries)
    return status


def _entry(file: str, found: "Diagnosis", bearing: Bearing | None) -> dict[str, Any]:
    entry = {
        "file": file,
        "verdict": found.verdict,
        "confidence": round(found.confidence, 4),
        "reason": found.reason,
    }
    if found.physics is None or bearing is None:
        return entry | {"votes": found.votes}
    return entry | {
        "rpm": found.physics.rpm,
        "lines": [
            {"part": x.part, "harmonic": x.harmonic, "hz": x.hz, "height_db": x.height}
            for x in found.physics.lines
        ],
        "envelope_hz": found.physics.envelope_hz,
        "envelope": found.physics.envelope,
        "fault_hz": {part: order * found.physics.rpm / 60 for part, order in bearing._asdict().items()},
    }


def _text(entry: dict[str, Any]) -> str:
    rows = [f"{entry['file']}: {entry['verdict']} (confidence {entry['confidence']:.2f})", entry["reason"]]
    if votes := entry.get("votes"):
        rows.append("Votes: " + ", ".join(f"{label} {count}" for label, count in votes.items()))
    for line in entry.get("lines", ()):
        rows.append("{part} x{harmonic}: {hz:.1f} Hz, {height_db:.0f} dB over the floor".format(**line))
    return "\n  ".join(rows)
