"""Choose each run's settings among candidates, without a look at its test."""

import dataclasses
from collections.abc import Sequence
from pathlib import Path

import numpy as np

from bearingjax import metrics
from bearingjax.data.folds import WITHIN_RECORDS, hold_out
from bearingjax.data.splits import source_records
from bearingjax.data.windows import Windows
from bearingjax.errors import InputError
from bearingjax.experiments import evaluation, sweep
from bearingjax.experiments.plan import Cell
from bearingjax.experiments.runs import Run
from bearingjax.settings import Resources


def with_chosen_runs(
    folder: Path, cells: Sequence[Cell], resources: Resources, callbacks: Sequence[sweep.Callback] = ()
) -> list[Cell]:
    """The cells, with each fold's run replaced by that of its best candidate. This trains the trials.

    Each fold chooses for itself, since another fold's training data holds this one's test.
    """
    trials = {
        (cell, fold, index): _trials(Run(candidate, cell.seed, run.held_out), cell.scenario.select_on)
        for cell in cells
        for fold, run in enumerate(cell.runs)
        for index, candidate in enumerate(cell.candidates)
    }
    if not trials:
        return list(cells)
    named = [
        dataclasses.replace(cell, method=f"{cell.method} trial {index} of fold {fold}", runs=list(own))
        for (cell, fold, index), own in trials.items()
    ]
    sweep.train_missing(folder, named, resources, callbacks)
    judged_on = {run: windows for own in trials.values() for run, windows in own.items()}
    scored = evaluation.score_all(folder, list(judged_on), judged_on.__getitem__, resources)
    merits = {run: _merit(one) for run, one in scored}

    def chosen(cell: Cell) -> Cell:
        best = [
            max(
                range(len(cell.candidates)),
                key=lambda index: np.mean(
                    [merits[run] for run in trials[cell, fold, index]], axis=0
                ).tolist(),
            )
            for fold in range(len(cell.runs))
        ]
        runs = [Run(cell.candidates[index], cell.seed, run.held_out) for index, run in zip(best, cell.runs)]
        return dataclasses.replace(cell, runs=runs, selected=[cell.scenario.select[index] for index in best])

    return [chosen(cell) if cell.candidates else cell for cell in cells]


def _trials(run: Run, select_on: str) -> dict[Run, Windows]:
    """The runs that judge a candidate, each with the windows that it is judged on."""
    if select_on == "validation":
        return {run: run.validation_windows}
    split, records = run.settings.split, run.corpus.records
    if split.protocol in WITHIN_RECORDS or split.shots:
        raise InputError("select_on=domain needs a protocol that holds out a group, and no split.shots")
    sources = source_records(records, split, run.held_out)
    trials = {}
    for inner in hold_out([records[index] for index in sources], dataclasses.replace(split, held_out="each")):
        held_out = frozenset(sources[index] for index in inner)
        trial = Run(run.recipe, run.seed, run.held_out | held_out)
        segments = [segment for segment in trial.segments.test if segment.record in held_out]
        trials[trial] = trial.windows(segments, run.settings.test.windows)
    return trials


def _merit(scored: evaluation.Scored) -> tuple[float, float]:
    """Balanced accuracy; and for a tie, the negative of the loss."""
    logits, labels = scored.logits, scored.windows.labels
    if not np.isfinite(logits).all():
        return -1.0, -np.inf
    confusion = metrics.confusion_matrix(labels, logits.argmax(-1), logits.shape[1])
    return float(metrics.balanced_accuracy(confusion)), -metrics.log_loss(logits, labels)
