"""From scenarios to runs, with every split made and checked before any training starts."""

import dataclasses
import glob
import itertools
from collections.abc import Callable, Hashable, Iterable, Mapping, Sequence
from typing import Any

from bearingjax.config import Scenario
from bearingjax.data.folds import check_group, hold_out, pick, values_of
from bearingjax.errors import InputError, unknown
from bearingjax.experiments.checks import check_gan, checked_recipe
from bearingjax.experiments.components import known_options, with_own_options
from bearingjax.experiments.identity import SELECTION, digest, identity_of
from bearingjax.experiments.library import Library
from bearingjax.experiments.recipe import Recipe
from bearingjax.experiments.runs import Run
from bearingjax.experiments.synthetic import healthy_segments
from bearingjax.settings import DEFAULTS, Settings, changed
from bearingjax.training.history import History

MOST_RUNS = 100_000


@dataclasses.dataclass(frozen=True, eq=False)
class Cell:
    """One row of the results: a run for each fold."""

    scenario: Scenario
    method: str
    seed: int
    runs: list[Run]
    data_hash: str
    candidates: Sequence[Recipe] = ()  # one for each of the scenario's `select`
    selected: Sequence[dict[str, Any]] = ()  # for each fold, once chosen

    @property
    def recipe(self) -> Recipe:
        return self.runs[0].recipe

    @property
    def names(self) -> tuple[str, str, str]:
        return self.scenario.name, self.method, f"seed-{self.seed}"

    @property
    def split_hash(self) -> str:
        """Equal for cells with the same data, split and scarce subset."""
        parts = [run.segments if run.segments.unlabelled else run.segments[:3] for run in self.runs]
        return digest(self.data_hash, self.recipe.settings.test.snr_db, parts)


def recipe_of(settings: Settings, library: Library) -> Recipe:
    settings = with_own_options(settings)
    corpus = library.corpus(settings)
    return Recipe(settings, corpus, identity_of(settings, corpus))


def cells_of_recipe(
    scenario: Scenario, method: str, recipe: Recipe, seeds: int, library: Library
) -> list[Cell]:
    folds, data_hash = (
        hold_out(recipe.corpus.records, recipe.settings.split),
        library.data_hash(recipe.settings),
    )
    return [
        Cell(scenario, method, seed, [Run(recipe, seed, fold) for fold in folds], data_hash)
        for seed in range(seeds)
    ]


def cells_of(scenarios: Sequence[Scenario], seeds: int, library: Library) -> list[Cell]:
    """By scenario, then seed, then method."""
    if seeds * sum(len(scenario.methods) for scenario in scenarios) > MOST_RUNS:
        raise InputError(f"the config asks for more than {MOST_RUNS:,} runs; split it into several")
    cells: list[Cell] = []
    for scenario in scenarios:
        points: Sequence[Mapping[str, Any]] = scenario.select or [{}]
        _check_options(
            [changed(settings, point) for settings in scenario.methods.values() for point in points]
        )
        by_method = [_cells_of_method(scenario, method, seeds, library) for method in scenario.methods]
        cells += [cell for of_one_seed in zip(*by_method) for cell in of_one_seed]
    for cell in cells:
        for run in cell.runs:
            for one in [Run(recipe, cell.seed, run.held_out) for recipe in cell.candidates] or [run]:
                _check_run(one, cell.method)
    return cells


def _cells_of_method(scenario: Scenario, method: str, seeds: int, library: Library) -> list[Cell]:
    settings = scenario.methods[method]
    candidates = [
        checked_recipe(recipe_of(changed(settings, point), library)) for point in scenario.select or [{}]
    ]
    if not scenario.select:
        return cells_of_recipe(scenario, method, candidates[0], seeds, library)
    # Until it has chosen, a cell stands for all its candidates.
    first, selection = candidates[0], digest(scenario.select_on, [one.identity for one in candidates])
    standing_in = dataclasses.replace(first, identity=first.identity._replace(code={SELECTION: selection}))
    cells = cells_of_recipe(scenario, method, standing_in, seeds, library)
    return [dataclasses.replace(cell, candidates=candidates) for cell in cells]


def with_transfers(scenarios: Sequence[Scenario], library: Library) -> list[Scenario]:
    """A scenario whose `split.sources` is `each` becomes one for each source and each target."""
    found = []
    for scenario in scenarios:
        settings = next(iter(scenario.methods.values()))
        if settings.split.sources != "each":
            found.append(scenario)
            continue
        records, group = library.records(settings), settings.split.protocol
        check_group(records, group, "split.protocol")
        values, held_out = values_of(records, group), settings.split.held_out
        targets = values if held_out == "each" else [pick(records, group, held_out)]
        for source, target in itertools.product(values, targets):
            if source != target:
                name = f"{scenario.name},{source} to {target}".removeprefix("base,")
                pair = {"split.sources": glob.escape(source).replace(",", "?"), "split.held_out": target}
                methods = {method: changed(own, pair) for method, own in scenario.methods.items()}
                axes = scenario.axes | pair | {"split.sources": source}
                found.append(dataclasses.replace(scenario, name=name, axes=axes, methods=methods))
    return found


def _check_options(methods: Sequence[Settings]) -> None:
    """An option acts on the methods whose components take it, and there must be one."""
    known = [known_options(settings) for settings in methods]
    given = [dict(settings.options) for settings in methods]
    for key in dict.fromkeys(key for options in given for key in options):
        setters = [own for own, options in zip(known, given) if key in options]
        if not any(key in own for own in setters):
            prefix = key.partition(".")[0] + "."
            near = dict.fromkeys(
                name for own in [DEFAULTS, *setters] for name in own if name.startswith(prefix)
            )
            raise unknown("config key", key, near or ["nothing: that component has no options"])


def _check_run(run: Run, name: str) -> None:
    recipe = run.recipe
    run.adjustment()
    run.weight_follower()(0, History._make([None] * len(History._fields)))
    if recipe.method.simulates:
        healthy_segments(run)
    if recipe.method.gan:
        check_gan(run.gan_job.program)
    if recipe.adapts and not run.segments.unlabelled:
        raise InputError(
            f"method {name} needs unlabelled signal: set split.adapt, or give records without a label"
        )


def grouped[T](items: Iterable[T], key: Callable[[T], Hashable]) -> list[list[T]]:
    groups: dict[Hashable, list[T]] = {}
    for item in items:
        groups.setdefault(key(item), []).append(item)
    return list(groups.values())


def batches[T](items: Sequence[T], size: int) -> list[Sequence[T]]:
    return [items[start : start + size] for start in range(0, len(items), size)]
