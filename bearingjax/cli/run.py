"""`bearingjax run`, which is also `python launch.py`."""

import argparse
from pathlib import Path


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--config", required=True, help="a config file, or the name of a bundled one")
    parser.add_argument("--workdir", type=Path, help="where the results go (default: runs/CONFIG-DATA)")
    parser.add_argument("--only", default="*", metavar="GLOB", help="run only the scenarios that match")
    parser.set_defaults(overrides={})
    parser.epilog = "Change any setting with --config.KEY=VALUE, such as --config.seeds=20."


def run(args: argparse.Namespace) -> int:
    from bearingjax.config import load_config

    config = load_config(args.config, args.overrides)

    from bearingjax.experiments.run import run as run_experiment

    data = Path(config.data.path).stem if config.data.name == "manifest" else config.data.name
    workdir = args.workdir or Path("runs", f"{config.name}-{data}")
    print(run_experiment(config, workdir, args.only))
    return 0
