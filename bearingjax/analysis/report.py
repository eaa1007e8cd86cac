"""What `report.html` shows, and in what order."""

import dataclasses
import json
import shlex
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any

import numpy as np
from matplotlib.figure import Figure

from bearingjax import results
from bearingjax.analysis import (
    domain_plots,
    exhibit_plots,
    score_plots,
    style,
    tables,
    training_plots,
    wording,
)
from bearingjax.analysis.captions import CAPTIONS
from bearingjax.analysis.comparisons import METRICS, Comparison
from bearingjax.analysis.formats import Table, with_minus_signs, write_table
from bearingjax.analysis.pages import write_page
from bearingjax.analysis.scores import SCORES
from bearingjax.analysis.study import ScenarioRuns, Study, methods_of

# Figures are slow to draw and to read, so a sweep gets them for a few scenarios, and tables for all.
_DETAILED_SCENARIOS = 2
_DRAWN_GENERATORS = 2
_DRAWN_EMBEDDINGS = 9
_OF_RESULTS = ("methods", "held_out", "data_sets", "selected")
_TALLEST_COLUMN = 9.0  # inches


@dataclasses.dataclass(frozen=True)
class _Picture:
    name: str
    title: str
    caption: str
    image: str
    narrow_image: str
    pdf_width: str


@dataclasses.dataclass(frozen=True)
class _Section:
    """Inside another section, it is folded away."""

    title: str
    blocks: Sequence[_Block]


_Block = str | Table | _Picture | _Section


def write(workdir: Path, study: Study, comparisons: Sequence[Comparison], notes: Sequence[str]) -> None:
    """Writes the page, and its figures and tables as files of their own."""
    scenarios = study.scenarios
    tabled = {each: tables.of_scenario(each, comparisons) for each in scenarios}
    hardest = sorted(scenarios, key=_mean_accuracy)
    sections = [
        _results(workdir, tabled),
        _differences(workdir, tabled, comparisons),
        _domains(workdir, hardest, scenarios),
        *_details(workdir, hardest, tabled),
        _generated(workdir, hardest),
        _features(workdir, scenarios),
    ]
    for table in _tables_in(sections):
        write_table(workdir / "tables", table)
    write_page(
        workdir / "report.html",
        "report.html",
        title=study.config["name"],
        protocols={each.first.protocol: each.leaky for each in scenarios},
        simulated=any(each.first.simulated for each in scenarios),
        finding=wording.finding(scenarios, comparisons),
        setting=wording.setting(scenarios),
        data=wording.origin(scenarios),
        methods={method: study.explain(method) for method in methods_of(scenarios)},
        test=wording.paired_test(scenarios),
        command=command_to_repeat(study.provenance["command"]),
        with_minus_signs=with_minus_signs,
        notes=notes,
        verdicts=wording.verdicts(comparisons),
        sections=[section for section in sections if section.blocks],
        provenance=study.provenance,
        config=json.dumps(study.config, indent=2, ensure_ascii=False),
    )


def command_to_repeat(command: str) -> str:
    """The command with another output folder, since its own would be refused or found finished.

    It is empty for a notebook or a prompt, which no command repeats.
    """
    words = [part for word in shlex.split(command) for part in _flag_and_value(word)]
    job = Path(words[1]).name if len(words) > 1 else ""
    if job in ("", "-") or "ipykernel_launcher" in command:
        return ""
    if flag := {"train": "--out", "run": "--workdir", "launch.py": "--workdir"}.get(job):
        words += [] if flag in words else [flag, "runs/run"]
        at = words.index(flag) + 1
        words[at] = words[at].rstrip("/\\") + "-again"
    return shlex.join(words)


def _flag_and_value(word: str) -> list[str]:
    return word.split("=", 1) if word.startswith(("--out=", "--workdir=")) else [word]


_Tabled = dict[ScenarioRuns, dict[str, Table]]


def _results(workdir: Path, tabled: _Tabled) -> _Section:
    scenarios = list(tabled)
    methods = _picture(workdir, "methods", score_plots.methods, scenarios)
    if len(scenarios) == 1:
        return _Section("Results", [methods, *_pick(tabled[scenarios[0]], *_OF_RESULTS)])
    key = score_plots.sweep_axis(scenarios)
    sweep = [_picture(workdir, "sweep", score_plots.sweep, scenarios, key)] if key else []
    accuracy, *others = (tables.overview(scenarios, metric) for metric in METRICS)
    return _Section(
        "Results", [*sweep, accuracy, _Section("Balanced accuracy and macro F1", others), methods]
    )


def _differences(workdir: Path, tabled: _Tabled, comparisons: Sequence[Comparison]) -> _Section:
    blocks: list[_Block] = []
    if comparisons:
        blocks.append(_picture(workdir, "differences", score_plots.differences, list(tabled), comparisons))
        if len(tabled) == 1:
            accuracy, *others = _pick(next(iter(tabled.values())), *METRICS)
            blocks += [accuracy, _Section("Balanced accuracy and macro F1", others)]
    return _Section("Paired differences", blocks)


