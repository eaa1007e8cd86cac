"""Figures of test results."""

import math
from collections.abc import Sequence

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from bearingjax import metrics
from bearingjax.analysis import style
from bearingjax.analysis.comparisons import METRICS, Comparison, score_interval
from bearingjax.analysis.scores import SCORES
from bearingjax.analysis.study import Runs, ScenarioRuns, methods_of, seed_mean, stacked
from bearingjax.analysis.wording import stamp

_MOST_LABELLED_COLUMNS = 12


def methods(scenarios: Sequence[ScenarioRuns]) -> Figure:
    names, shown = methods_of(scenarios), _scenario_or_metric(scenarios)
    figure, panels = style.panels(
        [title for title, *_ in shown],
        4,
        0.2 + 0.22 * len(names),
        x_label="Test score (%)" if len(scenarios) == 1 else "Test accuracy (%)",
        rows_named=names,
        footer=stamp(scenarios),
    )
    for axes, (_, scenario, metric) in zip(panels, shown):
        for method, runs in scenario.runs.items():
            row = names.index(method)
            seed_dots(axes, row, SCORES[metric].shown(runs))
            ends = 100 * np.array(score_interval(scenario, method, metric))
            axes.plot(ends, [row, row], color=style.line(row)["color"], marker="|", markersize=7)
        end_at_100(axes)
    return figure


def end_at_100(axes: Axes) -> None:
    """Stop an x axis of per cent at 100, with room for a marker there."""
    axes.set_xlim(right=min(axes.get_xlim()[1], 100.5))


def seed_dots(axes: Axes, row: int, values: np.ndarray) -> None:
    """A faint dot for each seed, fanned out so that equal values show, and a solid one for their mean."""
    look = style.dot(row)
    fan = np.linspace(-0.3, 0.3, len(values) + 2)[1:-1]
    axes.plot(values, row + fan, "o", color=look["color"], alpha=0.4, markersize=3.2, markeredgewidth=0)
    axes.plot(values.mean(), row, **look, markersize=5.5, zorder=3)
    axes.grid(True, axis="x")


def differences(scenarios: Sequence[ScenarioRuns], comparisons: Sequence[Comparison]) -> Figure:
    names = list(dict.fromkeys((one.method, one.baseline) for one in comparisons))
    shown = _scenario_or_metric(scenarios)
    looks: dict[bool, style.Look] = {
        True: {"color": style.COLOURS[0], "marker": "o"},
        False: {"color": style.GREY, "marker": "o", "markerfacecolor": "white"},
    }
    figure, panels = style.panels(
        [title for title, *_ in shown],
        4,
        0.1 + 0.3 * len(names),
        x_label="Difference (points)",
        rows_named=[f"{method}\n\N{MINUS SIGN} {baseline}" for method, baseline in names],
        legend={"Corrected p under 0.05": looks[True], "No evidence": looks[False]},
        footer=stamp(scenarios),
    )
    for axes, (_, scenario, metric) in zip(panels, shown):
        axes.axvline(0, color="black", linewidth=0.6)
        axes.grid(True, axis="x")
        for one in comparisons:
            if one.scenario is scenario and one.metric == metric:
                points = 100 * np.array([one.low, one.difference, one.high])
                axes.plot(
                    points,
                    [names.index((one.method, one.baseline))] * 3,
                    **looks[one.significant],
                    markevery=[1],
                )
    return figure


def sweep_axis(scenarios: Sequence[ScenarioRuns]) -> str | None:
    """The swept key with the most numeric values, if any has two."""
    values: dict[str, set[float]] = {}
    for scenario in scenarios:
        for key, value in scenario.first.axes.items():
            if _is_number(value):
                values.setdefault(key, set()).add(value)
    return max(
        (key for key in values if len(values[key]) > 1), key=lambda key: len(values[key]), default=None
    )


def sweep(scenarios: Sequence[ScenarioRuns], key: str) -> Figure:
    names = methods_of(scenarios)
    groups: dict[str, list[ScenarioRuns]] = {}
    for each in scenarios:
        if _is_number(each.first.axes.get(key)):
            others = [f"{name} = {value}" for name, value in each.first.axes.items() if name != key]
            groups.setdefault(", ".join(others) + " (LEAKY)" * each.leaky, []).append(each)
    figure, panels = style.panels(
        list(groups),
        3,
        1.9,
        narrowest=1.7,
        x_label=key,
        y_label="Test accuracy (%)",
        legend={name: style.dot(index) | style.line(index) for index, name in enumerate(names)},
        footer=stamp(scenarios),
    )
    for axes, group in zip(panels, groups.values()):
        group.sort(key=lambda each: each.first.axes[key])
        for index, method in enumerate(names):
            present = [each for each in group if method in each.runs]
            x = [each.first.axes[key] for each in present]
            means = [SCORES["accuracy"].shown(each.runs[method]).mean() for each in present]
            ends = 100 * np.reshape([score_interval(each, method, "accuracy") for each in present], (-1, 2))
            axes.fill_between(x, *ends.T, color=style.line(index)["color"], alpha=0.15, linewidth=0)
            axes.plot(x, means, **style.dot(index) | style.line(index))
        values = np.unique([each.first.axes[key] for each in group])
        if values[0] > 0 and values[-1] >= 10 * values[0] and not np.allclose(np.diff(values, 2), 0):
            style.logarithmic(axes, "x")
            axes.set_xticks(values[:: math.ceil(len(values) / 8)])
        axes.grid(True)
    limits = [axes.get_ylim() for axes in panels]
    for axes in panels:
        axes.set_ylim(np.min(limits), np.max(limits))
    return figure


