"""`bearingjax save`: a saved model from a finished experiment."""

from __future__ import annotations

import argparse
from typing import TYPE_CHECKING

from bearingjax.cli.options import add_model_output_arguments

if TYPE_CHECKING:
    from bearingjax.deploy.model import Model


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("workdir", metavar="WORKDIR")
    add_model_output_arguments(parser)
    parser.add_argument("--method", help="needed if the experiment has several")
    parser.add_argument("--scenario", help="needed if the experiment has several")


def run(args: argparse.Namespace) -> int:
    from bearingjax.workflows.saving import save_model

    model = save_model(args.workdir, args.out, args.method, args.scenario, args.overwrite)
    print(f"Saved {args.out}: {len(model.ensembles[0].temperatures)} networks.")
    print(*class_lines(model), sep="\n")
    return 0


def class_lines(model: Model) -> list[str]:
    """The model's classes, each with what it is taken to mean."""
    meanings = [fault.name if fault else "unknown" for fault in model.faults]
    named = [
        name if name == meaning else f"{name} ({meaning})" for name, meaning in zip(model.classes, meanings)
    ]
    lines = [f"Classes: {', '.join(named)}."]
    if None in model.faults:
        lines.append(
            "The physics cannot confirm a class whose meaning is unknown; state it in a fault column."
        )
    return lines
