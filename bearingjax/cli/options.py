"""Arguments that several commands share."""

from __future__ import annotations

import argparse
from collections.abc import Mapping
from typing import TYPE_CHECKING

from bearingjax.bearings import SYNTAX, Bearing, parse_bearing
from bearingjax.errors import InputError
from bearingjax.io.numbers import Speed, parse_speed
from bearingjax.io.options import ReadOptions

if TYPE_CHECKING:
    from bearingjax.records import Record

_CHARACTERS = {"tab": "\t", "\\t": "\t", "space": " ", "semicolon": ";", "comma": ",", "point": "."}


def add_reading_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "--channel", metavar="C", help="a channel's name, part of it, or its number from 1; several as X,Y,Z"
    )
    parser.add_argument("--rate", type=float, metavar="HZ", help="the sampling rate, if the file has none")
    parser.add_argument("--json", action="store_true", help="print the result as JSON")
    layout = parser.add_argument_group("if a file is refused or misread")
    layout.add_argument("--skip-rows", type=int, metavar="N", help="the lines above the row of titles")
    layout.add_argument("--separator", metavar="CHAR", help="between cells: a character, tab or space")
    layout.add_argument("--decimal", metavar="MARK", help="the decimal mark: . or ,")
    layout.add_argument("--encoding", metavar="NAME", help="of text that is not UTF-8, such as gbk")
    layout.add_argument(
        "--trust-rate", action="store_true", help="use the given rate, whatever the header and clock say"
    )


def read_options(args: argparse.Namespace) -> ReadOptions:
    separator, decimal = (_CHARACTERS.get(name, name) for name in (args.separator, args.decimal))
    return ReadOptions(args.skip_rows, separator, decimal, args.encoding, args.trust_rate)


def add_machine_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--rpm", help="the shaft's speed; to diagnose, also a range LOW:HIGH")
    geometry = parser.add_mutually_exclusive_group()
    geometry.add_argument("--bearing", metavar="BEARING", help=SYNTAX)
    geometry.add_argument("--orders", metavar="inner=X,outer=X,ball=X,cage=X", help="impacts in one turn")
    parser.add_argument("--catalogue", metavar="FILE", help="a table of your own bearing types")


def speed_of(args: argparse.Namespace) -> Speed | None:
    """A speed in rpm, or a range (low, high)."""
    try:
        return None if args.rpm is None else parse_speed(args.rpm, decimal=".")
    except InputError:
        raise InputError(f"--rpm must be a positive number or a range LOW:HIGH, not {args.rpm}") from None


def catalogue_of(args: argparse.Namespace) -> Mapping[str, Bearing] | None:
    if args.catalogue is None:
        return None
    from bearingjax.io.catalogue import read_catalogue

    return read_catalogue(args.catalogue, options=read_options(args))


def bearing_of(args: argparse.Namespace) -> Bearing | None:
    text = args.bearing or args.orders
    return parse_bearing(text, catalogue_of(args)) if text else None


def machine_of(args: argparse.Namespace) -> tuple[float | None, Bearing | None]:
    rpm = speed_of(args)
    if isinstance(rpm, tuple):
        raise InputError(f"this command needs one --rpm, not the range {args.rpm}")
    return rpm, bearing_of(args)


def add_labelled_data_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("data", metavar="MANIFEST_OR_FOLDER", help="a table of files, or a subfolder a class")
    add_reading_arguments(parser)
    add_machine_arguments(parser)


def labelled_records(args: argparse.Namespace) -> list[Record]:
    from bearingjax.datasets import manifest

    rpm, bearing = machine_of(args)
    return manifest.load(
        args.data,
        rate=args.rate,
        channel=args.channel,
        rpm=rpm,
        bearing=bearing,
        catalogue=catalogue_of(args),
        options=read_options(args),
    )


def add_model_output_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--out", required=True, metavar="MODEL", help="the model's folder")
    parser.add_argument("--overwrite", action="store_true", help="replace a model that is already there")
