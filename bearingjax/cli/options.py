"""Arguments that several commands share."""

import argparse
import math
from typing import TYPE_CHECKING

from bearingjax.bearings import Bearing, parse_bearing
from bearingjax.errors import InputError

if TYPE_CHECKING:
    from bearingjax.records import Record


def add_reading_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--channel", metavar="C", help="a channel's name, part of it, or its number from 1")
    parser.add_argument("--rate", type=float, metavar="HZ", help="the sampling rate, if the file has none")
    parser.add_argument("--json", action="store_true", help="print the result as JSON")


def add_machine_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--rpm", type=float, help="the shaft's speed")
    geometry = parser.add_mutually_exclusive_group()
    geometry.add_argument("--bearing", metavar="TYPE", help="a catalogue type, such as 6205")
    geometry.add_argument("--orders", metavar="inner=X,outer=X,ball=X,cage=X", help="impacts in one turn")


def machine_of(args: argparse.Namespace) -> tuple[float | None, Bearing | None]:
    if args.rpm is not None and not 0 < args.rpm < math.inf:
        raise InputError(f"--rpm must be a positive number, not {args.rpm:g}")
    text = args.bearing or args.orders
    return args.rpm, parse_bearing(text) if text else None


def add_labelled_data_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("data", metavar="MANIFEST_OR_FOLDER", help="a table of files, or a subfolder a class")
    add_reading_arguments(parser)
    add_machine_arguments(parser)


def labelled_records(args: argparse.Namespace) -> list["Record"]:
    from bearingjax.datasets import manifest

    rpm, bearing = machine_of(args)
    return manifest.load(args.data, rate=args.rate, channel=args.channel, rpm=rpm, bearing=bearing)


def add_model_output_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--out", required=True, metavar="MODEL", help="the model's folder")
    parser.add_argument("--overwrite", action="store_true", help="replace a model that is already there")