def _domains(workdir: Path, hardest: Sequence[ScenarioRuns], scenarios: Sequence[ScenarioRuns]) -> _Section:
    blocks: list[_Block] = []
    if len(transfers := [each for each in scenarios if each.transfer]) > 1:
        blocks += [
            _picture(workdir, "transfers", domain_plots.transfer_matrices, transfers),
            tables.transfers(transfers),
        ]
    ranked = [each for each in hardest if each.unit == "dataset" and len(each.runs) > 1]
    for rank, each in enumerate(ranked[:_DETAILED_SCENARIOS], 1):
        blocks.append(_picture(workdir, "ranks", domain_plots.critical_difference, each, rank=rank))
    exhibits = {
        (one.scenario, one.method): one for one in results.load_all(workdir, results.EmbeddingExhibit)
    }
    for each in hardest:
        if shown := [exhibits[each.name, name] for name in each.runs if (each.name, name) in exhibits]:
            blocks += [
                _picture(
                    workdir,
                    kind,
                    domain_plots.embeddings,
                    shown[:_DRAWN_EMBEDDINGS],
                    by,
                    wording.stamp([each]),
                )
                for kind, by in [("embedding-classes", "class"), ("embedding-domains", "domain")]
            ]
            break
    return _Section("Across domains", blocks)


def _details(workdir: Path, hardest: Sequence[ScenarioRuns], tabled: _Tabled) -> list[_Section]:
    if len(hardest) == 1:
        errors, training = _scenario_pictures(workdir, hardest[0], 1)
        numbers = _Section("Each class in numbers", _pick(tabled[hardest[0]], "class_f1", "class_counts"))
        return [_Section("Errors", [*errors, numbers]), _Section("Training", training)]
    sections = []
    for rank, each in enumerate(hardest[:_DETAILED_SCENARIOS], 1):
        errors, training = _scenario_pictures(workdir, each, rank)
        why = f"This scenario has the {'next ' * (rank > 1)}lowest mean accuracy."
        blocks: list[_Block] = [why, *_pick(tabled[each], *_OF_RESULTS), *errors, *training]
        sections.append(_Section(f"Scenario {each.title}", blocks))
    folded = [_Section(each.title, list(made.values())) for each, made in tabled.items()]
    return [*sections, _Section("Tables of every scenario", folded)]


def _scenario_pictures(workdir: Path, scenario: ScenarioRuns, rank: int) -> list[list[_Picture]]:
    errors = {"classes": score_plots.classes, "confusion": score_plots.confusions, "roc": score_plots.roc}
    training = {
        "weights": training_plots.weights,
        "validation-f1": training_plots.validation_f1,
        "curves": training_plots.curves,
        "convergence": training_plots.convergence,
    }
    return [
        [_picture(workdir, kind, draw, scenario, rank=rank) for kind, draw in group.items()]
        for group in (errors, training if scenario.trained else {})
    ]


def _generated(workdir: Path, hardest: Sequence[ScenarioRuns]) -> _Section:
    exhibits = results.load_all(workdir, results.GanExhibit)
    placed = [(one, each) for each in hardest for one in exhibits if one.scenario == each.name]
    blocks: list[_Block] = []
    if placed:
        blocks.append(
            "Spectral distance is the RMS difference from the training signal's spectrum. A diversity of 0 "
            "is a collapse to one signal, and a nearness of 1 is a copy of the training signal. The figures "
            "in brackets score real validation signal, which is what a perfect generator would get."
        )
    for rank, (exhibit, each) in enumerate(placed[:_DRAWN_GENERATORS], 1):
        footer = f"Method {exhibit.method}. {wording.stamp([each])}"
        blocks.append(_picture(workdir, "generated", exhibit_plots.generated, exhibit, footer, rank=rank))
        blocks.append(tables.generated(exhibit, each))
    if rest := placed[_DRAWN_GENERATORS:]:
        blocks.append(_Section("The other generators", [tables.generated(*pair) for pair in rest]))
    return _Section("Generated signals", blocks)


def _features(workdir: Path, scenarios: Sequence[ScenarioRuns]) -> _Section:
    plots = {
        "spectra": exhibit_plots.spectra,
        "recurrence-plots": exhibit_plots.recurrence_plots,
        "energy": exhibit_plots.energy,
        "recurrence": exhibit_plots.recurrence,
        "network": exhibit_plots.network,
        "graphs": exhibit_plots.graphs,
        "strength": exhibit_plots.strength,
    }
    footer = f"One training sample of each class, {wording.origin(scenarios)}."
    blocks = [
        _picture(workdir, kind, draw, exhibit, footer)
        for exhibit in results.load_all(workdir, results.NetworkExhibit)[:1]
        for kind, draw in plots.items()
    ]
    return _Section("Recurrence and networks", blocks)


def _picture(workdir: Path, kind: str, draw: Callable[..., Figure], *shown: Any, rank: int = 1) -> _Picture:
    """`draw(*shown)` for a page, and for a column or a phone. The PDF is the column's if not too tall."""
    name, images, saved = kind if rank == 1 else f"{kind}-{rank}", [], ""
    for fits, width in [("column", style.COLUMN), ("page", style.PAGE)]:
        with style.styled(width):
            figure = draw(*shown)
            images.append(style.data_uri(figure))
            if not saved and (fits == "page" or figure.get_figheight() <= _TALLEST_COLUMN):
                style.save(figure, workdir / "figures" / f"{name}.pdf")
                saved = fits
    return _Picture(name, *CAPTIONS[kind], narrow_image=images[0], image=images[1], pdf_width=saved)


def _pick(made: dict[str, Table], *kinds: str) -> list[Table]:
    return [made[kind] for kind in kinds if kind in made]


def _tables_in(blocks: Sequence[_Block]) -> list[Table]:
    nested = [table for block in blocks if isinstance(block, _Section) for table in _tables_in(block.blocks)]
    return [block for block in blocks if isinstance(block, Table)] + nested


def _mean_accuracy(scenario: ScenarioRuns) -> float:
    return float(np.mean([SCORES["accuracy"].mean(runs) for runs in scenario.runs.values()]))
