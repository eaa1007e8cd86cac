"""Score trained runs on their test stretches, and write a result for each scenario, method and seed."""

import dataclasses
from collections.abc import Iterator, Sequence
from pathlib import Path

import numpy as np
from scipy.special import softmax

from bearingjax import metrics, results
from bearingjax.data.resampling import with_noise
from bearingjax.errors import InputError
from bearingjax.experiments import sweep, workdir
from bearingjax.experiments.grid import Cell, batches, grouped, split_hash
from bearingjax.results import RunResult
from bearingjax.settings import Resources
from bearingjax.training import loop, parallel
from bearingjax.training.corpus import Corpus
from bearingjax.training.runs import Run, Windows


def evaluate_missing(folder: Path, cells: Sequence[Cell], resources: Resources) -> None:
    missing = [cell for cell in cells if not results.path_of(folder, RunResult, *cell.names).exists()]
    parallel.wait_for_all()
    for group in grouped(
        missing, lambda cell: (cell.runs[0].corpus, cell.runs[0].program, cell.runs[0].settings.test)
    ):
        runs = [run for cell in group for run in cell.runs]
        scored = _score(folder, runs, resources)
        for cell in group:
            result = _result(cell, [next(scored) for _ in cell.runs])
            if parallel.is_writer():
                results.save(folder, result, *cell.names)
    parallel.wait_for_all()


@dataclasses.dataclass(frozen=True)
class _Scored:
    windows: Windows
    logits: np.ndarray
    history: loop.History


def _score(folder: Path, runs: Sequence[Run], resources: Resources) -> Iterator[_Scored]:
    corpus, test = runs[0].corpus, runs[0].settings.test
    if test.snr_db is not None:
        rng = np.random.default_rng(0)
        corpus = Corpus([with_noise(record, test.snr_db, rng) for record in corpus.records], corpus.sampling)
    pool, size = parallel.share(corpus.pool()), sweep.batch_size(runs, resources)
    for some in batches(runs, size):
        batch = parallel.Batch(len(some), size)
        trained = [workdir.load_trained(folder, run) for run in some]
        windows = [run.windows(run.stretches.test, test.windows) for run in some]
        predict = loop.predictor(runs[0].program, batch, pool, [own.starts for own in windows])
        logits = predict(batch.put(parallel.stack([one.variables for one in trained])))
        yield from map(_Scored, windows, logits, [one.history for one in trained])


def _result(cell: Cell, folds: Sequence[_Scored]) -> RunResult:
    first = cell.runs[0]
    corpus, train = first.corpus, first.settings.train
    labels = np.concatenate([fold.windows.labels for fold in folds])
    logits = np.concatenate([fold.logits for fold in folds])
    if not np.isfinite(logits).all():
        raise InputError(f"training diverged in {', '.join(cell.names)}; lower train.learning_rate")
    source = corpus.record_at(np.concatenate([fold.windows.starts for fold in folds]))
    specimens, specimen_of = np.unique(
        [record.specimen or "" for record in corpus.records], return_inverse=True
    )
    conditions, condition_of = np.unique(
        [record.condition or "" for record in corpus.records], return_inverse=True
    )
    history = parallel.stack([fold.history for fold in folds])
    return RunResult(
        scenario=cell.scenario.name,
        method=cell.method,
        seed=cell.seed,
        protocol=first.settings.split.protocol,
        simulated=first.settings.data.name == "simulated",
        classes=corpus.classes,
        split_hash=split_hash(cell),
        axes=cell.scenario.axes,
        train_seconds=np.mean([run.train_seconds for run in cell.runs], axis=0),
        train_share=np.mean([run.train_share for run in cell.runs], axis=0),
        train_windows=np.mean([run.real_counts for run in cell.runs], axis=0),
        epochs=train.validate_every * np.arange(1, first.rounds + 1),
        **{name: metrics.defined_mean(values, axis=0) for name, values in history._asdict().items()},
        labels=labels.astype(np.int16),
        probabilities=softmax(logits, axis=-1),
        confusion=metrics.confusion_matrix(labels, logits.argmax(-1), len(corpus.classes)),
        specimens=specimens.tolist(),
        specimen_of=specimen_of[source].astype(np.int32),
        conditions=conditions.tolist(),
        condition_of=condition_of[source].astype(np.int32),
    )
