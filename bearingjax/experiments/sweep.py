"""Train every run that a workdir lacks, in batches that share a compiled program."""

from collections.abc import Sequence
from pathlib import Path

import numpy as np
from tqdm import tqdm

from bearingjax.data.windows import Lane
from bearingjax.experiments import filling, workdir
from bearingjax.experiments.grid import batches, grouped
from bearingjax.settings import Resources
from bearingjax.training import loop, parallel
from bearingjax.training.checkpoint import Checkpoints
from bearingjax.training.runs import Run, digest


def progress_bar(label: str, total: int) -> tqdm:
    layout = "{desc}: {percentage:3.0f}%|{bar}| {elapsed} gone, {remaining} left"
    return tqdm(
        desc=label,
        total=total,
        bar_format=layout,
        smoothing=0.05,
        mininterval=1,
        disable=not parallel.is_writer(),
    )


def batch_size(runs: Sequence[Run], resources: Resources) -> int:
    program = runs[0].program
    # Activations and their gradients come to about 100 values for each point of input.
    working = 400 * max(program.batch_size, 128) * runs[0].corpus.sampling.size
    return parallel.batch_size(
        len(runs), working + 4 * max(map(filling.room, runs)), resources.runs_per_device
    )


def train_missing(folder: Path, runs: Sequence[Run], resources: Resources) -> None:
    missing = [
        run
        for run in {run.name: run for run in runs}.values()
        if not workdir.trained_path(folder, run).exists()
    ]
    parallel.wait_for_all()
    if not missing:
        return
    with progress_bar(f"training {len(missing)} runs", sum(run.rounds for run in missing)) as bar:
        for group in grouped(missing, lambda run: (run.corpus, run.program, run.rounds)):
            _train_group(folder, group, resources, bar)
    parallel.wait_for_all()


def _train_group(folder: Path, runs: Sequence[Run], resources: Resources, bar: tqdm) -> None:
    corpus, size = runs[0].corpus, batch_size(runs, resources)
    # Every batch gets a table and a pool of one shape, or each would compile anew.
    rows = 2 ** int(np.ceil(np.log2(max(len(run.stretches.train) for run in runs) + len(corpus.classes))))
    room = size * max(map(filling.room, runs))
    pool = None
    for batch in batches(runs, size):
        made = [filling.made_windows(folder, run) for run in batch]
        if pool is None or any(made):
            pool = parallel.share(corpus.pool((one for by_class in made for one in by_class.values()), room))
        plans, at = [], int(corpus.offsets[-1])
        for run, by_class in zip(batch, made):
            lanes = []
            for label, windows in by_class.items():
                lanes.append(Lane(label, at, len(windows), corpus.sampling.size))
                at += windows.size
            plans.append(run.plan(rows, lanes))
        name = digest([run.name for run in batch])
        checkpoints = Checkpoints(folder / "checkpoints" / name, resources.checkpoint_seconds)
        trained = loop.train(batch, plans, pool, size, checkpoints, bar.update)
        for run, one in zip(batch, trained) if parallel.is_writer() else ():
            workdir.save_trained(folder, run, one)
        checkpoints.discard()