def classes(scenario: ScenarioRuns) -> Figure:
    labels = scenario.first.classes
    looks = [style.dot(index) for index in range(len(scenario.runs))]
    figure, (counts, scores) = style.panels(
        ["Training windows", "Test F1 (%)"],
        2,
        0.2 + 0.22 * len(labels),
        rows_named=labels,
        legend=dict(zip(scenario.runs, looks)),
        footer=stamp([scenario]),
    )
    rows = np.arange(len(labels))
    windows = stacked(next(iter(scenario.runs.values())), "train_windows").mean(0)
    counts.bar_label(counts.barh(rows, windows, 0.6, color="#b8c0cc"), fmt="%.0f", padding=3)
    counts.margins(x=0.2)
    scores.barh(rows[::2], 1, 1, color="#f3f4f6", transform=scores.get_yaxis_transform(), zorder=0)
    offsets = np.linspace(-0.4, 0.4, len(looks) + 2)[1:-1]
    f1 = 100 * np.array([seed_mean(runs, metrics.class_f1) for runs in scenario.runs.values()])
    for values, look, offset in zip(f1, looks, offsets):
        scores.plot(values, rows + offset, **look)
    scores.set_xlim(np.nanmin(f1) - 2, np.nanmax(f1) + 1)
    scores.grid(True, axis="x")
    return figure


def confusions(scenario: ScenarioRuns) -> Figure:
    labels = scenario.first.classes
    side = float(np.clip(0.19 * len(labels), 1.2, 2.4))
    figure, panels = style.panels(
        list(scenario.runs),
        4,
        side,
        narrowest=side,
        x_label="Predicted class",
        y_label="True class",
        rows_named=labels,
        footer=stamp([scenario]),
        below=style.rotated_height(labels),
    )
    for axes, runs in zip(panels, scenario.runs.values()):
        total = stacked(runs, "confusion").sum(0)
        shares = 100 * metrics.ratio(total, total.sum(1, keepdims=True))
        # The square root keeps a few per cent of errors visible beside the diagonal.
        shade_per_cents(axes, shares, np.sqrt(shares / 100), labels, least_shown=0.5)
    return figure


def shade_per_cents(
    axes: Axes, values: np.ndarray, darkness: np.ndarray, columns: Sequence[str], least_shown: float
) -> None:
    """A matrix with each cell's `darkness` from 0 to 1, and its value where there is room."""
    axes.imshow(darkness, cmap="Blues", vmin=0, vmax=1.1, aspect="auto")
    axes.set_xticks(range(len(columns)), map(style.short, columns), rotation=90, size=7)
    if len(columns) <= _MOST_LABELLED_COLUMNS:
        for row, column in np.argwhere(values >= least_shown).tolist():
            colour = "white" if darkness[row, column] > 0.67 else "black"
            axes.text(
                column, row, f"{values[row, column]:.0f}", ha="center", va="center", size=7, color=colour
            )


def roc(scenario: ScenarioRuns) -> Figure:
    grid = np.geomspace(1e-3, 1, 100)
    looks = style.marked_lines(len(scenario.runs), len(grid))
    figure, (whole, corner) = style.panels(
        ["Whole curve", "Few false positives, on a log scale"],
        2,
        1.8,
        narrowest=2,
        x_label="False positive rate",
        y_label="True positive rate",
        legend=dict(zip(scenario.runs, looks)),
        footer=stamp([scenario]),
    )
    for runs, look in zip(scenario.runs.values(), looks):
        true = _mean_roc(runs, grid)
        whole.plot(np.append(0, grid), np.append(0, true), **look)
        corner.plot(grid, true, **look)
    whole.plot([0, 1], [0, 1], color=style.GREY, linewidth=0.6, linestyle=":")
    corner.set_xlim(grid[0], 1)
    style.logarithmic(corner, "x")
    whole.grid(True)
    corner.grid(True)
    return figure


def _mean_roc(runs: Runs, grid: np.ndarray) -> np.ndarray:
    curves = [
        np.interp(grid, *metrics.roc_curve(run.labels == label, run.probabilities[:, label]))
        for run in runs
        if np.isfinite(run.probabilities).all()
        for label in np.unique(run.labels)
    ]
    return metrics.defined_mean(np.reshape(curves, (-1, len(grid))), 0)


def _scenario_or_metric(scenarios: Sequence[ScenarioRuns]) -> list[tuple[str, ScenarioRuns, str]]:
    """A titled panel for each scenario's accuracy, or for each metric of a lone scenario."""
    if len(scenarios) == 1:
        return [(SCORES[metric].label, scenarios[0], metric) for metric in METRICS]
    return [(each.title, each, "accuracy") for each in scenarios]


def _is_number(value: object) -> bool:
    return isinstance(value, int | float) and not isinstance(value, bool) and math.isfinite(value)
