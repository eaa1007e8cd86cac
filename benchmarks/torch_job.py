"""The dyncw comparison as a plain PyTorch script: python -m benchmarks.torch_job FOLDER PROCESSES

It borrows bearingjax's data, splits and weight rule, and draws no report.
"""

import functools
import json
import multiprocessing
import sys
from pathlib import Path
from typing import Any

import numpy as np
import torch

from bearingjax import config, metrics, runtime
from bearingjax.data.windows import Windows
from bearingjax.experiments.library import Library
from bearingjax.experiments.plan import cells_of
from bearingjax.experiments.runs import Run
from bearingjax.training.history import Validation
from benchmarks.torch_models import CnnBiLstm
from benchmarks.torch_steps import channels_last, on_one_core


def train(run: Run, pool: torch.Tensor, folder: Path) -> float:
    torch.manual_seed(run.seed)
    rng, settings, classes = np.random.default_rng(run.seed), run.settings.train, len(run.counts)
    crops, model = pool.unfold(0, run.corpus.input.points, 1), channels_last(CnnBiLstm(classes))
    optimizer = torch.optim.Adam(model.parameters(), settings.learning_rate, fused=True)
    schedule = torch.optim.lr_scheduler.CosineAnnealingLR(
        optimizer, run.recipe.rounds * run.recipe.program.steps
    )
    table = run.plan(len(run.segments.train), []).table
    weights, rule_state = run.recipe.weight_rule.init(run.counts)

    def logits(starts: Any) -> torch.Tensor:
        return model(
            torch.nn.functional.layer_norm(crops[torch.as_tensor(starts).long()], crops.shape[1:], eps=1e-20)
        )

    @torch.no_grad()
    def score(windows: Windows) -> tuple[np.ndarray, float]:
        model.eval()
        found = torch.cat(
            [logits(windows.starts[at : at + 128]) for at in range(0, len(windows.starts), 128)]
        )
        loss = torch.nn.functional.cross_entropy(found, torch.as_tensor(windows.labels))
        return metrics.confusion_matrix(windows.labels, found.argmax(1).numpy(), classes), float(loss)

    best, path = (-1.0, 0.0), folder / f"{run.name}.pt"
    for epoch in range(settings.validate_every, settings.epochs + 1, settings.validate_every):
        model.train()
        odds = np.asarray(
            table.mass * (run.counts * (weights if run.recipe.method.sampled else 1))[table.label]
        )
        in_loss = torch.tensor(
            np.ones(classes) if run.recipe.method.sampled else weights, dtype=torch.float32
        )
        for rows in rng.choice(
            len(odds), (run.recipe.program.steps, settings.batch_size), p=odds / odds.sum()
        ):
            found = logits(table.start[rows] + table.stride[rows] * rng.integers(table.windows[rows]))
            labels = torch.as_tensor(table.label[rows]).long()
            optimizer.zero_grad()
            (
                torch.nn.functional.cross_entropy(found, labels, in_loss, reduction="sum") / len(labels)
            ).backward()
            optimizer.step()
            schedule.step()
        confusion, loss = score(run.validation_windows)
        if (merit := (float(metrics.macro_f1(confusion)), -loss)) > best:
            best = merit
            torch.save(model.state_dict(), path)
        weights, rule_state = run.recipe.weight_rule.update(
            rule_state, Validation(epoch, metrics.class_f1(confusion))
        )
    model.load_state_dict(torch.load(path))
    return float(metrics.accuracy(score(run.windows(run.segments.test))[0]))


def share_of_runs(folder: Path, processes: int, index: int) -> list[float]:
    torch.set_num_threads(runtime.cores())
    if processes > 1:
        on_one_core(index)
    dyncw = config.load_config("dyncw")
    runs = [cell.runs[0] for cell in cells_of(config.scenarios(dyncw), dyncw.seeds, Library())]
    pool = torch.from_numpy(runs[0].corpus.pool())
    return [train(run, pool, folder) for run in runs[index::processes]]


if __name__ == "__main__":
    count = int(sys.argv[2])
    with multiprocessing.get_context("spawn").Pool(count) as workers:
        parts = workers.map(functools.partial(share_of_runs, Path(sys.argv[1]), count), range(count), 1)
    print(json.dumps({"accuracy": float(np.concatenate(parts).mean())}))
