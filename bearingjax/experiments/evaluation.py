"""Score trained runs on their test segments, and write a result for each scenario, method and seed."""

from collections.abc import Callable, Iterator, Sequence
from pathlib import Path
from typing import Any, NamedTuple

import jax
import numpy as np
from scipy.special import softmax

from bearingjax import metrics, results
from bearingjax.data.resampling import with_noise
from bearingjax.data.windows import Windows
from bearingjax.errors import InputError
from bearingjax.experiments import sweep, workdir
from bearingjax.experiments.plan import Cell, batches, grouped
from bearingjax.experiments.recipe import Recipe
from bearingjax.experiments.runs import Run
from bearingjax.results import RunResult
from bearingjax.settings import Resources
from bearingjax.training import classifiers, parallel
from bearingjax.training.corpus import Corpus


class Scored(NamedTuple):
    windows: Windows
    logits: np.ndarray
    trained: classifiers.Trained


def evaluate_missing(folder: Path, cells: Sequence[Cell], resources: Resources) -> None:
    missing = [cell for cell in cells if not results.path_of(folder, RunResult, *cell.names).exists()]
    parallel.wait_for_all()
    wrecked = []
    cell_of, folds_of = {run: cell for cell in missing for run in cell.runs}, dict[Cell, dict[Run, Scored]]()
    for run, scored in score_all(
        folder, list(cell_of), lambda run: run.test_windows, resources, for_test=True
    ):
        cell = cell_of[run]
        folds_of.setdefault(cell, {})[run] = scored
        if len(folds_of[cell]) < len(cell.runs):
            continue
        folds = list(map(folds_of.pop(cell).__getitem__, cell.runs))
        if not all(np.isfinite(fold.logits).all() for fold in folds):
            wrecked.append(cell)
        elif parallel.is_writer():
            results.save(folder, _trained_result(cell, folds))
    parallel.wait_for_all()
    if wrecked:
        raise InputError(f"training diverged in {', '.join(wrecked[0].names)}; lower train.learning_rate")


def corpus_for_test(recipe: Recipe) -> Corpus:
    """The recipe's corpus, with the test's noise if it has any."""
    corpus, snr_db, rng = recipe.corpus, recipe.settings.test.snr_db, np.random.default_rng(0)
    if snr_db is None:
        return corpus
    return Corpus(
        [with_noise(record, snr_db, rng) for record in corpus.records], corpus.classes, corpus.input
    )


def score_all(
    folder: Path,
    runs: Sequence[Run],
    choose: Callable[[Run], Windows],
    resources: Resources,
    for_test: bool = False,
) -> Iterator[tuple[Run, Scored]]:
    """`score` for any runs, in an order of its own."""
    for group in grouped(runs, lambda run: (run.corpus, run.recipe.network, run.settings.test)):
        corpus = corpus_for_test(group[0].recipe) if for_test else group[0].corpus
        yield from zip(group, score(folder, group, corpus, choose, resources))


def score(
    folder: Path, runs: Sequence[Run], corpus: Corpus, choose: Callable[[Run], Windows], resources: Resources
) -> Iterator[Scored]:
    """The logits of trained runs that share a network, each on the windows chosen for it."""
    pool, size = parallel.share(corpus.pool()), sweep.batch_size(runs, resources)
    for some in batches(runs, size):
        slots, windows = parallel.Slots(len(some), size), list(map(choose, some))
        trained = [workdir.load_trained(folder, run) for run in some]
        predict = classifiers.predictor(runs[0].recipe.network, slots, pool, [own.starts for own in windows])
        logits = predict(slots.put(parallel.stack([one.variables for one in trained])))
        yield from map(Scored, windows, logits, trained)


def _trained_result(cell: Cell, folds: Sequence[Scored]) -> RunResult:
    trained = [fold.trained for fold in folds]
    history = parallel.stack([one.history for one in trained])
    accuracy, macro_f1 = np.mean([one.history.chosen_scores() for one in trained], axis=0).tolist()
    seconds = [one.seconds for one in trained if one.seconds is not None]
    return result_of(
        cell,
        softmax(np.concatenate([fold.logits for fold in folds]), axis=-1),
        epochs=cell.recipe.settings.train.validate_every * np.arange(1, cell.recipe.rounds + 1),
        **{name: metrics.defined_mean(values, axis=0) for name, values in history._asdict().items()},
        chosen_accuracy=accuracy,
        chosen_macro_f1=macro_f1,
        parameters=sum(leaf.size for leaf in jax.tree.leaves(trained[0].variables.get("params"))),
        training_seconds=sum(seconds) if len(seconds) == len(trained) else None,
        diverged=not np.isfinite(np.stack([history.train_loss, history.validation_loss])).all(),
        adapted=any(run.recipe.adapts for run in cell.runs),
        selected=_selected(cell),
    )


def _selected(cell: Cell) -> dict[str, Any]:
    """Each chosen setting's value, or that of every fold if they differ."""
    values = {key: [point[key] for point in cell.selected] for key in (cell.selected or [{}])[0]}
    return {
        key: own[0] if len(set(map(str, own))) == 1 else " / ".join(map(str, own))
        for key, own in values.items()
    }


def result_of(cell: Cell, probabilities: np.ndarray, **of_training: Any) -> RunResult:
    """From the probabilities [windows, classes] of the test windows of every fold, in order."""
    corpus, settings = cell.recipe.corpus, cell.recipe.settings
    tested = [run.test_windows for run in cell.runs]
    labels = np.concatenate([windows.labels for windows in tested])
    records = np.concatenate(
        [run.corpus.record_at(windows.starts) for run, windows in zip(cell.runs, tested)]
    )
    groups: dict[str, Any] = {}
    for field, group in {
        "specimen": "specimen",
        "condition": "condition",
        "domain": settings.split.protocol,
    }.items():
        names, of_record = np.unique(
            [record.group(group) or "" for record in corpus.records], return_inverse=True
        )
        groups |= {
            f"{field}s": names.tolist(),
            f"{field}_of": of_record[records].astype(np.int32),
        }

    def mean(of_run: Callable[[Run], np.ndarray]) -> np.ndarray:
        return np.mean([of_run(run) for run in cell.runs], axis=0)

    return RunResult(
        scenario=cell.scenario.name,
        method=cell.method,
        seed=cell.seed,
        protocol=settings.split.protocol,
        simulated=settings.data.name == "simulated",
        classes=list(corpus.classes),
        faults=[fault.name if fault else name for name, fault in zip(corpus.classes, corpus.faults)],
        split_hash=cell.split_hash,
        axes=cell.scenario.axes,
        train_seconds=mean(lambda run: run.seconds(run.trained_on)),
        validation_seconds=mean(lambda run: run.seconds(run.segments.validation)),
        train_share=mean(lambda run: run.train_share),
        train_windows=mean(lambda run: run.real_counts),
        labels=labels.astype(np.int16),
        probabilities=probabilities,
        confusion=metrics.confusion_matrix(labels, probabilities.argmax(-1), len(corpus.classes)),
        **groups,
        **of_training,
    )
