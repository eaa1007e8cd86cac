"""`bearingjax diagnose`: a verdict for each recording."""

from __future__ import annotations

import argparse
import json
import sys
from pathlib import Path
from typing import TYPE_CHECKING

from bearingjax import runtime
from bearingjax.cli import options
from bearingjax.cli.level_options import add_level_arguments
from bearingjax.errors import InputError

if TYPE_CHECKING:
    from bearingjax.deploy.batch import Outcome
    from bearingjax.deploy.model import Model


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("files", nargs="*", metavar="FILE_OR_FOLDER")
    parser.add_argument(
        "--manifest", metavar="ROUTE.csv", help="a table of files, each with its speed and bearing"
    )
    parser.add_argument("--model", help="a saved model; without one, give the speed")
    options.add_machine_arguments(parser)
    parser.add_argument(
        "--tacho",
        metavar="CHANNEL[:PULSES]",
        help="a tachometer and its pulses in one turn, or a speed channel",
    )
    parser.add_argument(
        "--reference", metavar="FOLDER_OR_MANIFEST", help="healthy recordings of the same point"
    )
    add_level_arguments(parser)
    options.add_reading_arguments(parser)
    parser.add_argument("--page", type=Path, metavar="FILE.html", help="write the evidence as a page")
    parser.add_argument("--csv", type=Path, metavar="FILE.csv", help="write the results as a table")


def run(args: argparse.Namespace) -> int:

    from bearingjax.cli import diagnose_output as output
    from bearingjax.deploy.batch import diagnose_many

    if bool(args.files) == (args.manifest is not None):
        raise InputError("give either files and folders, or --manifest")
    _check_outputs(args.page, args.csv)
    outcomes = diagnose_many(
        args.files,
        _load(args.model) if args.model else None,
        manifest=args.manifest,
        rate=args.rate,
        channel=args.channel,
        rpm=options.speed_of(args),
        bearing=args.bearing or args.orders,
        tacho=args.tacho,
        unit=args.unit,
        machine_group=args.machine_group,
        reference=args.reference,
        catalogue=options.catalogue_of(args),
        options=options.read_options(args),
    )
    kept, status = [], 0
    for outcome in outcomes:
        if outcome.error:
            print(f"error: {outcome.error}", file=sys.stderr)
            status = 2
        if args.json:
            print(json.dumps(output.as_json(outcome)), flush=True)
        elif outcome.diagnosis:
            print(output.as_text(outcome.entry, outcome.diagnosis), flush=True)
        if args.page or args.csv:
            kept.append(outcome)
    if any(outcome.diagnosis for outcome in kept):
        _write(args.page, args.csv, kept, args.model)
    return status


def _load(folder: str) -> Model:
    from bearingjax.deploy.model import load_model

    model = load_model(folder)
    if any(ensemble.needs_jax for ensemble in model.ensembles):
        runtime.prepare_for_training()  # On the same devices, what training compiled serves here too.
    return model


def _check_outputs(page: Path | None, csv: Path | None) -> None:
    if not (page or csv):
        return
    from bearingjax.survey import route

    if page:
        if page.suffix.lower() not in (".html", ".htm"):
            raise InputError(f"--page {page} must end in .html")
        route.check_route_page(page)
    if csv:
        if csv.suffix.lower() != ".csv":
            raise InputError(f"--csv {csv} must end in .csv")
        route.check_route_csv(csv)


def _write(page: Path | None, csv: Path | None, outcomes: list[Outcome], model: str | None) -> None:
    from bearingjax.cli.diagnose_output import as_route_entry
    from bearingjax.survey import route

    entries = [as_route_entry(outcome, model) for outcome in outcomes]
    if page:
        route.write_route_page(page, entries)
    if csv:
        route.write_route_csv(csv, entries)
