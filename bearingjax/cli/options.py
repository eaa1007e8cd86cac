"""Arguments that several commands share."""

import argparse


def add_reading_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--channel", metavar="C", help="a channel's name, part of it, or its number from 1")
    parser.add_argument("--rate", type=float, metavar="HZ", help="the sampling rate, if the file has none")
    parser.add_argument("--json", action="store_true", help="print the result as JSON")
