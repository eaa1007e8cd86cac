"""From a workdir's finished runs to everything that people read."""

from pathlib import Path

from bearingjax.analysis import comparisons, report, spreadsheets, study, terminal


def publish(workdir: Path) -> str:
    """Writes the spreadsheets, tables, figures and report, and returns the summary for the terminal."""
    loaded = study.load(workdir)
    notes = list(loaded.provenance["notes"])
    found = []
    for scenario in loaded.scenarios:
        pairs = comparisons.default_pairs(list(scenario.runs), loaded.config["baselines"])
        # A pair that cannot be tested must not cost the user the rest of the report.
        obstacles = {pair: comparisons.obstacle(scenario, pair) for pair in pairs}
        notes += [f"The report {reason}." for reason in obstacles.values() if reason]
        found += comparisons.compare(scenario, [pair for pair in pairs if not obstacles[pair]])
    spreadsheets.write_scores(workdir, loaded.scenarios)
    spreadsheets.write_comparisons(workdir, found)
    report.write(workdir, loaded, found, notes)
    return terminal.summary(loaded.scenarios, found, notes)
